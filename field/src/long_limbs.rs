//! BN254's products on limbs of 64 bits.

use ark_bn254::{Fr, FrConfig};
use ark_ff::{BigInt, Field, MontConfig};

use crate::{BN254, Felt};

type Limbs = [u64; 4];

/// 2^509 / p, rounded down.
const RECIPROCAL: Limbs =
    [0xc40e074d7c3bd24b, 0xe2890a4013d1015c, 0x560e94b0d00e6028, 0xa948e8c4c474094f];

/// The sum of the limbs' products whose positions add up to at least `from` and less than `to`.
#[inline(always)]
fn partial_product(a: Limbs, b: Limbs, from: usize, to: usize) -> [u64; 8] {
    let mut sum = [0; 8];
    for i in 0..4 {
        let mut carry = 0;
        for j in 0..4 {
            if (from..to).contains(&(i + j)) {
                (sum[i + j], carry) = a[j].carrying_mul_add(b[i], sum[i + j], carry);
            }
        }
        sum[i + 4] = carry;
    }
    sum
}

#[inline(always)]
fn bits_from(wide: [u64; 8], shift: usize) -> Limbs {
    let limb = |at: usize| u128::from(wide.get(shift / 64 + at).copied().unwrap_or(0));
    std::array::from_fn(|at| ((limb(at + 1) << 64 | limb(at)) >> (shift % 64)) as u64)
}

/// The product, divided by 2^256. Unlike ark's `*` this is always inlined, which keeps the limbs out of
/// memory.
#[inline(always)]
pub fn montgomery_product(a: Limbs, b: Limbs) -> Limbs {
    let mut product = Fr::new_unchecked(BigInt(a));
    FrConfig::mul_assign(&mut product, &Fr::new_unchecked(BigInt(b)));
    product.0.0
}

/// The sum of such products.
#[inline(always)]
pub fn montgomery_dot<const N: usize>(products: &[[Limbs; 2]; N]) -> Limbs {
    let (mut a, mut b) = ([Fr::ONE; N], [Fr::ONE; N]);
    for at in 0..N {
        (a[at].0.0, b[at].0.0) = (products[at][0], products[at][1]);
    }
    Fr::sum_of_products(&a, &b).0.0
}

/// By Barrett's reduction, which takes two thirds of the time of two Montgomery products.
#[inline(always)]
pub fn product(a: Limbs, b: Limbs) -> Limbs {
    let remainder = if a[2] | a[3] | b[2] | b[3] | (a[1] | b[1]) >> 63 == 0 {
        // The limbs of big integers are this short, and their product is below 2p.
        Felt::from(bits_from(partial_product([a[0], a[1], 0, 0], [b[0], b[1], 0, 0], 0, 8), 0))
    } else {
        // The low bits that are dropped cost the quotient at most 0.34, and the reciprocal's rounding
        // 0.29. So it is short by at most 1, and the remainder is below 2p.
        let whole = partial_product(a, b, 0, 8);
        let quotient = bits_from(partial_product(bits_from(whole, 252), RECIPROCAL, 2, 8), 257);
        let multiple = partial_product(quotient, BN254.into_limbs(), 0, 4);
        Felt::from(bits_from(whole, 0)).overflowing_sub(bits_from(multiple, 0).into()).0
    };
    let (reduced, borrow) = remainder.overflowing_sub(Felt(BN254));
    Felt::select(borrow, reduced, remainder).into()
}

#[cfg(test)]
mod tests {
    use ruint::aliases::{U256, U512};

    use super::*;

    #[test]
    fn the_reciprocal_is_that_of_the_prime() {
        assert_eq!(
            (U512::ONE << 509) / U512::from(BN254),
            U512::from(U256::from_limbs(RECIPROCAL))
        );
    }
}
