//! The graph and the effects of one instance or routine, and the conditions that new ones come under.

use cranelift_entity::PrimaryMap;
use llzk_ir::Span;
use llzk_ir::field::Field;
use rustc_hash::FxHashSet;

use super::kept::KeptArrays;
use crate::circuit::{Effect, RequiredBy, Requirement};
use crate::graph::{EffectId, Graph, Node, NodeId};
use crate::hints::{Hint, Holds, Job, Passed};
use crate::value::ArmId;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    /// In `@compute`, or any other witness code.
    Compute,
    Constrain,
}

/// What is being evaluated.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unit {
    Instance(Routines),
    Routine,
    /// Main's `@compute` alone, with all its subcomponents inlined.
    Computation,
}

/// Whether an instance leaves code whole that it could also unroll. The results of such code are not
/// known, which something later may have needed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Routines {
    Allowed,
    Chosen,
    Forbidden,
}

pub struct Trace {
    pub unit: Unit,
    pub phase: Phase,
    pub graph: Graph,
    pub effects: PrimaryMap<EffectId, Effect>,
    /// Further memory in use, weighed in nodes.
    pub extra_weight: u64,
    /// The conditions that a `Require` effect already checks.
    required: FxHashSet<(NodeId, RequiredBy)>,
    pub kept: KeptArrays,

    /// Holds exactly when the code being evaluated runs.
    pub guard: NodeId,
    /// The conditions whose conjunction is the guard.
    pub assumptions: Vec<NodeId>,
    pub arm: ArmId,
}

impl Trace {
    pub fn new(field: Field, unit: Unit) -> Self {
        Self {
            unit,
            phase: Phase::Compute,
            graph: Graph::new(field),
            effects: PrimaryMap::new(),
            extra_weight: 0,
            required: FxHashSet::default(),
            kept: KeptArrays::default(),
            guard: NodeId::ONE,
            assumptions: Vec::new(),
            arm: ArmId::default(),
        }
    }

    pub fn is_guarded(&self) -> bool {
        self.guard != NodeId::ONE
    }

    pub fn is_routine(&self) -> bool {
        self.unit == Unit::Routine
    }

    pub fn may_choose_routines(&self) -> bool {
        self.phase == Phase::Compute
            && !matches!(self.unit, Unit::Instance(Routines::Forbidden) | Unit::Computation)
    }

    pub fn note_chosen_routine(&mut self) {
        if let Unit::Instance(routines) = &mut self.unit {
            *routines = Routines::Chosen;
        }
    }

    /// Stops the witness unless `condition` holds whenever this code runs.
    pub fn require(&mut self, condition: NodeId, by: RequiredBy, message: &str, span: Span) {
        let holds = self.graph.select(self.guard, condition, NodeId::ONE);
        if holds != NodeId::ONE && self.required.insert((holds, by)) {
            self.record(0, |_| {
                Effect::Require(Requirement { holds, by, message: message.into(), span })
            });
        }
    }

    /// Adds an input to a routine's `inputs`.
    pub fn take(&mut self, holds: Holds, inputs: &mut Vec<Passed>) -> NodeId {
        let node = self.graph.push(Node::Input(inputs.len() as u32));
        inputs.push(Passed { node, holds });
        node
    }

    /// Records a hint, and gives its first result.
    pub fn hint(
        &mut self,
        job: Job,
        guard: NodeId,
        args: impl Into<Box<[NodeId]>>,
        results: usize,
    ) -> NodeId {
        let hint = Hint { job, guard, args: args.into(), results: results as u32 };
        self.extra_weight += hint.args.len() as u64 / 2;
        let (_, first) = self.record(results, |_| Effect::Hint(hint));
        first
    }

    /// Roughly the memory in use, in nodes.
    pub fn weight(&self) -> u64 {
        const EMPTY: usize = 100;
        let records = 6 * self.effects.len();
        (EMPTY + self.graph.weight() + records) as u64 + self.extra_weight
    }

    /// Records an effect, given the id of its first result, and returns both ids.
    pub fn record(
        &mut self,
        results: usize,
        effect: impl FnOnce(NodeId) -> Effect,
    ) -> (EffectId, NodeId) {
        let id = self.effects.next_key();
        let first = self.graph.push(Node::Effect(id)).offset(1);
        for position in 0..results {
            self.graph.push(Node::Result(id, position as u32));
        }
        self.effects.push(effect(first));
        (id, first)
    }
}
