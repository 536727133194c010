//! Arithmetic on words that works on up to 64 bits at a time.
//!
//! A program handles bits one by one. Here a bit is only a position in some machine word, so taking
//! a word apart emits nothing. Bits that stay in line are put together again by one mask and one
//! shift, and lookups that differ only in their position share one bitwise formula.

use std::collections::BTreeMap;

use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};
use melior::dialect::arith::{addi, andi, muli, shli, shrsi, shrui, xori};
use rustc_hash::FxHashMap;

use crate::emitter::{Emitter, Value};

/// An `i64` that has been emitted.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ValueId(u32);
entity_impl!(ValueId);

/// What is known of a word.
#[derive(Clone, Copy)]
pub enum Word {
    Constant(i64),
    Whole(ValueId),
    Bit { of: ValueId, at: i32 },
}

impl Word {
    pub fn is_bit(self) -> bool {
        matches!(self, Self::Constant(0 | 1) | Self::Bit { .. })
    }
}

/// A value, and how far to the right it is shifted.
type Shifted = (ValueId, i32);

pub struct Words<'a, 'c> {
    e: &'a Emitter<'c>,
    values: PrimaryMap<ValueId, Value<'c>>,
    /// The most that a value can be, for those that are known not to be negative.
    bounds: SecondaryMap<ValueId, Option<i64>>,
    lookups: FxHashMap<(u8, [Shifted; 3]), ValueId>,
}

impl<'a, 'c> Words<'a, 'c> {
    pub fn new(e: &'a Emitter<'c>) -> Self {
        Self {
            e,
            values: PrimaryMap::new(),
            bounds: SecondaryMap::new(),
            lookups: FxHashMap::default(),
        }
    }

    pub fn whole(&mut self, value: Value<'c>) -> Word {
        Word::Whole(self.values.push(value))
    }

    fn bounded(&mut self, value: Value<'c>, bound: Option<i64>) -> Word {
        let id = self.values.push(value);
        self.bounds[id] = bound;
        if let Some(0 | 1) = bound { Word::Bit { of: id, at: 0 } } else { Word::Whole(id) }
    }

    fn bound(&self, word: Word) -> Option<i64> {
        match word {
            Word::Constant(constant) => (constant >= 0).then_some(constant),
            Word::Whole(id) => self.bounds[id],
            Word::Bit { .. } => Some(1),
        }
    }

    /// The bound of a word times a factor.
    fn scaled_bound(&self, word: Word, factor: i64) -> Option<i64> {
        self.bound(word).filter(|_| factor >= 0)?.checked_mul(factor)
    }

    pub fn value(&self, word: Word) -> Value<'c> {
        match word {
            Word::Constant(constant) => self.e.word(constant),
            Word::Whole(id) => self.values[id],
            Word::Bit { of, at } => {
                self.e.binary(andi, self.shift_right(self.values[of], at), self.e.word(1))
            }
        }
    }

    fn id(&mut self, word: Word) -> ValueId {
        match word {
            Word::Whole(id) => id,
            _ => self.values.push(self.value(word)),
        }
    }

    /// A negative distance is to the left.
    fn shift_right(&self, value: Value<'c>, distance: i32) -> Value<'c> {
        match distance {
            0 => value,
            1.. => self.e.binary(shrui, value, self.e.word(distance.into())),
            _ => self.e.binary(shli, value, self.e.word((-distance).into())),
        }
    }

    pub fn bit(&mut self, word: Word, position: u8) -> Word {
        Word::Bit { of: self.id(word), at: (position % 64).into() }
    }

    /// The low word of two, after a shift by less than a word.
    pub fn funnel(&mut self, [low, high]: [Word; 2], shift: u8) -> Word {
        let [low, high] = [(low, shift.into()), (high, (i32::from(shift) - 64) % 64)]
            .map(|(word, distance)| self.shift_right(self.value(word), distance));
        self.whole(self.e.binary(xori, low, high))
    }

    pub fn flag(&mut self, holds: Value<'c>) -> Word {
        self.bounded(self.e.select(holds, self.e.word(1), self.e.word(0)), Some(1))
    }

    pub fn extract(&mut self, word: Word, shift: u8, width: u8) -> Word {
        let (e, mask) = (self.e, !(-1i64).wrapping_shl(width.into()));
        let bound = self.bound(word).map_or(mask, |bound| mask.min(bound >> (shift % 64)));
        // The carry out of a sum is such a bit, though it is extracted with no limit on its width.
        if bound == 1 {
            return self.bit(word, shift);
        }
        let shifted = e.binary(shrsi, self.value(word), e.word((shift % 64).into()));
        self.bounded(e.binary(andi, shifted, e.word(mask)), Some(bound))
    }

    pub fn product(&mut self, a: Word, b: Word) -> Word {
        let bound = self.bound(b).and_then(|factor| self.scaled_bound(a, factor));
        self.bounded(self.e.binary(muli, self.value(a), self.value(b)), bound)
    }

    pub fn sum(&mut self, terms: impl IntoIterator<Item = (Word, i64)>) -> Word {
        let e = self.e;
        let (mut constant, mut parts, mut bound) = (0i64, Vec::new(), Some(0i64));
        // Bits of a value whose scales are one odd factor times their own weights, equally shifted.
        let mut masks = BTreeMap::<(Shifted, i64), i64>::new();
        for (word, scale) in terms.into_iter().filter(|term| term.1 != 0) {
            bound = bound.and_then(|sum| sum.checked_add(self.scaled_bound(word, scale)?));
            match word {
                Word::Constant(value) => {
                    constant = constant.wrapping_add(value.wrapping_mul(scale))
                }
                Word::Whole(id) => parts.push((self.values[id], scale)),
                Word::Bit { of, at } => {
                    let twos = scale.trailing_zeros() as i32;
                    let factor = if scale == i64::MIN { 1 } else { scale >> twos };
                    match masks.entry(((of, at - twos), factor)).or_default() {
                        mask if *mask & 1 << at == 0 => *mask |= 1 << at,
                        _ => parts.push((self.value(word), scale)),
                    }
                }
            }
        }
        for (((of, distance), factor), mask) in masks {
            let bits = e.binary(andi, self.values[of], e.word(mask));
            parts.push((self.shift_right(bits, distance), factor));
        }
        let scaled = parts.into_iter().map(|(value, scale)| match scale {
            1 => value,
            _ => e.binary(muli, value, e.word(scale)),
        });
        let constant = (constant != 0).then(|| e.word(constant));
        let sum = scaled.chain(constant).reduce(|sum, term| e.binary(addi, sum, term));
        sum.map_or(Word::Constant(0), |sum| self.bounded(sum, bound))
    }

    /// The bit of `table` whose position is spelled by `bits`.
    pub fn lookup(&mut self, table: u8, bits: [Word; 3]) -> Word {
        let bits = bits.map(|word| match word {
            Word::Bit { of, at } => (of, at),
            _ => (self.id(word), 0),
        });
        let at = bits[0].1;
        let aligned = bits.map(|(of, own)| (of, own - at));
        let of = self.lookups.get(&(table, aligned)).copied().unwrap_or_else(|| {
            let inputs = aligned.map(|(of, distance)| self.shift_right(self.values[of], distance));
            let of = self.values.push(bitwise(self.e, table, inputs));
            self.lookups.insert((table, aligned), of);
            of
        });
        Word::Bit { of, at }
    }
}

/// Applies a truth table at every position, as an exclusive or of conjunctions.
fn bitwise<'c>(e: &Emitter<'c>, table: u8, inputs: [Value<'c>; 3]) -> Value<'c> {
    // The Möbius transform, which gives the table's algebraic normal form.
    let monomials = [(0x55, 1), (0x33, 2), (0x0f, 4)]
        .into_iter()
        .fold(table, |form, (low, shift)| form ^ (form & low) << shift);
    let conjunction = |monomial: usize| {
        let factors = (0..3).filter(|at| monomial >> at & 1 == 1).map(|at| inputs[at]);
        factors.reduce(|a, b| e.binary(andi, a, b)).unwrap_or_else(|| e.word(-1))
    };
    let terms = (0..8).filter(|monomial| monomials >> monomial & 1 == 1).map(conjunction);
    terms.reduce(|a, b| e.binary(xori, a, b)).unwrap_or_else(|| e.word(0))
}
