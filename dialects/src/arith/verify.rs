use llzk_ir::{AttrKind, OpView, Scope, Type, TypeKind, Verdict, require};

use super::{CmpI, Constant, ExtSI, ExtUI, Select, TruncI};
use crate::checks;

pub fn constant(scope: &Scope<'_>, op: Constant) -> Verdict {
    let ir = scope.ir;
    let AttrKind::Integer { ty, .. } = ir[op.value(ir)] else {
        return Err(scope.error("needs an integer"));
    };
    checks::has_type(scope, "the result", ir.type_of(op.result(ir)), ty)
}

pub fn comparison(scope: &Scope<'_>, op: CmpI) -> Verdict {
    checks::same(scope, scope.ir.operands(op.id()))
}

pub fn select(scope: &Scope<'_>, op: Select) -> Verdict {
    let ir = scope.ir;
    checks::same(scope, &[op.if_true(ir), op.if_false(ir), op.result(ir)])
}

pub fn cast(scope: &Scope<'_>, op: impl OpView) -> Verdict {
    let (ir, op) = (scope.ir, op.id());
    let [from, to] = [ir.operands(op)[0], ir.results(op)[0]].map(|value| ir.type_of(value));
    let width = |ty: Type| match ir[ty] {
        TypeKind::Integer { width, .. } => Some(width),
        _ => None,
    };
    let (widens, narrows) = (ir.is::<ExtSI>(op) || ir.is::<ExtUI>(op), ir.is::<TruncI>(op));
    let possible = match (width(from), width(to)) {
        (Some(from), Some(to)) => widens && from < to || narrows && from > to,
        (None, None) => false,
        _ => !widens && !narrows,
    };
    require!(scope, possible, "cannot turn `{}` into `{}`", ir.show(from), ir.show(to));
    Ok(())
}
