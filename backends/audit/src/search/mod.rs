//! Searching as a cheating prover would.
//!
//! From a valid input, the search descends to a suspect wire and changes it. It tries that in the
//! wire's own component, then in each ancestor. It also changes inputs, with the suspects held.
//! Whenever main's rows are satisfied, the result is compared with what the witness code says.

mod cheats;
mod evidence;
mod player;
mod scene;
mod solver;
mod stage;
mod suggest;
mod symbolic;
mod values;

use std::collections::BTreeSet;
use std::ops::ControlFlow;
use std::rc::Rc;

use cranelift_entity::{EntitySet, SecondaryMap};
use fastrand::Rng;
use llzk_eval::{Circuit, Effect, InstanceId};
use llzk_facts::Deadline;
use llzk_ir::field::Felt;
use llzk_r1cs::System;
use llzk_r1cs::iden3::Witness;
use llzk_rows::linear::Var;
use llzk_runtime::{Cause, Failure};
use llzk_witness::Parts;

use self::player::{Arg, Cheat, Play, Player};
use crate::names::Site;
use crate::prove::Unproved;
use crate::study::{Demand, Studies, Subject};

/// How many valid inputs are kept to start from, and how many wires their plays may hold.
const MOST_STARTS: usize = 16;
const MOST_KEPT_VALUES: usize = 1 << 19;

pub struct Setting<'a> {
    circuit: &'a Circuit,
    system: &'a System,
    studies: &'a Studies,
    parts: &'a Parts,
    deadline: Deadline,
    suspects: SecondaryMap<InstanceId, EntitySet<Var>>,
    /// The instances with claims in doubt, in the order of their rounds.
    targets: Vec<InstanceId>,
    /// The instances that are solved where their witness code fails.
    is_doubtful: EntitySet<InstanceId>,
}

impl<'a> Setting<'a> {
    pub fn new(
        circuit: &'a Circuit,
        system: &'a System,
        studies: &'a Studies,
        parts: &'a Parts,
        unproved: &[Unproved],
        deadline: Deadline,
    ) -> Self {
        let mut suspects = SecondaryMap::<InstanceId, EntitySet<Var>>::new();
        for it in unproved {
            if let Subject::Signal(var) = studies[it.instance].claims[it.claim].subject {
                suspects[it.instance].insert(var);
            }
        }
        let is_loose = |it: &&Unproved| {
            let claim = &studies[it.instance].claims[it.claim];
            matches!((&claim.demand, claim.subject), (Demand::Unprovable, Subject::Signal(_)))
        };
        let [loose, all] =
            [Vec::from_iter(unproved.iter().filter(is_loose)), unproved.iter().collect()].map(
                |claims| Vec::from_iter(BTreeSet::from_iter(claims.iter().map(|it| it.instance))),
            );
        // A polynomial that no constraint states is the likeliest fault, so those get most rounds.
        let mut likely = loose.iter().copied().cycle();
        let targets = all.into_iter().flat_map(|it| [likely.next(), likely.next(), Some(it)]);
        let targets = targets.flatten().collect();
        // With nothing in doubt, the search tests whether hints compute what the rows fix.
        let is_doubtful = match unproved {
            [] => ancestors(circuit, circuit.used_instances()),
            _ => ancestors(circuit, unproved.iter().map(|it| it.instance)),
        };
        Self { circuit, system, studies, parts, deadline, suspects, targets, is_doubtful }
    }

    /// Whether a constraint or an assertion fails, and not an operation or a limit.
    fn is_refusal(&self, failure: &Failure) -> bool {
        let Circuit { instances, hints, .. } = self.circuit;
        let lists = instances
            .values()
            .map(|it| &it.effects)
            .chain(hints.routines.values().map(|it| &it.effects));
        match &failure.cause {
            Cause::Constraint => true,
            Cause::Trap(message) => lists
                .flat_map(|effects| effects.values().filter_map(Effect::assertion))
                .any(|it| *it.message == **message),
            _ => false,
        }
    }
}

/// The instances, and all that contain one.
fn ancestors(circuit: &Circuit, of: impl IntoIterator<Item = InstanceId>) -> EntitySet<InstanceId> {
    let mut found = EntitySet::new();
    found.extend(of);
    for (id, instance) in &circuit.instances {
        if instance.children().any(|(_, child)| found.contains(child.instance)) {
            found.insert(id);
        }
    }
    found
}

/// Checked witnesses.
pub enum Finding {
    /// With the same inputs and different outputs.
    Pair {
        witnesses: [Witness; 2],
        departure: Option<Site>,
    },
    Forgery {
        witness: Witness,
        inputs: Vec<Felt>,
        refusal: Failure,
        departure: Option<Site>,
    },
}

/// Why a search ended with no finding.
pub struct Miss {
    pub has_valid_input: bool,
}

type Flow = ControlFlow<Box<Finding>>;

struct Search<'a> {
    setting: &'a Setting<'a>,
    player: Player<'a>,
    rng: Rng,
    /// Solutions of main that the witness code does not contradict.
    starts: Vec<Rc<Play>>,
}

/// It ends after so many rounds, or at the deadline.
pub fn search(setting: &Setting<'_>, given: Option<&[Felt]>, rounds: u64) -> Result<Finding, Miss> {
    let (player, rng) = (Player::new(setting), Rng::with_seed(0));
    let mut search = Search { setting, player, rng, starts: Vec::new() };
    match search.run(given, rounds) {
        ControlFlow::Break(finding) => Ok(*finding),
        ControlFlow::Continue(()) => Err(Miss { has_valid_input: !search.starts.is_empty() }),
    }
}

impl Search<'_> {
    fn run(&mut self, given: Option<&[Felt]>, rounds: u64) -> Flow {
        let Setting { circuit, suspects, targets, deadline, .. } = self.setting;
        if let Some(given) = given {
            self.try_start(&Arg::all(given, false), &Cheat::default(), None)?;
        }
        for round in (0..rounds as usize).take_while(|_| !deadline.has_passed()) {
            if self.starts.is_empty() || round % 8 == 7 {
                self.guess(round / if self.starts.is_empty() { 1 } else { 8 })?;
            }
            // The first is the user's own, or else the most general.
            let at = if self.rng.bool() { 0 } else { self.rng.usize(..self.starts.len().max(1)) };
            let Some(start) = self.starts.get(at).cloned() else { continue };
            match targets.get(round % targets.len().max(1)) {
                Some(&target) if !suspects[target].is_empty() => {
                    self.cheat_in(target, &start, round / targets.len())?
                }
                _ if circuit.instances[circuit.main].inputs.is_empty() && targets.is_empty() => {
                    break;
                }
                _ => self.change_inputs(&start, &Cheat::default(), &[])?,
            }
        }
        Flow::Continue(())
    }

    /// Makes up inputs, and lets the rows mend those that they can.
    fn guess(&mut self, count: usize) -> Flow {
        let (circuit, kind) =
            (self.setting.circuit, values::GUESSES[count % values::GUESSES.len()]);
        let inputs = circuit.instances[circuit.main].inputs.iter();
        let inputs = Vec::from_iter(inputs.map(|_| circuit.field.reduce(kind(&mut self.rng))));
        if self.try_start(&Arg::all(&inputs, false), &Cheat::default(), None)?.is_none() {
            self.try_start(&Arg::all(&inputs, true), &Cheat::default(), None)?;
        }
        Flow::Continue(())
    }

    /// Changes an input or two, mostly from the front of `near`, and holds what the cheat names.
    fn change_inputs(&mut self, start: &Rc<Play>, held: &Cheat, near: &[usize]) -> Flow {
        let (field, inputs) = (&self.setting.circuit.field, &start.args);
        let (mut fixed, mut open) = (Arg::all(inputs, false), Arg::all(inputs, true));
        for _ in (0..self.rng.usize(2..=4) / 2).filter(|_| !inputs.is_empty()) {
            let front = near.len().min(1 << self.rng.u32(..=near.len().max(1).ilog2() + 1));
            let at = self.rng.choice(&near[..front]).copied().filter(|_| self.rng.u8(..8) > 0);
            let at = at.unwrap_or_else(|| self.rng.usize(..inputs.len()));
            fixed[at].value = values::instead_of(inputs[at], inputs, field, &mut self.rng);
            open[at] = fixed[at];
        }
        if self.try_start(&fixed, held, Some(start))?.is_none() {
            self.try_start(&open, held, Some(start))?;
        }
        Flow::Continue(())
    }

    /// Solves main and judges the result, which is then kept as a start.
    fn try_start(
        &mut self,
        args: &[Arg],
        cheat: &Cheat,
        earlier: Option<&Rc<Play>>,
    ) -> ControlFlow<Box<Finding>, Option<Rc<Play>>> {
        let solved =
            self.player.solve(self.setting.circuit.main, args, cheat, earlier.map(|it| &**it));
        let Some(play) = solved.map(Rc::new) else { return ControlFlow::Continue(None) };
        self.judge(&play, earlier)?;
        let size = play.solution.as_ref().map_or(0, |it| it.values.len());
        if self.starts.len() < MOST_STARTS.min(1 + MOST_KEPT_VALUES / size.max(1)) {
            self.starts.push(Rc::clone(&play));
        } else if self.starts.len() > 1 {
            let at = self.rng.usize(1..self.starts.len());
            self.starts[at] = Rc::clone(&play);
        }
        ControlFlow::Continue(Some(play))
    }

    /// Whether a solution of main is evidence, beside an earlier one or beside the witness code.
    fn judge(&mut self, play: &Play, earlier: Option<&Rc<Play>>) -> Flow {
        let finding = match earlier.filter(|earlier| earlier.args == play.args) {
            Some(earlier) => self.pair(earlier, play),
            None => match self.player.honestly(self.setting.circuit.main, play.args.clone()) {
                Ok(honest) => self.pair(&honest, play),
                Err(refusal) => self.forgery(play, refusal),
            },
        };
        finding.map_or(Flow::Continue(()), |finding| Flow::Break(Box::new(finding)))
    }

    fn pair(&mut self, first: &Play, second: &Play) -> Option<Finding> {
        (first.results != second.results).then_some(())?;
        let witnesses = self.player.witnesses([first, second])?;
        let ([ours, theirs], counts) =
            (witnesses.each_ref().map(|it| &it.wires), self.setting.system.counts);
        (ours[counts.inputs()] == theirs[counts.inputs()]
            && ours[counts.outputs()] != theirs[counts.outputs()])
        .then_some(())?;
        let departure = self.player.departure(self.setting.circuit.main, second);
        Some(Finding::Pair { witnesses, departure })
    }

    fn forgery(&mut self, play: &Play, refusal: Failure) -> Option<Finding> {
        self.setting.is_refusal(&refusal).then_some(())?;
        let (circuit, [witness]) = (self.setting.circuit, self.player.witnesses([play])?);
        let in_order = circuit.inputs_in_wire_order().into_iter().flat_map(|it| &play.args[it.1]);
        in_order.eq(&witness.wires[self.setting.system.counts.inputs()]).then_some(())?;
        let departure = self.player.departure(circuit.main, play);
        Some(Finding::Forgery { witness, inputs: play.args.clone(), refusal, departure })
    }
}
