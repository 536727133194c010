use llzk_ir::OpView;
use llzk_ir::syntax::Directive;

use super::ApplyMap;
use crate::map_operands::{self, MapGroup};

/// `(dims)[symbols]`.
pub const OPERANDS: Directive = Directive {
    name: "operands",
    covers: &["numDims"],
    read: |r, draft| {
        let [dims, _] = map_operands::read_group(r, draft, 0)?;
        draft.set(r.ir(), "numDims", dims as i64);
        Ok(())
    },
    write: |w, ir, op| {
        let (dims, symbols) = ir.operands(op).split_at(ApplyMap::assume(op).num_dims(ir) as usize);
        w.text(" ");
        map_operands::write_group(w, MapGroup { dims, symbols });
    },
};
