//! Each [`ScalarOp`] in terms of integers. One that would fail gives 0, as in the evaluator's graphs.

use dashu_int::IBig;
use dashu_int::ops::DivEuclid;
use llzk_dialects::scalar::{IntOp, MAX_INDEX, ScalarOp, Width};
use llzk_facts::range::{Range, unsigned};
use llzk_ir::field::{Felt, Field};
use llzk_ir::{Builder, Value};

use super::integers::{Bool, Int, Integers};

/// When a field element is reduced modulo the prime.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reduction {
    /// Only where its canonical value is needed and its range does not give that.
    Lazy,
    /// After every operation.
    Eager,
}

#[derive(Clone)]
pub enum Scalar {
    /// A canonical field element, or the bits of an integer.
    Exact(Int),
    /// A field element, by any integer that is congruent to it.
    Loose(Int),
    Truth(Bool),
}

impl From<Felt> for Scalar {
    fn from(value: Felt) -> Self {
        Self::Exact(Int::constant(unsigned(value)))
    }
}

#[derive(Clone, Copy)]
enum Logic {
    And,
    Or,
    Xor,
}

pub struct Scalars<'a> {
    pub ints: Integers<'a>,
    field: Field,
    prime: Int,
    elements: Range,
    reduction: Reduction,
}

impl<'a> Scalars<'a> {
    pub fn new(at: Builder<'a>, field: Field, reduction: Reduction) -> Self {
        let prime = unsigned(field.prime());
        let elements = Range::new(0, &prime - IBig::ONE);
        Self { ints: Integers::new(at), field, prime: Int::constant(prime), elements, reduction }
    }

    /// A value that something else keeps within the field.
    pub fn canonical(&self, value: Value) -> Int {
        Int::new(value, self.elements.clone())
    }

    /// Asserts that a value is within the field.
    pub fn bound(&mut self, value: Value) -> Int {
        self.ints.confine(value, self.elements.clone())
    }

    /// A new symbol for any field element.
    pub fn element(&mut self, name: &str) -> Int {
        let symbol = self.ints.declare(name);
        self.bound(symbol)
    }

    pub fn exact(&mut self, scalar: &Scalar) -> Int {
        match scalar {
            Scalar::Exact(int) => int.clone(),
            Scalar::Loose(int) => self.ints.rem(int, &self.prime),
            &Scalar::Truth(truth) => self.ints.choose(truth, &Int::constant(1), &Int::constant(0)),
        }
    }

    /// An integer that is congruent to a field element. For a constant it is the nearest to 0.
    fn loose(&mut self, scalar: &Scalar) -> Int {
        match scalar {
            Scalar::Loose(int) => int.clone(),
            Scalar::Exact(int) if int.known().is_some() => self.signed_element(int),
            other => self.exact(other),
        }
    }

    /// The element that an integer is congruent to.
    fn congruent(&mut self, int: Int) -> Scalar {
        // Left alone, a chain of products would double the length of its numbers at each step.
        if self.reduction == Reduction::Eager || int.bits() > 2 * self.field.bits() + 64 {
            return Scalar::Exact(self.ints.explicit_rem(&int, &self.prime));
        }
        if int.range.is_within(&self.elements) { Scalar::Exact(int) } else { Scalar::Loose(int) }
    }

    pub fn truth(&mut self, scalar: &Scalar) -> Bool {
        if let &Scalar::Truth(truth) = scalar {
            return truth;
        }
        let is_zero = self.equal(scalar, &Felt::ZERO.into());
        self.ints.not(is_zero)
    }

    pub fn equal(&mut self, a: &Scalar, b: &Scalar) -> Bool {
        if !matches!(a, Scalar::Loose(_)) && !matches!(b, Scalar::Loose(_)) {
            let [a, b] = [a, b].map(|side| self.exact(side));
            return self.ints.equal(&a, &b);
        }
        let [a, b] = [a, b].map(|side| self.loose(side));
        let difference = self.ints.sub(&a, &b);
        let (prime, Range { low, high }) = (&self.prime.range.low, &difference.range);
        let greatest_multiple = high.div_euclid(prime) * prime;
        if &greatest_multiple - prime < *low {
            return self.ints.equal(&difference, &Int::constant(greatest_multiple));
        }
        let remainder = self.ints.rem(&difference, &self.prime);
        self.ints.equal(&remainder, &Int::constant(0))
    }

    pub fn select(&mut self, condition: Bool, if_true: &Scalar, if_false: &Scalar) -> Scalar {
        if matches!(if_true, Scalar::Loose(_)) || matches!(if_false, Scalar::Loose(_)) {
            let [if_true, if_false] = [if_true, if_false].map(|side| self.loose(side));
            return Scalar::Loose(self.ints.choose(condition, &if_true, &if_false));
        }
        let [if_true, if_false] = [if_true, if_false].map(|side| self.exact(side));
        Scalar::Exact(self.ints.choose(condition, &if_true, &if_false))
    }

    pub fn apply(&mut self, op: ScalarOp, a: &Scalar, b: &Scalar) -> Scalar {
        match op {
            ScalarOp::Add => self.in_ring(Integers::add, a, b),
            ScalarOp::Sub => self.in_ring(Integers::sub, a, b),
            ScalarOp::Mul => self.in_ring(Integers::mul, a, b),
            ScalarOp::Div => self.quotient(a, b),
            ScalarOp::Pow => self.power(a, b),
            ScalarOp::Shl => {
                let factor = self.power(&self.field.reduce(2u64.into()).into(), b);
                self.in_ring(Integers::mul, a, &factor)
            }
            ScalarOp::Eq => Scalar::Truth(self.equal(a, b)),
            ScalarOp::Ne => {
                let same = self.equal(a, b);
                Scalar::Truth(self.ints.not(same))
            }
            ScalarOp::AND | ScalarOp::OR | ScalarOp::XOR => {
                let [a, b] = [a, b].map(|side| self.truth(side));
                Scalar::Truth(match op {
                    ScalarOp::AND => self.ints.all(&[a, b]),
                    ScalarOp::OR => self.ints.any(&[a, b]),
                    _ => self.ints.xor(a, b),
                })
            }
            _ => {
                let [a, b] = [a, b].map(|side| self.exact(side));
                let result = self.on_integers(op, &a, &b);
                if op.trap() != Some(llzk_dialects::scalar::Trap::ZeroDivisor) {
                    return result;
                }
                let fails = self.ints.equal(&b, &Int::constant(0));
                self.select(fails, &Felt::ZERO.into(), &result)
            }
        }
    }

    fn in_ring(
        &mut self,
        op: fn(&mut Integers<'a>, &Int, &Int) -> Int,
        a: &Scalar,
        b: &Scalar,
    ) -> Scalar {
        let [a, b] = [a, b].map(|side| self.loose(side));
        let result = op(&mut self.ints, &a, &b);
        self.congruent(result)
    }

    /// A new symbol, with the one value that the operands leave it.
    fn quotient(&mut self, a: &Scalar, b: &Scalar) -> Scalar {
        if let Scalar::Exact(divisor) = b
            && let Some(divisor) =
                divisor.known().and_then(|it| Felt::from_digits(&it.to_string(), 10))
        {
            return self.in_ring(Integers::mul, a, &self.field.inv(divisor).into());
        }
        let quotient = Scalar::Exact(self.element("felt_div"));
        let product = self.in_ring(Integers::mul, &quotient, b);
        let [by_zero, is_zero] = [b, &quotient].map(|it| self.equal(it, &Felt::ZERO.into()));
        let (fits, divides) = (self.equal(&product, a), self.ints.not(by_zero));
        for clause in [[by_zero, fits], [divides, is_zero]] {
            let holds = self.ints.any(&clause);
            self.ints.assert(holds);
        }
        quotient
    }

    fn power(&mut self, base: &Scalar, exponent: &Scalar) -> Scalar {
        let exponent = self.exact(exponent);
        (0..exponent.bits()).rev().fold(Felt::ONE.into(), |power, position| {
            let bit = Scalar::Exact(self.ints.bit(&exponent, position));
            let (is_set, square) = (self.truth(&bit), self.in_ring(Integers::mul, &power, &power));
            let factor = self.select(is_set, base, &Felt::ONE.into());
            self.in_ring(Integers::mul, &square, &factor)
        })
    }

    /// The ops that read their operands as integers, for a divisor that is not 0.
    fn on_integers(&mut self, op: ScalarOp, a: &Int, b: &Int) -> Scalar {
        let (ints, indices) = (&mut self.ints, Int::constant(MAX_INDEX + 1));
        let unreduced = match op {
            ScalarOp::Lt => return Scalar::Truth(ints.less(a, b)),
            ScalarOp::Le => {
                let is_greater = ints.less(b, a);
                return Scalar::Truth(ints.not(is_greater));
            }
            ScalarOp::ToIndex | ScalarOp::ToIndexSaturating => {
                let beyond = Int::constant(if op == ScalarOp::ToIndex { 0 } else { MAX_INDEX });
                let fits = ints.less(a, &indices);
                return Scalar::Exact(ints.choose(fits, a, &beyond));
            }
            ScalarOp::ToIndexWrapping => return Scalar::Exact(ints.rem(a, &indices)),
            ScalarOp::Int(op, width) => return on_words(ints, op, width, a, b),
            ScalarOp::UintDiv => ints.div(a, b),
            ScalarOp::UMod => ints.rem(a, b),
            ScalarOp::SintDiv | ScalarOp::SMod => {
                let [a, b] = [a, b].map(|side| self.signed_element(side));
                truncating(&mut self.ints, op == ScalarOp::SMod, &a, &b)
            }
            ScalarOp::BitAnd => bitwise(ints, Logic::And, a, b),
            ScalarOp::BitOr => bitwise(ints, Logic::Or, a, b),
            ScalarOp::BitXor => bitwise(ints, Logic::Xor, a, b),
            ScalarOp::BitNot => ints.sub(&Int::constant((IBig::ONE << self.field.bits()) - 1), a),
            ScalarOp::Shr => shifted(ints, Integers::div, a, b, a.bits()),
            ScalarOp::ToFelt => signed_word(ints, Width::INDEX, a),
            _ => unreachable!("{op:?} needs no exact operands"),
        };
        self.congruent(unreduced)
    }

    fn signed_element(&mut self, element: &Int) -> Int {
        signed(&mut self.ints, element, &self.prime.range.low)
    }
}

/// Reads the upper half of the numbers below `modulus` as negative.
fn signed(ints: &mut Integers<'_>, number: &Int, modulus: &IBig) -> Int {
    let is_natural = ints.less(number, &Int::constant((modulus + IBig::ONE) >> 1));
    if is_natural == Bool::Known(true) {
        return number.clone();
    }
    let negative = ints.sub(number, &Int::constant(modulus.clone()));
    ints.choose(is_natural, number, &negative)
}

fn signed_word(ints: &mut Integers<'_>, width: Width, word: &Int) -> Int {
    signed(ints, word, &(IBig::ONE << u32::from(width) as usize))
}

/// The quotient rounded towards 0, or its remainder.
fn truncating(ints: &mut Integers<'_>, is_remainder: bool, a: &Int, b: &Int) -> Int {
    let signs = [a, b].map(|side| ints.less(side, &Int::constant(0)));
    let (a, b) = (ints.negate_if(signs[0], a), ints.negate_if(signs[1], b));
    let (magnitude, is_negative) = match is_remainder {
        true => (ints.rem(&a, &b), signs[0]),
        false => (ints.div(&a, &b), ints.xor(signs[0], signs[1])),
    };
    ints.negate_if(is_negative, &magnitude)
}

/// `op(a, 2^shift)`, where shifting by more than `most` is like shifting by `most`.
fn shifted<'a>(
    ints: &mut Integers<'a>,
    op: fn(&mut Integers<'a>, &Int, &Int) -> Int,
    a: &Int,
    shift: &Int,
    most: usize,
) -> Int {
    let last = usize::try_from(&shift.range.high).map_or(most, |high| high.min(most));
    let furthest = op(ints, a, &Int::power_of_two(last));
    ints.pick(shift, last, furthest, |ints, shift| op(ints, a, &Int::power_of_two(shift)))
}

/// Of numbers that are not negative. Solvers differ on the casts to bit vectors, so this avoids them.
fn bitwise(ints: &mut Integers<'_>, logic: Logic, a: &Int, b: &Int) -> Int {
    let is_mask =
        |it: &Int| it.known().is_some_and(|mask| (mask + IBig::ONE) == IBig::ONE << it.bits());
    let common = match [[a, b], [b, a]].into_iter().find(|[_, mask]| is_mask(mask)) {
        Some([other, mask]) => ints.rem(other, &Int::power_of_two(mask.bits())),
        None => (0..a.bits().min(b.bits())).fold(Int::constant(0), |sum, position| {
            let bits = [a, b].map(|side| {
                let bit = ints.bit(side, position);
                ints.equal(&bit, &Int::constant(1))
            });
            let both = ints.all(&bits);
            let term = ints.choose(both, &Int::power_of_two(position), &Int::constant(0));
            ints.add(&sum, &term)
        }),
    };
    let times = match logic {
        Logic::And => return common,
        Logic::Or => 1,
        Logic::Xor => 2,
    };
    let (sum, excess) = (ints.add(a, b), ints.mul(&common, &Int::constant(times)));
    ints.sub(&sum, &excess).within(Range::new(0, (IBig::ONE << a.bits().max(b.bits())) - 1))
}

fn on_words(ints: &mut Integers<'_>, op: IntOp, width: Width, a: &Int, b: &Int) -> Scalar {
    use IntOp::*;
    let (bits, zero) = (u32::from(width) as usize, Int::constant(0));
    let is_signed = matches!(op, DivS | CeilDivS | FloorDivS | RemS | MinS | MaxS | LtS | LeS);
    let [x, y] = [a, b].map(|it| if is_signed { signed_word(ints, width, it) } else { it.clone() });
    let exact = match op {
        Add => ints.add(a, b),
        Sub => ints.sub(a, b),
        Mul => ints.mul(a, b),
        DivU | DivS => truncating(ints, false, &x, &y),
        RemU | RemS => truncating(ints, true, &x, &y),
        FloorDivS | CeilDivS | CeilDivU => {
            let (is_ceiling, flips) = (Bool::Known(op != FloorDivS), ints.less(&y, &zero));
            let turns = ints.xor(flips, is_ceiling);
            let (x, y) = (ints.negate_if(turns, &x), ints.negate_if(flips, &y));
            let floor = ints.div(&x, &y);
            ints.negate_if(is_ceiling, &floor)
        }
        And => bitwise(ints, Logic::And, a, b),
        Or => bitwise(ints, Logic::Or, a, b),
        Xor => bitwise(ints, Logic::Xor, a, b),
        Shl => shifted(ints, Integers::mul, a, b, bits),
        ShrU => shifted(ints, Integers::div, a, b, bits),
        ShrS => {
            let x = signed_word(ints, width, a);
            shifted(ints, Integers::div, &x, b, bits)
        }
        MinU | MinS | MaxU | MaxS => {
            let is_less = ints.less(&x, &y);
            let takes_first = ints.xor(is_less, Bool::Known(matches!(op, MaxU | MaxS)));
            ints.choose(takes_first, a, b)
        }
        LtS => return Scalar::Truth(ints.less(&x, &y)),
        LeS => {
            let is_greater = ints.less(&y, &x);
            return Scalar::Truth(ints.not(is_greater));
        }
        ExtendS => {
            let x = signed_word(ints, width, a);
            let extended = ints.rem(&x, &Int::power_of_two(64));
            return Scalar::Exact(bitwise(ints, Logic::And, &extended, b));
        }
    };
    Scalar::Exact(ints.rem(&exact, &Int::power_of_two(bits)))
}
