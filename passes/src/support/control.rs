//! The branches and loops that constants decide.

use std::iter::StepBy;
use std::ops::Range;

use llzk_dialects::{scf, verif};
use llzk_ir::{Ir, OpId, OpView, RegionId};

use super::fold;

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
