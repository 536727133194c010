//! A struct that is left with only a fused `@product` is the circuit that it was.

use std::fmt::Write;

use fastrand::Rng;
use llzk_ir::field::Felt;
use llzk_r1cs::OptLevel;

use crate::harness::{MAIN, build, module, seeds, tiny_field, tuples};
use crate::passes::{choose_passes, transform};
use crate::solutions::relation;

const PAIR: &str = "!array.type<2 x !F>";

/// Loops that read and write the arrays `%in`, `%out` and `%local`, and carry a sum into the next.
fn loops(rng: &mut Rng, constrains: bool) -> String {
    let mut text =
        format!("%local = array.new %x, %x : {PAIR}\n%sum0 = felt.add %x, %x : !F, !F\n");
    (0..5).for_each(|at| writeln!(text, "%c{at} = arith.constant {at} : index").unwrap());
    let count = rng.usize(1..=3);
    for at in 0..count {
        let (lower, upper, step) =
            rng.choice([(0, 2, 1), (1, 4, 2), (1, 2, 1), (0, 3, 1)]).unwrap();
        let mut array = |all: &[&'static str]| all[rng.usize(..all.len())];
        let (first, second) = (array(&["%in", "%out", "%local"]), array(&["%in", "%out"]));
        let written = array(if constrains { &["%in", "%local"] } else { &["%in", "%out", "%out"] });
        let (op, next) = (array(&["add", "mul"]), at + 1);
        let effect = match constrains && rng.u8(..3) > 0 {
            true => "constrain.eq %new, %b : !F".into(),
            false => format!("array.write {written}[%here] = %new : {PAIR}, !F"),
        };
        writeln!(
            text,
            "%sum{next} = scf.for %i = %c{lower} to %c{upper} step %c{step} iter_args(%sum = %sum{at}) -> (!F) {{\n\
             %here = arith.remui %i, %c2 : index\n%there = arith.subi %c1, %here : index\n\
             %a = array.read {first}[%here] : {PAIR}, !F\n%b = array.read {second}[%there] : {PAIR}, !F\n\
             %new = felt.{op} %sum, %a : !F, !F\n{effect}\nscf.yield %new : !F\n}}"
        )
        .unwrap();
    }
    text
}

fn main_struct(rng: &mut Rng) -> String {
    let (compute, constrain) = (loops(rng, false), loops(rng, true));
    let public = rng.choice(["", "{llzk.pub}"]).unwrap();
    format!(
        "struct.def @Main {{\nstruct.member @out : {PAIR} {{llzk.pub}}\n\
         function.def @compute(%in: {PAIR}, %x: !F) -> {MAIN} {{\n%self = struct.new : {MAIN}\n\
         %out = array.new %x, %x : {PAIR}\n{compute}struct.writem %self[@out] = %out : {MAIN}, {PAIR}\n\
         function.return %self : {MAIN}\n}}\n\
         function.def @constrain(%self: {MAIN}, %in: {PAIR}, %x: !F {public}) {{\n\
         %out = struct.readm %self[@out] : {MAIN}, {PAIR}\n{constrain}function.return\n}}\n}}\n"
    )
}

#[test]
fn fusing_keeps_constraints_and_witnesses() {
    let (field, mut fused) = (tiny_field(3), 0);
    for seed in seeds(300) {
        let rng = &mut Rng::with_seed(seed);
        let before = module(field, "@Main", &main_struct(rng));
        let product = transform(&before, &["llzk-product-program"]);
        assert!(!product.contains("@compute") && !product.contains("@constrain"), "{product}");
        fused += usize::from(product.contains("\"fused\""));
        let passes = choose_passes(rng);
        let expected = build(&before, OptLevel::O0).unwrap();
        for after in [transform(&product, &passes), product] {
            let story = format!("seed {seed} with {passes:?}\n{before}\n{after}");
            let actual = build(&after, OptLevel::O0).unwrap_or_else(|why| panic!("{why}\n{story}"));
            assert_eq!(relation(&actual), relation(&expected), "{story}");
            for inputs in tuples(&field, 3) {
                let [actual, expected]: [Option<Vec<Felt>>; 2] = [&actual, &expected]
                    .map(|built| Some(built.outputs(&built.run(&inputs).ok()?)));
                assert_eq!(actual, expected, "{story}");
            }
        }
    }
    assert!(fused > 60, "only {fused} programs had loops fused");
}
