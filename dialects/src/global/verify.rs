use llzk_ir::{Attr, AttrKind, Ir, OpView, Path, Scope, Type, TypeKind, Value, Verdict, require};

use super::{GlobalDef, Read, Write};
use crate::type_rules::CONCRETE;
use crate::{array, checks, resolve};

pub fn definition(scope: &Scope<'_>, op: GlobalDef) -> Verdict {
    let (ir, ty) = (scope.ir, op.ty(scope.ir));
    checks::obeys(scope, "its type", ty, CONCRETE)?;
    let Some(value) = op.initial_value(ir) else {
        require!(scope, !op.constant(ir), "is `const`, so it needs a value");
        return Ok(());
    };
    let scalars = match (&ir[ty], &ir[value]) {
        (TypeKind::Array { .. }, AttrKind::Array(all)) => {
            require!(
                scope,
                array::element_count(ir, ty) == Some(all.len()),
                "has {} values, which is not the size of `{}`",
                all.len(),
                ir.show(ty)
            );
            all
        }
        (TypeKind::Array { .. }, _) => return Err(scope.error("needs a list of values in `[...]`")),
        _ => std::slice::from_ref(&value),
    };
    let element = array::element_type(ir, ty);
    for &scalar in scalars {
        require!(
            scope,
            is_value_of(ir, scalar, element),
            "cannot hold `{}` as `{}`",
            ir.show(scalar),
            ir.show(element)
        );
    }
    Ok(())
}

fn is_value_of(ir: &Ir, value: Attr, ty: Type) -> bool {
    match (&ir[ty], &ir[value]) {
        (TypeKind::Integer { .. }, _) => matches!(ir.integer(value), Some(0 | 1)),
        (TypeKind::Index, &AttrKind::Integer { ty, .. }) => ty != Type::I1,
        (TypeKind::Felt { .. }, AttrKind::Felt { .. } | AttrKind::Integer { .. })
        | (TypeKind::String, AttrKind::String { .. }) => true,
        _ => false,
    }
}

pub fn read(scope: &Scope<'_>, op: Read) -> Verdict {
    let ir = scope.ir;
    let global = access(scope, op.global(ir), op.result(ir))?;
    require!(
        scope,
        !op.constant(ir) || global.constant(ir),
        "is `const`, but the global is not";
        global.id() => "it is defined here"
    );
    Ok(())
}

pub fn write(scope: &Scope<'_>, op: Write) -> Verdict {
    let global = access(scope, op.global(scope.ir), op.value(scope.ir))?;
    require!(scope, !global.constant(scope.ir), "cannot change a constant"; global.id() => "it is defined here");
    Ok(())
}

fn access(scope: &Scope<'_>, path: Path, value: Value) -> Verdict<GlobalDef> {
    let (ir, found) = (scope.ir, resolve::symbol::<GlobalDef>(scope, path)?);
    found.has_type(scope, found.symbol.ty(ir), value).map(|()| found.symbol)
}
