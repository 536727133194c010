//! Proving that outputs are determined.
//!
//! A variable is *determined* if it has the same value in any two solutions with the same inputs.
//! Each unit is summarised once. Its parents use the summary as a rule, and look at its rows only
//! when that is not enough.

mod alias;
mod gauss;
mod nonzero;
mod problem;
mod propagate;

use cranelift_entity::{EntityRef, SecondaryMap};
use llzk_eval::Circuit;
use llzk_r1cs::System;
use llzk_rows::linear::Var;
use llzk_rows::unit::UnitId;

use crate::Deadline;
use problem::{Inlining, Problem};
use propagate::Prover;

/// One entry for each output of a unit: its exposed ports, or main's public outputs.
#[derive(Clone, Default)]
pub struct Summary {
    pub determined: Vec<bool>,
    pub bits: Vec<bool>,
}

pub type Summaries = SecondaryMap<UnitId, Summary>;

impl Summary {
    pub fn is_proved(&self) -> bool {
        self.determined.iter().all(|&determined| determined)
    }
}

/// Whatever is not proved by the deadline is left undetermined.
pub fn summarise(circuit: &Circuit, system: &System, deadline: Deadline) -> Summaries {
    let (mut summaries, mut coeffs) = (Summaries::new(), system.library.coeffs.clone());
    for id in circuit.used_instances().into_iter().filter_map(|instance| system.units[instance]) {
        let unit = &system.library.units[id];
        let (inputs, outputs) = match id == system.main {
            true => (system.counts.inputs(), system.counts.outputs()),
            false => (1..unit.bound_ports, unit.bound_ports..unit.ports.len()),
        };
        let mut known: Vec<Var> = inputs.map(Var::new).collect();
        for inlining in [Inlining::Unproved, Inlining::All] {
            let problem = Problem::new(&system.library, &mut coeffs, &summaries, id, inlining);
            let mut prover = Prover::new(&problem, &mut coeffs, deadline);
            let goals: Vec<Var> =
                outputs.clone().map(|var| problem.representative(Var::new(var))).collect();
            prover.prove(known.iter().map(|&var| problem.representative(var)), &goals);
            summaries[id] = Summary {
                determined: goals.iter().map(|&goal| prover.is_determined(goal)).collect(),
                bits: goals.iter().map(|&goal| problem.bits.contains(goal)).collect(),
            };
            if summaries[id].is_proved() || problem.rules.is_empty() || deadline.has_passed() {
                break;
            }
            let own = (0..unit.bound_ports + unit.slots.len()).map(Var::new);
            known = own.filter(|&var| prover.is_determined(problem.representative(var))).collect();
        }
    }
    summaries
}
