//! The proofs behind a journal's entries.
//!
//! A test of `x` for zero has the rows `x·inverse = 1 − flag` and `x·flag = 0`.

use llzk_ir::field::Felt;
use llzk_rows::linear::{Coeffs, Term, Var};
use rustc_hash::FxHashMap;

use super::prover::{Combination, Lemma, Prover, Register};
use crate::journal::{Cases, Terms};

/// In the order of the checker's lemma.
pub fn variables(cases: &Cases) -> impl Iterator<Item = Var> {
    let fixed = cases.premises.iter().map(|premise| premise.0);
    [Var::ONE].into_iter().chain(cases.bits.iter().copied()).chain(fixed)
}

pub fn by_cases(coeffs: &Coeffs, cases: &Cases) -> Lemma {
    let positions: FxHashMap<Var, usize> = variables(cases).zip(0..).collect();
    let term = |term: &Term| (coeffs[term.coeff], positions[&term.var]);
    let row = |row: &[Terms; 3]| row.each_ref().map(|side| side.iter().map(term).collect());
    Lemma {
        bits: cases.bits.len(),
        premises: cases.premises.iter().map(|premise| row(&premise.1)).collect(),
        conclusions: cases.conclusions.iter().map(row).collect(),
    }
}

/// Adds up rows, each times the next power of two.
pub fn pack(prover: &mut Prover, rows: &[[Combination; 3]]) -> Option<Register> {
    let (field, mut weight, mut zeros) = (prover.field, Felt::ONE, Vec::new());
    for row in rows {
        let reason = prover.reason(row.each_ref().map(Vec::as_slice))?;
        zeros.extend(
            (!reason.scale.is_zero()).then(|| (field.mul(weight, reason.scale), reason.zero)),
        );
        weight = field.add(weight, weight);
    }
    Some(prover.conclude(&zeros))
}

/// The inverse and `1 − flag`. The first row defines the latter, and the second is
/// `x·(x·inverse − (1 − flag)) − x·(x·inverse − 1)`.
pub fn test(prover: &mut Prover, x: Register) -> [Register; 2] {
    let [inverse, inverts] = prover.inverse(x);
    let product = prover.product(x, inverse);
    let [differs, first_row] = prover.name(product);
    let multiple = prover.product(x, first_row);
    prover.conclude(&[(Felt::ONE, multiple), (prover.field.neg(Felt::ONE), inverts)]);
    [inverse, differs]
}

/// The square and the inverse. `square·inverse − x` is `x·(x·inverse − 1) − inverse·(x² − square)`.
pub fn invert(prover: &mut Prover, x: Register) -> [Register; 2] {
    let [inverse, inverts] = prover.inverse(x);
    let product = prover.product(x, x);
    let [square, squares] = prover.name(product);
    let multiple = prover.product(inverse, squares);
    prover.conclude(&[(Felt::ONE, inverts), (prover.field.neg(Felt::ONE), multiple)]);
    [square, inverse]
}

/// `flag² − flag` is `flag` times the first row, less `inverse` times the second.
pub fn flag_is_bit(
    prover: &mut Prover,
    x: Register,
    inverse: Register,
    flag: Register,
) -> Option<()> {
    let (one, minus_one) = (Felt::ONE, prover.field.neg(Felt::ONE));
    let differs = [(one, Register::ONE), (minus_one, flag)];
    let first = prover.reason([&[(one, x)], &[(one, inverse)], &differs])?;
    let second = prover.reason([&[(one, x)], &[(minus_one, flag)], &[]])?;
    let parts = [(flag, first), (inverse, second)].into_iter().filter(|it| !it.1.scale.is_zero());
    let parts: Vec<_> = parts.map(|(by, row)| (row.scale, prover.product(by, row.zero))).collect();
    prover.conclude(&parts);
    Some(())
}

/// A test whose subject is a shared value plus `offset`.
pub struct Choice {
    pub offset: Felt,
    pub subject: Register,
    pub flag: Register,
}

/// With `w_j = 1/(offset_i − offset_j)`, the inverse of test `i` is `Σ w_j·flag_j` over the others.
/// As the flags add up to 1, its first row is then `Σ w_j` times their second rows.
pub fn one_hot(prover: &mut Prover, choices: &[Choice]) -> Vec<Register> {
    let (field, mut inverses) = (prover.field, FxHashMap::<Felt, Felt>::default());
    let second_row =
        |it: &Choice| prover.reason([&[(Felt::ONE, it.subject)], &[(Felt::ONE, it.flag)], &[]]);
    let rows: Vec<_> = choices.iter().map(second_row).collect();
    let inverse = |own: &Choice| {
        let (mut flags, mut zeros) = (Vec::new(), Vec::new());
        for (other, row) in choices.iter().zip(&rows).filter(|it| it.0.offset != own.offset) {
            let distance = field.sub(own.offset, other.offset);
            let weight = *inverses.entry(distance).or_insert_with(|| field.inv(distance));
            flags.push((weight, other.flag));
            let row = row.filter(|row| !row.scale.is_zero());
            zeros.extend(row.map(|row| (field.mul(weight, row.scale), row.zero)));
        }
        prover.conclude(&zeros);
        prover.sum(&flags)
    };
    choices.iter().map(inverse).collect()
}
