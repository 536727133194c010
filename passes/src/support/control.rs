//! Branches and loops: those that constants decide, and the ops whose meaning depends on them.

use std::iter::StepBy;
use std::ops::Range;

use llzk_dialects::function::{ALLOW_CONSTRAINT, ALLOW_WITNESS, FuncDef};
use llzk_dialects::scalar::{Operation, ScalarOp};
use llzk_dialects::{scf, verif};
use llzk_ir::{Ir, OpId, OpView, RegionId, Trait};

use super::objects::written_by;
use super::{dead_code, fold};

/// Whether a contract may refer to this loop, which must then stay.
pub fn is_labelled(ir: &Ir, op: OpId) -> bool {
    ir.discardable_attr(op, verif::LOOP_LABEL).is_some()
}

fn holds_label(ir: &Ir, op: OpId) -> bool {
    is_labelled(ir, op) || ir.children(op).any(|child| holds_label(ir, child))
}

/// The side that a branch takes, if it can be replaced by that.
pub fn taken_side(ir: &Ir, op: scf::If) -> Option<RegionId> {
    let holds = fold::integer(ir, op.condition(ir)).filter(|_| !holds_label(ir, op.id()))? != 0;
    Some(if holds { op.then_region(ir) } else { op.else_region(ir) })
}

/// The values of a loop's counter, if it can be replaced by a copy of its body for each.
pub fn counters(ir: &Ir, op: scf::For) -> Option<StepBy<Range<i64>>> {
    let [lower, upper] = [fold::integer(ir, op.lower(ir))?, fold::integer(ir, op.upper(ir))?];
    let step = usize::try_from(fold::integer(ir, op.step(ir))?).ok().filter(|&step| step > 0)?;
    let is_plain = (!op.is_unsigned(ir) || lower.min(upper) >= 0) && !holds_label(ir, op.id());
    is_plain.then(|| (lower..upper).step_by(step))
}

/// Whether `op` is arithmetic that is undefined for some value of its last operand.
fn can_fail(ir: &Ir, op: OpId) -> bool {
    Operation::of(ir, op).is_some_and(|it| it.op == ScalarOp::Div || it.op.trap().is_some())
}

/// Whether `op` has a divisor that must not be 0, or an index that must be in bounds, and that may
/// be a signal. If its result reaches a constraint, so does that condition.
pub fn restricts_signal(ir: &Ir, op: OpId) -> bool {
    let operands = ir.operands(op);
    let restricted = if can_fail(ir, op) {
        operands.rchunks(1).next()
    } else if dead_code::is_read(ir, op) {
        operands.get(1..)
    } else {
        written_by(ir, op).and_then(|_| operands.get(1..operands.len() - 1))
    };
    restricted.into_iter().flatten().any(|&it| fold::constant(ir, it).is_none())
}

/// Whether `op` may constrain its operands on just the branch that it is in. Only an equal op in the
/// same block can then stand in for it.
pub fn is_bound_to_block(ir: &Ir, op: OpId) -> bool {
    // A constant divisor may be 0, which rules out the branch.
    let restricts = can_fail(ir, op) || restricts_signal(ir, op);
    // A constraint uses the conditions of the branches around it, and so any quotient in them.
    (restricts || ir.def(op).has(Trait::ConstraintGen)) && !only_computes(ir, op)
}

/// Whether `op` is in witness code, where nothing reaches a constraint.
pub fn only_computes(ir: &Ir, op: OpId) -> bool {
    ir.enclosing(op).is_some_and(|function: FuncDef| {
        function.allows(ir, ALLOW_WITNESS) && !function.allows(ir, ALLOW_CONSTRAINT)
    })
}
