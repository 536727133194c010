use llzk_ir::syntax::Directive;
use llzk_ir::{AttrKind, Ir, Type};

use super::Constant;

/// `overflow<nsw, nuw>`, if any flag is set.
pub const OVERFLOW: Directive = Directive {
    name: "overflow",
    covers: &["overflowFlags"],
    read: |r, draft| {
        if r.eat("overflow") {
            let flags = r.list(["<", ">"], |r| {
                r.keyword(&["none", "nsw", "nuw"]).ok_or_else(|| r.expected("`nsw` or `nuw`"))
            })?;
            let [nsw, nuw] = [1, 2].map(|flag| flags.contains(&flag));
            draft.properties[0] = (nsw || nuw).then(|| super::overflow_flags(r.ir(), nsw, nuw));
        }
        Ok(())
    },
    write: |w, ir, op| {
        if let Some(&AttrKind::Marker(text)) = ir.property(op, 0).map(|flags| &ir[flags]) {
            w.text(" ");
            w.text(ir[text].trim_start_matches("arith."));
        }
    },
};

pub fn constant_name(ir: &Ir, constant: Constant, out: &mut String) {
    let value = constant.value(ir);
    *out += &match ir.attr_type(value) {
        Some(Type::I1) => ir.show(value).to_string(),
        Some(Type::INDEX) | None => format!("c{}", ir.integer(value).unwrap_or_default()),
        Some(ty) => format!("c{}_{}", ir.show(value), ir.show(ty)),
    };
}
