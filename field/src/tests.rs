use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

fn any_field() -> impl Strategy<Value = Field> {
    let secp256k1 = (BigInt::from(1) << 256) - (BigInt::from(1) << 32) - 977;
    let custom = [2.into(), 7.into(), secp256k1].map(|prime| Field::new(&prime).unwrap());
    let built_in = Field::built_in_names().map(|name| Field::built_in(name).unwrap());
    proptest::sample::select(built_in.chain(custom).collect::<Vec<_>>())
}

/// Small, word-sized, full-sized and negative numbers, which take different paths.
fn any_integer() -> impl Strategy<Value = BigInt> {
    prop_oneof![
        (-3i64..300).prop_map(BigInt::from),
        any::<u64>().prop_map(BigInt::from),
        any::<[u8; 32]>().prop_map(|bytes| BigInt::from_signed_bytes_le(&bytes)),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2000, ..Default::default() })]

    #[test]
    fn arithmetic_matches_big_integers(field in any_field(), a in any_integer(), b in any_integer()) {
        let (a, b) = (field.element(&a), field.element(&b));
        let (x, y, p) = (BigInt::from(a), BigInt::from(b), BigInt::from(field.prime()));
        let signed = |v: &BigInt| if v * 2 > p { v - &p } else { v.clone() };
        let reduce = |v: BigInt| field.element(&v);

        prop_assert_eq!(field.add(a, b), reduce(&x + &y));
        prop_assert_eq!(field.sub(a, b), reduce(&x - &y));
        prop_assert_eq!(field.mul(a, b), reduce(&x * &y));
        prop_assert_eq!(field.mul_prepared(field.prepare(a), b), reduce(&x * &y));
        let (factors, products) = ([field.prepare(a), b, field.prepare(b), a], [[0, 1], [2, 1], [0, 3], [2, 3]]);
        let sums = [&x * &y + &y * &y, &x * &y + &y * &y + &x * &x, (&x + &y).pow(2)];
        prop_assert_eq!([2, 3, 4].map(|len| field.dot(&products[..len], |pair: [usize; 2]| pair.map(|at| factors[at]))), sums.map(reduce));
        let mut inverses = [a, Felt::ZERO, b];
        field.invert_all(&mut inverses);
        prop_assert_eq!(inverses, [field.inv(a), Felt::ZERO, field.inv(b)]);
        prop_assert!(field.as_small(a, 300).is_none_or(|small| field.small_element(small) == a));
        prop_assert!([Some(a), Some(field.neg(a))].contains(&field.sqrt(field.mul(a, a))));
        prop_assert!(field.sqrt(b).is_none_or(|root| field.mul(root, root) == b));
        prop_assert_eq!(field.pow(a, b), reduce(x.modpow(&y, &p)));
        prop_assert_eq!(field.shl(a, b), reduce(&x * BigInt::from(2).modpow(&y, &p)));
        prop_assert_eq!(field.shr(a, b), reduce(&x >> u16::try_from(&y).unwrap_or(256)));
        prop_assert_eq!(field.bit_xor(a, b), reduce(&x ^ &y));
        prop_assert_eq!(field.bit_not(a), reduce((BigInt::from(1) << p.bits()) - 1 - &x));
        prop_assert_eq!(field.mul(field.div(a, b), b), if b.is_zero() { b } else { a });
        let expected = (!b.is_zero()).then(|| (reduce(signed(&x) / signed(&y)), reduce(signed(&x) % signed(&y))));
        prop_assert_eq!(field.signed_div_rem(a, b), expected);
    }
}

#[test]
fn a_modulus_must_be_a_prime_that_fits() {
    for composite in [0, 1, 4, 561, 3_215_031_751_u64] {
        assert_eq!(Field::new(&composite.into()), Err(FieldError::NotPrime));
    }
    assert_eq!(Field::new(&(BigInt::from(1) << 300)), Err(FieldError::TooWide));
}
