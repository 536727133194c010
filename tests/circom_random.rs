//! Random expressions and control flow against an independent interpreter, and against circom when
//! `CIRCOM` names a binary of it. `SEEDS` sets how many programs each field gets.

#[path = "circom/support/generator.rs"]
mod generator;
#[path = "circom/support/mod.rs"]
mod support;

use generator::Program;
use support::{Compiler, compilers, prime, saved};

fn check(field: &str, compilers: impl Iterator<Item = Compiler>) {
    let seeds = std::env::var("SEEDS").map_or(25, |seeds| seeds.parse().unwrap());
    for compiler in compilers {
        for seed in 0..seeds {
            let program = Program::new(seed, &prime(field));
            let (_folder, path) = saved(program.to_string());
            let arguments: Vec<_> = program.arguments.iter().map(ToString::to_string).collect();
            let (input, expected) = (serde_json::json!({ "in": arguments }), program.expected());
            let built = compiler.build(&path, field, 1);
            let wires =
                built.and_then(|built| built.first_wires(&input.to_string(), expected.len()));
            assert_eq!(wires, Ok(expected), "{compiler:?}, seed {seed}, {input}\n{program}");
        }
    }
}

#[test]
fn bn128() {
    check("bn128", compilers());
}

#[test]
fn bls12381() {
    check("bls12381", compilers());
}

#[test]
fn a_prime_of_256_bits() {
    check("secq256r1", [Compiler::Llzk].into_iter());
}

#[test]
fn primes_of_one_word() {
    check("goldilocks", [Compiler::Llzk].into_iter());
    check("babybear", [Compiler::Llzk].into_iter());
}
