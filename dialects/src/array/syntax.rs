use llzk_ir::syntax::Directive;

use crate::map_operands;

/// The elements, or else the map operands in braces.
pub const CONTENTS: Directive = Directive {
    name: "contents",
    covers: map_operands::KEYS,
    read: |r, draft| match r.at("{") {
        true => map_operands::read_braced(r, draft),
        false => r.operands(draft, 0).map(drop),
    },
    write: |w, ir, op| {
        if !map_operands::write_groups(w, ir, op, ["{", "}"]) {
            w.text(" ");
            w.values(ir.operands(op));
        }
    },
};
