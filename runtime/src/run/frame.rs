//! A procedure's registers.

use llzk_field::{Felt, Field};

use super::array::Array;
use crate::schema::{Operand, Procedure};

#[derive(Clone)]
pub struct Frame {
    pub felts: Box<[Felt]>,
    pub words: Box<[i64]>,
    pub arrays: Box<[Array]>,
}

macro_rules! registers {
    ($frame:ty, $($bank:ident: $reg:ident => $value:ty),+) => {$(
        impl std::ops::Index<$crate::schema::$reg> for $frame {
            type Output = $value;

            #[inline(always)]
            fn index(&self, reg: $crate::schema::$reg) -> &$value {
                &self.$bank[reg.as_u32() as usize]
            }
        }

        impl std::ops::IndexMut<$crate::schema::$reg> for $frame {
            #[inline(always)]
            fn index_mut(&mut self, reg: $crate::schema::$reg) -> &mut $value {
                &mut self.$bank[reg.as_u32() as usize]
            }
        }
    )+};
}

#[cfg(target_arch = "x86_64")]
pub(super) use registers;

registers!(Frame, felts: FeltReg => Felt, words: WordReg => i64, arrays: ArrayReg => Array);

impl Frame {
    pub fn new(procedure: &Procedure) -> Self {
        let mut felts: Box<[Felt]> = bytemuck::zeroed_slice_box(procedure.felts as usize);
        let mut words: Box<[i64]> = bytemuck::zeroed_slice_box(procedure.words as usize);
        felts[..procedure.felt_constants.len()].copy_from_slice(&procedure.felt_constants);
        words[..procedure.word_constants.len()].copy_from_slice(&procedure.word_constants);
        Self { felts, words, arrays: vec![Array::default(); procedure.arrays as usize].into() }
    }

    /// An array reads as 0, and ignores a scalar that it is given. Only a damaged program does either.
    #[inline(always)]
    pub fn get(&self, field: &Field, operand: Operand) -> Felt {
        match operand {
            Operand::Felt(reg) => self[reg].by_limb(),
            Operand::Word(reg) => field.small_element(self[reg]),
            Operand::Array(_) | Operand::Taken(_) => Felt::ZERO,
        }
    }

    #[inline(always)]
    pub fn set(&mut self, field: &Field, operand: Operand, value: Felt) {
        match operand {
            Operand::Felt(reg) => self[reg] = value,
            Operand::Word(reg) => self[reg] = narrow(field, value),
            Operand::Array(_) | Operand::Taken(_) => {}
        }
    }

    pub fn set_all(&mut self, field: &Field, operands: &[Operand], values: &[Felt]) {
        operands.iter().zip(values).for_each(|(&operand, &value)| self.set(field, operand, value));
    }

    /// Gives each operand 0, or an empty array.
    pub fn clear(&mut self, operands: &[Operand]) {
        for &operand in operands {
            match operand {
                Operand::Felt(reg) => self[reg] = Felt::ZERO,
                Operand::Word(reg) => self[reg] = 0,
                Operand::Array(reg) | Operand::Taken(reg) => self[reg] = Array::default(),
            }
        }
    }

    #[inline]
    pub fn array(&mut self, operand: Operand) -> Array {
        match operand {
            Operand::Array(reg) => self[reg].clone(),
            Operand::Taken(reg) => std::mem::take(&mut self[reg]),
            Operand::Felt(_) | Operand::Word(_) => Array::default(),
        }
    }

    #[inline]
    pub fn copy_within(&mut self, field: &Field, target: Operand, source: Operand) {
        match (target, source) {
            (Operand::Word(to), Operand::Word(from)) => self[to] = self[from],
            (Operand::Array(to), _) => self[to] = self.array(source),
            _ => self.set(field, target, self.get(field, source)),
        }
    }

    #[inline]
    pub fn copy(
        &mut self,
        field: &Field,
        targets: &[Operand],
        other: &mut Self,
        sources: &[Operand],
    ) {
        for (&target, &source) in targets.iter().zip(sources) {
            if let (Operand::Word(to), Operand::Word(from)) = (target, source) {
                self[to] = other[from];
            } else if let (Operand::Felt(to), Operand::Felt(from)) = (target, source) {
                self[to] = other[from].by_limb();
            } else if let Operand::Array(to) = target {
                self[to] = other.array(source);
            } else {
                self.set(field, target, other.get(field, source));
            }
        }
    }

    /// The operand as a word that is 0 or 1 only if the operand is.
    #[inline]
    fn as_word(&self, operand: Operand) -> u64 {
        match operand {
            Operand::Felt(reg) => self[reg].to_u64().unwrap_or(u64::MAX),
            Operand::Word(reg) => self[reg] as u64,
            Operand::Array(_) | Operand::Taken(_) => u64::MAX,
        }
    }

    pub fn are_bits(&self, operands: &[Operand]) -> bool {
        operands.iter().all(|&operand| self.as_word(operand) <= 1)
    }

    /// Puts 64 operands in each word, and says whether all were bits.
    pub fn pack(&self, operands: &[Operand], packed: &mut [u64]) -> bool {
        operands.chunks(64).zip(packed).all(|(operands, packed)| {
            let (mut bits, mut seen) = (0, 0);
            for word in operands.iter().rev().map(|&operand| self.as_word(operand)) {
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
                    Operand::Felt(reg) => self[reg] = (bits & 1).into(),
                    Operand::Word(reg) => self[reg] = (bits & 1) as i64,
                    Operand::Array(_) | Operand::Taken(_) => {}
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
