//! The generic form.

use llzk_ir::syntax::Writer;
use llzk_ir::{OpId, Trait};

use super::{Entries, Entry, Printer, discardable, properties};
use crate::format::SEGMENT_SIZES;

impl Printer<'_> {
    pub(super) fn generic_form(&mut self, op: OpId) {
        let (ir, def) = (self.ir, self.ir.def(op));
        self.speller.string(def.name).text("(");
        self.writer().values(ir.operands(op));
        self.text(")");
        if !ir.successors(op).is_empty() {
            self.text("[");
            self.labels(ir.successors(op));
            self.text("]");
        }

        let mut own: Entries<'_> = properties(ir, op).collect();
        if def.has_segments() {
            let sizes =
                (0..def.operands.len()).map(|group| ir.operand_group(op, group).len() as i32);
            own.push((SEGMENT_SIZES, Entry::Sizes(sizes.collect())));
        }
        if !def.has(Trait::NoPropertyList) {
            self.dictionary([" <{", "}>"], std::mem::take(&mut own));
        }
        for (position, &region) in ir.regions(op).iter().enumerate() {
            self.text(if position == 0 { " (" } else { ", " });
            self.region(region);
        }
        self.text(if def.regions.is_empty() { "" } else { ")" });
        self.dictionary([" {", "}"], own.into_iter().chain(discardable(ir, op)).collect());
        self.text(" : ");
        self.writer().functional_type(ir, ir.operands(op), ir.results(op));
    }

    /// Spells everything that can hold an affine map, in the order in which MLIR numbers the maps
    /// of the generic form: regions, then types, then attributes.
    pub(super) fn number_maps_generically(&mut self, op: OpId) {
        let ir = self.ir;
        for &block in ir.regions(op).iter().flat_map(|&region| ir.blocks(region)) {
            self.writer().types(ir, ir.arguments(block));
            ir.ops(block).for_each(|child| self.number_maps_generically(child));
        }
        self.writer().functional_type(ir, ir.operands(op), ir.results(op));
        self.dictionary(["", ""], properties(ir, op).chain(discardable(ir, op)).collect());
        self.speller.out.clear();
    }
}
