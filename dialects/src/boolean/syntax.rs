use llzk_ir::syntax::{Argument, Directive, fail};

use super::Predicate;
use crate::{array, directives};

pub const PREDICATE: Directive = Directive {
    name: "predicate",
    covers: &["predicate"],
    read: |r, draft| {
        draft.properties[0] = Some(directives::read_case(r, Predicate::DEF)?);
        Ok(())
    },
    write: directives::write_case,
};

/// `%element: type in %array : type`, where the element's type may be left out.
pub const DOMAIN: Directive = Directive {
    name: "domain",
    covers: &[],
    read: |r, draft| {
        let name = r.value_name()?;
        let declared = r.eat(":").then(|| r.ty(None)).transpose()?;
        r.argument_location(name)?;
        r.expect("in")?;
        r.operand(draft, 0, None)?;
        r.expect(":")?;
        let (at, array) = (r.here(), r.ty(None)?);
        let Some(element) = array::selected_type(r.ir(), array, 1) else {
            return fail(at, "a quantifier ranges over an array");
        };
        draft.arguments.push(Argument { name, ty: declared.unwrap_or(element) });
        draft.set_types(0, &[array], at)
    },
    write: |w, ir, op| {
        let element = ir.arguments(ir.blocks(ir.regions(op)[0])[0])[0];
        w.text(" ");
        w.argument(element);
        w.text(": ");
        w.ty(ir.type_of(element));
        w.text(" in ");
        w.values(ir.operands(op));
        directives::write_types(w, ir, op);
    },
};
