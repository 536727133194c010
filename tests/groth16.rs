//! Proving with arkworks, from files that `llzk build` wrote and a program that threads share.

use std::fs::File;
use std::io::BufReader;

use ark_bn254::{Bn254, Fr};
use ark_groth16::{Groth16, prepare_verifying_key};
use ark_relations::gr1cs::{
    self, ConstraintSynthesizer, ConstraintSystemRef, LinearCombination, Variable,
};
use ark_std::UniformRand;
use llzk::witness::{Checks, Runner};
use llzk::{BuildOptions, Source};
use llzk_r1cs::arkworks::{Matrices, assignment};

/// arkworks makes keys only from a circuit, so this restates the matrices as one.
struct Keying<'a>(&'a Matrices<Fr>);

impl ConstraintSynthesizer<Fr> for Keying<'_> {
    fn generate_constraints(self, system: ConstraintSystemRef<Fr>) -> gr1cs::Result<()> {
        let unknown = || Err(gr1cs::SynthesisError::AssignmentMissing);
        let public = (1..self.0.instance_variables).map(|_| system.new_input_variable(unknown));
        let private = (0..self.0.witness_variables).map(|_| system.new_witness_variable(unknown));
        let columns: Vec<Variable> = [Ok(Variable::One)]
            .into_iter()
            .chain(public)
            .chain(private)
            .collect::<Result<_, _>>()?;
        let combination = |row: &[(Fr, usize)]| {
            LinearCombination(row.iter().map(|&(coeff, column)| (coeff, columns[column])).collect())
        };
        let [a, b, c] = &self.0.matrices;
        (0..a.len()).try_for_each(|row| {
            system.enforce_r1cs_constraint(
                || combination(&a[row]),
                || combination(&b[row]),
                || combination(&c[row]),
            )
        })
    }
}

#[test]
fn a_proof_verifies_for_the_right_output_only() {
    let (folder, options) = (tempfile::tempdir().unwrap(), BuildOptions::default());
    let source = Source::load("examples/poseidon/poseidon.llzk".as_ref(), &options).unwrap();
    llzk::build(source, &options)
        .unwrap()
        .write_files(folder.path(), "hash".as_ref(), false, |_| ())
        .unwrap();
    let program = llzk::read_program(&folder.path().join("hash.wgen")).unwrap();
    let system =
        Matrices::<Fr>::read(BufReader::new(File::open(folder.path().join("hash.r1cs")).unwrap()))
            .unwrap();

    let compute = |json: &str| {
        Runner::new(&program, Checks::On).run(&program.read_inputs(json).unwrap()).unwrap()
    };
    let witnesses = std::thread::scope(|scope| {
        ["[1, 2]", "[3, 4]"]
            .map(|json| scope.spawn(move || compute(json)))
            .map(|thread| thread.join().unwrap())
    });
    let [proved, other] = witnesses.map(|witness| assignment::<Fr>(&witness).unwrap());

    let rng = &mut ark_std::test_rng();
    let key =
        Groth16::<Bn254>::generate_random_parameters_with_reduction(Keying(&system), rng).unwrap();
    let (public, rows) = (system.instance_variables, system.matrices[0].len());
    let (r, s) = (Fr::rand(rng), Fr::rand(rng));
    let proof = Groth16::<Bn254>::create_proof_with_reduction_and_matrices(
        &key,
        r,
        s,
        &system.matrices,
        public,
        rows,
        &proved,
    )
    .unwrap();

    let verifies = |wires: &[Fr]| {
        Groth16::<Bn254>::verify_proof(&prepare_verifying_key(&key.vk), &proof, &wires[1..public])
            .unwrap()
    };
    assert!(verifies(&proved));
    assert!(!verifies(&other));
}
