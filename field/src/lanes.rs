//! Eight elements of BN254's field at a time, with AVX-512 IFMA.
//!
//! An element is five limbs of 52 bits, which is what IFMA multiplies, and each vector holds the same
//! limb of all eight. Every operation gives exactly what [`Field`]'s does.

use std::arch::x86_64::*;
use std::array::from_fn;

use bytemuck::{Zeroable, cast};

use crate::{BN254, Felt, Field};

pub const LANES: usize = 8;

/// One bit for each lane.
pub type Mask = u8;
pub type Words = [i64; LANES];

const LIMB: u64 = (1 << 52) - 1;
const PRIME: [u64; 5] = split(*BN254.as_limbs());
const HALF: [u64; 5] = split(*BN254.wrapping_shr(1).as_limbs());
const R2: [u64; 5] = split(ark_bn254::Fr::R2.0);

const fn split([a, b, c, d]: [u64; 4]) -> [u64; 5] {
    [
        a & LIMB,
        (a >> 52 | b << 12) & LIMB,
        (b >> 40 | c << 24) & LIMB,
        (c >> 28 | d << 36) & LIMB,
        d >> 16,
    ]
}

#[derive(Clone, Copy, Zeroable)]
pub struct Felts([__m512i; 5]);

/// Whether this processor has lanes for a field. Only then may this module's functions be called.
pub fn are_available(field: &Field) -> bool {
    *field == Field::BN254
        && is_x86_feature_detected!("avx512ifma")
        && is_x86_feature_detected!("avx512dq")
}

/// Compiles functions for the processors on which [`are_available`] can hold.
#[macro_export]
macro_rules! for_lanes {
    ($($function:item)+) => {$(
        #[target_feature(enable = "avx512f,avx512dq,avx512ifma,bmi2,popcnt")]
        #[allow(clippy::missing_safety_doc, reason = "all need just `are_available`")]
        $function
    )+};
}

impl Felts {
    /// The most products in [`Self::dot`], whose sum then needs only one subtraction of the prime.
    pub const DOT_TERMS: usize = 5;

    for_lanes! {
        #[inline]
        fn of_limbs(limbs: [u64; 5]) -> Self {
            Self(from_fn(|at| _mm512_set1_epi64(limbs[at] as i64)))
        }

        #[inline]
        pub fn splat(value: Felt) -> Self {
            Self::of_limbs(split(value.into()))
        }

        #[inline]
        pub fn from_array(values: [Felt; LANES]) -> Self {
            let limbs = values.map(|value| split(value.into()));
            Self(from_fn(|at| cast::<[u64; LANES], _>(from_fn(|lane| limbs[lane][at]))))
        }

        #[inline]
        pub fn to_array(self) -> [Felt; LANES] {
            let [a, b, c, d] = [0, 64, 128, 192].map(|shift| cast::<_, __m512i>(self.words_from(shift)));
            // A transposition: pairs of words, then whole elements, then their order.
            let mix = |x, y, from: [u64; LANES]| _mm512_permutex2var_epi64(x, cast(from), y);
            let [ab, cd] = [[a, b], [c, d]].map(|[x, y]| {
                [mix(x, y, [0, 8, 1, 9, 2, 10, 3, 11]), mix(x, y, [4, 12, 5, 13, 6, 14, 7, 15])]
            });
            cast([0, 1].map(|half| {
                [[0, 1, 8, 9, 2, 3, 10, 11], [4, 5, 12, 13, 6, 7, 14, 15]].map(|from| mix(ab[half], cd[half], from))
            }))
        }

        /// The 64 bits from position `shift` up.
        #[inline]
        pub fn words_from(&self, shift: u8) -> Words {
            let (at, within) = (usize::from(shift / 52), i64::from(shift % 52));
            let limb = |at: usize| self.0.get(at).copied().unwrap_or(_mm512_setzero_si512());
            let low = _mm512_srlv_epi64(limb(at), _mm512_set1_epi64(within));
            let [middle, high] = [1, 2].map(|up| _mm512_sllv_epi64(limb(at + up), _mm512_set1_epi64(52 * up as i64 - within)));
            cast(_mm512_or_si512(low, _mm512_or_si512(middle, high)))
        }

        /// The elements that are congruent to the words.
        #[inline]
        pub fn from_words(words: Words) -> Self {
            let mut limbs = [_mm512_setzero_si512(); 5];
            limbs[0] = cast(words);
            Self(limbs).carried().raised_if_negative()
        }

        /// The inverse of [`Self::from_words`].
        #[inline]
        pub fn to_words(self) -> Words {
            let lowered = self.limbwise(Self::of_limbs(PRIME), |a, b| _mm512_sub_epi64(a, b)).carried();
            Self::select(self.is_negative(), self, lowered).words_from(0)
        }

        #[inline]
        fn limbwise(self, other: Self, op: impl Fn(__m512i, __m512i) -> __m512i) -> Self {
            Self(from_fn(|at| op(self.0[at], other.0[at])))
        }

        /// Brings each limb into range, but for the highest, which keeps the sign.
        #[inline]
        fn carried(mut self) -> Self {
            for at in 0..4 {
                self.0[at + 1] = _mm512_add_epi64(self.0[at + 1], _mm512_srai_epi64::<52>(self.0[at]));
                self.0[at] = _mm512_and_si512(self.0[at], _mm512_set1_epi64(LIMB as i64));
            }
            self
        }

        #[inline]
        fn is_below_zero(&self) -> Mask {
            _mm512_movepi64_mask(self.0[4])
        }

        #[inline]
        fn raised_if_negative(self) -> Self {
            let negative = self.is_below_zero();
            self.limbwise(Self::of_limbs(PRIME), |a, p| _mm512_mask_add_epi64(a, negative, a, p)).carried()
        }

        /// Reduces a number below twice the prime, whose limbs may be out of range.
        #[inline]
        fn lowered_if_large(self) -> Self {
            let lowered = self.limbwise(Self::of_limbs(PRIME), |a, p| _mm512_sub_epi64(a, p)).carried();
            Self::select(lowered.is_below_zero(), lowered, self.carried())
        }

        #[inline]
        pub fn select(condition: Mask, if_false: Self, if_true: Self) -> Self {
            if_false.limbwise(if_true, |a, b| _mm512_mask_blend_epi64(condition, a, b))
        }

        #[inline]
        pub fn add(self, other: Self) -> Self {
            self.limbwise(other, |a, b| _mm512_add_epi64(a, b)).lowered_if_large()
        }

        #[inline]
        pub fn sub(self, other: Self) -> Self {
            self.limbwise(other, |a, b| _mm512_sub_epi64(a, b)).carried().raised_if_negative()
        }

        #[inline]
        pub fn bit_and(self, other: Self) -> Self {
            self.limbwise(other, |a, b| _mm512_and_si512(a, b))
        }

        #[inline]
        pub fn shifted_right(self, shift: u8) -> Self {
            let limb = |at: usize| u8::try_from(usize::from(shift) + 52 * at).map_or([0; LANES], |it| self.words_from(it));
            Self(from_fn(|at| _mm512_and_si512(cast(limb(at)), _mm512_set1_epi64(LIMB as i64))))
        }

        #[inline]
        pub fn differs_from(self, other: Self) -> Mask {
            (0..5).fold(0, |any, at| any | _mm512_cmpneq_epi64_mask(self.0[at], other.0[at]))
        }

        #[inline]
        pub fn is_below(self, other: Self) -> Mask {
            self.limbwise(other, |a, b| _mm512_sub_epi64(a, b)).carried().is_below_zero()
        }

        #[inline]
        pub fn is_negative(self) -> Mask {
            Self::of_limbs(HALF).is_below(self)
        }

        #[inline]
        pub fn prepare(self) -> Self {
            self.mul_prepared(Self::of_limbs(R2))
        }

        #[inline]
        pub fn mul_prepared(self, other: Self) -> Self {
            Self::dot([[&self, &other]])
        }

        /// The sum of up to [`Self::DOT_TERMS`] products, each with a prepared factor.
        #[inline]
        pub fn dot<'a>(products: impl IntoIterator<Item = [&'a Self; 2]>) -> Self {
            const MINUS_INVERSE: u64 = <ark_bn254::FrConfig as ark_ff::MontConfig<4>>::INV;
            let zero = _mm512_setzero_si512();
            // The halves of the limbs' products are summed apart, which halves the longest chain.
            let (mut lows, mut highs) = ([zero; 10], [zero; 10]);
            for [a, b] in products {
                for i in 0..5 {
                    for j in 0..5 {
                        lows[i + j] = _mm512_madd52lo_epu64(lows[i + j], a.0[i], b.0[j]);
                        highs[i + j + 1] = _mm512_madd52hi_epu64(highs[i + j + 1], a.0[i], b.0[j]);
                    }
                }
            }
            // Five rounds of Montgomery's reduction divide by 2^260, and a prepared factor has 2^256.
            let mut sum: [__m512i; 10] = from_fn(|at| _mm512_slli_epi64::<4>(_mm512_add_epi64(lows[at], highs[at])));
            let prime = Self::of_limbs(PRIME).0;
            for i in 0..5 {
                let multiple = _mm512_madd52lo_epu64(zero, sum[i], _mm512_set1_epi64(MINUS_INVERSE as i64));
                for j in 0..5 {
                    sum[i + j] = _mm512_madd52lo_epu64(sum[i + j], multiple, prime[j]);
                    let high = _mm512_madd52hi_epu64(zero, multiple, prime[j]);
                    sum[i + j + 1] = _mm512_add_epi64(sum[i + j + 1], high);
                }
                sum[i + 1] = _mm512_add_epi64(sum[i + 1], _mm512_srli_epi64::<52>(sum[i]));
            }
            Self(from_fn(|at| sum[at + 5])).lowered_if_large()
        }
    }
}

#[cfg(test)]
#[expect(unsafe_code, reason = "the processor's features are known only at run time")]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const FIELD: Field = Field::BN254;

    /// Mostly near 0, the prime, its half or the end of a limb.
    fn element() -> impl Strategy<Value = Felt> {
        let near = (0..256u64, -2..3i64, any::<bool>()).prop_map(|(shift, offset, from_half)| {
            let base = if from_half {
                FIELD.prime().shifted_right(1)
            } else {
                FIELD.shl(Felt::ONE, shift.into())
            };
            FIELD.add(base, FIELD.small_element(offset))
        });
        let random = any::<[u64; 4]>().prop_map(|limbs| FIELD.reduce(limbs.into()));
        prop_oneof![near, random, (-3..4i64).prop_map(|it| FIELD.small_element(it))]
    }

    for_lanes! {
        fn agree(a: [Felt; LANES], b: [Felt; LANES], words: Words, shift: u8) {
            let each = |op: &dyn Fn(Felt, Felt) -> Felt| from_fn::<_, LANES, _>(|at| op(a[at], b[at]));
            let flags = |mask: Mask| from_fn(|at| Felt::from(mask >> at & 1 == 1));
            let (x, y) = (Felts::from_array(a), Felts::from_array(b));
            assert_eq!(x.add(y).to_array(), each(&|a, b| FIELD.add(a, b)));
            assert_eq!(x.sub(y).to_array(), each(&|a, b| FIELD.sub(a, b)));
            assert_eq!(x.prepare().to_array(), each(&|a, _| FIELD.prepare(a)));
            assert_eq!(x.mul_prepared(y).to_array(), each(&|a, b| FIELD.mul_prepared(a, b)));
            let terms = [(); Felts::DOT_TERMS];
            assert_eq!(Felts::dot(terms.map(|()| [&x, &y])).to_array(), each(&|a, b| FIELD.dot(&terms, |()| [a, b])));
            assert_eq!(x.bit_and(y).to_array(), each(&|a, b| FIELD.bit_and(a, b)));
            assert_eq!(x.shifted_right(shift).to_array(), each(&|a, _| a.shifted_right(shift)));
            assert_eq!(x.words_from(shift), a.map(|it| it.word_from(shift) as i64));
            assert_eq!(flags(x.is_below(y)), each(&|a, b| (a < b).into()));
            assert_eq!(flags(x.differs_from(y)), each(&|a, b| (a != b).into()));
            assert_eq!(flags(x.is_negative()), each(&|a, _| FIELD.is_negative(a).into()));
            assert_eq!(Felts::from_words(words).to_array(), words.map(|it| FIELD.small_element(it)));
            assert_eq!(Felts::from_words(words).to_words(), words);
        }
    }

    proptest! {
        #[test]
        fn lanes_give_what_the_portable_code_gives(
            a in prop::array::uniform8(element()),
            b in prop::array::uniform8(element()),
            words: Words,
            shift: u8,
        ) {
            if are_available(&FIELD) {
                // SAFETY: that has just been checked.
                unsafe { agree(a, b, words, shift) };
            }
        }
    }
}
