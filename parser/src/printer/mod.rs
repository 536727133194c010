//! Printing ops, blocks and regions.

mod custom;
mod generic;
mod names;

use cranelift_entity::SecondaryMap;
use llzk_dialects::builtin::Module;
use llzk_dialects::func::Func;
use llzk_ir::syntax::Writer;
use llzk_ir::{Attr, BlockId, Ir, OpId, RegionId, Speller, Subject, Type, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use self::names::Names;
use crate::format;

#[derive(Clone, Copy, Debug, Default)]
pub struct PrintOptions {
    /// MLIR's generic form, in place of each op's own.
    pub generic: bool,
    /// The `loc(...)` of each op, and of each argument in a block's label, that has one.
    pub locations: bool,
    /// Affine maps in place of their aliases, which MLIR loses inside types that it does not know.
    pub inline_maps: bool,
}

/// The text of an op, after the aliases of its affine maps, ending in a newline.
///
/// The custom form needs an op that verifies. The generic form prints any op.
pub fn print(ir: &Ir, op: OpId, options: PrintOptions) -> String {
    let mut printer = Printer::new(ir, op, options);
    printer.speller.maps = (!options.inline_maps).then(Default::default);
    if options.generic && !options.inline_maps {
        printer.number_maps_generically(op);
    }
    printer.op(op);

    let Speller { mut out, maps, .. } = printer.speller;
    let mut aliases = Speller::new(ir);
    for (number, map) in maps.into_iter().flatten().enumerate() {
        let suffix = if number > 0 { number.to_string() } else { String::new() };
        aliases.display(format_args!("#map{suffix} = ")).attribute(map).text("\n");
    }
    out.insert_str(0, &aliases.out);
    out
}

/// Single values and ops for a report, with the names that they have in the text of a whole op.
pub struct Excerpts<'a>(Printer<'a>);

impl<'a> Excerpts<'a> {
    pub fn new(ir: &'a Ir, whole: OpId) -> Self {
        Self(Printer { skips_regions: true, ..Printer::new(ir, whole, PrintOptions::default()) })
    }

    pub fn value(&self, value: Value) -> &str {
        self.0.names.value(value)
    }

    /// One line, with `{...}` for each region.
    pub fn op(&mut self, op: OpId) -> String {
        self.0.op(op);
        std::mem::take(&mut self.0.speller.out).trim_end().into()
    }
}

struct Printer<'a> {
    ir: &'a Ir,
    options: PrintOptions,
    speller: Speller<'a>,
    names: Names,
    /// Empty for a type that has not been written yet.
    spellings: SecondaryMap<Type, String>,
    depth: usize,
    /// Whether the op's syntax has named the arguments of its next region.
    arguments_declared: bool,
    skips_regions: bool,
}

impl<'a> Printer<'a> {
    fn new(ir: &'a Ir, root: OpId, options: PrintOptions) -> Self {
        Self {
            ir,
            options,
            speller: Speller::new(ir),
            names: Names::new(ir, root, options.generic),
            spellings: SecondaryMap::new(),
            depth: 0,
            arguments_declared: false,
            skips_regions: false,
        }
    }
}

impl Printer<'_> {
    fn writer(&mut self) -> &mut (dyn Writer + '_) {
        self
    }

    fn indent(&mut self) {
        (0..self.depth).for_each(|_| self.text("  "));
    }

    fn op(&mut self, op: OpId) {
        let ir = self.ir;
        self.indent();
        match *ir.results(op) {
            [] => {}
            [result] => _ = self.speller.text(self.names.value(result)).text(" = "),
            ref results => {
                let name = self.names.value(results[0]).trim_end_matches("#0");
                self.speller.text(name).text(":").display(results.len()).text(" = ");
            }
        }
        let name = ir.def(op).name;
        match format::of(name).filter(|_| !self.options.generic) {
            Some(format) => {
                let own_dialect = match ir.parent(op).filter(|_| self.depth > 0) {
                    Some(parent) if ir.is::<Func>(parent) => "func.",
                    Some(parent) if !ir.is::<Module>(parent) => "",
                    _ => "builtin.",
                };
                self.text(name.strip_prefix(own_dialect).unwrap_or(name));
                self.custom_form(op, format, &format.elements);
            }
            None => self.generic_form(op),
        }
        self.arguments_declared = false;
        self.location(Subject::Op(op));
        self.text("\n");
    }

    fn region(&mut self, region: RegionId) {
        if self.skips_regions {
            return self.text("{...}");
        }
        let (ir, generic) = (self.ir, self.options.generic);
        let (blocks, declared) = (ir.blocks(region), std::mem::take(&mut self.arguments_declared));
        let implicit_end = ir.def(ir.owner(region)).implicit_end.filter(|_| !generic);
        let is_implicit =
            |op| implicit_end.is_some_and(|end| ir.def(op) == end()) && ir.operands(op).is_empty();
        let mut predecessors: FxHashMap<BlockId, Vec<BlockId>> = FxHashMap::default();
        for &block in blocks {
            for &target in ir.last_op(block).map_or(&[][..], |end| ir.successors(end)) {
                predecessors.entry(target).or_default().push(block);
            }
        }

        self.text("{\n");
        for (position, &block) in blocks.iter().enumerate() {
            if position > 0 {
                self.block_header(block);
                self.predecessors(&predecessors.remove(&block).unwrap_or_default());
                self.text("\n");
            } else if !declared && !ir.arguments(block).is_empty()
                || generic && ir.last_op(block).is_none()
            {
                self.block_header(block);
                self.text("\n");
            }
            self.depth += 1;
            ir.ops(block).filter(|&op| !is_implicit(op)).for_each(|op| self.op(op));
            self.depth -= 1;
        }
        self.indent();
        self.text("}");
    }

    fn block_header(&mut self, block: BlockId) {
        self.indent();
        self.label(block);
        let arguments = self.ir.arguments(block);
        for (position, &argument) in arguments.iter().enumerate() {
            self.text(if position == 0 { "(" } else { ", " });
            self.value(argument);
            self.text(": ");
            self.ty(self.ir.type_of(argument));
            self.location(Subject::Argument(argument));
        }
        self.text(if arguments.is_empty() { ":" } else { "):" });
    }

    fn predecessors(&mut self, blocks: &[BlockId]) {
        match blocks.len() {
            0 => self.text("  // no predecessors"),
            1 => self.text("  // pred: "),
            count => _ = self.speller.display(format_args!("  // {count} preds: ")),
        }
        self.labels(blocks);
    }

    fn label(&mut self, block: BlockId) {
        self.speller.text("^bb").display(self.names.block(block));
    }

    fn labels(&mut self, blocks: &[BlockId]) {
        for (position, &block) in blocks.iter().enumerate() {
            self.text(if position > 0 { ", " } else { "" });
            self.label(block);
        }
    }

    fn location(&mut self, subject: Subject) {
        if let Some(location) = self.options.locations.then(|| self.ir.location(subject)).flatten()
        {
            self.speller.text(" ").attribute(location);
        }
    }

    /// Writes `{key = value, ...}` between two texts, unless there are no entries.
    fn dictionary(&mut self, [before, after]: [&str; 2], mut entries: Entries<'_>) {
        entries.sort_by_key(|entry| entry.0);
        for (position, (key, entry)) in entries.iter().enumerate() {
            self.speller.text(if position == 0 { before } else { ", " });
            match entry {
                Entry::Attr(attr) => self.speller.entry(key, *attr),
                Entry::Default(text) => self.speller.text(key).text(" = ").text(text),
                Entry::Sizes(sizes) => self.speller.text(key).text(" = ").sizes(sizes),
            };
        }
        self.text(if entries.is_empty() { "" } else { after });
    }
}

type Entries<'a> = SmallVec<[(&'a str, Entry); 4]>;

enum Entry {
    Attr(Attr),
    /// The spelling of an absent property.
    Default(&'static str),
    Sizes(llzk_ir::Sizes),
}

fn discardable(ir: &Ir, op: OpId) -> impl Iterator<Item = (&str, Entry)> {
    ir.discardable(op).iter().map(|&(key, attr)| (&ir[key], Entry::Attr(attr)))
}

fn properties(ir: &Ir, op: OpId) -> impl Iterator<Item = (&str, Entry)> {
    ir.def(op).properties.iter().enumerate().filter_map(move |(position, property)| {
        let entry =
            ir.property(op, position).map(Entry::Attr).or(property.default.map(Entry::Default));
        Some((property.key, entry?))
    })
}
