//! Side conditions, which no rewrite can lose.
//!
//! In `@constrain` a quotient says that its divisor is not zero, and an array access that its index
//! is in bounds, if a constraint depends on the result. [`Graph::restrict`] attaches such a condition
//! to the operand, as a [`Node::Provided`]. From there it rises: [`Graph::derive`] shows a rewrite
//! only the bare operands, and attaches all their conditions to whatever comes out. So `0 * (a / b)`
//! folds like any other product, and gives "0, provided that b is not zero".

use llzk_dialects::scalar::{MAX_INDEX, ScalarOp, Trap};
use llzk_ir::Span;
use llzk_ir::field::Felt;

use super::{Graph, Node, NodeId};

/// What an operation asks of one operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Demand {
    Nonzero,
    FitsIndex,
    /// Never 0, since no index could meet that.
    Below(u32),
}

impl Demand {
    /// What `op` asks of its last operand.
    pub fn of(op: ScalarOp) -> Option<Self> {
        match op.trap() {
            Some(Trap::IndexTooLarge) => Some(Self::FitsIndex),
            Some(Trap::ZeroDivisor) => Some(Self::Nonzero),
            None => (op == ScalarOp::Div).then_some(Self::Nonzero),
        }
    }

    fn is_met_by(self, value: Felt) -> bool {
        match self {
            Self::Nonzero => !value.is_zero(),
            Self::FitsIndex => value <= MAX_INDEX.into(),
            Self::Below(len) => value < u64::from(len).into(),
        }
    }

    fn harmless(self) -> NodeId {
        if self == Self::Nonzero { NodeId::ONE } else { NodeId::ZERO }
    }
}

impl Graph {
    /// `operand`, provided that it meets the demand where `guard` holds. Elsewhere it is a harmless
    /// value, so that the operation on it needs no guard of its own.
    pub(crate) fn restrict(
        &mut self,
        operand: NodeId,
        demand: Demand,
        guard: NodeId,
        span: Span,
    ) -> NodeId {
        if self.value(self.bare(operand)).is_some_and(|known| demand.is_met_by(known)) {
            return operand;
        }
        let guarded = self.select(guard, operand, demand.harmless());
        let subject = self.bare(guarded);
        let condition = self.share(Node::Condition { demand, subject });
        self.set_origin(condition, span);
        self.has_any_condition = true;
        self.attach(guarded, condition)
    }

    /// The one way to make a node from others. `make` may drop any operand.
    #[inline]
    pub(super) fn derive<T: AsMut<[NodeId]> + AsRef<[NodeId]> + Clone>(
        &mut self,
        operands: T,
        make: impl FnOnce(&mut Self, T) -> NodeId,
    ) -> NodeId {
        if !self.has_any_condition {
            return make(self, operands);
        }
        let mut bare = operands.clone();
        bare.as_mut().iter_mut().for_each(|operand| *operand = self.bare(*operand));
        let made = make(self, bare);
        operands.as_ref().iter().fold(made, |made, &operand| self.inherit(made, operand))
    }

    /// A node without its conditions.
    #[inline]
    pub(crate) fn bare(&self, node: NodeId) -> NodeId {
        match self[node] {
            Node::Provided { value, .. } => value,
            _ => node,
        }
    }

    /// The number in a node that is known but for its conditions, if that fits a word.
    pub(crate) fn bare_word(&self, node: NodeId) -> Option<u64> {
        self.value(self.bare(node))?.to_u64()
    }

    #[inline]
    pub(crate) fn has_conditions(&self, node: NodeId) -> bool {
        self.has_any_condition && self.bare(node) != node
    }

    /// `heir`, with the conditions of `source` as well as its own.
    #[inline]
    pub(crate) fn inherit(&mut self, heir: NodeId, source: NodeId) -> NodeId {
        match self[source] {
            Node::Provided { conditions, .. } => self.attach(heir, conditions),
            _ => heir,
        }
    }

    fn attach(&mut self, node: NodeId, new: NodeId) -> NodeId {
        let Node::Provided { value, conditions: old } = self[node] else {
            return self.share(Node::Provided { value: node, conditions: new });
        };
        let includes = |whole: NodeId, part: NodeId| {
            whole == part || matches!(self[whole], Node::Both(pair) if pair.contains(&part))
        };
        let conditions = match (includes(old, new), includes(new, old)) {
            (true, _) => old,
            (_, true) => new,
            _ => self.share(Node::Both([old.min(new), old.max(new)])),
        };
        self.share(Node::Provided { value, conditions })
    }
}

#[cfg(test)]
mod tests {
    use llzk_ir::field::Field;

    use super::*;

    #[test]
    fn no_operation_on_a_restricted_operand_loses_its_condition() {
        let mut graph = Graph::new(Field::BN254);
        let [x, y] = [0, 1].map(|position| graph.push(Node::Input(position)));
        let held = graph.restrict(x, Demand::Nonzero, NodeId::ONE, Span::UNKNOWN);
        let (zero, one) = (NodeId::ZERO, NodeId::ONE);
        let folded = [
            (graph.op(ScalarOp::Mul, zero, held), zero),
            (graph.op(ScalarOp::AND, held, zero), zero),
            (graph.op(ScalarOp::OR, one, held), one),
            (graph.select(held, y, y), y),
            (graph.select(y, held, x), x),
        ];
        let Node::Provided { conditions, .. } = graph[held] else { panic!("it is not restricted") };
        for (node, value) in folded {
            assert_eq!(graph[node], Node::Provided { value, conditions });
        }
        assert_eq!(graph.select(one, y, held), y);
    }
}
