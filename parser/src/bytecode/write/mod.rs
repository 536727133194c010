//! Writing a file in one walk over the ops, which fills the tables in order of first use.

mod tables;

use cranelift_entity::SecondaryMap;
use llzk_dialects::builtin::Module;
use llzk_ir::{
    Attr, AttrKind, BlockId, Ir, Location, OpId, OpView, Property, RegionId, Subject, Trait, Value,
};
use smallvec::SmallVec;

use self::tables::Tables;
use super::Release;
use super::codes::{part, section};
use super::layout::{Slot, Storage};
use super::wire::Output;

/// The bytecode of a verified module. An op without a location gets its place in the source.
/// The IR only gains attributes.
pub fn write_bytecode(ir: &mut Ir, module: Module) -> Vec<u8> {
    write_as(ir, module, Release::CURRENT)
}

fn write_as(ir: &mut Ir, module: Module, release: Release) -> Vec<u8> {
    let mut writer = Writer {
        ir,
        tables: Tables::new(release),
        values: SecondaryMap::new(),
        blocks: SecondaryMap::new(),
    };
    let mut ops = Output::default();
    writer.op(ops.flagged(1, false), module.id(), 0);
    writer.tables.into_file(writer.ir, &ops)
}

struct Writer<'a> {
    ir: &'a mut Ir,
    tables: Tables,
    /// Counted from the nearest isolated op, a region's own before those of regions inside it.
    values: SecondaryMap<Value, usize>,
    /// Counted in each region.
    blocks: SecondaryMap<BlockId, usize>,
}

impl Writer<'_> {
    /// `visible` is the number of values in the regions around the op.
    fn op(&mut self, out: &mut Output, op: OpId, visible: usize) {
        let name = self.tables.op_name(self.ir, self.ir.def(op));
        let (attributes, properties) = self.attributes(op, name);
        let (location, ir) = (self.location(op), &mut *self.ir);
        let results = SmallVec::<[_; 4]>::from_iter(ir.types_of(ir.results(op)));
        let parts = [
            (part::ATTRIBUTES, attributes.is_some()),
            (part::PROPERTIES, properties.is_some()),
            (part::RESULTS, !results.is_empty()),
            (part::OPERANDS, !ir.operands(op).is_empty()),
            (part::SUCCESSORS, !ir.successors(op).is_empty()),
            (part::REGIONS, !ir.regions(op).is_empty()),
        ];
        let parts: u8 =
            parts.into_iter().filter_map(|(part, is_present)| is_present.then_some(part)).sum();
        out.count(name).bytes(&[parts]).count(self.tables.attr(ir, location));
        attributes.into_iter().chain(properties).fold(&mut *out, Output::count);
        if parts & part::RESULTS != 0 {
            out.list(results.into_iter().map(|ty| self.tables.ty(ir, ty)));
        }
        if parts & part::OPERANDS != 0 {
            out.list(ir.operands(op).iter().map(|&operand| self.values[operand]));
        }
        if parts & part::SUCCESSORS != 0 {
            out.list(ir.successors(op).iter().map(|&block| self.blocks[block]));
        }
        if parts & part::REGIONS != 0 {
            let (regions, is_isolated) = (ir.regions(op).to_vec(), ir.def(op).has(Trait::Isolated));
            out.flagged(regions.len(), is_isolated);
            if is_isolated {
                let mut nested = Output::default();
                regions.into_iter().for_each(|region| self.region(&mut nested, region, 0));
                out.section(section::OPS, &nested);
            } else {
                regions.into_iter().for_each(|region| self.region(out, region, visible));
            }
        }
    }

    fn location(&mut self, op: OpId) -> Attr {
        let ir = &mut *self.ir;
        ir.location(Subject::Op(op)).unwrap_or_else(|| {
            let location =
                ir.sources.file_of(ir.span(op)).cloned().map_or(Location::Unknown, |file| {
                    let start = file.line_column(ir.span(op));
                    Location::File { file: ir.name(&file.name), start, end: start }
                });
            ir.attr(AttrKind::Location(location))
        })
    }

    /// The rows of the op's dictionary and of its property list.
    fn attributes(&mut self, op: OpId, name: usize) -> (Option<usize>, Option<usize>) {
        let (ir, layout) = (&mut *self.ir, self.tables.layout(name));
        let (def, mut entries) = (layout.def, ir.discardable(op).to_vec());
        for (position, property) in def.properties.iter().enumerate() {
            let attr = ir.property(op, position).or(layout.defaults[position]);
            entries.extend(attr.map(|attr| (ir.name(property.key), attr)));
        }
        let mut list = Output::default();
        for &Slot { key, storage } in &layout.slots {
            let attr = entries
                .iter()
                .position(|entry| &ir[entry.0] == key)
                .map(|at| entries.swap_remove(at).1);
            let attr = match (storage, attr.and_then(|attr| Property::read(ir, Some(attr)))) {
                (Storage::Symbol, Some(name)) => ir.path(&[name]).write(ir),
                _ => attr,
            };
            match (storage, attr.map(|attr| self.tables.attr(ir, attr))) {
                (Storage::Segments, _) => {
                    let sizes =
                        (0..def.operands.len()).map(|group| ir.operand_group(op, group).len());
                    sizes.fold(list.flagged(def.operands.len(), false), Output::count)
                }
                (Storage::Required | Storage::Symbol, Some(row)) => list.count(row),
                (_, row) => list.flagged(row.unwrap_or(0), row.is_some()),
            };
        }
        let dictionary = (!entries.is_empty()).then(|| ir.dictionary(entries));
        let list = (!layout.slots.is_empty()).then(|| self.tables.property_list(list));
        (dictionary.map(|dictionary| self.tables.attr(ir, dictionary)), list)
    }

    fn region(&mut self, out: &mut Output, region: RegionId, outer: usize) {
        let (ir, blocks, mut visible) = (&*self.ir, self.ir.blocks(region).to_vec(), outer);
        for (number, &block) in blocks.iter().enumerate() {
            self.blocks[block] = number;
            for &value in
                ir.arguments(block).iter().chain(ir.ops(block).flat_map(|op| ir.results(op)))
            {
                self.values[value] = visible;
                visible += 1;
            }
        }
        out.count(blocks.len());
        if !blocks.is_empty() {
            out.count(visible - outer);
        }
        blocks.into_iter().for_each(|block| self.block(out, block, visible));
    }

    fn block(&mut self, out: &mut Output, block: BlockId, visible: usize) {
        let ir = &mut *self.ir;
        let (ops, arguments) = (Vec::from_iter(ir.ops(block)), ir.arguments(block).to_vec());
        out.flagged(ops.len(), !arguments.is_empty());
        if !arguments.is_empty() {
            out.count(arguments.len());
            for argument in arguments {
                let location = ir.location(Subject::Argument(argument));
                out.flagged(self.tables.ty(ir, ir.type_of(argument)), location.is_some());
                if let Some(location) = location {
                    out.count(self.tables.attr(ir, location));
                }
            }
            // No use lists follow.
            out.bytes(&[0]);
        }
        ops.into_iter().for_each(|op| self.op(out, op, visible));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{PrintOptions, parse, print, read};

    fn printed(ir: &Ir, module: Module) -> String {
        llzk_dialects::verify(ir, module).unwrap();
        print(ir, module.id(), PrintOptions::default())
    }

    /// A module whose struct `@S` is wrapped, declared and named as given.
    fn program(wrapper: [&str; 2], attributes: &str, name: &str) -> String {
        let [open, close] = wrapper;
        let (own, used) =
            (format!("!struct.type<{name}<[@N]>>"), format!("!struct.type<{name}<[2]>>"));
        format!(
            r#"module attributes {{llzk.lang, llzk.main = {used}}} {{
              {open} "struct.def"() <{{sym_name = "S"}}> ({{
                function.def @compute() -> {own} {{
                  %s = struct.new : {own}
                  function.return %s : {own}
                }}
                function.def @constrain(%s: {own}) {{ function.return }}
              }}) {attributes} : () -> () {close}
              function.def @f(%p: !pod.type<[@a: !array.type<3 x {used}>]>) attributes {{function.allow_witness}} {{
                %a = pod.read %p[@a] : !pod.type<[@a: !array.type<3 x {used}>]>, !array.type<3 x {used}>
                %s = function.call {name}::@compute() : () -> {used}
                function.return
              }}
            }}"#
        )
    }

    #[test]
    fn a_file_of_llzk_1_is_upgraded() {
        let ir = &mut Ir::default();
        let old = parse(ir, "old", program(["", ""], "{const_params = [@N]}", "@S"), &[]).unwrap();
        let bytes = write_as(ir, old, Release([1, 1, 0]));
        let upgraded = read(ir, "old", bytes, &[]).unwrap();
        let new = program(["poly.template @S { poly.param @N", "}"], "", "@S::@S");
        let new = parse(ir, "new", new, &[]).unwrap();
        assert_eq!(printed(ir, upgraded), printed(ir, new));
    }

    #[test]
    fn a_file_of_a_later_llzk_is_refused() {
        let ir = &mut Ir::default();
        let module = parse(ir, "text", "function.def private @f()".into(), &[]).unwrap();
        let bytes = write_as(ir, module, Release([3, 0, 1]));
        let errors = read(ir, "later", bytes, &[]).unwrap_err();
        assert!(
            errors[0].message.ends_with("it comes from LLZK 3.0.1, and the newest known is 3.0.0")
        );
    }
}
