use llzk_ir::Type;
use llzk_ir::syntax::Directive;

use super::Overflow;
use crate::directives;

pub const OVERFLOW: Directive = Directive {
    name: "overflow",
    covers: &["overflow"],
    read: |r, draft| {
        if !r.eat("assert") && !r.at("%") {
            draft.properties[0] = Some(directives::read_case(r, Overflow::DEF)?);
        }
        Ok(())
    },
    write: directives::write_case,
};

/// `, type`, which is `!felt.type` if it is left out.
pub const RESULT_TYPE: Directive = Directive {
    name: "result_type",
    covers: &[],
    read: |r, draft| directives::type_after(r, ",", Type::FELT).map(|ty| draft.results.push(ty)),
    write: |w, ir, op| {
        w.text(", ");
        w.types(ir, ir.results(op));
    },
};
