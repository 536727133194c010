//! Choosing the stretches of instructions to compile, and making a function of each.
//!
//! Felts stay in the frame. Words become SSA values, and go back to the frame at the end.

use std::collections::BTreeMap;
use std::ops::Range;

use cranelift_entity::EntityRef;
use llzk_ir::field::Field;
use llzk_r1cs::Slot;
use llzk_witness::Program;
use llzk_witness::code::{FeltReg, Instr, Procedure, ProcedureId, WordReg};
use melior::Context;
use melior::dialect::arith::{
    CmpiPredicate::*, addi, andi, extui, muli, ori, shli, shrsi, shrui, subi, trunci,
};
use melior::ir::Module;

use crate::emitter::Kind::Pointer;
use crate::emitter::{Emitter, FELT, FLAG, Value, WORD, function};

/// LLVM's time grows faster than a function's length, so longer stretches are cut.
const LONGEST: usize = 256;
/// A shorter stretch gains less than its call costs.
const SHORTEST: usize = 2;
/// Procedures that would take the total past this stay with the interpreter.
const MOST_INSTRUCTIONS: usize = 250_000;

pub struct Plan {
    pub procedure: ProcedureId,
    pub replaces: Range<usize>,
    /// The last slot that it stores to.
    pub last_slot: Option<Slot>,
}

impl Plan {
    pub fn name(&self) -> String {
        format!("{}_from_{}", self.procedure, self.replaces.start)
    }
}

/// Dispatch costs the others nothing beside their own work.
fn is_compiled(field: Field, instr: &Instr) -> bool {
    match instr {
        Instr::Op { .. } | Instr::Pick { .. } | Instr::Invert { .. } | Instr::Call { .. } => false,
        Instr::Mul { .. } | Instr::Prepare { .. } | Instr::MulPrepared { .. } => {
            field == Field::BN254
        }
        _ => true,
    }
}

pub fn plan(program: &Program) -> Vec<Plan> {
    let (mut plans, mut spare) = (Vec::new(), MOST_INSTRUCTIONS);
    let is_compiled = |instr: &Instr| is_compiled(program.field(), instr);
    for (procedure, Procedure { code, .. }) in program.procedures() {
        let Some(left) = spare.checked_sub(code.len()) else { continue };
        spare = left;
        let mut start = 0;
        for stretch in code
            .chunk_by(|a, b| is_compiled(a) && is_compiled(b))
            .flat_map(|run| run.chunks(LONGEST))
        {
            let slots = stretch.iter().filter_map(|instr| match instr {
                Instr::Store { slot, .. } | Instr::StoreWord { slot, .. } => Some(*slot),
                _ => None,
            });
            let replaces = start..start + stretch.len();
            start = replaces.end;
            plans.extend((stretch.len() >= SHORTEST).then(|| Plan {
                procedure,
                replaces,
                last_slot: slots.max(),
            }));
        }
    }
    plans
}

/// The function takes the felts, the words and the wires, and returns 0 if every check held.
pub fn define<'c>(context: &'c Context, module: &Module<'c>, program: &Program, plan: &Plan) {
    let (field, procedure) = (program.field(), &program.procedures()[plan.procedure]);
    function(context, module, &plan.name(), [Pointer; 3], |e, [felts, words, wires]| {
        let failed = e.constant(0, FLAG);
        let mut body =
            Body { e, field, procedure, felts, words, wires, written: BTreeMap::new(), failed };
        procedure.code[plan.replaces.clone()].iter().for_each(|&instr| body.add(instr));
        body.written
            .iter()
            .for_each(|(reg, &value)| e.store(e.element(words, WORD, reg.as_u32()), value));
        Some(e.cast(extui, body.failed, WORD))
    });
}

struct Body<'a, 'c> {
    e: &'a Emitter<'c>,
    field: Field,
    procedure: &'a Procedure,
    felts: Value<'c>,
    words: Value<'c>,
    wires: Value<'c>,
    written: BTreeMap<WordReg, Value<'c>>,
    failed: Value<'c>,
}

impl<'c> Body<'_, 'c> {
    fn address(&self, reg: FeltReg) -> Value<'c> {
        self.e.element(self.felts, FELT, reg.as_u32())
    }

    fn felt(&self, reg: FeltReg) -> Value<'c> {
        self.e.load(self.address(reg), FELT)
    }

    fn word(&self, reg: WordReg) -> Value<'c> {
        match (self.written.get(&reg), self.procedure.word_constants.get(reg.index())) {
            (Some(&value), _) => value,
            (_, Some(&constant)) => self.e.word(constant),
            _ => self.e.load(self.e.element(self.words, WORD, reg.as_u32()), WORD),
        }
    }

    fn call<const N: usize>(&self, name: &str, regs: [FeltReg; N]) {
        self.e.call(name, &regs.map(|reg| self.address(reg)));
    }

    fn check(&mut self, a: Value<'c>, b: Value<'c>) {
        self.failed = self.e.binary(ori, self.failed, self.e.compare(Ne, a, b));
    }

    fn add(&mut self, instr: Instr) {
        let e = self.e;
        let slot = |slot: Slot| e.word(slot.as_u32().into());
        match instr {
            Instr::Add { dst, a, b } => self.call("add", [dst, a, b]),
            Instr::Sub { dst, a, b } => self.call("sub", [dst, a, b]),
            Instr::Mul { dst, a, b } => self.call("mul", [dst, a, b]),
            Instr::Prepare { dst, src } => self.call("prepare", [dst, src]),
            Instr::MulPrepared { dst, prepared, b } => {
                self.call("mul_prepared", [dst, prepared, b])
            }
            Instr::Select { dst, condition, choices: [if_false, if_true] } => {
                let condition = e.compare(Ne, self.word(condition), e.word(0));
                let chosen = e.select(condition, self.address(if_true), self.address(if_false));
                e.store(self.address(dst), e.load(chosen, FELT));
            }
            Instr::Widen { dst, src } => e.call("widen", &[self.address(dst), self.word(src)]),
            Instr::Store { slot: to, src } => {
                e.call("store", &[self.wires, slot(to), self.address(src)])
            }
            Instr::StoreWord { slot: to, src } => {
                e.call("store_word", &[self.wires, slot(to), self.word(src)])
            }
            Instr::Check { a, b, .. } => self.check(self.felt(a), self.felt(b)),
            Instr::CheckWords { a, b, .. } => self.check(self.word(a), self.word(b)),
            _ => {
                let (dst, value) = self.word_result(instr);
                self.written.insert(dst, value);
            }
        }
    }

    fn word_result(&self, instr: Instr) -> (WordReg, Value<'c>) {
        let e = self.e;
        let bit = |word, position| e.binary(andi, e.binary(shrui, word, position), e.word(1));
        match instr {
            Instr::Narrow { dst, src } => {
                let (felt, prime) = (self.felt(src), e.constant(self.field.prime(), FELT));
                let is_negative = e.compare(Ugt, felt, e.binary(shrui, prime, e.constant(1, FELT)));
                (
                    dst,
                    e.cast(trunci, e.select(is_negative, e.binary(subi, felt, prime), felt), WORD),
                )
            }
            Instr::Bit { dst, src, position } => {
                let limb =
                    e.load(e.element(self.address(src), WORD, u32::from(position / 64)), WORD);
                (dst, bit(limb, e.word((position % 64).into())))
            }
            Instr::Sum { dst, terms } => {
                let terms = self.procedure.lists.terms[terms.range()].iter();
                let terms =
                    terms.map(|&(reg, scale)| e.binary(muli, self.word(reg), e.word(scale)));
                (
                    dst,
                    terms
                        .reduce(|sum, term| e.binary(addi, sum, term))
                        .unwrap_or_else(|| e.word(0)),
                )
            }
            Instr::Product { dst, a, b } => (dst, e.binary(muli, self.word(a), self.word(b))),
            Instr::Extract { dst, src, shift, width } => {
                let shifted = e.binary(shrsi, self.word(src), e.word((shift % 64).into()));
                (dst, e.binary(andi, shifted, e.word(!(-1i64).wrapping_shl(width.into()))))
            }
            Instr::Lookup { dst, bits: [a, b, c], table } => {
                let [b, c] = [(b, 1), (c, 2)]
                    .map(|(reg, place)| e.binary(shli, self.word(reg), e.word(place)));
                let position = e.binary(ori, self.word(a), e.binary(ori, b, c));
                // A longer shift would be undefined, whatever a damaged program holds.
                (dst, bit(e.word(table.into()), e.binary(andi, position, e.word(63))))
            }
            _ => unreachable!("no stretch has such an instruction"),
        }
    }
}
