use llzk_ir::{OpView, Scope, Verdict, require};

use super::{Condition, For, If, While, Yield};
use crate::checks;

pub fn branch(scope: &Scope<'_>, op: If) -> Verdict {
    let ir = scope.ir;
    let has_else = ir.entry(op.else_region(ir)).is_some();
    require!(scope, has_else || op.results(ir).is_empty(), "has results, so it needs an `else`");
    checks::no_arguments(scope, op)
}

pub fn counted_loop(scope: &Scope<'_>, op: For) -> Verdict {
    let ir = scope.ir;
    checks::same(scope, &[op.lower(ir), op.upper(ir), op.step(ir)])?;
    let carried = ir.types_of(op.results(ir));
    checks::have_types(scope, "initial values", op.inits(ir), carried.clone())?;
    checks::arguments_are(scope, op.body(ir), [ir.type_of(op.lower(ir))].into_iter().chain(carried))
}

pub fn conditional_loop(scope: &Scope<'_>, op: While) -> Verdict {
    let ir = scope.ir;
    checks::arguments_are(scope, op.before(ir), ir.types_of(op.inits(ir)))?;
    checks::arguments_are(scope, op.after(ir), ir.types_of(op.results(ir)))?;
    let condition = checks::ends_with::<Condition>(scope, ir.blocks(op.before(ir))[0])?;
    checks::ends_with::<Yield>(scope, ir.blocks(op.after(ir))[0])?;
    checks::have_types(
        scope,
        "values in `scf.condition`",
        condition.values(ir),
        ir.types_of(op.results(ir)),
    )
    .map_err(|error| error.note(ir.span(condition.id()), "they are given here"))
}

pub fn yielded(scope: &Scope<'_>, op: Yield) -> Verdict {
    let ir = scope.ir;
    let Some(parent) = ir.parent(op.id()) else { return Ok(()) };
    let receivers = ir.cast::<While>(parent).map_or(ir.results(parent), |parent| parent.inits(ir));
    checks::have_types(scope, "values", op.values(ir), ir.types_of(receivers))
        .map_err(|error| error.note(ir.span(parent), "this op receives them"))
}
