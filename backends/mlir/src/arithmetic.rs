//! The routines of field arithmetic that compiled procedures call.
//!
//! Felts are passed by address, the result's first.

use llzk_ir::BigUint;
use llzk_ir::field::{Felt, Field};
use melior::Context;
use melior::dialect::arith::{
    CmpiPredicate::*, addi, andi, extsi, extui, muli, ori, shrui, subi, trunci,
};
use melior::ir::Module;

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
    binary("mul_prepared", &|e, a, b| montgomery(e, field, a, b));
    function(context, module, "prepare", [Pointer; 2], |e, [dst, src]| {
        e.store(dst, montgomery(e, field, e.load(src, FELT), e.constant(radix, FELT)));
    });
    function(context, module, "mul", [Pointer; 3], |e, [dst, a, b]| {
        let (a, b) = (e.load(a, FELT), e.load(b, FELT));
        let low = |e: &Emitter<'c>, felt| e.cast(extui, e.cast(trunci, felt, WORD), FELT);
        e.branch(
            e.compare(Ule, e.binary(ori, a, b), e.constant(u64::MAX, FELT)),
            |e| e.store(dst, e.binary(muli, low(e, a), low(e, b))),
            |e| {
                e.store(
                    dst,
                    montgomery(e, field, montgomery(e, field, a, e.constant(radix, FELT)), b),
                )
            },
        );
    });
}

/// `a·b / 2^256`, one word of `b` at a time. The prime's two spare bits keep each sum in `WIDE`.
fn montgomery<'c>(e: &Emitter<'c>, field: Field, a: Value<'c>, b: Value<'c>) -> Value<'c> {
    let modulus = BigUint::from(1u8) << 64u8;
    let inverse = BigUint::from(field.prime()).modinv(&modulus).expect("the prime is odd");
    let (factor, prime) = (e.constant(modulus - inverse, WORD), e.constant(field.prime(), WIDE));
    let a = e.cast(extui, a, WIDE);
    let add_multiple =
        |total, wide, word| e.binary(addi, total, e.binary(muli, wide, e.cast(extui, word, WIDE)));
    let total = (0..4).fold(e.constant(0, WIDE), |total, limb| {
        let word = e.cast(trunci, e.binary(shrui, b, e.constant(64 * limb, FELT)), WORD);
        let total = add_multiple(total, a, word);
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
