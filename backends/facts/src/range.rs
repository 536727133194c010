//! Ranges of integers that stand for sets of field elements.

use cranelift_entity::entity_impl;
use dashu_int::ops::{DivEuclid, RemEuclid};
use dashu_int::{IBig, UBig};
use llzk_ir::Interner;
use llzk_ir::field::{Felt, Field};
use llzk_rows::linear::{Coeff, Coeffs, Term, Var};

/// The elements that are congruent to an integer from `low` to `high`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Range {
    pub low: IBig,
    pub high: IBig,
}

impl Range {
    pub fn new(low: impl Into<IBig>, high: impl Into<IBig>) -> Self {
        Self { low: low.into(), high: high.into() }
    }

    pub fn point(value: IBig) -> Self {
        Self { low: value.clone(), high: value }
    }

    pub fn width(&self) -> IBig {
        &self.high - &self.low
    }

    pub fn is_point(&self) -> bool {
        self.low == self.high
    }

    /// Whether it has no negative integer.
    pub fn is_natural(&self) -> bool {
        self.low >= IBig::ZERO
    }

    /// As sets of integers.
    pub fn is_within(&self, other: &Self) -> bool {
        other.low <= self.low && self.high <= other.high
    }

    pub fn add_scaled(&mut self, other: &Self, scale: &IBig) {
        let (low, high) =
            if *scale < IBig::ZERO { (&other.high, &other.low) } else { (&other.low, &other.high) };
        self.low += low * scale;
        self.high += high * scale;
    }

    #[must_use]
    pub fn times(&self, other: &Self) -> Self {
        let mut corners = [&self.low, &self.high]
            .map(|ours| [&other.low, &other.high].map(|theirs| ours * theirs));
        corners.as_flattened_mut().sort_unstable();
        let [[low, _], [_, high]] = corners;
        Self { low, high }
    }

    #[must_use]
    pub fn hull(self, other: Self) -> Self {
        Self { low: self.low.min(other.low), high: self.high.max(other.high) }
    }

    fn shifted(&self, by: &IBig) -> Self {
        Self { low: &self.low + by, high: &self.high + by }
    }
}

/// An interned range that is narrower than the field, or [`Self::ANY`].
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct RangeId(u32);
entity_impl!(RangeId, "range");

impl RangeId {
    /// Nothing is known. Its range is from 0 to p.
    pub const ANY: Self = Self(0);
    pub const ZERO: Self = Self(1);
    pub const ONE: Self = Self(2);
    pub const BIT: Self = Self(3);
}

/// The rows have no solution within the ranges.
#[derive(Debug)]
pub struct Contradiction;

/// The multiples of the prime in a range.
pub enum Multiples {
    None,
    One(IBig),
    Several,
}

/// Reads field elements as integers, and owns the ranges and the coefficients of an analysis.
pub struct Integers {
    pub coeffs: Coeffs,
    pub prime: IBig,
    /// The range of the integers that [`Self::signed`] gives.
    nearest: Range,
    ranges: Interner<RangeId, Range>,
}

impl Integers {
    pub fn new(coeffs: Coeffs) -> Self {
        let prime = unsigned(coeffs.field.prime());
        let mut ranges = Interner::default();
        ranges.intern(Range::new(0, prime.clone()));
        for (low, high) in [(0, 0), (1, 1), (0, 1)] {
            ranges.intern(Range::new(low, high));
        }
        let half: IBig = &prime / 2;
        Self { nearest: Range::new(&half + 1 - &prime, half), coeffs, prime, ranges }
    }

    pub fn field(&self) -> Field {
        self.coeffs.field
    }

    /// The integer nearest to 0 that stands for an element.
    pub fn signed(&self, value: Felt) -> IBig {
        let field = &self.coeffs.field;
        match field.as_small(value, i64::MAX) {
            Some(small) => small.into(),
            None if field.is_negative(value) => -unsigned(field.neg(value)),
            None => unsigned(value),
        }
    }

    pub fn element(&self, value: &IBig) -> Felt {
        if let Ok(small) = i64::try_from(value) {
            return self.coeffs.field.small_element(small);
        }
        let (digits, mut bytes) = (value.rem_euclid(&self.prime).to_le_bytes(), [0; 32]);
        bytes[..digits.len()].copy_from_slice(&digits);
        Felt::from_le_bytes(bytes)
    }

    /// Whether the range leaves out any element, or at least has none twice.
    pub fn is_narrow(&self, range: &Range) -> bool {
        range.width() < self.prime
    }

    /// The same elements, starting as near to 0 as they can.
    pub fn centred(&self, range: Range) -> Range {
        if self.nearest.low <= range.low && range.low <= self.nearest.high {
            return range;
        }
        range.shifted(&(self.signed(self.element(&range.low)) - &range.low))
    }

    pub fn intern(&mut self, range: Range) -> RangeId {
        if !self.is_narrow(&range) {
            return RangeId::ANY;
        }
        let centred = self.centred(range);
        self.ranges.intern(centred)
    }

    pub fn multiples(&self, range: &Range) -> Multiples {
        let last = (&range.high).div_euclid(&self.prime) * &self.prime;
        if last < range.low {
            Multiples::None
        } else if &last - &self.prime < range.low {
            Multiples::One(last)
        } else {
            Multiples::Several
        }
    }

    pub fn excludes_zero(&self, range: &Range) -> bool {
        matches!(self.multiples(range), Multiples::None)
    }

    /// The integers of `ours` that can be congruent to one of `theirs`, if those are one range.
    pub fn overlap(&self, ours: &Range, theirs: &Range) -> Result<Option<Range>, Contradiction> {
        let differences = Range::new(&ours.low - &theirs.high, &ours.high - &theirs.low);
        match self.multiples(&differences) {
            Multiples::None => Err(Contradiction),
            Multiples::Several => Ok(None),
            Multiples::One(shift) => {
                let Range { low, high } = theirs.shifted(&shift);
                Ok(Some(Range::new(low.max(ours.low.clone()), high.min(ours.high.clone()))))
            }
        }
    }

    /// A range for an element that is in both.
    pub fn meet(&mut self, old: RangeId, new: Range) -> Result<RangeId, Contradiction> {
        if old == RangeId::ANY {
            return Ok(self.intern(new));
        }
        Ok(match self.overlap(&self[old], &new)? {
            Some(both) if both == self[old] => old,
            Some(both) => self.intern(both),
            None if new.width() < self[old].width() => self.intern(new),
            None => old,
        })
    }

    /// The range of a combination, if each of its variables has one. It may be wider than the field.
    pub fn sum(&self, terms: &[Term], range_of: impl Fn(Var) -> RangeId) -> Option<Range> {
        terms.iter().all(|term| range_of(term.var) != RangeId::ANY).then_some(())?;
        if let Some(small) = self.small_sum(terms, &range_of) {
            return Some(small);
        }
        let mut total = Range::point(IBig::ZERO);
        for term in terms {
            total.add_scaled(&self[range_of(term.var)], &self.signed(self.coeffs[term.coeff]));
        }
        Some(total)
    }

    /// [`Self::sum`] in machine words, if all fits.
    fn small_sum(&self, terms: &[Term], range_of: &impl Fn(Var) -> RangeId) -> Option<Range> {
        let (mut low, mut high) = (0i64, 0i64);
        for term in terms {
            let scale = match term.coeff {
                Coeff::ONE => 1,
                coeff => self.coeffs.field.as_small(self.coeffs[coeff], i64::MAX)?,
            };
            let range = &self[range_of(term.var)];
            let scaled = |end: &IBig| i64::try_from(end).ok()?.checked_mul(scale);
            let (first, second) = (scaled(&range.low)?, scaled(&range.high)?);
            low = low.checked_add(first.min(second))?;
            high = high.checked_add(first.max(second))?;
        }
        Some(Range::new(low, high))
    }

    /// Like [`Self::sum`], interned.
    pub fn range_of(&mut self, terms: &[Term], range_of: impl Fn(Var) -> RangeId) -> RangeId {
        match terms {
            [only] if *only == Term::from(only.var) => range_of(only.var),
            _ => self.sum(terms, range_of).map_or(RangeId::ANY, |range| self.intern(range)),
        }
    }
}

impl std::ops::Index<RangeId> for Integers {
    type Output = Range;

    fn index(&self, id: RangeId) -> &Range {
        &self.ranges[id]
    }
}

/// The integer from 0 to p - 1 that stands for an element.
pub fn unsigned(value: Felt) -> IBig {
    UBig::from_le_bytes(&value.to_le_bytes()).into()
}
