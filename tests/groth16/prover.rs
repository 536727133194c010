//! Groth16 with arkworks, over an `.r1cs` file and a throwaway key.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use ark_bn254::{Bn254, Fr};
use ark_groth16::{Groth16, Proof, ProvingKey, prepare_verifying_key};
use ark_relations::gr1cs::{
    self, ConstraintSynthesizer, ConstraintSystemRef, LinearCombination, Variable,
};
use ark_std::UniformRand;
use llzk_r1cs::arkworks::Matrices;

pub struct Prover {
    pub system: Matrices<Fr>,
    key: ProvingKey<Bn254>,
}

impl Prover {
    pub fn new(r1cs: &Path) -> Self {
        let system = Matrices::read(BufReader::new(File::open(r1cs).unwrap())).unwrap();
        let rng = &mut ark_std::test_rng();
        let key = Groth16::<Bn254>::generate_random_parameters_with_reduction(Keying(&system), rng);
        Self { key: key.unwrap(), system }
    }

    pub fn prove(&self, wires: &[Fr]) -> Proof<Bn254> {
        let (Self { system, key }, rng) = (self, &mut ark_std::test_rng());
        let (public, rows) = (system.instance_variables, system.matrices[0].len());
        let (r, s) = (Fr::rand(rng), Fr::rand(rng));
        Groth16::<Bn254>::create_proof_with_reduction_and_matrices(
            key,
            r,
            s,
            &system.matrices,
            public,
            rows,
            wires,
        )
        .unwrap()
    }

    /// For the public ones among these wires.
    pub fn verifies(&self, proof: &Proof<Bn254>, wires: &[Fr]) -> bool {
        let public = &wires[1..self.system.instance_variables];
        Groth16::<Bn254>::verify_proof(&prepare_verifying_key(&self.key.vk), proof, public).unwrap()
    }
}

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
