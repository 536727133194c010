//! Reading ops, blocks and regions.

mod custom;
mod generic;
mod values;

use llzk_dialects::builtin::Module;
use llzk_dialects::function::FuncDef;
use llzk_dialects::include::Include;
use llzk_dialects::structs::StructDef;
use llzk_ir::suggest::did_you_mean;
use llzk_ir::syntax::{Argument, Draft, Parsed, Reader, ValueName, fail};
use llzk_ir::{
    Arity, AttrKind, BlockId, Builder, Diagnostic, Ir, NewOp, OpId, OpView, Position, RegionId,
    SourceFile, Span, Subject, Trait, Type,
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use self::values::Values;
use crate::cursor::{Cursor, Term, excerpt};
use crate::terms::{Reading, Terms};
use crate::{MAX_NESTING, format};

/// The file's module, and the includes in it.
pub fn read(ir: &mut Ir, file: &SourceFile) -> Result<(Module, Vec<Include>), Vec<Diagnostic>> {
    let mut parser = Parser {
        ir,
        cursor: Cursor::new(file),
        terms: Terms::new(file.text.len()),
        values: Values::default(),
        labels: Vec::new(),
        locations: Vec::new(),
        argument_locations: FxHashMap::default(),
        includes: Vec::new(),
        errors: Vec::new(),
    };
    match parser.file() {
        Ok(module) if parser.errors.is_empty() => return Ok((module, parser.includes)),
        // Skipping may have taken a brace too many or too few.
        Err(last) if parser.errors.is_empty() => parser.errors.push(*last),
        _ => {}
    }
    Err(parser.errors)
}

struct Parser<'a, 't> {
    ir: &'a mut Ir,
    cursor: Cursor<'t>,
    terms: Terms<'t>,
    values: Values<'t>,
    /// The blocks of each region that is being read, innermost last.
    labels: Vec<FxHashMap<&'t str, Label>>,
    /// Locations are read last, because their aliases may be defined after their use.
    locations: Vec<(Subject, Term<'t>)>,
    /// By the span of the argument's name, until its block exists.
    argument_locations: FxHashMap<Span, Term<'t>>,
    includes: Vec<Include>,
    /// One for each function that was skipped.
    errors: Vec<Diagnostic>,
}

/// Reading stops after so many errors.
const MOST_ERRORS: usize = 20;

struct Label {
    block: BlockId,
    /// The first use, for as long as the block is not defined.
    awaited_at: Option<Span>,
}

impl<'t> Parser<'_, 't> {
    fn file(&mut self) -> Parsed<Module> {
        let start = self.cursor.mark();
        let outer =
            Module::build(&mut Builder::new(self.ir, Position::Detached, start), None, None);
        let block = self.ir.add_block(outer.body(self.ir), &[]);
        while let Some(first) = self.cursor.peek() {
            match first {
                b'!' | b'#' => self.alias(first)?,
                _ => self.op_or_skip(block)?,
            }
        }
        self.values.require_defined_since(start)?;
        for (subject, term) in std::mem::take(&mut self.locations) {
            let location = self.terms.attribute(self.ir, term, Reading::Attribute(None))?;
            if !matches!(self.ir[location], AttrKind::Location(_)) {
                return fail(term.span, "expected a location");
            }
            self.ir.set_location(subject, location);
        }
        let only = self.ir.ops(block).next().filter(|&op| self.ir.next_op(op).is_none());
        let module = only.and_then(|op| self.ir.cast(op)).unwrap_or(outer);
        self.ir.detach(module.id());
        Ok(module)
    }

    fn alias(&mut self, sigil: u8) -> Parsed {
        let (at, name) = (self.cursor.here(), self.cursor.name(sigil, "the name of an alias")?);
        self.expect("=")?;
        let term = self.cursor.attribute_term(true)?;
        self.terms.define(self.ir, name, at, term)
    }

    /// A function's values are its own, so an error in it has no bearing on the text after it.
    fn op_or_skip(&mut self, block: BlockId) -> Parsed {
        if !self.cursor.at(FuncDef::def().name) {
            return self.op(block);
        }
        let (start, depth, values) = (self.cursor, self.labels.len(), self.values.mark());
        let Err(error) = self.op(block) else { return Ok(()) };
        if self.errors.len() == MOST_ERRORS {
            return Err(error);
        }
        self.errors.push(*error);
        self.labels.truncate(depth);
        self.values.forget_since(values);
        self.values.forget_uses();
        self.cursor = start;
        self.cursor.skip_op();
        Ok(())
    }

    fn op(&mut self, block: BlockId) -> Parsed {
        let mut names = SmallVec::<[(Span, u32); 2]>::new();
        if self.at("%") {
            while names.is_empty() || self.eat(",") {
                let name = self.bare_value_name()?;
                names.push((name, if self.eat(":") { self.cursor.number()? } else { 1 }));
            }
            self.expect("=")?;
        }

        let (start, is_generic) = (self.cursor.mark(), self.at("\""));
        let name = self.cursor.identifier("an op")?;
        let in_dialect = |dialect| format::of(&format!("{dialect}.{name}"));
        let Some(format) =
            format::of(&name).or_else(|| ["builtin", "func"].into_iter().find_map(in_dialect))
        else {
            let advice = did_you_mean("", &name, llzk_dialects::all_ops().map(|def| def.name));
            return fail(
                self.cursor.since(start),
                format!("unknown op `{}`{advice}", excerpt(&name)),
            );
        };
        let mut draft = Draft::new(format.def);
        if is_generic {
            self.generic_form(&mut draft)?;
        } else {
            self.custom_form(format, &format.elements, &mut draft, start)?;
        }
        if format.def.has(Trait::Isolated) {
            self.values.require_defined_since(start)?;
        }
        let op = self.create(&mut draft, self.cursor.since(start))?;
        self.ir.insert(op, block, None);
        if let Some(term) = self.location()? {
            self.locations.push((Subject::Op(op), term));
        }

        let (count, named) =
            (draft.results.len(), names.iter().map(|name| name.1 as usize).sum::<usize>());
        if !names.is_empty() && named != count {
            return fail(
                names[0].0,
                format!("`{}` has {count} results, not {named}", format.def.name),
            );
        }
        let results = SmallVec::<[_; 4]>::from_slice(self.ir.results(op));
        let mut rest = &results[..];
        for (span, count) in names {
            let own = rest.split_off(..count as usize).unwrap_or_default();
            self.values.define(self.ir, self.cursor.text(span), span, own)?;
        }
        Ok(())
    }

    fn create(&mut self, draft: &mut Draft, span: Span) -> Parsed<OpId> {
        let def = draft.def;
        let (mut operands, mut types) = (SmallVec::<[_; 8]>::new(), SmallVec::<[_; 8]>::new());
        for operand in &draft.operands {
            let value = self.values.get(self.ir, self.cursor.text(operand.name.span), operand)?;
            operands.push(value.unwrap_or(values::placeholder()));
            types.push(
                value.map(|value| self.ir.type_of(value)).or(operand.ty).unwrap_or(Type::INDEX),
            );
        }
        if let Some(infer) = def.infer.filter(|_| draft.results.is_empty()) {
            let Some(ty) = infer(self.ir, &types, &draft.properties) else {
                return fail(
                    span,
                    format!("`{}` has no result type for these operands or this value", def.name),
                );
            };
            draft.results.push(ty);
        }
        let first_variadic = def.operands.iter().position(|group| group.arity == Arity::Many);
        let in_first_variadic = draft.operands.iter().filter(|it| Some(it.group) == first_variadic);
        let op = self.ir.create(NewOp {
            def,
            span,
            operands: &operands,
            first_variadic_len: in_first_variadic.count() as u32,
            properties: &draft.properties,
            results: &draft.results,
        });
        for (position, operand) in draft.operands.iter().enumerate() {
            if operands[position] == values::placeholder() {
                self.values.postpone(self.cursor.text(operand.name.span), op, position, *operand);
            }
        }
        for (position, &region) in draft.regions.iter().enumerate() {
            self.ir.set_region(op, position, region);
        }
        self.ir.set_successors(op, &draft.successors);
        if !draft.attributes.is_empty() {
            let dictionary = self.ir.dictionary(std::mem::take(&mut draft.attributes));
            if self.ir.entries(dictionary).windows(2).any(|pair| pair[0].0 == pair[1].0) {
                return fail(span, format!("`{}` is given the same attribute twice", def.name));
            }
            self.ir.set_discardable(op, Some(dictionary));
        }
        self.includes.extend(self.ir.cast::<Include>(op));
        if self.ir.is::<StructDef>(op) {
            let named = self.ir.children(op).filter(|&child| self.ir.symbol_name(child).is_some());
            for function in
                named.filter_map(|child| self.ir.cast::<FuncDef>(child)).collect::<Vec<_>>()
            {
                function.spell_out_permissions(self.ir);
            }
        }
        Ok(op)
    }

    /// `{ ... }`. With `arguments`, the first block has no label.
    fn region(&mut self, arguments: &[Argument]) -> Parsed<RegionId> {
        if self.labels.len() == MAX_NESTING {
            return fail(self.here(), format!("regions may nest {MAX_NESTING} deep at most"));
        }
        self.expect("{")?;
        self.labels.push(FxHashMap::default());
        let (region, outer_values) = (self.ir.detached_region(), self.values.mark());
        if !arguments.is_empty() && self.at("^") {
            return fail(
                self.here(),
                "this block takes no label: its arguments are declared above",
            );
        }
        let mut block = None;
        if !arguments.is_empty() || !self.at("^") && !self.at("}") {
            let entry = *block.insert(self.ir.add_block(region, &[]));
            arguments.iter().try_for_each(|&argument| self.add_argument(entry, argument))?;
        }
        while !self.eat("}") {
            match (self.cursor.peek(), block) {
                (None, _) => return Err(self.expected("`}`")),
                (Some(b'^'), _) | (_, None) => block = Some(self.block_header(region)?),
                (_, Some(block)) => self.op_or_skip(block)?,
            }
        }
        self.values.forget_since(outer_values);
        let labels = self.labels.pop().into_iter().flatten();
        match labels.filter_map(|(_, label)| label.awaited_at).min() {
            Some(at) => fail(at, "the region has no block with this label"),
            None => Ok(region),
        }
    }

    fn block_header(&mut self, region: RegionId) -> Parsed<BlockId> {
        let (at, label) = (self.here(), self.label()?);
        if label.awaited_at.take().is_none() {
            return fail(at, "the region has two blocks with this label");
        }
        let block = label.block;
        self.ir.append_block(region, block);
        if self.at("(") {
            let arguments = (self as &mut dyn Reader).list(["(", ")"], |r| {
                let name = r.value_name()?;
                r.expect(":")?;
                let ty = r.ty(None)?;
                r.argument_location(name).map(|()| Argument { name, ty })
            })?;
            arguments.into_iter().try_for_each(|argument| self.add_argument(block, argument))?;
        }
        self.expect(":").map(|()| block)
    }

    fn label(&mut self) -> Parsed<&mut Label> {
        let (at, name) = (self.here(), self.cursor.name(b'^', "a block's label")?);
        let Some(labels) = self.labels.last_mut() else {
            return fail(at, "a label outside a region");
        };
        let new = || Label { block: self.ir.detached_block(), awaited_at: Some(at) };
        Ok(labels.entry(name).or_insert_with(new))
    }

    fn add_argument(&mut self, block: BlockId, Argument { name, ty }: Argument) -> Parsed {
        let ValueName { span, .. } = name;
        let value = self.ir.add_argument(block, ty);
        let location = self.argument_locations.remove(&span);
        self.locations.extend(location.map(|term| (Subject::Argument(value), term)));
        self.values.define(self.ir, self.cursor.text(span), span, &[value])
    }

    fn bare_value_name(&mut self) -> Parsed<Span> {
        let start = self.cursor.mark();
        self.cursor.name(b'%', "a value such as `%x`")?;
        Ok(self.cursor.since(start))
    }

    fn location(&mut self) -> Parsed<Option<Term<'t>>> {
        self.at("loc").then(|| self.cursor.attribute_term(false)).transpose()
    }
}
