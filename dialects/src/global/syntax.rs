use llzk_ir::syntax::Directive;
use llzk_ir::{AttrKind, OpView, Type, TypeKind};

use super::GlobalDef;

pub const CONST: Directive = Directive {
    name: "const",
    covers: &["constant"],
    read: |r, draft| {
        let constant = r.eat("const");
        draft.set(r.ir(), "constant", constant);
        Ok(())
    },
    write: |w, ir, op| w.text(ir.property(op, 1).map_or("", |_| " const")),
};

/// `= value`, read as a value of the global's type.
pub const INITIAL_VALUE: Directive = Directive {
    name: "initial_value",
    covers: &["initial_value"],
    read: |r, draft| {
        if r.eat("=") {
            let ty: Option<Type> = draft.get(r.ir(), "type");
            let is_felt = ty.is_some_and(|ty| matches!(r.ir()[ty], TypeKind::Felt { .. }));
            let value = if is_felt { r.felt()? } else { r.attribute(ty)? };
            draft.set(r.ir(), "initial_value", value);
        }
        Ok(())
    },
    write: |w, ir, op| {
        let Some(value) = GlobalDef::assume(op).initial_value(ir) else { return };
        if let AttrKind::Felt { .. } = ir[value] {
            w.text(" =  ");
            w.felt(value);
        } else {
            w.text(" = ");
            w.bare_attribute(value);
        }
    },
};
