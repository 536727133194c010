//! Inverses modulo an odd number, by the division steps of Bernstein and Yang.
//!
//! Thirty steps at a time need only the low bits of `f` and `g`, and are then applied to the whole
//! numbers as one matrix. Every product fits 64 bits. The time depends on the value.

use ruint::aliases::U256;

const BITS: usize = 30;
const MASK: i64 = (1 << BITS) - 1;

/// Lowest first. Only the last can be negative.
type Limbs = [i64; 9];

fn split(number: U256) -> Limbs {
    std::array::from_fn(|at| (number >> (BITS * at)).as_limbs()[0] as i64 & MASK)
}

/// Gives the matrix that takes `[f, g]` to 2^30 times what they are after 30 steps.
#[inline]
fn steps(eta: &mut i32, [mut f, mut g]: [i64; 2]) -> [[i64; 2]; 2] {
    let (mut for_f, mut for_g, mut left) = ([1, 0], [0, 1], BITS as u32);
    loop {
        let zeros = (g | 1 << left).trailing_zeros();
        (g, for_f) = (g >> zeros, for_f.map(|it| it << zeros));
        (*eta, left) = (*eta - zeros as i32, left - zeros);
        if left == 0 {
            return [for_f, for_g];
        }
        if *eta < 0 {
            (*eta, f, g, for_f, for_g) = (-*eta, g, -f, for_g, for_f.map(|it| -it));
        }
        // Adds the multiple of `f` that clears up to six low bits. Modulo 64, -1/f is f(f² - 2).
        let cleared = (*eta as u32 + 1).min(left).min(6);
        let times = f.wrapping_mul(g).wrapping_mul(f.wrapping_mul(f).wrapping_sub(2))
            & ((1 << cleared) - 1);
        g += f * times;
        for_g = [for_g[0] + for_f[0] * times, for_g[1] + for_f[1] * times];
    }
}

/// The sum of the numbers times their factors, which is a multiple of 2^30, divided by that.
#[inline(always)]
fn combine<const N: usize>(factors: [i64; N], numbers: [&Limbs; N]) -> Limbs {
    let column = |at: usize| (0..N).map(|it| factors[it] * numbers[it][at]).sum::<i64>();
    let (mut result, mut carry) = ([0; 9], column(0) >> BITS);
    for at in 1..9 {
        carry += column(at);
        (result[at - 1], carry) = (carry & MASK, carry >> BITS);
    }
    result[8] = carry;
    result
}

/// The inverse of a `value` that is below the odd `prime`, and 0 for 0.
pub fn invert(value: U256, prime: U256) -> U256 {
    let modulus = split(prime);
    // Each round of Newton's method doubles the right bits, of which an odd number has three.
    let newton = |x: i64, _| x.wrapping_mul(2i64.wrapping_sub(x.wrapping_mul(modulus[0])));
    let reciprocal = (0..4).fold(modulus[0], newton);
    // Throughout, f = d · value and g = e · value, with d and e between -2p and p.
    let ([mut f, mut g], [mut d, mut e], mut eta) =
        ([modulus, split(value)], [[0; 9], split(U256::ONE)], -1);
    while g.iter().any(|&limb| limb != 0) {
        let matrix = steps(&mut eta, [f[0], g[0]]);
        let modular = |[x, y]: [i64; 2]| {
            let raised = (x & d[8] >> 63) + (y & e[8] >> 63);
            let times =
                raised - (reciprocal.wrapping_mul(x * d[0] + y * e[0]).wrapping_add(raised) & MASK);
            combine([x, y, times], [&d, &e, &modulus])
        };
        [d, e] = [modular(matrix[0]), modular(matrix[1])];
        [f, g] = [combine(matrix[0], [&f, &g]), combine(matrix[1], [&f, &g])];
    }
    // Now f is 1 or -1. Adding or subtracting 2^30 times a number and dividing by that is exact.
    let sign = if f[8] < 0 { -1 } else { 1 };
    let raised = |number: Limbs, sign: i64| {
        combine([sign << BITS, (-(number[8] >> 63) * sign) << BITS], [&number, &modulus])
    };
    let inverse = raised(raised(d, sign), 1);
    inverse.iter().rev().fold(U256::ZERO, |number, &limb| number << BITS | U256::from(limb as u64))
}

#[cfg(test)]
proptest::proptest! {
    #[test]
    fn the_inverse_is_lehmers(limbs: [u64; 4], shift in 0..256usize) {
        let widest = U256::MAX - U256::from(188);
        for prime in [crate::BN254, widest, U256::from(65537)] {
            let value = (U256::from_limbs(limbs) >> shift) % prime;
            proptest::prop_assert_eq!(invert(value, prime), value.inv_mod(prime).unwrap_or_default());
        }
    }
}
