//! Prime fields of up to 256 bits, chosen at run time, and the meaning of each [`scalar`] op. The
//! compiler and the runtime share this crate, which knows nothing of either.
//!
//! Elements are plain integers below the prime, not in Montgomery form. Circuits are full of bits,
//! counters and comparisons, which then cost one machine word, and a full-size product costs less than
//! a Montgomery product and the conversion for output would cost together.

mod felt;
mod integer;
#[cfg(any(test, target_arch = "wasm32"))]
mod inverse;
#[cfg(target_arch = "x86_64")]
pub mod lanes;
#[cfg(not(target_arch = "wasm32"))]
mod long_limbs;
pub mod scalar;
#[cfg(any(test, target_arch = "wasm32"))]
mod short_limbs;

use ark_bn254::Fr;
use ark_ff::PrimeField;
use num_bigint::{BigInt, BigUint, Sign};
use ruint::aliases::U256;
use ruint::uint;

pub use felt::Felt;
#[cfg(not(target_arch = "wasm32"))]
use long_limbs as bn254;
#[cfg(target_arch = "wasm32")]
use short_limbs as bn254;

const BN254: U256 = U256::from_limbs(Fr::MODULUS.0);

/// The fields that need no declaration in `llzk.fields`.
const BUILT_IN: [(&str, U256); 7] = uint!([
    ("bn254", BN254),
    ("bn128", BN254),
    (
        "grumpkin",
        21888242871839275222246405745257275088696311157297823662689037894645226208583_U256
    ),
    ("babybear", 2013265921_U256),
    ("goldilocks", 18446744069414584321_U256),
    ("mersenne31", 2147483647_U256),
    ("koalabear", 2130706433_U256),
]);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field {
    prime: U256,
    /// Rounded down.
    half: U256,
    reduction: Reduction,
}

/// How products are reduced.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Reduction {
    Bn254,
    OneWord,
    General,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum FieldError {
    #[error("the modulus is wider than 256 bits")]
    TooWide,
    #[error("the modulus is not a prime")]
    NotPrime,
}

impl TryFrom<Felt> for Field {
    type Error = FieldError;

    fn try_from(Felt(prime): Felt) -> Result<Self, FieldError> {
        if prime == BN254 {
            return Ok(Self::BN254);
        }
        let reduction = if prime.bit_len() <= 64 { Reduction::OneWord } else { Reduction::General };
        is_probable_prime(prime)
            .then_some(Self { prime, half: prime >> 1, reduction })
            .ok_or(FieldError::NotPrime)
    }
}

impl From<Field> for Felt {
    fn from(field: Field) -> Self {
        field.prime()
    }
}

impl Field {
    pub const BN254: Self =
        Self { prime: BN254, half: BN254.wrapping_shr(1), reduction: Reduction::Bn254 };

    /// The most products that [`Self::dot`] reduces at once.
    pub const DOT_TERMS: usize = 3;

    pub fn new(prime: &BigInt) -> Result<Self, FieldError> {
        let prime = prime.to_biguint().ok_or(FieldError::NotPrime)?;
        Felt::from_biguint(&prime).ok_or(FieldError::TooWide)?.try_into()
    }

    pub fn built_in(name: &str) -> Option<Self> {
        Felt(BUILT_IN.iter().find(|entry| entry.0 == name)?.1).try_into().ok()
    }

    pub fn built_in_names() -> impl Iterator<Item = &'static str> {
        BUILT_IN.iter().map(|entry| entry.0)
    }

    pub fn prime(&self) -> Felt {
        Felt(self.prime)
    }

    /// The number of bits in the prime.
    pub fn bits(&self) -> usize {
        self.prime.bit_len()
    }

    /// Whether `value` is an element, or else an integer of up to 64 bits, as every scalar is.
    pub fn is_scalar(&self, value: Felt) -> bool {
        value.0 < self.prime || value.to_u64().is_some()
    }

    /// Reduces any 256-bit integer.
    #[inline]
    pub fn reduce(&self, value: Felt) -> Felt {
        if value.0 < self.prime { value } else { Felt(value.0 % self.prime) }
    }

    pub fn element(&self, value: &BigInt) -> Felt {
        let magnitude = Felt::from_biguint(value.magnitude()).map(|fits| self.reduce(fits));
        let magnitude = magnitude.unwrap_or_else(|| {
            let reduced = value.magnitude() % BigUint::from(self.prime());
            Felt::from_biguint(&reduced).expect("it is below the prime")
        });
        if value.sign() == Sign::Minus { self.neg(magnitude) } else { magnitude }
    }

    #[inline]
    pub fn small_element(&self, value: i64) -> Felt {
        if let bit @ 0..=1 = value as u64 {
            return bit.into();
        }
        let magnitude = self.reduce(value.unsigned_abs().into());
        if value < 0 { self.neg(magnitude) } else { magnitude }
    }

    /// The integer nearest to 0 that stands for `value`, if its magnitude is at most `limit`.
    pub fn as_small(&self, value: Felt, limit: i64) -> Option<i64> {
        let negative = self.is_negative(value);
        let magnitude = if negative { self.neg(value) } else { value };
        let magnitude = i64::try_from(magnitude.to_u64()?)
            .ok()
            .filter(|&n| n <= limit && value.0 < self.prime)?;
        Some(if negative { -magnitude } else { magnitude })
    }

    #[inline(always)]
    pub fn add(&self, a: Felt, b: Felt) -> Felt {
        let (sum, carry) = a.overflowing_add(b);
        let (reduced, borrow) = sum.overflowing_sub(self.prime());
        Felt::select(borrow & !carry, reduced, sum)
    }

    #[inline(always)]
    pub fn sub(&self, a: Felt, b: Felt) -> Felt {
        let (difference, borrow) = a.overflowing_sub(b);
        let mask = u64::from(borrow).wrapping_neg();
        difference.overflowing_add(self.prime.into_limbs().map(|limb| limb & mask).into()).0
    }

    #[inline]
    pub fn neg(&self, a: Felt) -> Felt {
        self.sub(Felt::ZERO, a)
    }

    #[inline]
    pub fn mul(&self, a: Felt, b: Felt) -> Felt {
        self.mul_words(&a, &b).unwrap_or_else(|| self.mul_wide(a, b))
    }

    /// The product, if it is that of two words and needs no reduction.
    #[inline(always)]
    pub fn mul_words(&self, a: &Felt, b: &Felt) -> Option<Felt> {
        let ([x, a1, a2, a3], [y, b1, b2, b3]) = (a.by_limb().into(), b.by_limb().into());
        let fits = a1 | a2 | a3 | b1 | b2 | b3 == 0 && self.reduction == Reduction::Bn254;
        fits.then(|| (u128::from(x) * u128::from(y)).into())
    }

    #[inline(never)]
    fn mul_wide(&self, a: Felt, b: Felt) -> Felt {
        self.mul_inline(a, b)
    }

    /// Like [`Self::mul`], for a caller that is itself out of line.
    #[inline(always)]
    pub fn mul_inline(&self, a: Felt, b: Felt) -> Felt {
        let (small, large) = if a.to_u64().is_some() { (a, b) } else { (b, a) };
        match (self.reduction, small.to_u64()) {
            (_, Some(0)) => Felt::ZERO,
            (_, Some(1)) => large,
            (Reduction::Bn254, _) => bn254::product(a.into(), b.into()).into(),
            (Reduction::OneWord, _) => {
                let [a, b, prime] = [a.0, b.0, self.prime].map(|x| u128::from(x.as_limbs()[0]));
                (a * b % prime).into()
            }
            (Reduction::General, _) => Felt(a.0.mul_mod(b.0, self.prime)),
        }
    }

    /// A form of a factor that makes its products cheaper. For BN254 it is the Montgomery form.
    #[inline(always)]
    pub fn prepare(&self, a: Felt) -> Felt {
        match self.reduction {
            Reduction::Bn254 => self.mul_prepared(a, Fr::R2.0.into()),
            _ => a,
        }
    }

    /// The product of `b` and a factor from [`Self::prepare`].
    #[inline(always)]
    pub fn mul_prepared(&self, prepared: Felt, b: Felt) -> Felt {
        if self.reduction != Reduction::Bn254 {
            return self.mul_wide(prepared, b);
        }
        bn254::montgomery_product(prepared.into(), b.into()).into()
    }

    /// The sum of products as in [`Self::mul_prepared`], given how to find their factors.
    #[inline(always)]
    pub fn dot<K: Copy>(&self, products: &[K], factors: impl Fn(K) -> [Felt; 2]) -> Felt {
        let at = |key| factors(key).map(Felt::into);
        match (self.reduction, products) {
            (Reduction::Bn254, &[a, b]) => bn254::montgomery_dot(&[at(a), at(b)]).into(),
            (Reduction::Bn254, &[a, b, c]) => bn254::montgomery_dot(&[at(a), at(b), at(c)]).into(),
            _ => products
                .iter()
                .map(|&key| factors(key))
                .fold(Felt::ZERO, |sum, [a, b]| self.add(sum, self.mul_prepared(a, b))),
        }
    }

    /// Replaces each value by its inverse, and 0 by 0, with one inversion in all.
    pub fn invert_all(&self, values: &mut [Felt]) {
        let mut total = Felt::ONE;
        let prefixes: Vec<Felt> = values
            .iter()
            .map(|&value| {
                let before = total;
                if !value.is_zero() {
                    total = self.mul(total, value);
                }
                before
            })
            .collect();
        let mut inverse = self.inv(total);
        for (value, prefix) in
            values.iter_mut().zip(prefixes).rev().filter(|(value, _)| !value.is_zero())
        {
            (*value, inverse) = (self.mul(inverse, prefix), self.mul(inverse, *value));
        }
    }

    /// The inverse, and 0 for 0.
    pub fn inv(&self, a: Felt) -> Felt {
        // Lehmer's method is quicker, unless its 128-bit products are emulated and there are many.
        #[cfg(target_arch = "wasm32")]
        if a.to_u64().or(self.neg(a).to_u64()).is_none() {
            return Felt(inverse::invert(a.0, self.prime));
        }
        Felt(a.0.inv_mod(self.prime).unwrap_or_default())
    }

    /// `a` times the inverse of `b`, and 0 when `b` is 0.
    pub fn div(&self, a: Felt, b: Felt) -> Felt {
        self.mul(a, self.inv(b))
    }

    /// One square root, if there is any, by the method of Tonelli and Shanks.
    pub fn sqrt(&self, square: Felt) -> Option<Felt> {
        let order = self.prime - U256::ONE;
        let is_square = |a: Felt| a.is_zero() || self.pow(a, Felt(order >> 1)) == Felt::ONE;
        if square <= Felt::ONE || !is_square(square) {
            return (square <= Felt::ONE).then_some(square);
        }
        let (mut twos, odd) = (order.trailing_zeros(), Felt(order >> order.trailing_zeros()));
        let mut unity = self.pow((2u64..).map(Felt::from).find(|&a| !is_square(a))?, odd);
        let (mut root, mut error) =
            (self.pow(square, Felt((odd.0 >> 1) + U256::ONE)), self.pow(square, odd));
        let squares = |a| std::iter::successors(Some(a), |&a| Some(self.mul(a, a)));
        while error != Felt::ONE {
            let order = squares(error).take(twos).position(|power| power == Felt::ONE)?;
            let step = squares(unity).nth(twos - order - 1)?;
            (twos, unity, root) = (order, self.mul(step, step), self.mul(root, step));
            error = self.mul(error, unity);
        }
        Some(root)
    }

    pub fn pow(&self, base: Felt, exponent: Felt) -> Felt {
        (0..exponent.bit_len()).rev().fold(Felt::ONE, |power, position| {
            let square = self.mul(power, power);
            if exponent.bit(position) { self.mul(square, base) } else { square }
        })
    }
}

/// Miller-Rabin with fixed bases. It catches mistakes, not moduli built to deceive it.
fn is_probable_prime(n: U256) -> bool {
    const BASES: [u64; 12] = [2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37];
    if n <= U256::from(37) {
        return BASES.contains(&n.to());
    }
    let minus_one = n - U256::ONE;
    let twos = minus_one.trailing_zeros();
    BASES.iter().all(|&base| {
        let first = U256::from(base).pow_mod(minus_one >> twos, n);
        let mut squares = std::iter::successors(Some(first), |&x| Some(x.mul_mod(x, n))).take(twos);
        first == U256::ONE || squares.any(|x| x == minus_one)
    })
}

#[cfg(test)]
mod tests;
