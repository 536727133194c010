//! BN254's products for machines whose widest product has 64 bits, such as WebAssembly.
//!
//! Limbs of 29 bits leave room to sum 64 of their products in one word, so no carry is needed before
//! the end. That is several times as fast as emulating 128-bit products.

use std::array::from_fn;

use ark_bn254::FrConfig;
use ark_ff::MontConfig;

use crate::BN254;

type Limbs = [u64; 4];

const BITS: usize = 29;
const MASK: u64 = (1 << BITS) - 1;
const PRIME: [u64; 9] = split(*BN254.as_limbs(), 0);
/// 2^522 / p, rounded down.
const RECIPROCAL: [u64; 10] = [
    0x1a49642c, 0x74d7c3b, 0xae62070, 0x1004f440, 0x11c51214, 0xd00e602, 0xb074a58, 0x11d0253d,
    0x91d1898, 0xa9,
];

/// The limbs of a number times 2^`shift`.
#[inline(always)]
const fn split(number: Limbs, shift: usize) -> [u64; 9] {
    let (mut limbs, mut at) = ([(number[0] << shift) & MASK; 9], 1);
    while at < 9 {
        let (word, bit) = ((BITS * at - shift) / 64, (BITS * at - shift) % 64);
        let above = if word < 3 && bit + BITS > 64 { number[word + 1] << (64 - bit) } else { 0 };
        limbs[at] = (number[word] >> bit | above) & MASK;
        at += 1;
    }
    limbs
}

/// Repeats code for each value of a constant, since compilers leave these loops rolled for size.
macro_rules! unrolled {
    ($at:ident in [$($value:literal)+] $body:block) => {$({
        let $at: usize = $value;
        $body
    })+};
}

/// Adds `factor` times the limbs to `sums`, from position `at` on, where that lies in `wanted`.
#[inline(always)]
fn add_row(
    sums: &mut [u64; 20],
    at: usize,
    factor: u64,
    limbs: &[u64],
    wanted: std::ops::Range<usize>,
) {
    unrolled!(position in [0 1 2 3 4 5 6 7 8 9] {
        if position < limbs.len() && wanted.contains(&(at + position)) {
            sums[at + position] += factor * limbs[position];
        }
    });
}

#[inline(always)]
fn add_product(sums: &mut [u64; 20], a: &[u64], b: &[u64], wanted: std::ops::Range<usize>) {
    unrolled!(at in [0 1 2 3 4 5 6 7 8 9] {
        if at < a.len() {
            add_row(sums, at, a[at], b, wanted.clone());
        }
    });
}

#[inline(always)]
fn carry(sums: &mut [u64; 20], from: usize) {
    unrolled!(at in [0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18] {
        if at >= from {
            sums[at + 1] += sums[at] >> BITS;
            sums[at] &= MASK;
        }
    });
}

/// The element that is congruent to a number below 2p, given its limbs modulo 2^261.
#[inline(always)]
fn finish(limbs: [i64; 9]) -> Limbs {
    let carried = |mut limbs: [i64; 9]| {
        unrolled!(at in [0 1 2 3 4 5 6 7] {
            limbs[at + 1] += limbs[at] >> BITS;
        });
        limbs.map(|limb| limb as u64 & MASK)
    };
    let (plain, lowered) = (carried(limbs), carried(from_fn(|at| limbs[at] - PRIME[at] as i64)));
    let chosen = if lowered[8] >> (BITS - 1) == 1 { plain } else { lowered };
    let mut number = [0; 4];
    unrolled!(at in [0 1 2 3 4 5 6 7 8] {
        let (word, bit) = (BITS * at / 64, BITS * at % 64);
        number[word] |= chosen[at] << bit;
        if word < 3 && bit + BITS > 64 {
            number[word + 1] |= chosen[at] >> (64 - bit);
        }
    });
    number
}

/// The sum of up to three products, divided by 2^256.
#[inline(never)]
pub fn montgomery_dot(products: &[[Limbs; 2]]) -> Limbs {
    let mut sums = [0; 20];
    for &[a, b] in products {
        // Nine rounds divide by 2^261.
        add_product(&mut sums, &split(a, 0), &split(b, 5), 0..20);
    }
    unrolled!(at in [0 1 2 3 4 5 6 7 8] {
        let multiple = sums[at].wrapping_mul(<FrConfig as MontConfig<4>>::INV) & MASK;
        add_row(&mut sums, at, multiple, &PRIME, 0..20);
        sums[at + 1] += sums[at] >> BITS;
    });
    finish(from_fn(|at| sums[9 + at] as i64))
}

#[inline(always)]
pub fn montgomery_product(a: Limbs, b: Limbs) -> Limbs {
    montgomery_dot(&[[a, b]])
}

/// By Barrett's reduction. The quotient is short by at most 1.
pub fn product(a: Limbs, b: Limbs) -> Limbs {
    let (mut whole, mut quotient, mut multiple) = ([0; 20], [0; 20], [0; 20]);
    add_product(&mut whole, &split(a, 0), &split(b, 0), 0..20);
    carry(&mut whole, 0);
    add_product(&mut quotient, &whole[8..18], &RECIPROCAL, 8..20);
    carry(&mut quotient, 8);
    add_product(&mut multiple, &quotient[10..19], &PRIME, 0..9);
    finish(from_fn(|at| whole[at] as i64 - multiple[at] as i64))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::{Felt, Field};

    fn element() -> impl Strategy<Value = Felt> {
        let random = any::<Limbs>().prop_map(|limbs| Field::BN254.reduce(limbs.into()));
        prop_oneof![random, (-3..4i64).prop_map(|it| Field::BN254.small_element(it))]
    }

    proptest! {
        #[test]
        fn short_limbs_give_what_long_ones_give(a in element(), b in element()) {
            let (field, factors) = (Field::BN254, [a.into(), b.into()]);
            prop_assert_eq!(Felt::from(product(a.into(), b.into())), field.mul(a, b));
            prop_assert_eq!(Felt::from(montgomery_product(a.into(), b.into())), field.mul_prepared(a, b));
            prop_assert_eq!(Felt::from(montgomery_dot(&[factors; 3])), field.dot(&[(); 3], |()| [a, b]));
        }
    }
}
