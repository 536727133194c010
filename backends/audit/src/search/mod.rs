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
use llzk_r1cs::linear::Var;
use llzk_r1cs::{System, Wire};
use llzk_witness::{Checks, Program, Runner};

use crate::Deadline;
use crate::prove::Summaries;
use flat::Flat;
use solver::{Deviation, Solver};

/// How many choices are changed one at a time in the first, quick pass over all starting points.
const QUICK: usize = 4;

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
    let count = (system.counts.public_inputs + system.counts.private_inputs) as usize;
    let mut random = fastrand::Rng::with_seed(0);
    let kinds: [fn(&mut fastrand::Rng) -> Felt; 5] = [
        |random| [(); 4].map(|()| random.u64(..)).into(),
        |random| random.bool().into(),
        |_| Felt::ZERO,
        |random| random.u64(..256).into(),
        |_| Felt::ONE,
    ];
    let guesses =
        kinds.map(|kind| (0..count).map(|_| field.reduce(kind(&mut random))).collect::<Vec<_>>());

    let mut runner = Runner::new(program, Checks::On);
    for depth in [QUICK, usize::MAX] {
        let honest = given
            .into_iter()
            .chain(guesses.iter().map(Vec::as_slice))
            .filter_map(|inputs| Some(runner.run(inputs).ok()?.wires));
        let singular =
            flat.divisions().take_while(|_| !deadline.has_passed()).flat_map(|vanishing| {
                let flat = &flat;
                (0..2).filter_map(move |seed| {
                    Solver::new(flat, deadline).solve_with_zeros(&vanishing, seed)
                })
            });
        for first in honest.chain(singular).take_while(|_| !deadline.has_passed()) {
            if let Some((second, free)) = find_second(&flat, &first, depth, deadline) {
                return Some((
                    [first, second].map(|wires| Witness { field, wires }),
                    Wire::from_u32(free.as_u32()),
                ));
            }
        }
    }
    None
}

fn find_second(
    flat: &Flat,
    first: &[Felt],
    depth: usize,
    deadline: Deadline,
) -> Option<(Vec<Felt>, Var)> {
    let choices = Solver::new(flat, deadline).solve_again(first, None)?.choices;
    // A change made early can be hidden by later choices, so try the last, and all of them together.
    let ends =
        [choices.first(), choices.last().filter(|_| choices.len() > 1)].into_iter().flatten();
    let single = |&wire| Some(wire);
    let plans =
        ends.map(single).chain([None]).chain(choices.iter().skip(1).take(depth).map(single));
    let deviations = plans.filter(|_| !choices.is_empty()).flat_map(Deviation::all);
    deviations.take_while(|_| !deadline.has_passed()).find_map(|deviation| {
        let second = Solver::new(flat, deadline).solve_again(first, Some(deviation))?;
        let free = second
            .choices
            .into_iter()
            .find(|wire| second.wires[wire.as_u32() as usize] != first[wire.as_u32() as usize])?;
        flat.is_counterexample([first, &second.wires]).then_some((second.wires, free))
    })
}
