//! Proving with arkworks, from files that `llzk build` wrote and a program that threads share.

#[path = "groth16/prover.rs"]
mod prover;

use ark_bn254::Fr;
use llzk::witness::{Checks, Runner};
use llzk::{BuildOptions, Source};
use llzk_r1cs::arkworks::assignment;
use prover::Prover;

#[test]
fn a_proof_verifies_for_the_right_output_only() {
    let (folder, options) = (tempfile::tempdir().unwrap(), BuildOptions::default());
    let source = Source::load("examples/poseidon/poseidon.llzk".as_ref(), &options).unwrap();
    llzk::build(source, &options)
        .unwrap()
        .write_files(folder.path(), "hash".as_ref(), false, |_| ())
        .unwrap();
    let program = llzk::read_program(&folder.path().join("hash.wgen")).unwrap();

    let compute = |json: &str| {
        Runner::new(&program, Checks::On).run(&program.read_inputs(json).unwrap()).unwrap()
    };
    let witnesses = std::thread::scope(|scope| {
        ["[1, 2]", "[3, 4]"]
            .map(|json| scope.spawn(move || compute(json)))
            .map(|thread| thread.join().unwrap())
    });
    let [proved, other] = witnesses.map(|witness| assignment::<Fr>(&witness).unwrap());

    let prover = Prover::new(&folder.path().join("hash.r1cs"));
    let proof = prover.prove(&proved);
    assert!(prover.verifies(&proof, &proved));
    assert!(!prover.verifies(&proof, &other));
}
