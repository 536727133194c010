//! Checks a certificate that an optimised `.r1cs` file proves nothing that a reference one does not.
//!
//! **The claim.** For each solution of the optimised rows there is a solution of the reference rows
//! with the same outputs, public inputs and private inputs.
//!
//! **The proof** is a straight-line program. Fix a solution of the optimised rows. Each *register* is
//! a polynomial in its wires and in further *unknowns*, which steps define in ways that cannot fail.
//! So each register has a *true value*. Steps keep two promises: the true value of a register that is
//! marked as a zero is 0, and that of one marked as a bit is 0 or 1. At the end the certificate names
//! a register for each reference wire, and shows that each reference row is a multiple of a zero.
//! The true values of those registers are the solution that was claimed.
//!
//! **Identities** between polynomials are tested at a random point, so a register is only a field
//! element and a bound on its degree. [`chance`] says how many points that takes.
//!
//! This crate searches for nothing, and knows nothing of the compiler but its field arithmetic.
//! `docs/certificates.md` specifies the format.

mod bytes;
mod cases;
pub mod chance;
mod digits;
mod machine;
pub mod r1cs;

pub use machine::{MAGIC, Step, VERSION};

use machine::Machine;
use r1cs::R1cs;

/// Why a certificate is not accepted. Faults that come earlier in a check compare as less.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
pub enum Refusal {
    #[error("the two systems differ in their {0}")]
    Headers(&'static str),
    #[error("the system has no source of random numbers")]
    NoRandomness,
    #[error("the modulus is not a prime")]
    Composite,
    #[error("the certificate is wrong before byte {offset}: {fault}")]
    Certificate { offset: usize, fault: Fault },
    /// Rows are counted from 0.
    #[error("constraint {0} of the reference does not follow")]
    Row(usize),
}

/// What is wrong with a file, or with one step.
pub type Fault = &'static str;

fn require(condition: bool, fault: Fault) -> Result<(), Fault> {
    if condition { Ok(()) } else { Err(fault) }
}

/// Accepts a false claim with a probability below 2^-128.
pub fn check(optimised: &R1cs, reference: &R1cs, certificate: &[u8]) -> Result<(), Refusal> {
    check_to_within(128, optimised, reference, certificate)
}

/// Accepts a false claim with a probability below 2^-`security`.
pub fn check_to_within(
    security: u32,
    optimised: &R1cs,
    reference: &R1cs,
    certificate: &[u8],
) -> Result<(), Refusal> {
    compare_headers(optimised, reference)?;
    let mut dice = chance::Dice::new(optimised.field).ok_or(Refusal::NoRandomness)?;
    dice.confirm_prime(security).then_some(()).ok_or(Refusal::Composite)?;
    let (mut points, mut degree, mut first_refusal) = (0, 1, None::<Refusal>);
    // In a small field one point may miss a fault and meet a later one, so a refusal ends nothing.
    while points < chance::points_needed(&optimised.field, degree, security) {
        let mut machine = Machine::new(optimised, reference, certificate, &mut dice);
        first_refusal = first_refusal.into_iter().chain(machine.run().err()).min();
        (points, degree) = (points + 1, degree.max(machine.highest_degree));
    }
    first_refusal.map_or(Ok(()), Err)
}

/// Whether the systems have the same field, and as many outputs and inputs of each kind.
pub fn compare_headers(optimised: &R1cs, reference: &R1cs) -> Result<(), Refusal> {
    let agreements = [
        (optimised.field == reference.field, "prime"),
        (optimised.outputs == reference.outputs, "number of outputs"),
        (optimised.public_inputs == reference.public_inputs, "number of public inputs"),
        (optimised.private_inputs == reference.private_inputs, "number of private inputs"),
    ];
    agreements
        .into_iter()
        .try_for_each(|(same, what)| require(same, what))
        .map_err(Refusal::Headers)
}
