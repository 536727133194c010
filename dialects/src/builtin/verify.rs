use llzk_ir::{AttrKind, OpView, Scope, Type, TypeKind, Verdict, require};

use super::Module;
use crate::function::FuncDef;
use crate::type_rules::is_concrete;
use crate::{checks, llzk, resolve};

pub fn module(scope: &Scope<'_>, op: Module) -> Verdict {
    let ir = scope.ir;
    require!(scope, ir.enclosing::<FuncDef>(op.id()).is_none(), "cannot be inside a function");
    checks::no_arguments(scope, op)?;
    for &(key, _) in ir.discardable(op.id()) {
        let key = &ir[key];
        require!(
            scope,
            key.contains('.'),
            "needs its attribute {key:?} to start with a dialect's name"
        );
    }
    let Some(main) = ir.discardable_attr(op.id(), llzk::MAIN) else { return Ok(()) };
    let is_entry = |ty: Type| matches!(ir[ty], TypeKind::Struct { .. }) && is_concrete(ir, ty);
    match ir[main] {
        AttrKind::Type(ty) if is_entry(ty) => resolve::check_type(scope, ty),
        _ => Err(scope.error(format_args!(
            "needs `llzk.main` to be a struct type with known arguments, not `{}`",
            ir.show(main)
        ))),
    }
}
