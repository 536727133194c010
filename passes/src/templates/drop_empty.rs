//! `llzk-drop-empty-templates`: erases the templates that define nothing, and turns those that have
//! no parameters and no expressions into modules.
//!
//! It needs nothing. Every path stays as it is, and `@S<[]>` becomes `@S`.

use llzk_dialects::builtin::Module;
use llzk_dialects::poly::{Expr, NAME_PATTERN, Param};
use llzk_ir::{Builder, Ir, OpView, TypeKind};

use super::definitions::{definitions, templates};
use super::types::{rebuild, retype, struct_type};
use crate::pass;

pass! {
    /// Erases templates that define nothing, and makes modules of those with no parameters.
    DropEmptyTemplates = "llzk-drop-empty-templates" {}
    run: |_, context| {
        drop_empty_templates(context.ir, context.module);
        Ok(())
    }
}

pub(super) fn drop_empty_templates(ir: &mut Ir, module: Module) {
    for template in templates(ir, module.id()) {
        let is_binding = |op| ir.is::<Param>(op) || ir.is::<Expr>(op);
        if ir.children(template.id()).all(is_binding) {
            ir.detach(template.id());
        } else if !ir.children(template.id()).any(is_binding) {
            let (name, body) = (template.name(ir), template.body(ir));
            let attrs = ir.dictionary(ir.discardable(template.id()).to_vec());
            let new = Module::build(&mut Builder::before(ir, template.id()), Some(name), None).id();
            ir.set_region(new, 0, body);
            ir.set_discardable(new, Some(attrs));
            ir.set_discardable_attr(new, NAME_PATTERN, None);
            ir.detach(template.id());
        }
    }
    let mut shorten = |ir: &mut Ir, ty| match &ir[ty] {
        &TypeKind::Struct { name, params: Some(ref args) } if args.is_empty() => {
            struct_type(ir, name, Vec::new())
        }
        _ => ty,
    };
    for definition in definitions(ir, module.id()) {
        retype(ir, definition, &mut |ir, ty| rebuild(ir, ty, &mut shorten));
    }
}
