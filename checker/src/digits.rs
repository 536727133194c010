//! Splitting an integer whose range is proved into its binary digits.

use llzk_field::Felt;
use num_bigint::BigInt;

use crate::machine::{Machine, Poly};
use crate::{Fault, require};

const MOST_DIGITS: usize = 256;

/// A constant plus multiples of bits. With each coefficient read as the integer nearest to zero, the
/// bits' true values make it an integer from `low` to `high`, which is congruent to its true value.
struct Integer {
    poly: Poly,
    low: BigInt,
    high: BigInt,
}

impl Machine<'_> {
    /// The integer is from 0 to 2^n − 1, so it has n digits. All but the lowest are new unknowns, and
    /// the lowest is what they leave of the integer. So the sum of the digits is an identity.
    pub fn split(&mut self) -> Result<(), Fault> {
        let (count, mut integer, field) = (self.input.number()?, self.integer()?, self.field);
        require((1..=MOST_DIGITS).contains(&count), "a split has no digits, or too many")?;
        let divisor = self.constant()?;
        if !divisor.is_zero() {
            self.narrow(&mut integer, divisor)?;
        }
        let fits = integer.low >= BigInt::ZERO && integer.high < BigInt::from(1) << count;
        require(fits, "an integer may not fit its digits")?;

        let (mut digits, mut weight) = (vec![integer.poly], field.neg(Felt::ONE));
        while digits.len() < count {
            let digit = self.unknown();
            weight = field.add(weight, weight);
            digits[0] = digits[0].plus(&field, weight, digit);
            digits.push(digit);
        }
        for mut digit in digits {
            digit.is_bit = true;
            self.push(digit)?;
            self.push(Poly::row(&field, [digit; 3]).proved_zero())?;
        }
        Ok(())
    }

    /// `divisor·quotient` and another integer are congruent and differ by less than the prime, so they
    /// are equal. The range of that other one then bounds the quotient.
    fn narrow(&mut self, quotient: &mut Integer, divisor: Felt) -> Result<(), Fault> {
        let (dividend, multiple) =
            (self.integer()?, Poly::ZERO.plus(&self.field, divisor, quotient.poly));
        require(self.are_identical(multiple, dividend.poly)?, "a quotient is not exact")?;
        let (divisor, prime) = (BigInt::from(divisor), BigInt::from(self.field.prime()));
        let cannot_wrap = &divisor * &quotient.high - &dividend.low < prime
            && &dividend.high - &divisor * &quotient.low < prime;
        require(cannot_wrap, "a quotient may wrap around the field")?;
        // Division rounds towards zero. That is inwards, or else outwards, which is sound too.
        (quotient.low, quotient.high) = (dividend.low / &divisor, dividend.high / &divisor);
        Ok(())
    }

    fn integer(&mut self) -> Result<Integer, Fault> {
        let mut sum = Integer { poly: Poly::ZERO, low: BigInt::ZERO, high: BigInt::ZERO };
        for _ in 0..self.input.number()? {
            let (scale, position) = (self.constant()?, self.position()?);
            let (term, is_constant) = (self.registers[position], position == 0);
            require(is_constant || term.is_bit, "a register is not a proved bit")?;
            sum.poly = sum.poly.plus(&self.field, scale, term);
            let is_negative = self.field.is_negative(scale);
            let signed =
                if is_negative { -BigInt::from(self.field.neg(scale)) } else { scale.into() };
            if is_constant || is_negative {
                sum.low += &signed;
            }
            if is_constant || !is_negative {
                sum.high += signed;
            }
        }
        Ok(sum)
    }
}
