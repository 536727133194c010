//! Every level of optimisation gives a system that means what the source says.

use fastrand::Rng;
use llzk_ir::field::{Felt, Field};

use crate::circuits::{Circuit, Features};
use crate::harness::{LEVELS, build, seeds, tiny_field, tuples};
use crate::solutions::relation;

/// No constraint is lost and none is invented, even for a dishonest prover.
#[test]
fn a_system_allows_exactly_what_its_source_allows() {
    for seed in seeds(400) {
        let rng = &mut Rng::with_seed(seed);
        // Integers need a field of four bits, where the search is slow.
        let field = tiny_field(if seed % 16 == 0 { 11 } else { rng.choice([3, 5, 7]).unwrap() });
        let features = Features { hints: true, gadgets: rng.bool() || seed % 16 == 0 };
        let circuit = Circuit::generate(rng, field, features);
        let (text, expected) = (circuit.text(), circuit.relation());
        for level in LEVELS {
            let built = match build(&text, level) {
                Ok(built) => built,
                Err(error) => {
                    let has_witness = tuples(&field, circuit.inputs())
                        .any(|inputs| circuit.honest_output(&inputs).is_some());
                    assert!(!has_witness, "seed {seed}: {error}\n{text}");
                    continue;
                }
            };
            assert_eq!(relation(&built), expected, "seed {seed} at {level:?}\n{text}");
            for inputs in tuples(&field, circuit.inputs()) {
                let witness = built.run(&inputs).ok();
                assert_eq!(
                    witness.as_ref().map(|witness| witness.wires[1]),
                    circuit.honest_output(&inputs),
                    "seed {seed}\n{text}"
                );
                assert!(
                    witness.is_none_or(|witness| built.accepts(&witness.wires)),
                    "seed {seed} at {level:?}\n{text}"
                );
            }
        }
    }
}

#[test]
fn honest_witnesses_pass_and_tampered_ones_fail() {
    let mut witnesses = 0;
    for seed in seeds(150) {
        let rng = &mut Rng::with_seed(seed);
        let field =
            Field::built_in(rng.choice(["bn254", "bn254", "goldilocks", "grumpkin"]).unwrap())
                .unwrap();
        let features = Features { hints: false, gadgets: rng.bool() };
        let circuit = Circuit::generate(rng, field, features);
        let mut element = || match rng.u8(..3) {
            0 => field.reduce([(); 4].map(|()| rng.u64(..)).into()),
            _ => field.small_element(rng.i64(-1..3)),
        };
        let trials: Vec<Vec<Felt>> =
            (0..6).map(|_| (0..circuit.inputs()).map(|_| element()).collect()).collect();
        let text = circuit.text();
        for level in LEVELS {
            let built = build(&text, level);
            for inputs in &trials {
                let witness =
                    built.as_ref().ok().and_then(|built| Some((built, built.run(inputs).ok()?)));
                let output = witness.as_ref().map(|(_, witness)| witness.wires[1]);
                assert_eq!(
                    output,
                    circuit.honest_output(inputs),
                    "seed {seed} at {level:?}\n{text}"
                );
                let Some((built, mut witness)) = witness else { continue };
                assert!(built.accepts(&witness.wires), "seed {seed} at {level:?}\n{text}");
                witness.wires[1] = field.add(witness.wires[1], Felt::ONE);
                assert!(
                    !built.accepts(&witness.wires),
                    "seed {seed} at {level:?} accepts another output\n{text}"
                );
                witnesses += 1;
            }
        }
    }
    assert!(witnesses > 500, "only {witnesses} inputs had a witness");
}
