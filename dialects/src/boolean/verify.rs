use llzk_ir::{OpView, Scope, Verdict, require};

use super::Yield;
use crate::type_rules::parameters;
use crate::{array, checks};

pub fn quantifier(scope: &Scope<'_>, op: impl OpView) -> Verdict {
    let (ir, op) = (scope.ir, op.id());
    let (array, body) = (ir.type_of(ir.operands(op)[0]), ir.blocks(ir.regions(op)[0])[0]);
    let is_item = |ty| match &parameters(ir, array)[1..] {
        [] => ty == array::element_type(ir, array),
        rest => {
            parameters(ir, ty) == rest
                && array::element_type(ir, ty) == array::element_type(ir, array)
        }
    };
    require!(
        scope,
        matches!(*ir.arguments(body), [item] if is_item(ir.type_of(item))),
        "needs one block argument, of the type that one index selects from `{}`",
        ir.show(array)
    );
    checks::ends_with::<Yield>(scope, body).map(drop)
}
