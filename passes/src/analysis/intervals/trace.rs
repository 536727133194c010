//! Running ops with signals unknown, which leaves terms and facts.
//!
//! Unlike the evaluator, this takes any function as it stands and refuses nothing. Whatever it
//! cannot follow becomes a value that nothing is known about, which is always sound.

use llzk_dialects::global::GlobalDef;
use llzk_dialects::scalar::{Operand, Operation, Sort};
use llzk_dialects::{
    arith, array, boolean, cf, constrain, felt, function, global, pod, poly, structs,
};
use llzk_ir::field::Felt;
use llzk_ir::{Attr, AttrKind, Ir, OpId, Value, Verdict, match_op};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::memory::{Chooser, Content, Handle, Memory, Selection, Subscript};
use super::shapes::{ScopeId, Shape, ShapeId};
use super::summary::Analysis;
use super::terms::{Fact, TermId, Terms};
use crate::analysis::references::Selector;
use crate::support::fold;
use crate::support::symbols::member_of;

/// What an SSA value is now.
#[derive(Clone, Default)]
pub enum Held {
    #[default]
    Nothing,
    Scalar(TermId),
    Aggregate(Handle),
}

pub type Values = SmallVec<[Held; 4]>;

pub struct Trace<'a, 'ir> {
    pub ir: &'ir Ir,
    pub analysis: &'a mut Analysis<'ir>,
    pub terms: Terms,
    pub memory: Memory,
    pub scope: ScopeId,
    /// Whether the code being traced runs whenever the function does. Only then does it give facts.
    pub is_certain: bool,
    /// Every term that each scalar value has had, if the report needs them.
    pub history: Option<Vec<(Value, TermId)>>,
    globals: FxHashMap<GlobalDef, Content>,
}

impl<'a, 'ir> Trace<'a, 'ir> {
    pub fn new(analysis: &'a mut Analysis<'ir>, scope: ScopeId) -> Self {
        let (ir, terms) = (analysis.ir, Terms::new(analysis.integers.field()));
        let (memory, history, globals) = Default::default();
        Self { ir, analysis, terms, memory, scope, is_certain: true, history, globals }
    }

    pub fn shape(&mut self, value: Value) -> ShapeId {
        self.analysis.shapes.of(self.ir.type_of(value), self.scope)
    }

    pub fn sort(&mut self, value: Value) -> Option<Sort> {
        let shape = self.shape(value);
        if let Shape::Scalar(sort) = self.analysis.shapes[shape] { Some(sort) } else { None }
    }

    pub fn with_memory<T>(
        &mut self,
        work: impl FnOnce(&mut Memory, &mut Chooser<'_, 'ir>) -> T,
    ) -> T {
        work(
            &mut self.memory,
            &mut Chooser { terms: &mut self.terms, shapes: &self.analysis.shapes },
        )
    }

    pub fn held(&self, values: &[Value]) -> Values {
        values.iter().map(|&value| self.analysis.registers[value].clone()).collect()
    }

    pub fn hold(&mut self, value: Value, held: Held) {
        if let (Some(history), &Held::Scalar(term)) = (&mut self.history, &held) {
            history.push((value, term));
        }
        self.analysis.registers[value] = held;
    }

    pub fn hold_all(&mut self, values: &[Value], held: Values) {
        values.iter().zip(held).for_each(|(&value, held)| self.hold(value, held));
    }

    /// Makes `value` a scalar, or an object of its own.
    pub fn define(&mut self, value: Value, content: Content) {
        let held = match self.sort(value) {
            Some(sort) => Held::Scalar(content.scalar(sort, &mut self.terms)),
            None => Held::Aggregate(self.memory.allocate(content)),
        };
        self.hold(value, held);
    }

    pub fn define_unknown(&mut self, value: Value) {
        let content = match self.sort(value) {
            Some(sort) => Content::Scalar(self.terms.unknown(sort)),
            None => Content::unknown(&mut self.terms),
        };
        self.define(value, content);
    }

    /// A copy of what is held.
    pub fn copy(&mut self, held: &Held, shape: ShapeId) -> Content {
        match held {
            Held::Nothing => Content::unknown(&mut self.terms),
            &Held::Scalar(term) => Content::Scalar(term),
            Held::Aggregate(handle) => {
                let shapes = Selection { whole: shape, part: shape };
                self.with_memory(|memory, chooser| memory.read(handle, &[], shapes, chooser))
            }
        }
    }

    pub fn content(&mut self, value: Value) -> Content {
        let shape = self.shape(value);
        self.copy(&self.analysis.registers[value].clone(), shape)
    }

    pub fn term(&mut self, value: Value) -> TermId {
        match self.analysis.registers[value] {
            Held::Scalar(term) => term,
            // Its type is a variable that is not bound.
            _ => {
                let sort = self.sort(value).unwrap_or(Sort::Felt);
                self.terms.unknown(sort)
            }
        }
    }

    pub fn known(&mut self, value: Value) -> Option<Felt> {
        let term = self.term(value);
        self.terms.value(term)
    }

    fn handle(&self, value: Value) -> Handle {
        match &self.analysis.registers[value] {
            Held::Aggregate(handle) => handle.clone(),
            _ => Handle::within([]),
        }
    }

    pub fn state(&mut self, fact: Fact) {
        self.terms.facts.extend(self.is_certain.then_some(fact));
    }

    pub fn op(&mut self, op: OpId) -> Verdict {
        let ir = self.ir;
        self.analysis.budget.spend(1);
        if let Some(Operation { op: scalar, operands, result }) = Operation::of(ir, op) {
            let operands = operands.map(|operand| match operand {
                Operand::Value(value) => self.term(value),
                Operand::Word(word) => self.terms.constant(word.into()),
            });
            let term = self.terms.apply(scalar, operands, result);
            self.hold(ir.results(op)[0], Held::Scalar(term));
            return Ok(());
        }
        if !ir.regions(op).is_empty() {
            return self.control(op);
        }
        match_op!(ir, op, {
            array::Read(read) => self.read_element(read.array(ir), read.indices(ir), read.result(ir)),
            array::Extract(it) => self.read_element(it.array(ir), it.indices(ir), it.result(ir)),
            array::Write(it) => self.write_element(it.array(ir), it.indices(ir), it.value(ir)),
            array::Insert(it) => self.write_element(it.array(ir), it.indices(ir), it.value(ir)),
            structs::Write(write) => self.write(write.component(ir), &[self.member(op)], write.value(ir)),
            pod::Write(it) => self.write(it.pod(ir), &[Some(Selector::Record(it.record(ir)))], it.value(ir)),
            constrain::EmitEq(equal) => {
                let sides = [equal.lhs(ir), equal.rhs(ir)].map(|side| self.content(side));
                let shape = self.shape(equal.lhs(ir));
                self.equate(sides, shape);
            },
            constrain::EmitIn(contains) => {
                let (shape, item) = (self.shape(contains.rhs(ir)), self.content(contains.rhs(ir)));
                let rank = |value| array::rank(ir, ir.type_of(value));
                let anywhere = vec![None; rank(contains.lhs(ir)).saturating_sub(rank(contains.rhs(ir)))];
                let element = self.read(contains.lhs(ir), &anywhere, shape);
                self.equate([item, element], shape);
            },
            boolean::Assert(assert) => self.assert(assert.condition(ir)),
            cf::Assert(assert) => self.assert(assert.condition(ir)),
            function::Call(call) => self.call(call)?,
            arith::Select(select) => {
                let (condition, result) = (self.term(select.condition(ir)), select.result(ir));
                let arms = [select.if_true(ir), select.if_false(ir)].map(|it| self.analysis.registers[it].clone());
                self.hold_choice(result, condition, arms);
            },
            poly::UnifiableCast(cast) => match (self.sort(cast.input(ir)), self.sort(cast.result(ir))) {
                (None, None) => self.hold(cast.result(ir), Held::Aggregate(self.handle(cast.input(ir)))),
                _ => {
                    let content = self.content(cast.input(ir));
                    self.define(cast.result(ir), content);
                }
            },
            _ => for &result in ir.results(op) {
                match self.made(op, result) {
                    Some(content) => self.define(result, content),
                    None => self.define_unknown(result),
                }
            },
        });
        Ok(())
    }

    /// The result of an op that has no effect, if anything is known of it.
    fn made(&mut self, op: OpId, result: Value) -> Option<Content> {
        let (ir, shape) = (self.ir, self.shape(result));
        let number = match_op!(ir, op, {
            felt::Const(_) => fold::scalar_of(ir, fold::constant(ir, result)?, &self.terms.field)?,
            arith::Constant(_) => fold::scalar_of(ir, fold::constant(ir, result)?, &self.terms.field)?,
            structs::Read(read) => {
                let is_this_row = read.table_offset(ir).is_none_or(|offset| ir.integer(offset) == Some(0));
                return is_this_row.then(|| self.read(read.component(ir), &[self.member(op)], shape));
            },
            pod::Read(read) => return Some(self.read(read.pod(ir), &[Some(Selector::Record(read.record(ir)))], shape)),
            pod::New(new) => {
                let mut pod = Content::unknown(&mut self.terms);
                for (record, &value) in new.records(ir).into_iter().zip(new.values(ir)) {
                    let content = self.content(value);
                    pod.set(&[Selector::Record(record)], content, &mut self.terms);
                }
                return Some(pod);
            },
            array::New(new) => {
                self.analysis.budget.spend(new.elements(ir).len());
                let elements: Vec<_> = new.elements(ir).iter().map(|&it| self.content(it)).collect();
                return self.nest(&elements, shape, array::rank(ir, ir.type_of(result)));
            },
            global::Read(read) => return self.global(ir.cast(self.analysis.symbols.resolve(ir, op, read.global(ir))?)?, shape),
            poly::ReadConst(read) => {
                let sort = self.sort(result)?;
                self.analysis.shapes.constant(self.scope, ir.leaf(read.name(ir)), sort)?
            },
            poly::ApplyMap(apply) => {
                let AttrKind::AffineMap(map) = &ir[apply.map(ir)] else { return None };
                let operands = apply.map_operands(ir).iter().map(|&it| Some(self.known(it)?.low_word() as i64));
                (map.apply(&operands.collect::<Option<Vec<_>>>()?)? as u64).into()
            },
            array::Len(len) => {
                let dimension = self.known(len.dim(ir))?.to_usize()?;
                let (array, shapes) = (self.shape(len.array(ir)), &self.analysis.shapes);
                let mut levels = std::iter::successors(Some(array), |&it| (it != ShapeId::OPAQUE).then(|| shapes.element(it)));
                let Shape::Array { length, .. } = shapes[levels.nth(dimension)?] else { return None };
                length?.into()
            },
            _ => return None,
        });
        Some(Content::Scalar(self.terms.constant(number)))
    }

    /// The array of `rank` dimensions that has these elements in row-major order.
    fn nest(&self, elements: &[Content], shape: ShapeId, rank: usize) -> Option<Content> {
        if rank == 0 {
            return elements.first().cloned();
        }
        let Shape::Array { length, element } = self.analysis.shapes[shape] else { return None };
        let row =
            elements.len().checked_div(usize::try_from(length?).ok()?).filter(|&row| row > 0)?;
        let rows = elements.chunks(row).map(|row| self.nest(row, element, rank - 1));
        rows.collect::<Option<_>>().map(Content::Elements)
    }

    fn global(&mut self, def: GlobalDef, shape: ShapeId) -> Option<Content> {
        let ir = self.ir;
        if !self.globals.contains_key(&def) {
            let mut scalars = Vec::new();
            let is_felt =
                matches!(ir[array::element_type(ir, def.ty(ir))], llzk_ir::TypeKind::Felt { .. });
            self.scalars(
                def.initial_value(ir).filter(|_| def.constant(ir))?,
                is_felt,
                &mut scalars,
            )?;
            self.analysis.budget.spend(scalars.len());
            let content = self.nest(&scalars, shape, array::rank(ir, def.ty(ir)))?;
            self.globals.insert(def, content);
        }
        self.globals.get(&def).cloned()
    }

    fn scalars(&mut self, attr: Attr, is_felt: bool, out: &mut Vec<Content>) -> Option<()> {
        let (ir, field) = (self.ir, self.terms.field);
        let value = match &ir[attr] {
            AttrKind::Array(items) => {
                return items.iter().try_for_each(|&it| self.scalars(it, is_felt, out));
            }
            _ if is_felt => field.element(fold::number(ir, attr)?),
            _ => fold::scalar_of(ir, attr, &field)?,
        };
        out.push(Content::Scalar(self.terms.constant(value)));
        Some(())
    }

    fn member(&self, op: OpId) -> Subscript {
        member_of(self.ir, self.analysis.symbols, op).map(Selector::Member)
    }

    fn subscripts(&mut self, indices: &[Value]) -> SmallVec<[Subscript; 2]> {
        indices.iter().map(|&index| Some(Selector::Index(self.known(index)?.low_word()))).collect()
    }

    fn read(&mut self, whole: Value, path: &[Subscript], part: ShapeId) -> Content {
        let (handle, shapes) = (self.handle(whole), Selection { whole: self.shape(whole), part });
        self.with_memory(|memory, chooser| memory.read(&handle, path, shapes, chooser))
    }

    fn read_element(&mut self, array: Value, indices: &[Value], result: Value) {
        let (path, shape) = (self.subscripts(indices), self.shape(result));
        if matches!(self.analysis.shapes[shape], Shape::Pod(_) | Shape::Opaque) {
            // A pod stays the array's own. What may or may not be one can only be written through.
            let part = self.handle(array).part(&path, &self.memory);
            let handle = if shape == ShapeId::OPAQUE { Handle::within([&part]) } else { part };
            return self.hold(result, Held::Aggregate(handle));
        }
        let content = self.read(array, &path, shape);
        self.define(result, content);
    }

    fn write(&mut self, whole: Value, path: &[Subscript], value: Value) {
        let shapes = Selection { whole: self.shape(whole), part: self.shape(value) };
        let (handle, new) = (self.handle(whole), self.content(value));
        self.with_memory(|memory, chooser| memory.write(&handle, path, shapes, &new, chooser));
    }

    fn write_element(&mut self, array: Value, indices: &[Value], value: Value) {
        let path = self.subscripts(indices);
        self.write(array, &path, value);
        if self.sort(value).is_none() {
            self.memory.cut_loose(&self.handle(array));
        }
    }

    /// Makes `result` the first if the condition holds, and else the second.
    pub fn hold_choice(&mut self, result: Value, condition: TermId, arms: [Held; 2]) {
        let held = match (self.terms.value(condition), self.sort(result), arms) {
            (Some(Felt::ZERO), _, [_, taken]) | (Some(_), _, [taken, _]) => taken,
            (_, Some(sort), [Held::Scalar(first), Held::Scalar(second)]) => {
                Held::Scalar(self.terms.select(condition, [first, second], sort))
            }
            (_, _, [Held::Aggregate(first), Held::Aggregate(second)]) => {
                let either = first.or(&second);
                self.analysis.budget.spend(either.cells().len());
                Held::Aggregate(either)
            }
            _ => return self.define_unknown(result),
        };
        self.hold(result, held);
    }

    fn assert(&mut self, condition: Value) {
        let sides = [self.term(condition), self.terms.constant(Felt::ONE)];
        self.state(Fact::Equal(sides));
    }

    fn equate(&mut self, sides: [Content; 2], shape: ShapeId) {
        if let Shape::Scalar(sort) = self.analysis.shapes[shape] {
            let sides = sides.map(|side| side.scalar(sort, &mut self.terms));
            return self.state(Fact::Equal(sides));
        }
        let most = self.analysis.budget.room(&self.terms);
        for (selector, shape) in self.analysis.shapes.parts(shape, most).unwrap_or_default() {
            self.analysis.budget.spend(1);
            let parts = sides.each_ref().map(|side| side.part(selector, &mut self.terms));
            self.equate(parts, shape);
        }
    }
}
