//! The routines of field arithmetic that compiled procedures call.
//!
//! Felts are passed by address, the result's first.

use llzk_field::{Felt, Field};
use melior::Context;
use melior::dialect::arith::{
    CmpiPredicate::*, addi, andi, extsi, extui, muli, ori, shrui, subi, trunci,
};
use melior::ir::Module;
use num_bigint::BigUint;

use crate::emitter::Kind::{Int, Pointer};
use crate::emitter::{Emitter, FELT, Kind, Value, WORD, function};

/// Holds the sum of two felts, or a felt times a word plus another.
const WIDE: Kind = Int(320);

pub fn define<'c>(context: &'c Context, module: &Module<'c>, field: Field) {
    let binary = |name, body: &dyn Fn(&Emitter<'c>, Value<'c>, Value<'c>) -> Value<'c>| {
        function(context, module, name, [Pointer; 3], |e, [dst, a, b]| {
            e.store(dst, body(e, e.load(a, FELT), e.load(b, FELT)));
        });
    };
    binary("add", &|e, a, b| {
        reduce_once(e, field, e.binary(addi, e.cast(extui, a, WIDE), e.cast(extui, b, WIDE)))
    });
    binary("sub", &|e, a, b| add_prime_if(e, field, e.compare(Ult, a, b), e.binary(subi, a, b)));
    function(context, module, "copy", [Pointer; 2], |e, [dst, src]| {
        e.store(dst, e.load(src, FELT))
    });
    if field != Field::BN254 {
        return;
    }

    let radix = field.prepare(field.prepare(Felt::ONE));
    binary("mul_prepared", &|e, a, b| montgomery(e, field, &[[a, b]]));
    dot::<5>(context, module, field);
    dot::<7>(context, module, field);
    function(context, module, "prepare", [Pointer; 2], |e, [dst, src]| {
        e.store(dst, montgomery(e, field, &[[e.load(src, FELT), e.constant(radix, FELT)]]));
    });
    function(context, module, "mul", [Pointer; 3], |e, [dst, a, b]| {
        let (a, b) = (e.load(a, FELT), e.load(b, FELT));
        let low = |e: &Emitter<'c>, felt| e.cast(extui, e.cast(trunci, felt, WORD), FELT);
        e.branch(
            e.compare(Ule, e.binary(ori, a, b), e.constant(u64::MAX, FELT)),
            |e| e.store(dst, e.binary(muli, low(e, a), low(e, b))),
            |e| {
                let prepared = montgomery(e, field, &[[a, e.constant(radix, FELT)]]);
                e.store(dst, montgomery(e, field, &[[prepared, b]]))
            },
        );
    });
}

/// The name of the routine that sums this many products, if there is one.
pub fn dot_routine(products: usize) -> Option<String> {
    (2..=Field::DOT_TERMS).contains(&products).then(|| format!("dot{products}"))
}

/// `PARAMETERS` counts the result and each factor.
fn dot<'c, const PARAMETERS: usize>(context: &'c Context, module: &Module<'c>, field: Field) {
    let name = dot_routine(PARAMETERS / 2).expect("the sum fits one reduction");
    function(context, module, &name, [Pointer; PARAMETERS], |e, addresses| {
        let factors = Vec::from_iter(addresses[1..].iter().map(|&at| e.load(at, FELT)));
        e.store(addresses[0], montgomery(e, field, factors.as_chunks().0));
    });
}

/// The sum of each `a·b / 2^256`, one word of `b` at a time. The prime's two spare bits keep three
/// products in `WIDE`.
fn montgomery<'c>(e: &Emitter<'c>, field: Field, products: &[[Value<'c>; 2]]) -> Value<'c> {
    let modulus = BigUint::from(1u8) << 64u8;
    let inverse = BigUint::from(field.prime()).modinv(&modulus).expect("the prime is odd");
    let (factor, prime) = (e.constant(modulus - inverse, WORD), e.constant(field.prime(), WIDE));
    let add_multiple =
        |total, wide, word| e.binary(addi, total, e.binary(muli, wide, e.cast(extui, word, WIDE)));
    let total = (0..4).fold(e.constant(0, WIDE), |total, limb| {
        let total = products.iter().fold(total, |total, &[a, b]| {
            let word = e.cast(trunci, e.binary(shrui, b, e.constant(64 * limb, FELT)), WORD);
            add_multiple(total, e.cast(extui, a, WIDE), word)
        });
        let total = add_multiple(total, prime, e.binary(muli, e.cast(trunci, total, WORD), factor));
        e.binary(shrui, total, e.constant(64, WIDE))
    });
    reduce_once(e, field, total)
}

/// The felt for a wide value below 2p.
fn reduce_once<'c>(e: &Emitter<'c>, field: Field, wide: Value<'c>) -> Value<'c> {
    let prime = e.constant(field.prime(), WIDE);
    e.cast(trunci, e.select(e.compare(Ult, wide, prime), wide, e.binary(subi, wide, prime)), FELT)
}

fn add_prime_if<'c>(
    e: &Emitter<'c>,
    field: Field,
    is_negative: Value<'c>,
    value: Value<'c>,
) -> Value<'c> {
    e.binary(
        addi,
        value,
        e.binary(andi, e.cast(extsi, is_negative, FELT), e.constant(field.prime(), FELT)),
    )
}
