//! What an instance's constraints would have to prove, for its witness code to leave no choice.
//!
//! Most signals are *defined*: a constraint states the very expression that computes them, so they
//! have their honest values if their operands do. Each other signal that a check or an output
//! depends on gives a [`Claim`], as does each assertion.

mod claims;
mod definitions;
mod expand;

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{PrimaryMap, SecondaryMap};
use llzk_eval::{Circuit, InstanceId, Node, NodeId};
use llzk_r1cs::System;
use llzk_rows::linear::Var;

pub use self::claims::{Claim, Demand, Fixed, HintKind, Subject};
pub use self::expand::{Expander, Form};

pub type Studies = SecondaryMap<InstanceId, Study>;

#[derive(Clone, Default)]
pub struct Study {
    /// One for each variable of the instance's unit.
    pub signals: PrimaryMap<Var, Signal>,
    vars: SecondaryMap<NodeId, PackedOption<Var>>,
    /// For a node of the witness code, the first variable that matters and honestly has its value.
    aliases: SecondaryMap<NodeId, PackedOption<Var>>,
    /// The wires, in the order in which they are computed.
    pub schedule: Vec<Var>,
    /// The positions of the constraints that an honest prover can fail.
    checks: Vec<usize>,
    /// Whether there is one here or below.
    has_checks: bool,
    pub claims: Vec<Claim>,
}

#[derive(Clone, Copy)]
pub struct Signal {
    pub node: NodeId,
    /// What an honest prover computes for it.
    pub source: NodeId,
    pub role: Role,
    pub reach: Reach,
    /// Of the latest chosen wire that it is, or that its definition depends on.
    turn: Turn,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// The constant, an argument or a child's output.
    Given,
    /// An expression that lowering named.
    Helper,
    /// By this side of a constraint.
    Defined(NodeId),
    Chosen,
}

/// A position in the schedule, from 1. A claim rests only on signals with earlier turns, so that no
/// proof is circular.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Turn(u32);

impl Turn {
    pub const FIRST: Self = Self(0);
    pub const LAST: Self = Self(u32::MAX);
}

/// What depends on a value: a check, and which outputs. Outputs share flags if there are many.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Reach(u64);

impl Reach {
    pub const NOTHING: Self = Self(0);
    pub const CHECK: Self = Self(1 << 63);
    pub const EVERYTHING: Self = Self(u64::MAX);

    pub fn output(position: usize) -> Self {
        Self(1 << (position % 63))
    }

    pub fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

impl std::ops::BitOrAssign for Reach {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

/// Studies each instance that is used.
pub fn study(circuit: &mut Circuit, system: &System) -> Studies {
    let (mut studies, mut assertions) = (Studies::new(), claims::RoutineAssertions::default());
    for id in circuit.used_instances() {
        let mut study = Study::outline(circuit, system, id);
        study.find_definitions(&mut circuit.instances[id], &studies);
        let unit = system.units[id].expect("the instance is used");
        study.find_claims(circuit, id, &system.library.units[unit], &mut assertions);
        studies[id] = study;
    }
    studies
}

impl Study {
    /// Every wire counts as chosen so far.
    fn outline(circuit: &mut Circuit, system: &System, id: InstanceId) -> Self {
        let (nodes, mut study) = (system.nodes(circuit, id), Self::default());
        let graph = &mut circuit.instances[id].graph;
        for (var, &node) in &nodes {
            let (role, source) = match graph[node] {
                Node::Wire { .. } => (Role::Chosen, graph.honest(node)),
                Node::Op(..) => (Role::Helper, node),
                _ => (Role::Given, node),
            };
            let (reach, turn) = Default::default();
            study.signals.push(Signal { node, source, role, reach, turn });
            study.vars[node] = var.into();
            study.schedule.extend((role == Role::Chosen).then_some(var));
        }
        study.schedule.sort_by_key(|&var| study.signals[var].source);
        for (&var, turn) in study.schedule.iter().zip(1..) {
            study.signals[var].turn = Turn(turn);
        }
        study
    }

    pub fn var(&self, node: NodeId) -> Option<Var> {
        self.vars[node].expand()
    }

    pub fn alias(&self, node: NodeId) -> Option<Var> {
        self.aliases[node].expand()
    }

    fn alias_before(&self, node: NodeId, turn: Turn) -> Option<Var> {
        self.alias(node).filter(|&var| self.signals[var].turn < turn)
    }

    /// What a child's values matter for, given what this instance's do.
    pub fn reach_below(&self, first_result: NodeId, results: usize, live: Reach) -> Reach {
        let mut below = Reach::CHECK;
        for position in 0..results {
            let var = self.var(first_result.offset(position));
            if var.is_some_and(|var| self.signals[var].reach.meets(live)) {
                below |= Reach::output(position);
            }
        }
        below
    }
}
