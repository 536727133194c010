//! The result of evaluation: each distinct struct instance once, as a graph of scalars.

use std::ops::Range;
use std::sync::Arc;

use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};
use llzk_ir::field::Field;
use llzk_ir::remarks::Remarks;
use llzk_ir::{Diagnostic, Span};

use crate::graph::{EffectId, Graph, Node, NodeId};
use crate::hints::{Hint, Hints};
use crate::shape::{ComponentId, Shape};

/// A child always has a smaller id than its parent.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct InstanceId(u32);
entity_impl!(InstanceId, "instance");

pub struct Circuit {
    pub field: Field,
    /// May include instances that `main` does not use; see [`Self::used_instances`].
    pub instances: PrimaryMap<InstanceId, Instance>,
    pub main: InstanceId,
    /// Main's arguments in order. Their signals are its scalar inputs, one after another.
    pub inputs: Vec<Input>,
    pub hints: Hints,
    pub warnings: Vec<Diagnostic>,
}

#[derive(Clone)]
pub struct Input {
    pub name: String,
    pub public: bool,
    pub shape: Shape,
}

/// A struct with its template arguments and the sizes of its inputs known.
#[derive(Clone)]
pub struct Instance {
    /// The struct's symbol, for files.
    pub name: Arc<str>,
    /// With its arguments, such as `Poseidon(2)` or `Power<3>`, for messages.
    pub title: Arc<str>,
    pub span: Span,
    pub graph: Graph,
    /// The [`Node::Input`](crate::Node::Input)s.
    pub inputs: Vec<NodeId>,
    /// Whether any constraint, here or below, depends on each input.
    pub input_is_constrained: Vec<bool>,
    /// Whether every constraint, here and below, is a polynomial in the signals.
    pub is_polynomial: bool,
    /// The signals and subcomponents in declaration order, which `shape` names.
    pub parts: Vec<Part>,
    pub shape: Shape,
    pub(crate) declarations: Vec<Declaration>,
    /// They count signals as [`Self::signal`] does.
    pub remarks: Arc<Remarks>,
    /// The signals that a parent can read. Main's are all its own.
    pub outputs: Vec<NodeId>,
    /// In the order in which they happen.
    pub effects: PrimaryMap<EffectId, Effect>,
    pub constraints: Vec<Constraint>,
}

/// Where the signals from `first` on are declared.
#[derive(Clone)]
pub(crate) struct Declaration {
    pub first: NodeId,
    pub span: Span,
}

#[derive(Clone, Copy)]
pub enum Part {
    /// A [`Node::Wire`](crate::Node::Wire).
    Signal(NodeId),
    Child(EffectId),
}

#[derive(Clone)]
pub enum Effect {
    Child(Child),
    Hint(Hint),
    Require(Requirement),
}

/// A subcomponent that is computed once, stored once and constrained once, on the same values.
/// The evaluator inlines any other. Its results are the instance's outputs.
#[derive(Clone)]
pub struct Child {
    pub instance: InstanceId,
    pub component: ComponentId,
    /// Where it is made.
    pub span: Span,
    pub first_result: NodeId,
    pub computed_from: Box<[NodeId]>,
    pub constrained_on: Box<[NodeId]>,
}

/// A condition without which there is no witness. It is not a constraint.
#[derive(Clone)]
pub struct Requirement {
    pub holds: NodeId,
    pub by: RequiredBy,
    pub message: Arc<str>,
    pub span: Span,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum RequiredBy {
    /// Also code that is certain to fail if it is reached.
    Assertion,
    /// A division, an index or a size, which has no result otherwise.
    Operation,
}

#[derive(Clone, Copy)]
pub struct Constraint {
    pub sides: [NodeId; 2],
    pub span: Span,
    /// The instance itself, or the inlined subcomponent that states it.
    pub component: ComponentId,
}

impl Effect {
    pub fn assertion(&self) -> Option<&Requirement> {
        match self {
            Self::Require(it) if it.by == RequiredBy::Assertion => Some(it),
            _ => None,
        }
    }

    /// What it needs when the witness is computed. A hint's guard comes first.
    pub fn operands(&self) -> impl Iterator<Item = NodeId> {
        let (single, list) = match self {
            Self::Child(child) => (None, &child.computed_from[..]),
            Self::Hint(hint) => (Some(hint.guard), &hint.args[..]),
            Self::Require(requirement) => (Some(requirement.holds), &[][..]),
        };
        single.into_iter().chain(list.iter().copied())
    }
}

impl Instance {
    /// The member that declares a signal, or the struct itself for an input.
    pub fn declaration(&self, signal: NodeId) -> Span {
        let after = self.declarations.partition_point(|entry| entry.first <= signal);
        after.checked_sub(1).map_or(self.span, |at| self.declarations[at].span)
    }

    /// The part at a position, if that is a signal.
    pub fn signal(&self, position: usize) -> Option<NodeId> {
        match *self.parts.get(position)? {
            Part::Signal(signal) => Some(signal),
            Part::Child(_) => None,
        }
    }

    /// Where a signal is assigned with no constraint, if the front end said. Else its declaration.
    pub fn assignment(&self, signal: NodeId) -> Span {
        let all = &self.remarks.assignments;
        let next = all.partition_point(|it| self.signal(it.signals.end - 1) < Some(signal));
        let own = all.get(next).filter(|it| self.signal(it.signals.start) <= Some(signal));
        own.map_or_else(|| self.declaration(signal), |it| it.span)
    }

    /// What witness code needs for a node: its operands, the effect that it results from, or what
    /// that effect needs.
    pub fn computed_from(&self, node: NodeId) -> impl Iterator<Item = NodeId> {
        let (moment, effect) = match self.graph[node] {
            Node::Result(_, position) => {
                (Some(NodeId::from_u32(node.as_u32() - position - 1)), None)
            }
            Node::Effect(effect) => (None, Some(&self.effects[effect])),
            _ => (None, None),
        };
        self.graph.operands(node).chain(moment).chain(effect.into_iter().flat_map(Effect::operands))
    }

    pub fn children(&self) -> impl Iterator<Item = (EffectId, &Child)> {
        self.effects.iter().filter_map(|(id, effect)| match effect {
            Effect::Child(child) => Some((id, child)),
            _ => None,
        })
    }

    /// The child that a [`Part::Child`] names.
    pub fn child(&self, id: EffectId) -> &Child {
        match &self.effects[id] {
            Effect::Child(child) => child,
            _ => unreachable!("{id} is not a child"),
        }
    }
}

impl Circuit {
    /// How many times each instance occurs in the whole circuit, saturating.
    pub fn occurrences(&self) -> SecondaryMap<InstanceId, u64> {
        let mut counts = SecondaryMap::<InstanceId, u64>::new();
        counts[self.main] = 1;
        for (id, instance) in self.instances.iter().rev() {
            for (_, child) in instance.children() {
                counts[child.instance] = counts[child.instance].saturating_add(counts[id]);
            }
        }
        counts
    }

    /// Main and everything below it, children first.
    pub fn used_instances(&self) -> Vec<InstanceId> {
        self.occurrences().iter().filter(|(_, count)| **count > 0).map(|(id, _)| id).collect()
    }

    /// Main's arguments with the positions of their scalars, public ones first as in the wires.
    pub fn inputs_in_wire_order(&self) -> Vec<(&Input, Range<usize>)> {
        let mut next = 0;
        let ranges = self.inputs.iter().map(|input| {
            let start = next;
            next += input.shape.signals();
            (input, start..next)
        });
        let mut inputs: Vec<_> = ranges.collect();
        inputs.sort_by_key(|(input, _)| !input.public);
        inputs
    }
}
