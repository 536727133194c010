//! Ops, blocks and regions.

use std::ops::Range;

use llzk_dialects::builtin::Module;
use llzk_dialects::function::FuncDef;
use llzk_dialects::include::Include;
use llzk_dialects::structs::StructDef;
use llzk_ir::syntax::Parsed;
use llzk_ir::{
    Arity, Attr, AttrKind, BlockId, Builder, Ir, Name, NewOp, OpDef, OpId, OpView, Position,
    Property, RegionId, Sizes, Subject, Type, Value,
};
use smallvec::{SmallVec, smallvec};

use super::places::Places;
use super::{Tables, terms};
use crate::MAX_NESTING;
use crate::bytecode::codes::{part, section, version};
use crate::bytecode::layout::{Layout, Slot, Storage};
use crate::bytecode::wire::Input;
use crate::format::SEGMENT_SIZES;

/// An optional attribute that is not there.
const ABSENT: u8 = 1;

type List<T> = SmallVec<[T; 4]>;
/// An op's properties and discardable attributes together.
type Entries = List<(Name, Attr)>;

pub fn read<'b>(
    ir: &mut Ir,
    name: &str,
    tables: Tables<'b>,
    mut input: Input<'b>,
) -> Parsed<(Module, Vec<Include>)> {
    let size = input.rest().len() as u64;
    let places = Places::new(ir, name, tables.terms.attrs(), size)?;
    let outer =
        Module::build(&mut Builder::new(ir, Position::Detached, places.fallback), None, None);
    let block = ir.add_block(outer.body(ir), &[]);
    let layouts = Vec::from_iter(
        tables.names.iter().map(|name| Layout::new(ir, name.def, tables.version, name.release)),
    );
    let mut reader = Reader {
        ir,
        tables,
        layouts: &layouts,
        places,
        values: Vec::new(),
        undefined: 0..0,
        room: size,
        depth: 0,
        includes: Vec::new(),
    };
    reader.block(&mut input, block, &[])?;
    input.finish()?;
    let includes = reader.includes;
    let only = ir.first_op(block).filter(|&op| ir.next_op(op).is_none());
    let module = only.and_then(|op| ir.cast(op)).unwrap_or(outer);
    ir.detach(module.id());
    Ok((module, includes))
}

struct Reader<'a, 'b> {
    ir: &'a mut Ir,
    tables: Tables<'b>,
    /// One for each op name.
    layouts: &'a [Layout],
    places: Places,
    /// The values of the open regions, from the nearest isolated one inwards. They are made when
    /// their region starts, so that a use may come before its definition.
    values: Vec<Value>,
    /// Those of the innermost region that await their definition.
    undefined: Range<usize>,
    /// How many more values and blocks may be announced. Each takes a byte at least to define.
    room: u64,
    depth: usize,
    includes: Vec<Include>,
}

impl<'b> Reader<'_, 'b> {
    fn announced(&mut self, input: &mut Input<'b>) -> Parsed<u64> {
        let count = input.number()?;
        input.require(count <= self.room, "a region announces more than the file can hold")?;
        self.room -= count;
        Ok(count)
    }

    fn region(&mut self, input: &mut Input<'b>, region: RegionId) -> Parsed {
        let blocks: List<_> =
            (0..self.announced(input)?).map(|_| self.ir.add_block(region, &[])).collect();
        if blocks.is_empty() {
            return Ok(());
        }
        let (first, count) = (self.values.len(), self.announced(input)?);
        self.values.extend((0..count).map(|_| self.ir.detached_value(Type::INDEX)));
        let outer = std::mem::replace(&mut self.undefined, first..self.values.len());
        blocks.iter().try_for_each(|&block| self.block(input, block, &blocks))?;
        input.require(
            self.undefined.is_empty(),
            "a region defines fewer values than it announces",
        )?;
        self.values.truncate(first);
        self.undefined = outer;
        Ok(())
    }

    fn define(&mut self, input: &Input<'b>, ty: Type) -> Parsed<Value> {
        let next = self
            .undefined
            .next()
            .ok_or_else(|| input.fault("a region defines more values than it announces"))?;
        self.ir.set_type(self.values[next], ty);
        Ok(self.values[next])
    }

    fn block(&mut self, input: &mut Input<'b>, block: BlockId, siblings: &[BlockId]) -> Parsed {
        let (op_count, has_arguments) = input.flagged()?;
        if has_arguments {
            let arguments: List<_> = input.list(|input| self.argument(input))?;
            self.ir.set_arguments(block, &arguments);
            if self.tables.version >= version::USE_LISTS && input.byte()? != 0 {
                skip_use_lists(input, arguments.len())?;
            }
        }
        (0..op_count).try_for_each(|_| self.op(input, block, siblings))
    }

    fn argument(&mut self, input: &mut Input<'b>) -> Parsed<Value> {
        let (row, has_location) = match self.tables.version >= version::OPTIONAL_LOCATIONS {
            true => input.flagged()?,
            false => (input.number()?, true),
        };
        let ty = self.tables.terms.type_at(self.ir, input, row)?;
        let value = self.define(input, ty)?;
        if has_location {
            let location = self.location(input)?;
            self.ir.set_location(Subject::Argument(value), location);
        }
        Ok(value)
    }

    fn location(&mut self, input: &mut Input<'b>) -> Parsed<Attr> {
        terms::location(self.ir, self.tables.terms.attr(input)?, input)
    }

    fn op(&mut self, input: &mut Input<'b>, block: BlockId, siblings: &[BlockId]) -> Parsed {
        let row = input.number()?;
        let (name, parts) = (input.row(&self.tables.names, row, "op name")?, input.byte()?);
        let (def, layout, has) =
            (name.def, &self.layouts[row as usize], |part: u8| parts & part != 0);
        input.require(!has(part::UNASSIGNED), "an op has a part of unknown kind")?;
        let (location, mut entries) = (self.location(input)?, Entries::new());
        if has(part::ATTRIBUTES) {
            self.dictionary(input, &mut entries)?;
        }
        if has(part::PROPERTIES) {
            let mut list = input.pick(&self.tables.property_lists, "property list")?;
            match name.is_registered {
                true => self.property_list(&mut list, layout, &mut entries)?,
                false => self.dictionary(&mut list, &mut entries)?,
            }
            // MLIR 21 and 22 give flags to ops that had no properties. One that is unset is harmless.
            let is_unset = |&byte: &u8| layout.slots.is_empty() && byte == ABSENT;
            if !list.rest().iter().all(is_unset) {
                return Err(
                    list.fault(format_args!("`{}` has more properties than it takes", def.name))
                );
            }
        }
        let results = list_if(has(part::RESULTS), input, |input| {
            let ty = self.tables.terms.ty(self.ir, input)?;
            self.define(input, ty)
        })?;
        let operands =
            list_if(has(part::OPERANDS), input, |input| input.pick(&self.values, "value"))?;
        let successors =
            list_if(has(part::SUCCESSORS), input, |input| input.pick(siblings, "block"))?;
        if has(part::USE_LISTS) {
            skip_use_lists(input, results.len())?;
        }
        let (region_count, is_isolated) =
            if has(part::REGIONS) { input.flagged()? } else { (0, false) };
        // A region takes at least a byte.
        let region_count = region_count.min(input.rest().len() as u64 + 1) as usize;
        if !def.takes_regions(region_count) || successors.len() != def.successors.len() {
            return Err(input.fault(format_args!(
                "`{}` has the wrong number of regions or successors",
                def.name
            )));
        }

        let op = (self.create(layout, location, &operands, entries))
            .map_err(|why| input.fault(format_args!("`{}` {why}", def.name)))?;
        for position in def.fixed_regions()..region_count {
            let region = self.ir.detached_region();
            self.ir.set_region(op, position, region);
        }
        self.ir.set_results(op, &results);
        self.ir.set_successors(op, &successors);
        self.ir.insert(op, block, None);
        self.ir.set_location(Subject::Op(op), location);
        self.includes.extend(self.ir.cast::<Include>(op));
        if region_count == 0 { Ok(()) } else { self.regions(input, op, is_isolated) }
    }

    fn regions(&mut self, input: &mut Input<'b>, op: OpId, is_isolated: bool) -> Parsed {
        if self.depth == MAX_NESTING {
            return Err(input.fault(format_args!("regions may nest {MAX_NESTING} deep at most")));
        }
        let is_nested = is_isolated && self.tables.version >= version::NESTED_SECTIONS;
        let mut nested = is_nested.then(|| input.nested_section(section::OPS)).transpose()?;
        let outer = is_isolated.then(|| std::mem::take(&mut self.values));
        self.depth += 1;
        for region in List::from_slice(self.ir.regions(op)) {
            self.region(nested.as_mut().unwrap_or(input), region)?;
        }
        self.depth -= 1;
        if let Some(outer) = outer {
            self.values = outer;
        }
        if self.ir.is::<StructDef>(op) {
            let named = self.ir.children(op).filter(|&child| self.ir.symbol_name(child).is_some());
            let functions: List<FuncDef> = named.filter_map(|child| self.ir.cast(child)).collect();
            functions.into_iter().for_each(|function| function.spell_out_permissions(self.ir));
        }
        nested.map_or(Ok(()), Input::finish)
    }

    fn dictionary(&mut self, input: &mut Input<'b>, entries: &mut Entries) -> Parsed {
        let attr = self.tables.terms.attr(input)?;
        entries.extend_from_slice(self.ir.entries(attr));
        input.require(matches!(self.ir[attr], AttrKind::Dictionary(_)), "expected a dictionary")
    }

    fn property_list(
        &mut self,
        input: &mut Input<'b>,
        layout: &Layout,
        entries: &mut Entries,
    ) -> Parsed {
        let mut ahead = *input;
        let unreleased =
            layout.unreleased_slot().filter(|_| ahead.number().is_ok() && !ahead.is_empty());
        for &Slot { key, storage } in unreleased.iter().chain(&layout.slots) {
            let attr = match storage {
                Storage::Required => Some(self.tables.terms.attr(input)?),
                Storage::Optional | Storage::OptionalArray => match input.flagged()? {
                    (row, true) => Some(self.tables.terms.attr_at(input, row)?),
                    _ => (storage == Storage::OptionalArray)
                        .then(|| self.ir.attr(AttrKind::Array([].into()))),
                },
                Storage::Symbol => {
                    terms::flat_symbol(self.ir, self.tables.terms.attr(input)?, input)?
                        .write(self.ir)
                }
                Storage::Segments => {
                    let sizes = input.sparse(layout.def.operands.len())?.into_iter();
                    sizes
                        .map(|size| size.try_into().unwrap_or(-1))
                        .collect::<Sizes>()
                        .write(self.ir)
                }
            };
            entries.extend(attr.map(|attr| (self.ir.name(key), attr)));
        }
        Ok(())
    }

    /// The error completes a sentence that starts with the op's name.
    fn create(
        &mut self,
        layout: &Layout,
        location: Attr,
        operands: &[Value],
        entries: Entries,
    ) -> Result<OpId, String> {
        let (ir, def) = (&mut *self.ir, layout.def);
        let (mut properties, mut segments, mut discardable): (List<_>, _, _) =
            (smallvec![None; def.properties.len()], None, Vec::new());
        for (key, attr) in entries {
            let home = match def.property_position(&ir[key]) {
                Some(position) => &mut properties[position],
                None if &ir[key] == SEGMENT_SIZES && def.has_segments() => &mut segments,
                None => {
                    discardable.push((key, attr));
                    continue;
                }
            };
            if home.replace(attr).is_some() {
                return Err(format!("is given `{}` twice", &ir[key]));
            }
        }
        for ((attr, property), &default) in
            properties.iter_mut().zip(def.properties).zip(&layout.defaults)
        {
            if !(property.accepts)(ir, *attr) {
                return Err(format!("needs `{}` to be {}", property.key, property.summary));
            }
            attr.take_if(|&mut attr| Some(attr) == default);
        }
        let first_variadic_len = match def.has_segments() {
            true => first_variadic_len(def, Sizes::read(ir, segments), operands.len())
                .ok_or_else(|| format!("needs an `{SEGMENT_SIZES}` that fits its operands"))?,
            false => 0,
        };
        let span = self.places.span(location);
        let op = ir.create(NewOp {
            def,
            span,
            operands,
            first_variadic_len,
            properties: &properties,
            results: &[],
        });
        if !discardable.is_empty() {
            let dictionary = ir.dictionary(discardable);
            if ir.entries(dictionary).windows(2).any(|pair| pair[0].0 == pair[1].0) {
                return Err("is given the same attribute twice".into());
            }
            ir.set_discardable(op, Some(dictionary));
        }
        Ok(op)
    }
}

fn list_if<'b, T>(
    is_present: bool,
    input: &mut Input<'b>,
    item: impl FnMut(&mut Input<'b>) -> Parsed<T>,
) -> Parsed<List<T>> {
    if is_present { input.list(item) } else { Ok(List::new()) }
}

/// `None` unless the sizes divide the operands among the declared groups.
fn first_variadic_len(def: &OpDef, sizes: Option<Sizes>, operand_count: usize) -> Option<u32> {
    let sizes =
        sizes?.into_iter().map(|size| u32::try_from(size).ok()).collect::<Option<List<_>>>()?;
    let mut groups = def.operands.iter().zip(sizes.iter().copied());
    let fits = sizes.len() == def.operands.len()
        && sizes.iter().map(|&size| size as usize).sum::<usize>() == operand_count
        && groups.clone().all(|(group, size)| size == 1 || group.arity == Arity::Many);
    groups.find(|(group, _)| fits && group.arity == Arity::Many).map(|(_, size)| size)
}

/// MLIR records the order in which it happens to list the uses of values, which means nothing.
fn skip_use_lists(input: &mut Input<'_>, value_count: usize) -> Parsed {
    let lists = if value_count > 1 { input.number()? } else { 1 };
    (0..lists).try_for_each(|_| {
        if value_count > 1 {
            let _value = input.number()?;
        }
        (0..input.flagged()?.0).try_for_each(|_| input.number().map(drop))
    })
}
