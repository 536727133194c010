//! Rules that several dialects share.

use llzk_ir::{
    BlockId, Ir, OpId, OpView, RegionId, Scope, Type, TypeRule, Value, Verdict, require,
};

use crate::unify::types_unify;

/// Every operand and result has a type that unifies with that of the first operand.
pub fn all_unify(scope: &Scope<'_>, op: impl OpView) -> Verdict {
    operands_unify(scope, op)?;
    let (ir, op) = (scope.ir, op.id());
    unify(scope, ir.type_of(ir.operands(op)[0]), ir.type_of(ir.results(op)[0]))
}

pub fn operands_unify(scope: &Scope<'_>, op: impl OpView) -> Verdict {
    match *scope.ir.operands(op.id()) {
        [lhs, rhs] => unify(scope, scope.ir.type_of(lhs), scope.ir.type_of(rhs)),
        _ => Ok(()),
    }
}

pub fn unify(scope: &Scope<'_>, a: Type, b: Type) -> Verdict {
    let ir = scope.ir;
    require!(scope, types_unify(ir, a, b), "needs `{}` and `{}` to unify", ir.show(a), ir.show(b));
    Ok(())
}

/// Every operand and result has the same type.
pub fn all_same(scope: &Scope<'_>, op: impl OpView) -> Verdict {
    same(scope, scope.ir.operands(op.id()).iter().chain(scope.ir.results(op.id())))
}

pub fn same<'a>(scope: &Scope<'_>, values: impl IntoIterator<Item = &'a Value>) -> Verdict {
    let mut types = values.into_iter().map(|&value| scope.ir.type_of(value));
    let Some(first) = types.next() else { return Ok(()) };
    types.try_for_each(|ty| has_type(scope, "each value", ty, first))
}

pub fn has_type(scope: &Scope<'_>, role: &str, found: Type, wanted: Type) -> Verdict {
    let ir = scope.ir;
    require!(
        scope,
        found == wanted,
        "needs {role} to be `{}`, not `{}`",
        ir.show(wanted),
        ir.show(found)
    );
    Ok(())
}

/// `values` have exactly the types `wanted`. `role` names them in the plural.
pub fn have_types(
    scope: &Scope<'_>,
    role: &str,
    values: &[Value],
    wanted: impl IntoIterator<Item = Type, IntoIter: Clone>,
) -> Verdict {
    let (ir, wanted) = (scope.ir, wanted.into_iter());
    let (count, wanted_count) = (values.len(), wanted.clone().count());
    require!(scope, count == wanted_count, "needs {wanted_count} {role}, not {count}");
    for (position, (found, wanted)) in ir.types_of(values).zip(wanted).enumerate() {
        require!(
            scope,
            found == wanted,
            "needs #{position} of the {role} to be `{}`, not `{}`",
            ir.show(wanted),
            ir.show(found)
        );
    }
    Ok(())
}

pub fn obeys(scope: &Scope<'_>, role: &str, ty: Type, rule: TypeRule) -> Verdict {
    let ir = scope.ir;
    require!(
        scope,
        (rule.accepts)(ir, ty),
        "needs {role} to be {}, not `{}`",
        rule.summary,
        ir.show(ty)
    );
    Ok(())
}

/// The arguments of a region's first block have the types `wanted`.
pub fn arguments_are(
    scope: &Scope<'_>,
    region: RegionId,
    wanted: impl IntoIterator<Item = Type, IntoIter: Clone>,
) -> Verdict {
    let Some(entry) = scope.ir.entry(region) else { return Ok(()) };
    have_types(scope, "block arguments", scope.ir.arguments(entry), wanted)
}

pub fn no_arguments(scope: &Scope<'_>, op: impl OpView) -> Verdict {
    scope.ir.regions(op.id()).iter().try_for_each(|&region| arguments_are(scope, region, []))
}

pub fn ends_with<V: OpView>(scope: &Scope<'_>, block: BlockId) -> Verdict<V> {
    let end = scope.ir.last_op(block).and_then(|end| scope.ir.cast(end));
    end.ok_or_else(|| scope.error(format_args!("needs this block to end with `{}`", V::def().name)))
}

pub fn inside<V: OpView>(scope: &Scope<'_>) -> Verdict<V> {
    let around = scope.ir.enclosing(scope.op);
    around.ok_or_else(|| scope.error(format_args!("must be inside a `{}`", V::def().name)))
}

/// The first op, of `op` and those inside it, that passes a test.
pub fn find_within(ir: &Ir, op: OpId, test: &mut impl FnMut(OpId) -> bool) -> Option<OpId> {
    if test(op) { Some(op) } else { ir.children(op).find_map(|child| find_within(ir, child, test)) }
}
