//! Operations that read field elements as integers.

use ruint::aliases::U256;

use super::{Felt, Field};

impl Field {
    /// Whether `a` is at least (p+1)/2, and so stands for `a - p` in signed operations.
    #[inline(always)]
    pub fn is_negative(&self, a: Felt) -> bool {
        Felt(self.half).is_below(a)
    }

    /// Whether `a < b` in signed operations.
    #[inline(always)]
    pub fn is_signed_below(&self, a: Felt, b: Felt) -> bool {
        a.is_below(b) ^ self.is_negative(a) ^ self.is_negative(b)
    }

    fn magnitude(&self, a: Felt) -> Felt {
        self.negate_if(self.is_negative(a), a)
    }

    fn negate_if(&self, negate: bool, a: Felt) -> Felt {
        if negate { self.neg(a) } else { a }
    }

    /// In decimal, as a negative number if it is so near the prime that it is surely meant as one.
    pub fn readable(&self, a: Felt) -> String {
        let negated = self.neg(a);
        let is_meant_negative = negated < a && negated.bit_len() <= self.bits() / 2;
        if is_meant_negative { format!("-{negated}") } else { a.to_string() }
    }

    /// The unsigned quotient and remainder; `None` when `b` is 0.
    pub fn unsigned_div_rem(&self, a: Felt, b: Felt) -> Option<(Felt, Felt)> {
        let (quotient, remainder) = (!b.is_zero()).then(|| a.0.div_rem(b.0))?;
        Some((Felt(quotient), Felt(remainder)))
    }

    /// The signed quotient, rounded towards zero, and its remainder; `None` when `b` is 0.
    pub fn signed_div_rem(&self, a: Felt, b: Felt) -> Option<(Felt, Felt)> {
        let (quotient, remainder) = self.unsigned_div_rem(self.magnitude(a), self.magnitude(b))?;
        let (a_negative, b_negative) = (self.is_negative(a), self.is_negative(b));
        Some((
            self.negate_if(a_negative != b_negative, quotient),
            self.negate_if(a_negative, remainder),
        ))
    }

    /// a·2^b mod p.
    pub fn shl(&self, a: Felt, b: Felt) -> Felt {
        match b.to_u64() {
            Some(shift) if shift <= a.0.leading_zeros() as u64 => self.reduce(Felt(a.0 << shift)),
            _ => self.mul(a, self.pow(self.reduce(2u64.into()), b)),
        }
    }

    #[inline]
    pub fn shr(&self, a: Felt, b: Felt) -> Felt {
        match (a.to_u64(), b.to_u64()) {
            (Some(word), Some(shift @ ..64)) => (word >> shift).into(),
            (_, Some(shift @ ..256)) => Felt(a.0 >> shift),
            _ => Felt::ZERO,
        }
    }

    #[inline]
    pub fn bit_and(&self, a: Felt, b: Felt) -> Felt {
        Felt(a.0 & b.0)
    }

    #[inline]
    pub fn bit_or(&self, a: Felt, b: Felt) -> Felt {
        self.reduce(Felt(a.0 | b.0))
    }

    #[inline]
    pub fn bit_xor(&self, a: Felt, b: Felt) -> Felt {
        self.reduce(Felt(a.0 ^ b.0))
    }

    /// Flips as many bits as the prime has, then reduces.
    pub fn bit_not(&self, a: Felt) -> Felt {
        self.reduce(Felt(a.0 ^ (U256::MAX >> self.prime.leading_zeros())))
    }
}
