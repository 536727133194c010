//! Splits of a value into binary digits: a linear row, and a check of each digit.
//!
//! There are fewer digits than the prime has bits, so the value fixes them. Two splits of one value
//! share their digits. Where the value is itself a sum of bits, that may give some digits outright,
//! and may show that it always fits, so that the split accepts every input.

use dashu_int::ops::{BitTest, UnsignedAbs};
use dashu_int::{IBig, UBig};
use llzk_ir::field::{Felt, Field};
use llzk_rows::linear::{Coeff, Coeffs, Term, Var, constant_term, variables};
use llzk_rows::rows::Owner;

use super::Literal;
use super::fuse::Fusion;
use super::lift::Builder;
use super::netlist::{Netlist, Node};
use crate::journal::Terms;

pub struct Split {
    /// The value, less each digit times its power of two.
    pub row: usize,
    pub digits: Vec<Literal>,
    /// The value as a combination of bits, if that shows it to fit.
    pub spelled: Option<Terms>,
    pub fusion: Fusion,
}

/// Terms that are `unit·Σ 2^i·digit_i`, but for a constant.
pub struct Weighted {
    unit: Felt,
    pub digits: Vec<Literal>,
}

pub fn weigh(coeffs: &Coeffs, mut terms: Terms) -> Option<Weighted> {
    let field = &coeffs.field;
    let is_negative = |term: &Term| field.is_negative(coeffs[term.coeff]);
    let magnitude = |term: &Term| coeffs[term.coeff].min(field.neg(coeffs[term.coeff]));
    terms.sort_by_cached_key(magnitude);
    let doubles =
        |[low, high]: &[Term; 2]| field.add(magnitude(low), magnitude(low)) == magnitude(high);
    terms.array_windows().all(doubles).then_some(())?;
    // Negating every digit reads the row just as well. This way fewer are negated.
    let like_lowest = terms.iter().filter(|it| is_negative(it) == is_negative(&terms[0])).count();
    let lowest = coeffs[terms[0].coeff];
    let unit = if 2 * like_lowest >= terms.len() { lowest } else { field.neg(lowest) };
    let is_unit_negative = field.is_negative(unit);
    let digit =
        |term: &Term| Literal { var: term.var, is_negated: is_negative(term) != is_unit_negative };
    Some(Weighted { unit, digits: terms.iter().map(digit).collect() })
}

/// The integer nearest to zero that stands for an element.
pub fn signed(field: &Field, value: Felt) -> IBig {
    let natural = |value: Felt| match value.to_u64() {
        Some(word) => IBig::from(word),
        None => UBig::from_le_bytes(&value.to_le_bytes()).into(),
    };
    if field.is_negative(value) { -natural(field.neg(value)) } else { natural(value) }
}

pub fn power_of_two(coeffs: &mut Coeffs, exponent: usize) -> Coeff {
    coeffs.intern(coeffs.field.shl(Felt::ONE, (exponent as u64).into()))
}

/// A constant plus multiples of bits, in the integers.
pub struct Integer {
    constant: IBig,
    terms: Vec<(IBig, Var)>,
}

impl Integer {
    pub fn new(coeffs: &Coeffs, terms: &[Term]) -> Self {
        let lift = |coeff| signed(&coeffs.field, coeffs[coeff]);
        Self {
            constant: lift(constant_term(terms)),
            terms: variables(terms).iter().map(|term| (lift(term.coeff), term.var)).collect(),
        }
    }

    fn bounds(&self) -> [IBig; 2] {
        let mut bounds = [self.constant.clone(), self.constant.clone()];
        self.terms.iter().for_each(|(coeff, _)| bounds[usize::from(*coeff > IBig::ZERO)] += coeff);
        bounds
    }

    fn fits(&self, digits: usize) -> bool {
        let [low, high] = self.bounds();
        low >= IBig::ZERO && high.bit_len() <= digits
    }

    /// Whether being congruent to a number with this many digits makes it equal to that.
    fn cannot_wrap(&self, field: &Field, digits: usize) -> bool {
        let ([low, high], prime) =
            (self.bounds(), UBig::from_le_bytes(&field.prime().to_le_bytes()));
        high < prime.clone().into() && ((IBig::ONE << digits) - low) <= prime.into()
    }

    /// Takes off the digit at `position`, if at most one bit decides it. The lower ones must be gone.
    /// The constant 1 is the negation of `None`.
    fn take_digit(&mut self, position: usize) -> Option<(Option<Var>, bool)> {
        let is_odd = |it: &IBig| it.unsigned_abs().bit(position);
        let mut odd = self.terms.iter_mut().filter(|term| is_odd(&term.0));
        let (first, None) = (odd.next(), odd.next()) else { return None };
        let (weight, is_negated) = (IBig::ONE << position, is_odd(&self.constant));
        let var = first.map(|(coeff, var)| {
            *coeff -= if is_negated { -&weight } else { weight.clone() };
            *var
        });
        if is_negated {
            self.constant -= weight;
        }
        self.terms.retain(|term| term.0 != IBig::ZERO);
        Some((var, is_negated))
    }

    /// Its digits, if it is a packed word: each is a bit, a bit's complement or a constant.
    pub fn into_digits(mut self, coeffs: &Coeffs, count: usize) -> Option<Vec<Terms>> {
        let digit = |position| {
            Some(match self.take_digit(position)? {
                (Some(var), is_negated) => Literal { var, is_negated }.terms(coeffs).to_vec(),
                (None, is_set) => is_set.then(|| Var::ONE.into()).into_iter().collect(),
            })
        };
        let digits = (0..count).map(digit).collect::<Option<_>>()?;
        (self.terms.is_empty() && self.constant == IBig::ZERO).then_some(digits)
    }

    /// Divides by two to this power, which must be exact.
    fn shifted(self, by: usize) -> Self {
        let terms = self.terms.into_iter().map(|(coeff, var)| (coeff >> by, var));
        Self { constant: self.constant >> by, terms: terms.collect() }
    }
}

impl Builder {
    pub fn split(
        &mut self,
        coeffs: &mut Coeffs,
        mut value: Terms,
        mut digits: &[Literal],
        owner: Owner,
    ) {
        let mut spelled = self.netlist.spell(coeffs, &value);
        let mut integer = spelled.as_ref().map(|terms| Integer::new(coeffs, terms));
        let mut taken = 0;
        if let Some(integer) =
            integer.as_mut().filter(|it| it.cannot_wrap(&coeffs.field, digits.len()))
        {
            while let Some(&digit) = digits.get(taken)
                && let Some((var, is_negated)) = integer.take_digit(taken)
            {
                let bit = var.map(|var| Literal { var, is_negated: false });
                self.alias_literal(coeffs, digit.negated_if(is_negated), bit);
                taken += 1;
            }
        }
        if taken > 0 {
            let weight = power_of_two(coeffs, taken);
            let mut rest = |terms: &[Term]| {
                let mut rest =
                    self.netlist.plus_digits(coeffs, terms, &digits[..taken], coeffs.minus_one);
                rest.iter_mut().for_each(|term| term.coeff = coeffs.div(term.coeff, weight));
                rest
            };
            (value, spelled) = (rest(&value), spelled.map(|it| rest(&it)));
            (digits, integer) = (&digits[taken..], integer.map(|it| it.shifted(taken)));
        }
        let spelled = spelled.filter(|_| integer.is_some_and(|it| it.fits(digits.len())));
        if digits.is_empty() {
            if spelled.is_none() {
                self.linear(coeffs, &value, None, owner);
            }
        } else if !self.share_digits(coeffs, &value, digits, owner) {
            self.add_split(coeffs, value, digits, spelled, owner);
        }
    }

    /// Returns whether the value has been split before. The digits that only one split has are 0.
    fn share_digits(
        &mut self,
        coeffs: &mut Coeffs,
        value: &[Term],
        digits: &[Literal],
        owner: Owner,
    ) -> bool {
        let Some(Node::Split(earlier)) = self.splits.get(value).map(|&id| &self.netlist.nodes[id])
        else {
            return false;
        };
        let earlier = earlier.digits.clone();
        for (position, &digit) in digits.iter().enumerate() {
            self.alias_literal(coeffs, digit, earlier.get(position).copied());
        }
        for digit in earlier.iter().skip(digits.len()) {
            self.linear(coeffs, &digit.terms(coeffs), None, owner);
        }
        true
    }

    fn add_split(
        &mut self,
        coeffs: &mut Coeffs,
        value: Terms,
        digits: &[Literal],
        spelled: Option<Terms>,
        owner: Owner,
    ) {
        let row = self.netlist.plus_digits(coeffs, &value, digits, coeffs.minus_one);
        let (id, netlist) = (self.netlist.nodes.next_key(), &mut self.netlist);
        let row = netlist.add_row([&[], &[], &row], owner);
        if let ([only], None) = (variables(&value), &spelled)
            && self.ranged.insert(only.var)
        {
            netlist.spellings[only.var] = Some(row as u32);
        }
        for digit in digits {
            netlist.producers[digit.var] = id.into();
            netlist.bits.insert(digit.var);
        }
        let split = Split { row, digits: digits.to_vec(), spelled, fusion: Fusion::default() };
        self.splits.insert(value, netlist.nodes.push(Node::Split(Box::new(split))));
    }
}

impl Netlist {
    /// What a linear row says that the digits add up to.
    pub fn value_of_split(
        &mut self,
        coeffs: &mut Coeffs,
        row: &[Term],
        weighted: &Weighted,
    ) -> Terms {
        let unit = coeffs.intern(weighted.unit);
        let (scale, mut scaled) = (coeffs.div(coeffs.minus_one, unit), Terms::new());
        self.resolve(coeffs, row, &mut scaled);
        scaled.iter_mut().for_each(|term| term.coeff = coeffs.mul(term.coeff, scale));
        self.plus_digits(coeffs, &scaled, &weighted.digits, Coeff::ONE)
    }

    /// `terms + scale·Σ 2^i·digit_i`, with aliases in place of the digits that have them.
    pub fn plus_digits(
        &self,
        coeffs: &mut Coeffs,
        terms: &[Term],
        digits: &[Literal],
        mut scale: Coeff,
    ) -> Terms {
        let mut all = terms.to_vec();
        for digit in digits {
            all.extend(digit.is_negated.then_some(Term { var: Var::ONE, coeff: scale }));
            let sign = if digit.is_negated { coeffs.neg(scale) } else { scale };
            let scaled = |term: Term| Term { coeff: coeffs.mul(term.coeff, sign), ..term };
            all.extend(self.meaning(digit.var).into_iter().map(scaled));
            scale = coeffs.add(scale, scale);
        }
        all.sort_by_key(|term| term.var);
        all.dedup_by(|later, earlier| {
            let is_same = later.var == earlier.var;
            if is_same {
                earlier.coeff = coeffs.add(earlier.coeff, later.coeff);
            }
            is_same
        });
        all.retain(|term| term.coeff != Coeff::ZERO);
        all
    }
}
