//! Applying affine maps.

use llzk_dialects::scalar::{IntOp, ScalarOp, Sort, Width};
use llzk_ir::{AffineExpr, AffineMap, AffineOp};
use smallvec::SmallVec;

use super::{Frame, Machine, Phase};
use crate::code::Regs;
use crate::error::{Kind, Result};
use crate::graph::NodeId;
use crate::value::Value;

const UNDEFINED: &str = "an affine map overflows or divides by zero";

impl Machine<'_> {
    /// `None` if an operand depends on signals.
    pub(super) fn apply_map(
        &mut self,
        frame: &Frame,
        map: &AffineMap,
        operands: &Regs,
    ) -> Result<Option<i64>> {
        let mut known = SmallVec::<[i64; 4]>::new();
        for &operand in operands {
            let Some(bits) = self.word(&frame[operand])? else { return Ok(None) };
            known.push(bits as i64);
        }
        map.apply(&known).map(Some).ok_or_else(|| self.error(Kind::Trap, UNDEFINED))
    }

    pub(super) fn apply_map_to_signals(
        &mut self,
        frame: &Frame,
        map: &AffineMap,
        operands: &Regs,
    ) -> Result<Value> {
        if self.trace.phase == Phase::Constrain {
            return self.obscure(&Value::Small(Sort::INDEX, 0));
        }
        let operands: Vec<_> =
            operands.iter().map(|&it| self.node(&frame[it])).collect::<Result<_>>()?;
        let result = map.results.first().ok_or_else(|| self.error(Kind::Trap, UNDEFINED))?;
        let node = self.affine_node(result, map.dims, &operands)?;
        Ok(self.value(Sort::INDEX, node))
    }

    fn affine_node(&mut self, expr: &AffineExpr, dims: u32, operands: &[NodeId]) -> Result<NodeId> {
        let position = match *expr {
            AffineExpr::Constant(value) => {
                return Ok(self.trace.graph.constant((value as u64).into()));
            }
            AffineExpr::Dim(position) => position,
            AffineExpr::Symbol(position) => position.saturating_add(dims),
            AffineExpr::Binary(op, ref sides) => {
                let a = self.affine_node(&sides[0], dims, operands)?;
                let b = self.affine_node(&sides[1], dims, operands)?;
                return self.affine_op(op, a, b);
            }
        };
        operands.get(position as usize).copied().ok_or_else(|| self.error(Kind::Trap, UNDEFINED))
    }

    /// What [`AffineOp::apply`] does, in the witness program.
    fn affine_op(&mut self, op: AffineOp, a: NodeId, b: NodeId) -> Result<NodeId> {
        let graph = &mut self.trace.graph;
        let [least, minus_one] = [i64::MIN, -1].map(|known| graph.constant((known as u64).into()));
        let mut apply = |op, a, b| graph.op(op, a, b);
        let int = |op| ScalarOp::Int(op, Width::INDEX);
        let mut negates_least = |a, b| {
            let [a, b] = [apply(ScalarOp::Eq, a, least), apply(ScalarOp::Eq, b, minus_one)];
            apply(ScalarOp::AND, a, b)
        };
        let overflows = negates_least(a, b);
        let (result, fails) = match op {
            AffineOp::Add => {
                let sum = apply(int(IntOp::Add), a, b);
                let [falls, should] =
                    [apply(int(IntOp::LtS), sum, a), apply(int(IntOp::LtS), b, NodeId::ZERO)];
                (sum, apply(ScalarOp::XOR, falls, should))
            }
            AffineOp::Mul => {
                let product = apply(int(IntOp::Mul), a, b);
                let back = apply(int(IntOp::DivS), product, b);
                let [differs, can_tell] =
                    [apply(ScalarOp::Ne, back, a), apply(ScalarOp::Ne, b, NodeId::ZERO)];
                let wraps = apply(ScalarOp::AND, differs, can_tell);
                (product, apply(ScalarOp::OR, wraps, overflows))
            }
            AffineOp::Mod => {
                let quotient = apply(int(IntOp::FloorDivS), a, b);
                let multiple = apply(int(IntOp::Mul), quotient, b);
                (apply(int(IntOp::Sub), a, multiple), apply(int(IntOp::LeS), b, NodeId::ZERO))
            }
            AffineOp::FloorDiv | AffineOp::CeilDiv => {
                let divide =
                    if op == AffineOp::FloorDiv { IntOp::FloorDivS } else { IntOp::CeilDivS };
                let by_zero = apply(ScalarOp::Eq, b, NodeId::ZERO);
                (apply(int(divide), a, b), apply(ScalarOp::OR, by_zero, overflows))
            }
        };
        let succeeds = self.trace.graph.not(fails);
        self.require(succeeds, UNDEFINED).map(|()| result)
    }
}
