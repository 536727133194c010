//! Searching for two witnesses with the same inputs and different outputs.
//!
//! The first comes from the witness program, or from solving for inputs that make a factor vanish.
//! The second is solved for from the same inputs, with other choices where the rows leave any.

mod flat;
mod solver;
mod symbolic;

use llzk_eval::Circuit;
use llzk_ir::field::Felt;
use llzk_r1cs::iden3::Witness;
use llzk_r1cs::{System, Wire};
use llzk_rows::linear::Var;
use llzk_runtime::{Checks, Program, Runner};

use crate::Deadline;
use crate::prove::Summaries;
use flat::Flat;
use solver::{Deviation, Solver};

/// How many plans each starting point gets before any gets more.
const QUICK_PLANS: usize = 7;
/// How many wires the starting points that wait for their other plans may hold together.
const MOST_WAITING_WIRES: usize = 1 << 24;

/// The one choice to change, or `None` for all of them together.
type Plan = Option<Var>;

/// Two checked witnesses, and the first wire at which the second made another choice.
pub fn search(
    circuit: &mut Circuit,
    system: &System,
    program: &Program,
    summaries: &Summaries,
    given: Option<&[Felt]>,
    deadline: Deadline,
) -> Option<([Witness; 2], Wire)> {
    let (flat, field) = (Flat::new(circuit, system, summaries), system.field());
    let mut random = fastrand::Rng::with_seed(0);
    let kinds: [fn(&mut fastrand::Rng) -> Felt; 5] = [
        |random| [(); 4].map(|()| random.u64(..)).into(),
        |random| random.bool().into(),
        |_| Felt::ZERO,
        |random| random.u64(..256).into(),
        |_| Felt::ONE,
    ];
    let guesses = kinds
        .map(|kind| Vec::from_iter(flat.inputs.clone().map(|_| field.reduce(kind(&mut random)))));

    let mut runner = Runner::new(program, Checks::On);
    let honest = given
        .into_iter()
        .chain(guesses.iter().map(Vec::as_slice))
        .filter_map(|inputs| Some(runner.run(inputs).ok()?.wires));
    let singular = flat.divisions().take_while(|_| !deadline.has_passed()).flat_map(|vanishing| {
        let flat = &flat;
        (0..2)
            .filter_map(move |seed| Solver::new(flat, deadline).solve_with_zeros(&vanishing, seed))
    });
    let attempt = |first: &[Felt], plans: &[Plan]| {
        let (second, free) = find_second(&flat, first, plans, deadline)?;
        let witnesses = [first.to_vec(), second].map(|wires| Witness { field, wires });
        Some((witnesses, Wire::from_u32(free.as_u32())))
    };

    let mut waiting = Vec::new();
    for first in honest.chain(singular).take_while(|_| !deadline.has_passed()) {
        let mut quick = plans(&flat, &first, deadline);
        let others = quick.split_off(quick.len().min(QUICK_PLANS));
        if let Some(found) = attempt(&first, &quick) {
            return Some(found);
        }
        if !others.is_empty() && waiting.len() * first.len() < MOST_WAITING_WIRES {
            waiting.push((first, others));
        }
    }
    waiting.iter().find_map(|(first, plans)| attempt(first, plans))
}

/// The ways to depart from a witness, the most promising first.
fn plans(flat: &Flat, first: &[Felt], deadline: Deadline) -> Vec<Plan> {
    let solution = Solver::new(flat, deadline).solve_again(first, None);
    let choices = solution.map_or_else(Vec::new, |solution| solution.choices);
    let mut choices = choices.into_iter().map(Some);
    let Some(earliest) = choices.next() else { return Vec::new() };
    // A change made early can be hidden by later choices, so try the last, and all of them together.
    let latest = choices.next_back();
    [earliest].into_iter().chain(latest).chain([None]).chain(choices).collect()
}

fn find_second(
    flat: &Flat,
    first: &[Felt],
    plans: &[Plan],
    deadline: Deadline,
) -> Option<(Vec<Felt>, Var)> {
    let deviations = plans.iter().copied().flat_map(Deviation::all);
    deviations.take_while(|_| !deadline.has_passed()).find_map(|deviation| {
        let second = Solver::new(flat, deadline).solve_again(first, Some(deviation))?;
        let free = second
            .choices
            .into_iter()
            .find(|wire| second.wires[wire.as_u32() as usize] != first[wire.as_u32() as usize])?;
        flat.is_counterexample([first, &second.wires]).then_some((second.wires, free))
    })
}
