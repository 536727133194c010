//! Random points, and how many of them an identity needs.
//!
//! A certificate for a false claim has an identity that fails somewhere in the field. It is fixed
//! before any point is drawn, and that one identity must survive every point. So the error does not
//! grow with the size of the certificate.

use llzk_field::{Felt, Field};

use crate::bytes::integer;

/// The points after which a non-zero function of this degree has shown itself, except with a
/// probability below 2^-`security`.
///
/// With `degree = a·(p − 1) + b` and `b < p − 1`, such a function is non-zero on at least
/// `(1 − b/p)/p^a` of all points: the distance of a Reed–Muller code. For `a = 0` that is the
/// Schwartz–Zippel lemma.
pub fn points_needed(field: &Field, degree: u8, security: u32) -> usize {
    let prime = field.prime().to_u64().map_or(2f64.powi(field.bits() as i32 - 1), |it| it as f64);
    let degree = f64::from(degree.max(1));
    let (a, b) = ((degree / (prime - 1.0)).floor(), degree % (prime - 1.0));
    let miss = if a == 0.0 { b / prime } else { 1.0 - (1.0 - b / prime) / prime.powf(a) };
    (f64::from(security) / -miss.log2()) as usize + 1
}

/// Uniform field elements, from the operating system.
pub(crate) struct Dice {
    field: Field,
    buffer: [u8; 4096],
    used: usize,
}

impl Dice {
    pub fn new(field: Field) -> Option<Self> {
        let mut buffer = [0; 4096];
        getrandom::fill(&mut buffer).ok().map(|()| Self { field, buffer, used: 0 })
    }

    /// Miller–Rabin. The field has tried fixed bases, which a modulus above 2^64 can be built to pass.
    pub fn confirm_prime(&mut self, security: u32) -> bool {
        let (field, minus_one) = (self.field, self.field.neg(Felt::ONE));
        let twos = (0..u8::MAX).take_while(|&it| !minus_one.bit(it.into())).count();
        field.bits() <= 64
            || (0..=security / 2).all(|_| {
                let first = field.pow(self.roll(), minus_one.shifted_right(twos as u8));
                let squares = std::iter::successors(Some(first), |&it| Some(field.mul(it, it)));
                first == Felt::ONE || squares.take(twos).any(|it| it == minus_one)
            })
    }

    pub fn roll(&mut self) -> Felt {
        let size = self.field.bits().div_ceil(8);
        loop {
            if self.used + size > self.buffer.len() {
                getrandom::fill(&mut self.buffer).expect("it worked before");
                self.used = 0;
            }
            let bytes = &mut self.buffer[self.used..][..size];
            self.used += size;
            bytes[size - 1] >>= 8 * size - self.field.bits();
            if integer(bytes) < self.field.prime() {
                return integer(bytes);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_modulus_that_passes_fixed_bases_is_not_taken_for_a_prime() {
        let composite = Felt::from_digits("318665857834031151167461", 10).unwrap();
        let is_prime = |field| Dice::new(field).unwrap().confirm_prime(128);
        assert!(!is_prime(Field::try_from(composite).unwrap()) && is_prime(Field::BN254));
    }

    #[test]
    fn smaller_fields_need_more_points() {
        let points = |field: Field, degree| points_needed(&field, degree, 128);
        let tiny = |prime: u64| Field::try_from(Felt::from(prime)).unwrap();
        assert_eq!(points(Field::BN254, 6), 1);
        assert_eq!(points(Field::built_in("goldilocks").unwrap(), 4), 3);
        assert_eq!(points(Field::built_in("babybear").unwrap(), 4), 5);
        // x·y is non-zero on a quarter of the points, and (3/4)^309 < 2^-128 < (3/4)^308.
        assert_eq!(points(tiny(2), 2), 309);
        // x·(x − 1)·y is non-zero on 2/9 of them.
        assert_eq!(points(tiny(3), 3), 354);
    }
}
