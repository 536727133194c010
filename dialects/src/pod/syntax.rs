use llzk_ir::OpView;
use llzk_ir::syntax::Directive;

use super::New;
use crate::map_operands;

/// `{ @record = %value, ... }` and then the map operands. Either may be missing.
pub const CONTENTS: Directive = Directive {
    name: "contents",
    covers: &["initializedRecords", map_operands::KEYS[0], map_operands::KEYS[1]],
    read: |r, draft| {
        let mut records = Vec::new();
        if r.at("{") {
            records = r.list(["{", "}"], |r| {
                let record = r.symbol_name()?;
                r.expect("=")?;
                r.operand(draft, 0, None).map(|()| record)
            })?;
        }
        draft.set(r.ir(), "initializedRecords", records);
        if r.at("(") { map_operands::read_groups(r, draft) } else { Ok(()) }
    },
    write: |w, ir, op| {
        let new = New::assume(op);
        if !new.values(ir).is_empty() {
            w.text(" { ");
            w.list(new.records(ir).into_iter().zip(new.values(ir)), |w, (record, &value)| {
                w.symbol_name(record);
                w.text(" = ");
                w.value(value);
            });
            w.text(" } ");
        }
        map_operands::write_groups(w, ir, op, ["", ""]);
    },
};
