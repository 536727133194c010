//! A procedure's registers.

use cranelift_entity::EntityRef;
use llzk_ir::field::{Felt, Field};

use crate::code::{FeltReg, Operand, Procedure, WordReg};

#[derive(Clone, Default)]
pub struct Frame {
    pub felts: Box<[Felt]>,
    pub words: Box<[i64]>,
}

impl std::ops::Index<FeltReg> for Frame {
    type Output = Felt;

    #[inline]
    fn index(&self, reg: FeltReg) -> &Felt {
        &self.felts[reg.index()]
    }
}

impl std::ops::Index<WordReg> for Frame {
    type Output = i64;

    #[inline]
    fn index(&self, reg: WordReg) -> &i64 {
        &self.words[reg.index()]
    }
}

impl Frame {
    pub fn new(procedure: &Procedure) -> Self {
        let (mut felts, mut words) =
            (procedure.felt_constants.clone(), procedure.word_constants.clone());
        felts.resize(procedure.felts as usize, Felt::ZERO);
        words.resize(procedure.words as usize, 0);
        Self { felts: felts.into(), words: words.into() }
    }

    #[inline]
    pub fn get(&self, field: &Field, operand: Operand) -> Felt {
        match operand {
            Operand::Felt(reg) => self[reg],
            Operand::Word(reg) => field.small_element(self[reg]),
        }
    }

    #[inline]
    fn set(&mut self, field: &Field, operand: Operand, value: Felt) {
        match operand {
            Operand::Felt(reg) => self.felts[reg.index()] = value,
            Operand::Word(reg) => self.words[reg.index()] = narrow(field, value),
        }
    }

    pub fn set_all(&mut self, field: &Field, operands: &[Operand], values: &[Felt]) {
        operands.iter().zip(values).for_each(|(&operand, &value)| self.set(field, operand, value));
    }

    #[inline]
    pub fn copy(&mut self, field: &Field, targets: &[Operand], source: &Self, sources: &[Operand]) {
        for pair in targets.iter().zip(sources) {
            match pair {
                (Operand::Word(to), Operand::Word(from)) => self.words[to.index()] = source[*from],
                (&to, &from) => self.set(field, to, source.get(field, from)),
            }
        }
    }

    pub fn are_bits(&self, operands: &[Operand]) -> bool {
        operands.iter().all(|operand| match *operand {
            Operand::Felt(reg) => self[reg].to_u64().is_some_and(|word| word <= 1),
            Operand::Word(reg) => self[reg] as u64 <= 1,
        })
    }

    /// Puts 64 operands in each word, and says whether all were bits.
    pub fn pack(&self, operands: &[Operand], packed: &mut [u64]) -> bool {
        operands.chunks(64).zip(packed).all(|(operands, packed)| {
            let (mut bits, mut seen) = (0, 0);
            for &operand in operands.iter().rev() {
                let word = match operand {
                    Operand::Felt(reg) => self[reg].to_u64().unwrap_or(u64::MAX),
                    Operand::Word(reg) => self[reg] as u64,
                };
                (bits, seen) = (bits << 1 | word, seen | word);
            }
            *packed = bits;
            seen <= 1
        })
    }

    pub fn unpack(&mut self, operands: &[Operand], packed: &[u64]) {
        for (operands, &(mut bits)) in operands.chunks(64).zip(packed) {
            for &operand in operands {
                match operand {
                    Operand::Felt(reg) => self.felts[reg.index()] = (bits & 1).into(),
                    Operand::Word(reg) => self.words[reg.index()] = (bits & 1) as i64,
                }
                bits >>= 1;
            }
        }
    }
}

/// The word for a value that is known to have one.
#[inline]
pub fn narrow(field: &Field, value: Felt) -> i64 {
    match value.to_u64() {
        Some(bit @ 0..=1) => bit as i64,
        _ if field.is_negative(value) => (field.neg(value).low_word() as i64).wrapping_neg(),
        _ => value.low_word() as i64,
    }
}
