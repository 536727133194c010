//! Arithmetic on scalars that are known or not, and the conditions that it needs.

use llzk_dialects::scalar::{MAX_INDEX, ScalarOp, Sort, Trap};
use llzk_ir::Diagnostic;
use llzk_ir::field::Felt;

use super::Builder;
use super::trace::{Phase, Unit};
use crate::circuit::RequiredBy;
use crate::env::Unwritten;
use crate::error::{Error, Kind, Result};
use crate::graph::{Demand, Node, NodeId};
use crate::value::Value;

/// Whether an operation on known values counts as one step, and means the same in every phase.
#[inline]
pub fn is_quick(op: ScalarOp) -> bool {
    !matches!(op, ScalarOp::Div | ScalarOp::Pow | ScalarOp::Shl)
}

impl Builder<'_, '_> {
    #[inline]
    pub fn operate(&mut self, op: ScalarOp, sort: Sort, a: &Value, b: &Value) -> Result<Value> {
        match (a.as_known(), b.as_known()) {
            (Some(a), Some(b)) if op != ScalarOp::Div || !b.is_zero() => self.fold(op, sort, a, b),
            _ => self.operate_on_nodes(op, sort, a, b),
        }
    }

    #[inline]
    pub fn fold(&mut self, op: ScalarOp, sort: Sort, a: Felt, b: Felt) -> Result<Value> {
        self.env.budget.spend(op.extra_steps(b));
        match op.apply(&self.env.field, a, b) {
            Ok(value) => Ok(Value::known(sort, value)),
            Err(trap) => Err(self.env.error(Kind::Trap, trap.message())),
        }
    }

    fn operate_on_nodes(
        &mut self,
        op: ScalarOp,
        sort: Sort,
        a: &Value,
        b: &Value,
    ) -> Result<Value> {
        let (a, b) = (self.node(a)?, self.node(b)?);
        let node = match self.trace.phase {
            Phase::Constrain => self.constrained_op(op, a, b),
            Phase::Compute => self.checked_op(op, a, b)?,
        };
        Ok(self.value(sort, node))
    }

    /// In an instance's `@compute`, a copy of a field element, or an array of them, that can be set.
    pub fn hold(&mut self, value: &Value) -> Result<Value> {
        if self.trace.phase == Phase::Constrain || !matches!(self.trace.unit, Unit::Instance(_)) {
            return Ok(value.clone());
        }
        match value {
            Value::Aggregate(_) | Value::Kept(..) => {
                let array = self.open(value)?;
                let items = array.items.iter().map(|item| self.hold(item));
                return Ok(Value::aggregate(array.ty, items.collect::<Result<Vec<_>>>()?));
            }
            Value::Blank(..) => return Ok(value.clone()),
            _ => {}
        }
        let node = self.node(value)?;
        Ok(Value::Node(Sort::Felt, self.trace.graph.hold(node)))
    }

    /// An operation in `@compute`, where a failure stops the witness.
    fn checked_op(&mut self, op: ScalarOp, a: NodeId, b: NodeId) -> Result<NodeId> {
        if let Some(trap) = op.trap() {
            let graph = &mut self.trace.graph;
            let defined = match trap {
                Trap::ZeroDivisor => graph.op(ScalarOp::Ne, b, NodeId::ZERO),
                Trap::IndexTooLarge => {
                    let max = graph.constant(MAX_INDEX.into());
                    graph.op(ScalarOp::Le, a, max)
                }
            };
            self.require(defined, RequiredBy::Operation, trap.message())?;
        }
        Ok(if op == ScalarOp::ToIndex { a } else { self.trace.graph.op(op, a, b) })
    }

    /// An operation in `@constrain`, where a failure is ruled out if the result reaches a constraint.
    fn constrained_op(&mut self, op: ScalarOp, a: NodeId, b: NodeId) -> NodeId {
        let (guard, graph) = (self.trace.guard, &mut self.trace.graph);
        let demand = Demand::of(op);
        let b = demand.map_or(b, |demand| graph.restrict(b, demand, guard, self.env.span));
        // An element that fits an index is that index.
        let node = if op == ScalarOp::ToIndex { b } else { graph.op(op, a, b) };
        self.locate(node)
    }

    /// Remembers where a node comes from, if a back end may have to refuse it or add constraints.
    pub fn locate(&mut self, node: NodeId) -> NodeId {
        let graph = &mut self.trace.graph;
        if self.trace.phase == Phase::Constrain && !graph[graph.bare(node)].is_polynomial() {
            graph.set_origin(graph.bare(node), self.env.span);
        }
        node
    }

    /// Stops the witness unless `condition` holds whenever this code runs.
    pub fn require(&mut self, condition: NodeId, by: RequiredBy, message: &str) -> Result<()> {
        if condition == NodeId::ZERO && !self.trace.is_guarded() {
            return Err(self.env.error(Kind::Trap, message));
        }
        self.trace.require(condition, by, message, self.env.span);
        Ok(())
    }

    pub fn value(&self, sort: Sort, node: NodeId) -> Value {
        self.trace
            .graph
            .value(node)
            .map_or(Value::Node(sort, node), |known| Value::known(sort, known))
    }

    #[inline]
    pub fn node(&mut self, value: &Value) -> Result<NodeId> {
        match *value {
            Value::Node(_, node) => Ok(node),
            Value::Small(_, 0) => Ok(NodeId::ZERO),
            Value::Small(_, 1) => Ok(NodeId::ONE),
            Value::Blank(ty, made)
                if self.trace.phase == Phase::Constrain && !self.env.is_flag(ty) =>
            {
                let node = self.trace.graph.push(Node::Unwritten);
                self.trace.graph.set_origin(node, made);
                Ok(node)
            }
            _ => self.known(value).map(|known| self.trace.graph.constant(known)),
        }
    }

    /// The number in a scalar that does not depend on signals.
    fn known(&self, value: &Value) -> Result<Felt> {
        match value {
            Value::Blank(_, made) if self.env.unwritten == Unwritten::Fail => {
                let error =
                    Diagnostic::error(self.env.span, "this uses a value that nothing has written");
                Err(Error::new(Kind::Trap, error.note(*made, "its storage is made here")))
            }
            Value::Blank(..) => Ok(Felt::ZERO),
            _ => value.as_known().ok_or_else(|| self.env.unexpected(value, "a number")),
        }
    }

    /// The bits of an integer, or `None` if it depends on signals.
    #[inline]
    pub fn word(&mut self, value: &Value) -> Result<Option<u64>> {
        if let Value::Small(_, word) = value {
            return Ok(Some(*word));
        }
        let node = self.node(value)?;
        Ok(self.trace.graph.value(node).map(Felt::low_word))
    }

    /// A flag as a node: `ONE` or `ZERO` if it is known, or follows from the branches taken.
    #[inline]
    pub fn condition(&mut self, value: &Value) -> Result<NodeId> {
        if let Value::Small(_, word) = value {
            return Ok(if *word == 0 { NodeId::ZERO } else { NodeId::ONE });
        }
        let node = self.node(value)?;
        if self.trace.assumptions.contains(&node) {
            return Ok(NodeId::ONE);
        }
        let refuted =
            self.trace.is_guarded() && self.trace.assumptions.contains(&self.trace.graph.not(node));
        Ok(if refuted { NodeId::ZERO } else { node })
    }
}
