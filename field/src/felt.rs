//! The 256-bit integer that holds a field element.

use std::fmt;

use bytemuck::{Pod, Zeroable};
use num_bigint::{BigInt, BigUint};
use ruint::aliases::U256;

/// An element of some [`Field`](super::Field), as an integer below its prime.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Pod, Zeroable)]
#[repr(transparent)]
pub struct Felt(pub(super) U256);

impl Felt {
    pub const ZERO: Self = Self(U256::ZERO);
    pub const ONE: Self = Self(U256::ONE);

    #[inline]
    pub fn is_zero(self) -> bool {
        self.to_u64() == Some(0)
    }

    #[inline]
    pub fn to_u64(self) -> Option<u64> {
        let [low, a, b, c] = self.0.into_limbs();
        (a | b | c == 0).then_some(low)
    }

    #[inline]
    pub fn to_usize(self) -> Option<usize> {
        self.to_u64()?.try_into().ok()
    }

    /// A copy that reads one limb at a time. Arithmetic stores limbs one by one, and a processor that
    /// loads them soon after as one vector waits for all those stores. That took a quarter of the time
    /// of big-integer code.
    #[inline(always)]
    #[expect(unsafe_code, reason = "nothing else keeps the compiler from merging the loads")]
    pub fn by_limb(&self) -> Self {
        // SAFETY: each pointer comes from a reference.
        self.0.as_limbs().each_ref().map(|limb| unsafe { std::ptr::read_volatile(limb) }).into()
    }

    /// Like `!=`, and without a vector.
    #[inline(always)]
    pub fn differs_from(self, other: Self) -> bool {
        self.0.as_limbs().iter().zip(other.0.as_limbs()).fold(0, |any, (a, b)| any | (a ^ b)) != 0
    }

    /// Like `<`, and without a branch.
    #[inline(always)]
    pub fn is_below(self, other: Self) -> bool {
        self.overflowing_sub(other).1
    }

    /// These three give shorter code than ruint's do, and no branch.
    #[inline(always)]
    pub(crate) fn overflowing_add(self, other: Self) -> (Self, bool) {
        self.chain(other, carrying_add)
    }

    #[inline(always)]
    pub(crate) fn overflowing_sub(self, other: Self) -> (Self, bool) {
        self.chain(other, borrowing_sub)
    }

    #[inline(always)]
    pub(crate) fn select(condition: bool, if_false: Self, if_true: Self) -> Self {
        let limb = |at: usize| {
            std::hint::select_unpredictable(
                condition,
                if_true.0.as_limbs()[at],
                if_false.0.as_limbs()[at],
            )
        };
        [limb(0), limb(1), limb(2), limb(3)].into()
    }

    #[inline(always)]
    fn chain(self, other: Self, step: impl Fn(u64, u64, u8) -> (u64, u8)) -> (Self, bool) {
        let (mut limbs, mut carry) = (self.0.into_limbs(), 0);
        for (limb, &other) in limbs.iter_mut().zip(other.0.as_limbs()) {
            (*limb, carry) = step(*limb, other, carry);
        }
        (limbs.into(), carry != 0)
    }

    #[inline(always)]
    pub fn shifted_right(self, shift: u8) -> Self {
        let [a, b, c, d] = self.0.into_limbs();
        let [a, b, c, d] = match shift / 64 {
            0 => [a, b, c, d],
            1 => [b, c, d, 0],
            2 => [c, d, 0, 0],
            _ => [d, 0, 0, 0],
        };
        [[a, b], [b, c], [c, d], [d, 0]].map(|pair| funnel(pair, shift)).into()
    }

    /// The 64 bits from position `shift` up.
    #[inline(always)]
    pub fn word_from(&self, shift: u8) -> u64 {
        let (limbs, at) = (self.0.as_limbs(), usize::from(shift / 64));
        funnel([limbs[at], limbs.get(at + 1).copied().unwrap_or(0)], shift)
    }

    /// The lowest 64 bits.
    #[inline]
    pub fn low_word(self) -> u64 {
        self.0.as_limbs()[0]
    }

    #[inline]
    pub fn bit(self, position: usize) -> bool {
        self.0.bit(position)
    }

    pub fn bit_len(self) -> usize {
        self.0.bit_len()
    }

    /// `k` if this is 2^k.
    pub fn exact_log2(self) -> Option<usize> {
        self.0.is_power_of_two().then(|| self.0.trailing_zeros())
    }

    #[inline]
    pub fn to_le_bytes(self) -> [u8; 32] {
        self.0.to_le_bytes()
    }

    #[inline]
    pub fn from_le_bytes(bytes: [u8; 32]) -> Self {
        Self(U256::from_le_bytes(bytes))
    }

    /// `None` if the number needs more than 256 bits.
    pub fn from_biguint(value: &BigUint) -> Option<Self> {
        let mut limbs = [0; 4];
        for (position, digit) in value.iter_u64_digits().enumerate() {
            *limbs.get_mut(position)? = digit;
        }
        Some(limbs.into())
    }

    /// `None` unless `digits` are digits of the radix and need at most 256 bits.
    pub fn from_digits(digits: &str, radix: u32) -> Option<Self> {
        let valid = !digits.is_empty() && digits.chars().all(|digit| digit.is_digit(radix));
        valid.then(|| U256::from_str_radix(digits, radix.into()).ok().map(Self))?
    }
}

/// Defines a step of a chain of carries. LLVM keeps the carry in its flag only for the intrinsics.
macro_rules! carrying {
    ($($name:ident = $intrinsic:ident;)+) => {$(
        #[inline(always)]
        fn $name(a: u64, b: u64, carry: u8) -> (u64, u8) {
            #[cfg(target_arch = "x86_64")]
            {
                let mut result = 0;
                let carry = std::arch::x86_64::$intrinsic(carry, a, b, &mut result);
                (result, carry)
            }
            #[cfg(not(target_arch = "x86_64"))]
            {
                let (result, carry) = a.$name(b, carry != 0);
                (result, carry.into())
            }
        }
    )+};
}

carrying! {
    carrying_add = _addcarry_u64;
    borrowing_sub = _subborrow_u64;
}

/// The low word of two after a shift by less than a word.
#[inline(always)]
fn funnel([low, high]: [u64; 2], shift: u8) -> u64 {
    low >> (shift % 64) | high << 1 << (63 - shift % 64)
}

impl From<[u64; 4]> for Felt {
    #[inline]
    fn from(limbs: [u64; 4]) -> Self {
        Self(U256::from_limbs(limbs))
    }
}

impl From<Felt> for [u64; 4] {
    #[inline]
    fn from(felt: Felt) -> Self {
        felt.0.into_limbs()
    }
}

impl From<u128> for Felt {
    #[inline]
    fn from(value: u128) -> Self {
        [value as u64, (value >> 64) as u64, 0, 0].into()
    }
}

impl From<u64> for Felt {
    #[inline]
    fn from(value: u64) -> Self {
        [value, 0, 0, 0].into()
    }
}

impl From<bool> for Felt {
    #[inline]
    fn from(value: bool) -> Self {
        u64::from(value).into()
    }
}

impl From<Felt> for BigUint {
    fn from(felt: Felt) -> Self {
        Self::from_bytes_le(&felt.to_le_bytes())
    }
}

impl From<Felt> for BigInt {
    fn from(felt: Felt) -> Self {
        BigUint::from(felt).into()
    }
}

impl fmt::Display for Felt {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(out)
    }
}

impl fmt::Debug for Felt {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}
