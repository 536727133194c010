//! Circom's operators on known values.

use std::cmp::Ordering;
use std::rc::Rc;

use llzk_ir::field::{Felt, Field};

use crate::syntax::{Binary, Unary};
use crate::value::Number;

pub struct Arithmetic {
    pub field: Field,
    /// The largest magnitude of a [`Number::Small`].
    small: u64,
}

impl Arithmetic {
    pub fn new(field: Field) -> Self {
        let small = field.prime().to_u64().map_or(u64::MAX, |prime| prime / 2).min(1 << 62);
        Self { field, small }
    }

    pub fn number(&self, felt: Felt) -> Number {
        let magnitude = |felt: Felt| felt.to_u64().filter(|&word| word <= self.small);
        if let Some(word) = magnitude(felt) {
            Number::Small(word as i64)
        } else if let Some(word) = magnitude(self.field.neg(felt)) {
            Number::Small(-(word as i64))
        } else {
            Number::Large(Rc::new(felt))
        }
    }

    pub fn felt(&self, number: &Number) -> Felt {
        match number {
            Number::Small(small) => self.field.small_element(*small),
            Number::Large(felt) => **felt,
        }
    }

    /// The signed reading, for messages.
    pub fn text(&self, number: &Number) -> String {
        match number {
            Number::Small(small) => small.to_string(),
            Number::Large(felt) => felt.to_string(),
        }
    }

    /// The value of a decimal or `0x` literal of any length.
    pub fn literal(&self, text: &str) -> Number {
        if let Some(small) = text.parse::<u64>().ok().filter(|&word| word <= self.small) {
            return Number::Small(small as i64);
        }
        let (digits, radix) = text.strip_prefix("0x").map_or((text, 10), |digits| (digits, 16));
        let field = &self.field;
        self.number(match Felt::from_digits(digits, radix) {
            Some(fits) => field.reduce(fits),
            None => digits.chars().filter_map(|digit| digit.to_digit(radix)).fold(
                Felt::ZERO,
                |sum, digit| {
                    let shifted = field.mul(sum, field.small_element(radix.into()));
                    field.add(shifted, field.small_element(digit.into()))
                },
            ),
        })
    }

    /// (p-1)/2, the largest element that counts as positive.
    pub fn half(&self) -> Number {
        self.number(self.field.shr(self.field.prime(), Felt::ONE))
    }

    /// A mask of fewer bits than the prime has.
    pub fn low_bits(&self, count: usize) -> Felt {
        self.field.sub(self.field.shl(Felt::ONE, (count as u64).into()), Felt::ONE)
    }

    /// Whether a shift goes left, and by how many bits. A negative amount turns it around, and
    /// all amounts from the width of the prime up do the same.
    pub fn shift(&self, op: Binary, amount: &Number) -> (bool, usize) {
        let (negative, magnitude) = match amount {
            Number::Small(small) => (*small < 0, small.unsigned_abs()),
            Number::Large(felt) => (self.field.is_negative(**felt), u64::MAX),
        };
        ((op == Binary::Shl) != negative, magnitude.min(self.field.bits() as u64) as usize)
    }

    pub fn unary(&self, op: Unary, a: &Number) -> Number {
        match (op, a) {
            (Unary::Not, _) => a.is_zero().into(),
            (Unary::Neg, Number::Small(small)) => Number::Small(-small),
            (Unary::Neg, Number::Large(felt)) => self.number(self.field.neg(**felt)),
            (Unary::Complement, _) => self.number(self.field.bit_not(self.felt(a))),
        }
    }

    /// The result if one machine instruction gives it.
    #[inline(always)]
    pub fn small_binary(&self, op: Binary, a: i64, b: i64) -> Option<i64> {
        let result = match op {
            Binary::Add => a.checked_add(b)?,
            Binary::Sub => a.checked_sub(b)?,
            Binary::Mul => a.checked_mul(b)?,
            Binary::Eq => (a == b).into(),
            Binary::Ne => (a != b).into(),
            Binary::Lt => (a < b).into(),
            Binary::Le => (a <= b).into(),
            Binary::Gt => (a > b).into(),
            Binary::Ge => (a >= b).into(),
            Binary::And => (a != 0 && b != 0).into(),
            Binary::Or => (a != 0 || b != 0).into(),
            // The others read their operands as unsigned.
            _ if a < 0 || b < 0 => return None,
            Binary::Quotient => a.checked_div(b)?,
            Binary::Remainder => a.checked_rem(b)?,
            Binary::BitAnd => a & b,
            Binary::BitOr => a | b,
            Binary::BitXor => a ^ b,
            Binary::Shr => a >> b.min(63),
            Binary::Shl => a.checked_mul((b < 63).then(|| 1 << b)?)?,
            Binary::Pow => a.checked_pow(b.try_into().ok()?)?,
            Binary::Div => return None,
        };
        (result.unsigned_abs() <= self.small).then_some(result)
    }

    /// `None` for a division by zero.
    pub fn binary(&self, op: Binary, lhs: &Number, rhs: &Number) -> Option<Number> {
        let (field, a, b) = (&self.field, self.felt(lhs), self.felt(rhs));
        let order = || (!field.is_negative(a), a).cmp(&(!field.is_negative(b), b));
        Some(self.number(match op {
            Binary::Add => field.add(a, b),
            Binary::Sub => field.sub(a, b),
            Binary::Mul => field.mul(a, b),
            Binary::Div => (!b.is_zero()).then(|| field.div(a, b))?,
            Binary::Quotient => field.unsigned_div_rem(a, b)?.0,
            Binary::Remainder => field.unsigned_div_rem(a, b)?.1,
            Binary::Pow => field.pow(a, b),
            Binary::BitAnd => field.bit_and(a, b),
            Binary::BitOr => field.bit_or(a, b),
            Binary::BitXor => field.bit_xor(a, b),
            Binary::Shl | Binary::Shr => match self.shift(op, rhs) {
                (_, 0) => a,
                (false, bits) => field.shr(a, (bits as u64).into()),
                (true, bits) => {
                    let kept = field.bit_and(a, self.low_bits(field.bits() - bits));
                    field.shl(kept, (bits as u64).into())
                }
            },
            Binary::Eq => (a == b).into(),
            Binary::Ne => (a != b).into(),
            Binary::Lt => (order() == Ordering::Less).into(),
            Binary::Le => (order() != Ordering::Greater).into(),
            Binary::Gt => (order() == Ordering::Greater).into(),
            Binary::Ge => (order() != Ordering::Less).into(),
            Binary::And => (!a.is_zero() && !b.is_zero()).into(),
            Binary::Or => (!a.is_zero() || !b.is_zero()).into(),
        }))
    }
}
