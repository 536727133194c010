//! Making a function of a procedure.
//!
//! Felts stay in the frame, and the routines of [`arithmetic`](crate::arithmetic) work on them there.
//! Words become SSA values, and reach the frame only if the interpreter or the caller needs them.
//! Every address is a constant offset, from a frame or from the packed bits, that validating the
//! program has bounded.

mod calls;
mod registers;

use std::collections::BTreeMap;
use std::ops::Range;

use cranelift_entity::{EntityRef, SecondaryMap};
use llzk_field::Field;
use llzk_runtime::Program;
use llzk_runtime::native::Convention;
use llzk_runtime::schema::Slot;
use llzk_runtime::schema::{
    Comparison, FeltReg, Instr, List, Logic, Operand, Procedure, ProcedureId, Registers, WordReg,
};
use melior::Context;
use melior::dialect::arith::CmpiPredicate::{Eq, Ne, Sle, Slt, Ule, Ult};
use melior::dialect::arith::{addi, andi, ori, shrui, xori};
use melior::ir::Module;

use crate::arithmetic::dot_routine;
use crate::emitter::Kind::Pointer;
use crate::emitter::{Emitter, FELT, Value, WORD};
use crate::words::{Word, Words};
use registers::{Frame, Held, Passed};

/// `None` for a procedure that is interpreted.
pub type Conventions = SecondaryMap<ProcedureId, Option<Convention>>;

/// Adds the function, which takes the host, its packed bits and the base slot, unless it needs more
/// ops than are `spare`. Children come first. For a loop, it is one turn.
pub fn define<'c>(
    context: &'c Context,
    module: &Module<'c>,
    program: &Program,
    conventions: &Conventions,
    id: ProcedureId,
    spare: &mut usize,
) -> Option<Convention> {
    let (e, [host, packed, base]) = Emitter::new(context, [Pointer, Pointer, WORD]);
    let mut body = Body {
        e: &e,
        program,
        conventions,
        id,
        procedure: &program.procedures()[id],
        host,
        packed,
        base,
        frames: SecondaryMap::new(),
        words: Words::new(&e),
        held: SecondaryMap::new(),
        limbs: SecondaryMap::new(),
        unstored: BTreeMap::new(),
        delegated: None,
    };
    let takes_bits = body.enter();
    let stretch = body.procedure.stretch()?;
    body.run(stretch.positions, *spare)?;
    let gives_bits = body.leave(stretch.flag.is_some());
    *spare = spare.checked_sub(e.ops())?;
    e.define(module, &id.to_string());
    Some(Convention { takes_bits, gives_bits })
}

struct Body<'a, 'c> {
    e: &'a Emitter<'c>,
    program: &'a Program,
    conventions: &'a Conventions,
    id: ProcedureId,
    procedure: &'a Procedure,
    host: Value<'c>,
    packed: Value<'c>,
    base: Value<'c>,
    frames: SecondaryMap<ProcedureId, Frame<'c>>,
    words: Words<'a, 'c>,
    held: SecondaryMap<WordReg, Held>,
    /// The parts of felts that have been loaded for their bits.
    limbs: SecondaryMap<FeltReg, [Option<Word>; 4]>,
    /// Bits that wait for their neighbours, to be stored together.
    unstored: BTreeMap<Slot, Word>,
    /// The latest instructions, if they are for the interpreter and it has not been called yet.
    delegated: Option<Range<usize>>,
}

fn operands(procedure: &Procedure, list: List<Operand>) -> &[Operand] {
    &procedure.lists[list]
}

fn has_array(operands: &[Operand]) -> bool {
    operands.iter().any(|operand| matches!(operand, Operand::Array(_) | Operand::Taken(_)))
}

impl<'c> Body<'_, 'c> {
    /// Returns whether the inputs are packed.
    fn enter(&mut self) -> bool {
        let constants = self.procedure.word_constants.iter().enumerate();
        constants
            .for_each(|(at, &it)| self.held[WordReg::new(at)] = Held::Both(Word::Constant(it)));
        let inputs = operands(self.procedure, self.procedure.inputs);
        // A routine's words can be any integers.
        let takes_bits = !self.procedure.is_routine()
            && !inputs.is_empty()
            && inputs.iter().all(|input| matches!(input, Operand::Word(_)));
        if takes_bits {
            self.unpack(inputs);
        }
        takes_bits
    }

    /// Gives up once it has passed `most_ops`.
    fn run(&mut self, positions: Range<usize>, most_ops: usize) -> Option<()> {
        let procedure = self.procedure;
        for position in positions {
            let (instr, registers) = (procedure.code[position], procedure.registers(position));
            if self.e.ops() > most_ops {
                return None;
            }
            if self.is_for_interpreter(instr, &registers) {
                self.delegate(position, &registers);
            } else {
                self.call_interpreter();
                self.compile(instr);
            }
            for operand in registers.written {
                if let Operand::Felt(reg) = operand {
                    self.limbs[reg] = [None; 4];
                }
            }
        }
        self.call_interpreter();
        self.store_bits();
        Some(())
    }

    /// Returns whether the outputs are packed.
    fn leave(&mut self, is_turn: bool) -> bool {
        if is_turn {
            self.spill(operands(self.procedure, self.procedure.inputs));
        }
        let outputs = operands(self.procedure, self.procedure.outputs);
        let gives_bits = !self.procedure.is_routine()
            && !outputs.is_empty()
            && outputs.iter().all(|&output| self.is_known_bit(output));
        if gives_bits {
            self.pack(outputs)
        } else {
            self.spill(outputs)
        }
        gives_bits
    }

    fn is_for_interpreter(&self, instr: Instr, registers: &Registers) -> bool {
        let is_in_frame = |operand: &Operand| match *operand {
            Operand::Word(reg) => !matches!(self.held[reg], Held::Value(_)),
            _ => true,
        };
        match instr {
            _ if has_array(&registers.read) || has_array(&registers.written) => true,
            Instr::Op { .. } | Instr::Pick { .. } | Instr::Invert { .. } => true,
            Instr::LoadRam { .. } | Instr::StoreRam { .. } | Instr::Log { .. } => true,
            Instr::Mul { .. } | Instr::Prepare { .. } | Instr::MulPrepared { .. } => {
                self.program.field() != Field::BN254
            }
            Instr::Dot { products, .. } => {
                self.program.field() != Field::BN254 || dot_routine(products.len as usize).is_none()
            }
            Instr::Call { calls } => self.direct_call(calls).is_none(),
            Instr::Bits { width: 1, .. }
            | Instr::Extract { width: 1, .. }
            | Instr::Lookup { .. }
            | Instr::StoreWord { .. } => false,
            // These gain less than it would cost to leave the interpreter and come back.
            _ => self.delegated.is_some() && registers.read.iter().all(is_in_frame),
        }
    }

    fn delegate(&mut self, position: usize, registers: &Registers) {
        self.spill(&registers.read);
        for &operand in &registers.written {
            if let Operand::Word(reg) = operand {
                self.held[reg] = Held::Frame;
            }
        }
        self.delegated.get_or_insert(position..position).end += 1;
    }

    fn call_interpreter(&mut self) {
        let Some(Range { start, end }) = self.delegated.take() else { return };
        let [id, start, end] = [self.id.index(), start, end].map(|it| self.e.word(it as i64));
        self.e.call("interpret", &[self.host, id, start, end, self.base]);
    }

    fn compile(&mut self, instr: Instr) {
        let (e, host) = (self.e, self.host);
        match instr {
            Instr::Add { dst, a, b } => self.on_felts("add", [dst, a, b]),
            Instr::Sub { dst, a, b } => self.on_felts("sub", [dst, a, b]),
            Instr::Mul { dst, a, b } => self.on_felts("mul", [dst, a, b]),
            Instr::Prepare { dst, src } => self.on_felts("prepare", [dst, src]),
            Instr::MulPrepared { dst, prepared, b } => {
                self.on_felts("mul_prepared", [dst, prepared, b])
            }
            Instr::Dot { dst, products } => {
                let products = &self.procedure.lists.products[products.range()];
                let regs =
                    [dst].into_iter().chain(products.iter().flat_map(|it| [it.prepared, it.plain]));
                let routine =
                    dot_routine(products.len()).expect("any other is for the interpreter");
                e.call(&routine, &Vec::from_iter(regs.map(|reg| self.felt(reg))));
            }
            Instr::Select { dst, condition, if_false, if_true } => {
                let condition = e.compare(Ne, self.value(condition), e.word(0));
                let chosen = e.select(condition, self.felt(if_true), self.felt(if_false));
                self.write(Operand::Felt(dst), Passed::FeltAt(chosen));
            }
            Instr::Widen { dst, src } => self.assign(Operand::Felt(dst), Operand::Word(src)),
            Instr::Narrow { dst, src } => self.assign(Operand::Word(dst), Operand::Felt(src)),
            Instr::Copy { src, dst } => self.assign(dst, src),
            Instr::Shr { shift, src, dst } => {
                let shifted = e.binary(shrui, self.wide(src), e.constant(shift, FELT));
                e.store(self.felt(dst), shifted);
            }
            Instr::And { a, b, dst } => {
                let both = e.binary(andi, self.wide(a), self.wide(b));
                e.store(self.felt(dst), both);
            }
            Instr::Bits { shift, width, src, dst } => {
                self.held[dst] = Held::Value(self.bits(src, shift, width))
            }
            Instr::Compare { test, a, b, dst } => {
                let holds = self.compare_felts(test, [a, b]);
                self.held[dst] = Held::Value(self.words.flag(holds));
            }
            Instr::CompareWords { test, a, b, dst } => {
                let predicate = match test {
                    Comparison::Eq => Eq,
                    Comparison::Ne => Ne,
                    Comparison::Lt | Comparison::SignedLt => Slt,
                    Comparison::Le | Comparison::SignedLe => Sle,
                };
                let holds = e.compare(predicate, self.value(a), self.value(b));
                self.held[dst] = Held::Value(self.words.flag(holds));
            }
            Instr::Bitwise { logic, a, b, dst } => {
                let op = match logic {
                    Logic::And => andi,
                    Logic::Or => ori,
                    Logic::Xor => xori,
                };
                let value = e.binary(op, self.value(a), self.value(b));
                self.held[dst] = Held::Value(self.words.whole(value));
            }
            Instr::SelectWord { condition, if_false, if_true, dst } => {
                let condition = e.compare(Ne, self.value(condition), e.word(0));
                let value = e.select(condition, self.value(if_true), self.value(if_false));
                self.held[dst] = Held::Value(self.words.whole(value));
            }
            Instr::Sum { dst, terms } => {
                let terms = self.procedure.lists.terms[terms.range()].iter();
                let terms: Vec<_> = terms.map(|term| (self.word(term.word), term.scale)).collect();
                self.held[dst] = Held::Value(self.words.sum(terms));
            }
            Instr::Product { dst, a, b } => {
                let [a, b] = [a, b].map(|reg| self.word(reg));
                self.held[dst] = Held::Value(self.words.product(a, b));
            }
            Instr::Extract { dst, src, shift, width } => {
                let src = self.word(src);
                self.held[dst] = Held::Value(self.words.extract(src, shift, width));
            }
            Instr::Lookup { table, a, b, c, dst } => {
                let bits = [a, b, c].map(|reg| self.word(reg));
                self.held[dst] = Held::Value(self.words.lookup(table, bits));
            }
            Instr::Store { slot, src } => e.call("store", &[host, self.slot(slot), self.felt(src)]),
            Instr::StoreWord { slot, src } => match self.word(src) {
                bit if bit.is_bit() => _ = self.unstored.insert(slot, bit),
                word => e.call("store_word", &[host, self.slot(slot), self.words.value(word)]),
            },
            Instr::Check { a, b, .. } => e.call("check", &[host, self.felt(a), self.felt(b)]),
            Instr::CheckWords { a, b, .. } => {
                e.call("check_words", &[host, self.value(a), self.value(b)])
            }
            Instr::Call { calls } => {
                self.call(self.direct_call(calls).expect("any other is for the interpreter"))
            }
            _ => unreachable!("the others are for the interpreter"),
        }
    }

    fn wide(&mut self, reg: FeltReg) -> Value<'c> {
        self.e.load(self.felt(reg), FELT)
    }

    fn compare_felts(&mut self, test: Comparison, sides: [FeltReg; 2]) -> Value<'c> {
        let (e, [a, b]) = (self.e, sides.map(|side| self.wide(side)));
        let (predicate, is_signed) = match test {
            Comparison::Eq => (Eq, false),
            Comparison::Ne => (Ne, false),
            Comparison::Lt => (Ult, false),
            Comparison::Le => (Ule, false),
            Comparison::SignedLt => (Ult, true),
            Comparison::SignedLe => (Ule, true),
        };
        // If just one side is negative, the order is the other way round.
        let half = self.program.field().prime().shifted_right(1);
        let signs = [a, b]
            .into_iter()
            .filter(|_| is_signed)
            .map(|it| e.compare(Ult, e.constant(half, FELT), it));
        signs.fold(e.compare(predicate, a, b), |holds, is_negative| {
            e.binary(xori, holds, is_negative)
        })
    }

    fn on_felts<const N: usize>(&mut self, routine: &str, regs: [FeltReg; N]) {
        self.e.call(routine, &regs.map(|reg| self.felt(reg)));
    }

    fn slot(&self, slot: Slot) -> Value<'c> {
        self.e.binary(addi, self.base, self.e.word(slot.as_u32().into()))
    }

    fn store_bits(&mut self) {
        let mut rest = std::mem::take(&mut self.unstored).into_iter().peekable();
        while let Some(&(start, _)) = rest.peek() {
            let offset = |slot: Slot| slot.index() - start.index();
            let near = std::iter::from_fn(|| rest.next_if(|&(slot, _)| offset(slot) < 64));
            let terms: Vec<_> = near.map(|(slot, bit)| (bit, 1 << offset(slot))).collect();
            let stored = self.e.word(terms.iter().fold(0, |mask, term| mask | term.1));
            let bits = self.words.sum(terms);
            self.e
                .call("store_bits", &[self.host, self.slot(start), stored, self.words.value(bits)]);
        }
    }
}
