//! The size of the trusted setup that snarkjs needs for a system.

use std::convert::Infallible;

use crate::{ProofSystem, Row, System, Wire, WireTerm};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Setup {
    pub prover: ProofSystem,
    /// Groth16's rows or PLONK's gates, with those that the prover adds for the public signals.
    pub size: u64,
}

impl Setup {
    fn least_power(self) -> u32 {
        match self.prover {
            ProofSystem::Groth16 => 1,
            ProofSystem::Plonk => 3,
        }
    }

    /// The setup must be for at least two to this power.
    pub fn power(self) -> u32 {
        self.size.next_power_of_two().ilog2().max(self.least_power())
    }

    /// By how much the size must fall to fit the power below, if there is one.
    pub fn excess(self) -> Option<u64> {
        (self.power() > self.least_power()).then(|| self.size - (1 << (self.power() - 1)))
    }
}

impl System {
    /// For the prover that the system was made for.
    pub fn setup(&self) -> Setup {
        let (prover, counts) = (self.library.prover, self.counts);
        let mut size = u64::from(counts.public_outputs) + u64::from(counts.public_inputs);
        match prover {
            ProofSystem::Groth16 => size += u64::from(counts.constraints) + 1,
            ProofSystem::Plonk => {
                let Ok(()) = self.try_for_each_row(|row| {
                    size += gates(row) as u64;
                    Ok::<_, Infallible>(())
                });
            }
        }
        Setup { prover, size }
    }
}

/// A gate multiplies two wires and equates a third, or relates three linearly. Each further wire takes
/// a gate that adds it to another.
fn gates(row: Row<'_>) -> usize {
    let wires = |side: &[WireTerm]| {
        Vec::from_iter(side.iter().map(|it| it.0).filter(|&it| it != Wire::ONE))
    };
    let [a, b, mut c] = row.map(wires);
    if !a.is_empty() && !b.is_empty() {
        return a.len() + b.len() + c.len().max(1) - 2;
    }
    if !row[0].is_empty() && !row[1].is_empty() {
        c.extend(a.into_iter().chain(b));
        c.sort_unstable();
        c.dedup();
    }
    c.len().max(3) - 2
}
