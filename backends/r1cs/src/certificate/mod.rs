//! Making the certificate that `llzk-checker` checks. Nothing here is trusted.
//!
//! 1. `linear` solves the file's linear rows, so that all that they imply becomes an identity.
//! 2. `replay` reads the [journals](crate::journal) back, once for each placement. That gives a
//!    register to each wire of `-O0`, and proves again the rows that went.
//! 3. Each reference row is then zero, or a multiple of a proved zero, which `prover` finds by its
//!    values at random points.
//!
//! A step whose premises are missing is left out, so for a file that lacks a row, the checker names
//! a row of the reference and not a place in the certificate.

mod lemmas;
mod linear;
mod prover;
mod replay;
mod zeros;

use cranelift_entity::EntityRef;
use llzk_checker::r1cs::R1cs;
use llzk_eval::Circuit;
use llzk_ir::field::Felt;

use crate::{System, Wire};
use prover::{Prover, Register};

/// What a certificate is about.
pub struct Claim<'a> {
    /// It must have the wires of the optimised system. Its rows are taken as they are.
    pub optimised: &'a R1cs<'a>,
    pub reference: &'a R1cs<'a>,
    /// The wire at `-O0` that a wire of the reference stands for, if that is known.
    pub counterpart: &'a dyn Fn(usize) -> Option<Wire>,
}

/// `optimised` must have been lowered with [`Options::record`](crate::Options::record), and `plain`
/// at `-O0`.
pub fn certificate(
    circuit: &Circuit,
    optimised: &System,
    plain: &System,
    claim: &Claim,
) -> Vec<u8> {
    assert_eq!(claim.optimised.wires, optimised.counts.wires as usize);
    let mut prover = Prover::new(claim.optimised);
    linear::solve(&mut prover, claim.optimised);
    (0..claim.optimised.rows()).for_each(|row| _ = prover.state_row(claim.optimised, row));
    let ours = replay::replay(&mut prover, circuit, optimised, plain);

    let reference = claim.reference;
    let mut wires: Vec<Option<Register>> = (0..reference.wires)
        .map(|wire| match wire < reference.interface() {
            true => Some(prover.wire(wire)),
            false => ours[(claim.counterpart)(wire)?.index()].expand(),
        })
        .collect();
    if wires.contains(&None) {
        (0..reference.rows())
            .for_each(|row| _ = define_by_row(&mut prover, reference, row, &mut wires));
    }
    let wires: Vec<Register> = wires.into_iter().map(|it| it.unwrap_or(prover.zero)).collect();
    if let Some(absurd) = prover.reason([&[], &[], &[(Felt::ONE, Register::ONE)]]) {
        (0..reference.rows())
            .for_each(|row| from_absurdity(&mut prover, reference, row, &wires, absurd.zero));
    }
    prover.finish(reference, &wires)
}

/// Where the linear rows have no solution, a constant is a zero, and so is any multiple of it.
fn from_absurdity(
    prover: &mut Prover,
    reference: &R1cs,
    row: usize,
    wires: &[Register],
    constant: Register,
) {
    let [a, b, c] = reference.row(row).map(|side| {
        prover.sum(&Vec::from_iter(side.terms().map(|(wire, coeff)| (coeff, wires[wire]))))
    });
    let product = prover.product(a, b);
    let row = prover.sum(&[(Felt::ONE, product), (prover.field.neg(Felt::ONE), c)]);
    let zero = prover.product(row, constant);
    prover.conclude(&[(Felt::ONE, zero)]);
}

/// If a row has one wire with no register, and that in `C`, gives it the value that fits.
fn define_by_row(
    prover: &mut Prover,
    reference: &R1cs,
    row: usize,
    wires: &mut [Option<Register>],
) -> Option<()> {
    let [a, b, c] = reference.row(row);
    let (unknown, coeff) = c.terms().find(|&(wire, _)| wires[wire].is_none())?;
    let known = |(wire, coeff): (usize, Felt)| Some((coeff, wires[wire]?));
    let [a, b]: [Option<Vec<_>>; 2] = [a, b].map(|side| side.terms().map(known).collect());
    let rest: Option<Vec<_>> = c.terms().filter(|term| term.0 != unknown).map(known).collect();
    wires[unknown] = Some(prover.solve([a?, b?, rest?], coeff));
    Some(())
}
