//! The wires that the optimiser adds to main, after all its other slots.

use std::ops::Range;

use cranelift_entity::EntityRef;
use llzk_dialects::scalar::ScalarOp;
use llzk_eval::{Graph, NodeId};
use llzk_ir::field::Felt;

use crate::{Layout, Slot};

/// A wire that is 1 if some digits of `scale·node + offset` have a setting, and otherwise 0.
pub struct DigitPattern {
    pub node: NodeId,
    pub scale: Felt,
    pub offset: Felt,
    pub digits: Range<usize>,
    pub setting: u64,
}

impl DigitPattern {
    /// Adds what an honest prover computes.
    pub fn add_to(&self, graph: &mut Graph) -> NodeId {
        let steps = [
            (ScalarOp::Mul, self.scale),
            (ScalarOp::Add, self.offset),
            (ScalarOp::Shr, (self.digits.start as u64).into()),
            (ScalarOp::BitAnd, ((1u64 << self.digits.len()) - 1).into()),
            (ScalarOp::Eq, self.setting.into()),
        ];
        let honest = steps.into_iter().fold(self.node, |value, (op, constant)| {
            let constant = graph.constant(constant);
            graph.op(op, value, constant)
        });
        graph.wire(honest)
    }
}

pub struct AddedWires<'a> {
    pub main: &'a Layout,
    pub patterns: Vec<(DigitPattern, Slot)>,
}

impl AddedWires<'_> {
    /// The node of main's own that has a slot.
    pub fn node_in(&self, slot: Slot) -> Option<NodeId> {
        let values = &self.main.values;
        values.binary_search_by_key(&slot, |value| value.1).ok().map(|at| values[at].0)
    }

    pub fn add(&mut self, pattern: DigitPattern) -> Slot {
        let slot = Slot::new(self.main.width as usize + self.patterns.len());
        self.patterns.push((pattern, slot));
        slot
    }
}
