//! From stored procedures to today's. Their registers are allocated anew, since a felt that holds a
//! handle becomes an array.

use cranelift_entity::EntityRef;
use llzk_eval::{Holds, Passed, Routine, RoutineId};
use llzk_field::Felt;
use llzk_ir::Span;
use llzk_runtime::schema::{
    ArrayReg, Call, Callee, CheckId, Comparison, FeltReg, Instr, List, NamingId, Operand,
    Procedure, ProcedureId, Product, Role, Site, SiteId, Term, Within, WordReg,
};
use rustc_hash::FxHashMap;

use super::stored::{self, AccessKind, Id, Instr as Stored};
use crate::compile::Compiler;
use crate::compile::catalog::Catalog;
use crate::compile::registers::{Unallocated, allocate};

pub enum Hint {
    /// Each argument and result is a scalar, or an array of some length.
    Outlined {
        routine: RoutineId,
        procedure: ProcedureId,
        args: Vec<Option<u32>>,
        results: Vec<Option<u32>>,
    },
    Access {
        kind: AccessKind,
        len: u32,
        span: Span,
    },
}

impl Hint {
    /// `lengths` are those of the arrays among its inputs and then its outputs.
    pub fn outlined(id: RoutineId, routine: &Routine, lengths: Vec<u32>) -> Self {
        let mut lengths = lengths.into_iter();
        let mut length =
            |it: &Passed| (it.holds == Holds::Array).then(|| lengths.next().unwrap_or(0));
        let [args, results] =
            [&routine.inputs, &routine.outputs].map(|all| all.iter().map(&mut length).collect());
        Self::Outlined { routine: id, procedure: ProcedureId::default(), args, results }
    }

    pub fn routine(&self) -> Option<RoutineId> {
        if let Self::Outlined { routine, .. } = self { Some(*routine) } else { None }
    }

    pub fn compile(&mut self, compiler: &mut Compiler<'_, '_>) {
        if let Self::Outlined { routine, procedure, .. } = self {
            *procedure = compiler.routine(*routine);
        }
    }
}

/// What the ids in a stored procedure stand for.
pub struct Context<'a, 'files> {
    /// The position of the first converted procedure.
    pub first: usize,
    pub hints: Vec<Hint>,
    pub namings: Vec<NamingId>,
    pub checks: Vec<CheckId>,
    pub catalog: &'a mut Catalog<'files>,
}

#[derive(Clone, Copy)]
struct Array {
    reg: ArrayReg,
    len: u32,
    /// Says that this is just an earlier array unless a guard holds.
    amends: Option<(ArrayReg, WordReg)>,
}

/// What a stored felt register holds at the moment.
#[derive(Clone, Copy)]
enum Held {
    Felt(FeltReg),
    Array(Array),
}

struct Converter<'a> {
    stored: &'a stored::Procedure,
    felts: FxHashMap<Id, Held>,
    words: FxHashMap<Id, WordReg>,
    out: Unallocated,
}

fn id<K: EntityRef>(id: Id) -> K {
    K::new(id.min(u32::MAX - 1) as usize)
}

fn range<T>(whole: &[T], list: stored::List) -> Option<&[T]> {
    whole.get(list.start as usize..)?.get(..list.len as usize)
}

pub fn convert(stored: &stored::Procedure, context: &mut Context<'_, '_>) -> Option<Procedure> {
    let mut out = Unallocated::default();
    let felts = (0..)
        .zip(&stored.felt_constants)
        .map(|(reg, &it)| (reg, Held::Felt(out.felt_constant(it.into()))))
        .collect();
    let words =
        (0..).zip(&stored.word_constants).map(|(reg, &it)| (reg, out.word_constant(it))).collect();
    let on_bits = (stored.on_bits != u32::MAX).then(|| context.procedure(stored.on_bits));
    out.procedure.role = Role::Component { on_bits };
    for site in &stored.sites {
        let within = site
            .within
            .map(|(site, component)| Within { site: id(site), component: id(component) });
        out.procedure
            .sites
            .push(Site { naming: *context.namings.get(site.instance as usize)?, within });
    }

    let mut this = Converter { stored, felts, words, out };
    this.out.procedure.inputs = this.define_all(stored.inputs)?;
    stored.code.iter().try_for_each(|&instr| this.instr(instr, context))?;
    this.out.procedure.outputs = this.read_all(stored.outputs)?;
    Some(allocate(this.out))
}

impl Context<'_, '_> {
    fn procedure(&self, stored: Id) -> ProcedureId {
        id(stored.saturating_add(self.first as u32))
    }
}

impl Converter<'_> {
    /// A register that nothing has written, or a handle that is only released, reads as 0.
    fn felt(&mut self, reg: Id) -> FeltReg {
        if let Some(&Held::Felt(felt)) = self.felts.get(&reg) {
            felt
        } else {
            self.out.felt_constant(Felt::ZERO)
        }
    }

    fn word(&mut self, reg: Id) -> WordReg {
        self.words.get(&reg).copied().unwrap_or_else(|| self.out.word_constant(0))
    }

    fn new_felt(&mut self, reg: Id) -> FeltReg {
        let felt = self.out.fresh();
        self.felts.insert(reg, Held::Felt(felt));
        felt
    }

    fn new_word(&mut self, reg: Id) -> WordReg {
        let word = self.out.fresh();
        self.words.insert(reg, word);
        word
    }

    fn read(&mut self, operand: stored::Operand) -> Operand {
        match operand {
            stored::Operand::Felt(reg) => Operand::Felt(self.felt(reg)),
            stored::Operand::Word(reg) => Operand::Word(self.word(reg)),
        }
    }

    fn read_as_felt(&mut self, operand: stored::Operand) -> FeltReg {
        let src = self.read(operand);
        self.out.define(|dst| Instr::Copy { src, dst: Operand::Felt(dst) })
    }

    fn define(&mut self, operand: stored::Operand) -> Operand {
        match operand {
            stored::Operand::Felt(reg) => Operand::Felt(self.new_felt(reg)),
            stored::Operand::Word(reg) => Operand::Word(self.new_word(reg)),
        }
    }

    fn read_all(&mut self, list: stored::List) -> Option<List<Operand>> {
        let operands =
            Vec::from_iter(range(&self.stored.operands, list)?.iter().map(|&it| self.read(it)));
        Some(self.out.operands(operands))
    }

    fn define_all(&mut self, list: stored::List) -> Option<List<Operand>> {
        let operands =
            Vec::from_iter(range(&self.stored.operands, list)?.iter().map(|&it| self.define(it)));
        Some(self.out.operands(operands))
    }

    fn held_array(&self, operand: stored::Operand) -> Option<Array> {
        let stored::Operand::Felt(reg) = operand else { return None };
        if let Held::Array(array) = self.felts.get(&reg)? { Some(*array) } else { None }
    }

    /// What is not a handle is the constant handle 0.
    fn array(&mut self, operand: stored::Operand, len: u32) -> ArrayReg {
        let known = self.held_array(operand).map(|array| array.reg);
        known.unwrap_or_else(|| {
            self.out.define(|dst| Instr::Pack { len, items: List::default(), dst })
        })
    }

    fn hold(&mut self, operand: stored::Operand, array: Array) {
        if let stored::Operand::Felt(reg) = operand {
            self.felts.insert(reg, Held::Array(array));
        }
    }

    fn instr(&mut self, instr: Stored, context: &mut Context<'_, '_>) -> Option<()> {
        let stored = self.stored;
        let check = |check: Id| context.checks.get(check as usize).copied();
        // Fields are evaluated in order, so each result is defined after the operands are read.
        let converted = match instr {
            Stored::Add { dst, a, b } => {
                Instr::Add { a: self.felt(a), b: self.felt(b), dst: self.new_felt(dst) }
            }
            Stored::Sub { dst, a, b } => {
                Instr::Sub { a: self.felt(a), b: self.felt(b), dst: self.new_felt(dst) }
            }
            Stored::Mul { dst, a, b } => {
                Instr::Mul { a: self.felt(a), b: self.felt(b), dst: self.new_felt(dst) }
            }
            Stored::Prepare { dst, src } => {
                Instr::Prepare { src: self.felt(src), dst: self.new_felt(dst) }
            }
            Stored::MulPrepared { dst, prepared, b } => Instr::MulPrepared {
                prepared: self.felt(prepared),
                b: self.felt(b),
                dst: self.new_felt(dst),
            },
            Stored::Dot { dst, products } => {
                let product =
                    |&[a, b]: &[Id; 2]| Product { prepared: self.felt(a), plain: self.felt(b) };
                let products =
                    Vec::from_iter(range(&stored.products, products)?.iter().map(product));
                Instr::Dot {
                    products: List::append(&mut self.out.procedure.lists.products, products),
                    dst: self.new_felt(dst),
                }
            }
            Stored::Op { op, dst, a, b } => Instr::Op {
                op: stored.ops.get(op as usize)?.convert()?,
                a: self.felt(a),
                b: self.felt(b),
                dst: self.new_felt(dst),
            },
            Stored::Select { dst, condition, choices } => {
                self.select(dst, condition, choices);
                return Some(());
            }
            Stored::Pick { dst, index, items } => return self.pick(dst, index, items),
            Stored::Invert { dsts, srcs } => {
                Instr::Invert { srcs: self.read_all(srcs)?, dsts: self.define_all(dsts)? }
            }
            Stored::Widen { dst, src } => {
                Instr::Widen { src: self.word(src), dst: self.new_felt(dst) }
            }
            Stored::Narrow { dst, src } => {
                Instr::Narrow { src: self.felt(src), dst: self.new_word(dst) }
            }
            Stored::Bit { dst, src, position } => Instr::Bits {
                shift: position,
                width: 1,
                src: self.felt(src),
                dst: self.new_word(dst),
            },
            Stored::Sum { dst, terms } => {
                let terms = Vec::from_iter(
                    range(&stored.terms, terms)?
                        .iter()
                        .map(|&(word, scale)| Term { word: self.word(word), scale }),
                );
                Instr::Sum {
                    terms: List::append(&mut self.out.procedure.lists.terms, terms),
                    dst: self.new_word(dst),
                }
            }
            Stored::Product { dst, a, b } => {
                Instr::Product { a: self.word(a), b: self.word(b), dst: self.new_word(dst) }
            }
            Stored::Extract { dst, src, shift, width } => {
                Instr::Extract { shift, width, src: self.word(src), dst: self.new_word(dst) }
            }
            Stored::Lookup { dst, bits, table } => {
                let [a, b, c] = bits.map(|bit| self.word(bit));
                Instr::Lookup { table, a, b, c, dst: self.new_word(dst) }
            }
            Stored::Store { slot, src } => Instr::Store { slot: id(slot), src: self.felt(src) },
            Stored::StoreWord { slot, src } => {
                Instr::StoreWord { slot: id(slot), src: self.word(src) }
            }
            Stored::Check { check: it, site, a, b } => {
                Instr::Check { check: check(it)?, site: id(site), a: self.felt(a), b: self.felt(b) }
            }
            Stored::CheckWords { check: it, site, a, b } => Instr::CheckWords {
                check: check(it)?,
                site: id(site),
                a: self.word(a),
                b: self.word(b),
            },
            Stored::Call { calls } => return self.calls(range(&stored.calls, calls)?, context),
        };
        self.out.emit(converted);
        Some(())
    }

    fn select(&mut self, dst: Id, condition: Id, choices: [Id; 2]) {
        let (condition, sides) = (self.word(condition), choices.map(stored::Operand::Felt));
        let Some(either @ Array { len, .. }) =
            self.held_array(sides[1]).or(self.held_array(sides[0]))
        else {
            let [if_false, if_true] = choices.map(|it| self.felt(it));
            let dst = self.new_felt(dst);
            return self.out.emit(Instr::Select { condition, if_false, if_true, dst });
        };
        let [if_false, if_true] = sides.map(|it| self.array(it, len));
        // A choice would keep the earlier array alive, and make the write copy it.
        let reg = match either.amends == Some((if_false, condition)) {
            true => if_true,
            false => {
                self.out.define(|dst| Instr::SelectArray { condition, if_false, if_true, dst })
            }
        };
        self.hold(stored::Operand::Felt(dst), Array { reg, len, amends: None });
    }

    fn pick(&mut self, dst: Id, index: Id, list: stored::List) -> Option<()> {
        let (index, items) = (self.felt(index), range(&self.stored.operands, list)?);
        let Some(Array { len, .. }) = items.iter().find_map(|&it| self.held_array(it)) else {
            let instr = Instr::Pick { index, items: self.read_all(list)?, dst: self.new_felt(dst) };
            self.out.emit(instr);
            return Some(());
        };
        let zeros = self.array(stored::Operand::Word(0), len);
        let reg = (0u64..).zip(items).fold(zeros, |if_false, (position, &item)| {
            let (b, if_true) = (self.out.felt_constant(position.into()), self.array(item, len));
            let condition =
                self.out.define(|dst| Instr::Compare { test: Comparison::Eq, a: index, b, dst });
            self.out.define(|dst| Instr::SelectArray { condition, if_false, if_true, dst })
        });
        self.hold(stored::Operand::Felt(dst), Array { reg, len, amends: None });
        Some(())
    }

    fn calls(&mut self, stored: &[stored::Call], context: &mut Context<'_, '_>) -> Option<()> {
        if let [call @ stored::Call { callee: stored::Callee::Hint { routine, guard }, .. }] =
            stored
        {
            return self.hint(call, *routine, *guard, context);
        }
        let args: Vec<_> =
            stored.iter().map(|call| self.read_all(call.args)).collect::<Option<_>>()?;
        let calls = stored.iter().zip(args).map(|(call, args)| {
            let stored::Callee::Child { procedure, base, component } = call.callee else {
                return None;
            };
            let callee = Callee::Child {
                procedure: context.procedure(procedure),
                base: id(base),
                component: id(component),
            };
            Some(Call {
                callee,
                site: id(call.site),
                args,
                results: self.define_all(call.results)?,
            })
        });
        let calls: Vec<Call> = calls.collect::<Option<_>>()?;
        self.emit_calls(calls);
        Some(())
    }

    fn emit_calls(&mut self, calls: impl IntoIterator<Item = Call>) {
        let calls = List::append(&mut self.out.procedure.lists.calls, calls);
        self.out.emit(Instr::Call { calls });
    }

    fn hint(
        &mut self,
        call: &stored::Call,
        hint: Id,
        guard: Id,
        context: &mut Context<'_, '_>,
    ) -> Option<()> {
        let (args, results) =
            (range(&self.stored.operands, call.args)?, range(&self.stored.operands, call.results)?);
        let (guard, site) = (self.word(guard), id(call.site));
        let (procedure, takes, gives) = match *context.hints.get(hint as usize)? {
            Hint::Outlined { procedure, ref args, ref results, .. } => (procedure, args, results),
            Hint::Access { kind, len, span } => {
                let check = context.catalog.trap(span, &"an index is out of bounds".into());
                return self.access(&Access { kind, len, guard, check, site }, args, results);
            }
        };
        let arg = |(&arg, len): (_, &Option<u32>)| match *len {
            Some(len) => Operand::Array(self.array(arg, len)),
            None => self.read(arg),
        };
        let args = Vec::from_iter(args.iter().zip(takes).map(arg));
        // A hint with handles has a result even if it gives nothing.
        results.iter().skip(gives.len()).for_each(|&it| self.give_zero(it));
        let result = |(&result, len): (_, &Option<u32>)| {
            let Some(len) = *len else { return self.define(result) };
            let reg = self.out.fresh();
            self.hold(result, Array { reg, len, amends: None });
            Operand::Array(reg)
        };
        let results = Vec::from_iter(results.iter().zip(gives).map(result));
        let (args, results) = (self.out.operands(args), self.out.operands(results));
        self.emit_calls([Call {
            callee: Callee::Routine { procedure, guard },
            site,
            args,
            results,
        }]);
        Some(())
    }

    fn give(&mut self, result: stored::Operand, value: FeltReg) {
        let dst = self.define(result);
        self.out.emit(Instr::Copy { src: Operand::Felt(value), dst });
    }

    fn give_zero(&mut self, result: stored::Operand) {
        let zero = self.out.felt_constant(Felt::ZERO);
        self.give(result, zero);
    }

    fn access(
        &mut self,
        access: &Access,
        args: &[stored::Operand],
        results: &[stored::Operand],
    ) -> Option<()> {
        let len = access.len;
        match (access.kind, args, results) {
            (AccessKind::Pack, _, &[result]) => {
                let items = Vec::from_iter(args.iter().map(|&it| self.read(it)));
                let items = self.out.operands(items);
                let reg = self.out.define(|dst| Instr::Pack { len, items, dst });
                self.hold(result, Array { reg, len, amends: None });
            }
            (AccessKind::Unpack, &[handle], _) => {
                let array = self.array(handle, len);
                for (position, &result) in (0u64..).zip(results) {
                    let position = self.out.felt_constant(position.into());
                    let value = self.out.define(|dst| Instr::Read { array, position, dst });
                    self.give(result, value);
                }
            }
            (AccessKind::Read, &[handle, position], &[result]) => {
                let (array, position) = (self.array(handle, len), self.position(access, position));
                let value = self.out.define(|dst| Instr::Read { array, position, dst });
                self.give(result, value);
            }
            (AccessKind::Write, &[handle, position, value], &[result]) => {
                let (array, position, src) = (
                    self.array(handle, len),
                    self.position(access, position),
                    self.read_as_felt(value),
                );
                let reg = self.out.define(|dst| Instr::Write { array, position, src, dst });
                self.hold(result, Array { reg, len, amends: Some((array, access.guard)) });
            }
            (AccessKind::Release, ..) => {}
            _ => return None,
        }
        Some(())
    }

    /// A position that is checked to be in bounds, or is past the end if the access does not run.
    fn position(
        &mut self,
        &Access { len, guard, check, site, .. }: &Access,
        position: stored::Operand,
    ) -> FeltReg {
        let (if_true, end) =
            (self.read_as_felt(position), self.out.felt_constant(u64::from(len).into()));
        let position =
            self.out.define(|dst| Instr::Select { condition: guard, if_false: end, if_true, dst });
        let is_inside = self.out.define(|dst| Instr::Compare {
            test: Comparison::Lt,
            a: position,
            b: end,
            dst,
        });
        self.out.emit(Instr::CheckWords { check, site, a: is_inside, b: guard });
        position
    }
}

struct Access {
    kind: AccessKind,
    len: u32,
    guard: WordReg,
    check: CheckId,
    site: SiteId,
}
