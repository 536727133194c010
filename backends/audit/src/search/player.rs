//! Running instances: honestly and fast by their witness code, or by solving their rows.

use std::rc::Rc;

use cranelift_entity::{EntityRef, EntitySet, PrimaryMap};
use llzk_eval::{InstanceId, NodeId};
use llzk_ir::field::Felt;
use llzk_r1cs::{Slot, WireMap};
use llzk_rows::linear::{Coeffs, Term, Var};
use llzk_runtime::{Checks, Failure, Runner, Window};
use rustc_hash::FxHashMap;

use super::Setting;
use super::solver::Solver;
use super::stage::{CallId, Stage, Stages};

/// How a solution departs from the witness code, in the terms of a stage.
#[derive(Clone, Default)]
pub struct Cheat {
    /// Only the last may be other than [`Change::To`].
    pub changes: Vec<(Var, Change)>,
    /// Combinations that must be 0, besides the rows.
    pub zeros: Vec<Vec<Term>>,
    pub below: Option<(CallId, Box<Self>)>,
}

impl Cheat {
    /// The cheat as the stage that makes the call sees it.
    pub fn within(self, call: CallId) -> Self {
        Self { below: Some((call, Box::new(self))), ..Self::default() }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Change {
    To(Felt),
    /// To another value that the rows allow, if they allow few.
    OtherRoot,
    /// With the other bits of its sum, it spells the value plus p.
    Wrapped,
}

#[derive(Clone, Copy)]
pub struct Arg {
    pub value: Felt,
    /// Whether the rows may give it another value.
    pub is_open: bool,
}

impl Arg {
    pub fn all(values: &[Felt], is_open: bool) -> Vec<Self> {
        values.iter().map(|&value| Self { value, is_open }).collect()
    }
}

/// Values that satisfy the rows of an instance and of all below it.
pub struct Play {
    pub args: Vec<Felt>,
    pub results: Vec<Felt>,
    /// `None` if they are the honest ones.
    pub solution: Option<Solution>,
}

pub struct Solution {
    /// One for each variable of the stage.
    pub values: Vec<Felt>,
    pub calls: PrimaryMap<CallId, Rc<Play>>,
    /// The suspects that the rows left open.
    pub choices: EntitySet<Var>,
}

pub struct Player<'a> {
    pub setting: &'a Setting<'a>,
    pub coeffs: Coeffs,
    checked: Runner<'a>,
    unchecked: Runner<'a>,
    stages: Stages<'a>,
    no_wires: WireMap,
}

impl<'a> Player<'a> {
    pub fn new(setting: &'a Setting<'a>) -> Self {
        let [checked, unchecked] =
            [Checks::On, Checks::Off].map(|it| Runner::new(&setting.parts.program, it));
        let coeffs = setting.system.library.coeffs.clone();
        Self {
            setting,
            coeffs,
            checked,
            unchecked,
            stages: Stages::new(),
            no_wires: Vec::new().into(),
        }
    }

    pub fn stage(&mut self, id: InstanceId) -> Rc<Stage<'a>> {
        Rc::clone(
            self.stages[id]
                .get_or_insert_with(|| Rc::new(Stage::new(self.setting, &mut self.coeffs, id))),
        )
    }

    pub fn honestly(&mut self, id: InstanceId, args: Vec<Felt>) -> Result<Play, Failure> {
        let window = Window { map: &self.no_wires, base: Slot::FIRST, values: &mut [] };
        let results = self.checked.run_part(self.setting.parts.procedures[id], &args, window)?;
        Ok(Play { args, results, solution: None })
    }

    /// Calls with the arguments that they had in `earlier` are not run again.
    pub fn solve(
        &mut self,
        id: InstanceId,
        args: &[Arg],
        cheat: &Cheat,
        earlier: Option<&Play>,
    ) -> Option<Play> {
        (!self.setting.deadline.has_passed()).then_some(())?;
        let stage = self.stage(id);
        llzk_ir::stack::grow(|| Solver::new(self, &stage, args, cheat, earlier).solve())
    }

    /// The same play with a solution, so that its calls and choices show.
    pub fn opened(&mut self, id: InstanceId, play: &Rc<Play>) -> Option<Rc<Play>> {
        match play.solution {
            Some(_) => Some(Rc::clone(play)),
            None => {
                self.solve(id, &Arg::all(&play.args, false), &Cheat::default(), None).map(Rc::new)
            }
        }
    }

    /// What the witness code gives an instance's own wires, as far as it gets.
    pub fn own_values(&mut self, id: InstanceId, args: &[Felt]) -> FxHashMap<NodeId, Felt> {
        let layout = &self.setting.system.layouts[id];
        let mut words = vec![0u64; layout.width.div_ceil(64) as usize];
        layout
            .values
            .iter()
            .for_each(|(_, slot)| words[slot.index() / 64] |= 1 << (slot.index() % 64));
        let mut values = vec![Felt::ZERO; layout.values.len()];
        let window = Window { map: &words.into(), base: Slot::FIRST, values: &mut values };
        _ = self.unchecked.run_part(self.setting.parts.procedures[id], args, window);
        layout.values.iter().map(|value| value.0).zip(values).collect()
    }

    /// Stores a play's values among all the wires.
    pub fn fill(&mut self, id: InstanceId, play: &Play, base: Slot, wires: &mut [Felt]) {
        let Setting { system, parts, .. } = *self.setting;
        let Some(solution) = &play.solution else {
            let window = Window { map: &system.wires, base, values: wires };
            // The rows are checked afterwards.
            _ = self.unchecked.run_part(parts.procedures[id], &play.args, window);
            return;
        };
        let stage = self.stage(id);
        for (call, below) in &solution.calls {
            let placed = stage.frames[stage.calls[call]];
            llzk_ir::stack::grow(|| self.fill(placed.instance, below, base + placed.base, wires));
        }
        for (origin, &value) in stage.origins.values().zip(&solution.values) {
            let unit = &system.library.units[stage.region.frames[origin.frame].unit];
            if let Some(own) = origin.var.index().checked_sub(unit.bound_ports) {
                let slot = base + stage.frames[origin.frame].base + unit.slots[own];
                wires[system.wires.next_wire(slot).index()] = value;
            }
        }
    }
}
