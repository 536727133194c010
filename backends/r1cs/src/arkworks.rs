//! Constraint matrices and wire values in the form that arkworks provers take.

use std::io::{BufRead, Seek};

use ark_ff::PrimeField;
use cranelift_entity::EntityRef;
use llzk_ir::field::{Felt, Field};

use crate::Counts;
use crate::iden3::{R1csReader, ReadError, Witness};
use crate::lower::System;
use crate::stamp::Row;

/// Each row's coefficients and their columns, as in `ark_relations::gr1cs::Matrix`.
pub type Matrix<F> = Vec<Vec<(F, usize)>>;

/// Columns are wires: arkworks too puts the constant first, and then what is public.
pub struct Matrices<F> {
    /// A, B and C.
    pub matrices: [Matrix<F>; 3],
    /// The constant and the public wires.
    pub instance_variables: usize,
    pub witness_variables: usize,
}

#[derive(Debug, thiserror::Error)]
pub enum ConvertError {
    #[error("the circuit is over another field, with the prime {0}")]
    Field(Felt),
    #[error(transparent)]
    Read(#[from] ReadError),
}

fn check_field<F: PrimeField>(field: Field) -> Result<(), ConvertError> {
    let prime = field.prime();
    let is_same = F::MODULUS_BIT_SIZE as usize == field.bits() && element::<F>(prime).is_zero();
    if is_same { Ok(()) } else { Err(ConvertError::Field(prime)) }
}

fn element<F: PrimeField>(value: Felt) -> F {
    value.to_u64().map_or_else(|| F::from_le_bytes_mod_order(&value.to_le_bytes()), F::from)
}

impl<F: PrimeField> Matrices<F> {
    fn empty(field: Field, counts: Counts) -> Result<Self, ConvertError> {
        check_field::<F>(field)?;
        let instance_variables = 1 + counts.public_outputs as usize + counts.public_inputs as usize;
        let witness_variables = (counts.wires as usize).saturating_sub(instance_variables);
        Ok(Self { matrices: Default::default(), instance_variables, witness_variables })
    }

    fn push(&mut self, row: Row<'_>) -> Result<(), ConvertError> {
        for (matrix, side) in self.matrices.iter_mut().zip(row) {
            matrix.push(side.iter().map(|&(wire, coeff)| (element(coeff), wire.index())).collect());
        }
        Ok(())
    }

    pub fn of(system: &System) -> Result<Self, ConvertError> {
        let mut matrices = Self::empty(system.field(), system.counts)?;
        system.try_for_each_row(|row| matrices.push(row)).map(|()| matrices)
    }

    /// Reads an `.r1cs` file.
    pub fn read(input: impl BufRead + Seek) -> Result<Self, ConvertError> {
        let mut reader = R1csReader::open(input)?;
        let mut matrices = Self::empty(reader.field(), reader.counts)?;
        reader.try_for_each_row(|row| matrices.push(row)).map(|()| matrices)
    }
}

/// The value of each column.
pub fn assignment<F: PrimeField>(witness: &Witness) -> Result<Vec<F>, ConvertError> {
    check_field::<F>(witness.field)?;
    Ok(witness.wires.iter().map(|&wire| element(wire)).collect())
}
