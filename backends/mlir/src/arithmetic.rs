//! The functions that compiled stretches call: field arithmetic, and storing to wires.
//!
//! Felts are passed by address, the result's first.

use llzk_ir::BigUint;
use llzk_ir::field::{Felt, Field};
use melior::Context;
use melior::dialect::arith::{
    CmpiPredicate::*, addi, andi, extsi, extui, muli, ori, remsi, shrui, subi, trunci,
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
            None
        });
    };
    binary("add", &|e, a, b| {
        reduce_once(e, field, e.binary(addi, e.cast(extui, a, WIDE), e.cast(extui, b, WIDE)))
    });
    binary("sub", &|e, a, b| add_prime_if(e, field, e.compare(Ult, a, b), e.binary(subi, a, b)));
    function(context, module, "widen", [Pointer, WORD], |e, [dst, word]| {
        e.store(dst, widen(e, field, word));
        None
    });
    function(context, module, "store", [Pointer, WORD, Pointer], |e, [wires, slot, src]| {
        store(e, wires, slot, |e| e.load(src, FELT))
    });
    function(context, module, "store_word", [Pointer, WORD, WORD], |e, [wires, slot, word]| {
        store(e, wires, slot, |e| widen(e, field, word))
    });
    if field != Field::BN254 {
        return;
    }

    let radix = field.prepare(field.prepare(Felt::ONE));
    binary("mul_prepared", &|e, a, b| montgomery(e, field, a, b));
    function(context, module, "prepare", [Pointer; 2], |e, [dst, src]| {
        e.store(dst, montgomery(e, field, e.load(src, FELT), e.constant(radix, FELT)));
        None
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
        None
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

fn widen<'c>(e: &Emitter<'c>, field: Field, word: Value<'c>) -> Value<'c> {
    let small_prime = field.prime().to_u64().and_then(|prime| i64::try_from(prime).ok());
    let word = small_prime.map_or(word, |prime| e.binary(remsi, word, e.word(prime)));
    add_prime_if(e, field, e.compare(Slt, word, e.word(0)), e.cast(extsi, word, FELT))
}

/// `wires` points to an [`engine::Wires`](crate::engine::Wires).
fn store<'c>(
    e: &Emitter<'c>,
    wires: Value<'c>,
    slot: Value<'c>,
    value: impl FnOnce(&Emitter<'c>) -> Value<'c>,
) -> Option<Value<'c>> {
    let [numbers, values, first, len] = [(0, Pointer), (1, Pointer), (2, WORD), (3, WORD)]
        .map(|(at, kind)| e.load(e.element(wires, WORD, at), kind));
    let wire = e.cast(extui, e.load(e.element_at(numbers, Int(32), slot), Int(32)), WORD);
    let position = e.binary(subi, wire, first);
    e.branch(
        e.compare(Ult, position, len),
        |e| e.store(e.element_at(values, FELT, position), value(e)),
        |_| (),
    );
    None
}
