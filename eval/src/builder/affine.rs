//! Applying affine maps to signals.

use llzk_dialects::scalar::{IntOp, ScalarOp, Sort, Width};
use llzk_ir::{AffineExpr, AffineMap, AffineOp};

use super::Builder;
use super::trace::Phase;
use crate::circuit::RequiredBy;
use crate::env::UNDEFINED_MAP;
use crate::error::{Kind, Result};
use crate::graph::NodeId;
use crate::value::Value;

pub fn apply_map_to_signals<'v>(
    builder: &mut Builder,
    map: &AffineMap,
    operands: impl Iterator<Item = &'v Value>,
) -> Result<Value> {
    if builder.trace.phase == Phase::Constrain {
        return builder.obscure(&Value::Small(Sort::INDEX, 0));
    }
    let operands: Vec<_> = operands.map(|it| builder.node(it)).collect::<Result<_>>()?;
    let result = map.results.first().ok_or_else(|| builder.env.error(Kind::Trap, UNDEFINED_MAP))?;
    let node = affine_node(builder, result, map.dims, &operands)?;
    Ok(builder.value(Sort::INDEX, node))
}

fn affine_node(
    builder: &mut Builder,
    expr: &AffineExpr,
    dims: u32,
    operands: &[NodeId],
) -> Result<NodeId> {
    let position = match *expr {
        AffineExpr::Constant(value) => {
            return Ok(builder.trace.graph.constant((value as u64).into()));
        }
        AffineExpr::Dim(position) => position,
        AffineExpr::Symbol(position) => position.saturating_add(dims),
        AffineExpr::Binary(op, ref sides) => {
            let a = affine_node(builder, &sides[0], dims, operands)?;
            let b = affine_node(builder, &sides[1], dims, operands)?;
            return affine_op(builder, op, a, b);
        }
    };
    operands
        .get(position as usize)
        .copied()
        .ok_or_else(|| builder.env.error(Kind::Trap, UNDEFINED_MAP))
}

/// What [`AffineOp::apply`] does, in the witness program.
fn affine_op(builder: &mut Builder, op: AffineOp, a: NodeId, b: NodeId) -> Result<NodeId> {
    let graph = &mut builder.trace.graph;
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
            let divide = if op == AffineOp::FloorDiv { IntOp::FloorDivS } else { IntOp::CeilDivS };
            let by_zero = apply(ScalarOp::Eq, b, NodeId::ZERO);
            (apply(int(divide), a, b), apply(ScalarOp::OR, by_zero, overflows))
        }
    };
    let succeeds = builder.trace.graph.not(fails);
    builder.require(succeeds, RequiredBy::Operation, UNDEFINED_MAP).map(|()| result)
}
