//! Changing a suspect wire in one placement of its instance, and lifting that to main.

use std::ops::ControlFlow;
use std::rc::Rc;

use llzk_eval::InstanceId;
use llzk_ir::field::Felt;
use llzk_rows::linear::{Var, variables};

use super::player::{Arg, Change, Cheat, Play};
use super::scene::{Level, Scene};
use super::{Finding, Flow, Search, values};

/// How many changes are tried in one placement, and how many of those are lifted.
const MOST_TRIES: usize = 7;
const MOST_LIFTS: usize = 2;
const MANY: usize = 64;
const INPUT_CHANGES: usize = 4;
const LONGEST_WALK: usize = 5;

impl Search<'_> {
    /// `visits` counts the earlier rounds with this target.
    pub(super) fn cheat_in(&mut self, target: InstanceId, start: &Rc<Play>, visits: usize) -> Flow {
        let Some(scene) = Scene::find(&mut self.player, target, start, &mut self.rng) else {
            return Flow::Continue(());
        };
        self.change_wires(&scene, start)?;
        for _ in 0..INPUT_CHANGES {
            // Holding a neighbour instead lets the suspect absorb the change.
            let steps = self.rng.usize(..=2 * LONGEST_WALK).saturating_sub(LONGEST_WALK);
            let walk = scene.walk(steps, &mut self.rng);
            let held = match self.rng.u8(..4) {
                0 if steps == 0 => scene.holding(scene.siblings.iter().copied()),
                // It may switch a check off.
                1 if steps == 0 => {
                    vec![(scene.suspect, scene.nudged(scene.suspect, &self.setting.circuit.field))]
                }
                _ => scene.holding(walk.last().copied().into_iter()),
            };
            let near = scene.inputs_behind(self.setting, &walk);
            self.change_inputs(
                start,
                &scene.lifted(Cheat { changes: held, ..Cheat::default() }),
                &near,
            )?;
        }
        self.change_inputs(
            start,
            &Cheat::default(),
            &scene.inputs_behind(self.setting, &[scene.suspect]),
        )?;
        if visits.is_multiple_of(2) {
            self.make_singular(&scene, start)?;
        }
        Flow::Continue(())
    }

    fn change_wires(&mut self, scene: &Scene<'_>, start: &Rc<Play>) -> Flow {
        let (args, mut lifts) = (Arg::all(&scene.play.args, false), 0);
        for attempt in (0..MOST_TRIES).take_while(|_| !self.setting.deadline.has_passed()) {
            let cheat = Cheat { changes: self.changes(scene, attempt), ..Cheat::default() };
            let solved =
                self.player.solve(scene.stage.instance(), &args, &cheat, Some(&scene.play));
            let is_blocked = match solved {
                Some(play) if play.results == scene.play.results => continue,
                Some(play) => {
                    lifts += 1;
                    self.lift(scene, play, cheat.clone(), start)?
                }
                None => attempt == 0,
            };
            // A check stands in the way, which other inputs may pass.
            if is_blocked {
                self.try_start(&Arg::all(&start.args, true), &scene.lifted(cheat), Some(start))?;
            }
            if lifts == MOST_LIFTS {
                break;
            }
        }
        Flow::Continue(())
    }

    fn changes(&mut self, scene: &Scene<'_>, attempt: usize) -> Vec<(Var, Change)> {
        let (field, is_bit) =
            (&self.setting.circuit.field, |var: &Var| scene.stage.bits.contains(*var));
        let nudge = |var: Var| scene.nudged(var, field);
        let lower = |var: Var| Change::To(field.sub(scene.value(var), Felt::ONE));
        let all = |change: &dyn Fn(Var) -> Change| {
            let chosen =
                scene.siblings.iter().filter(|&&var| scene.solution().choices.contains(var));
            chosen.map(|&var| (var, change(var))).collect()
        };
        let sibling = self.rng.choice(&scene.siblings).filter(|_| attempt > 3);
        let var = *sibling.unwrap_or(&scene.suspect);
        // Of many, it may be that few matter for these inputs.
        let change = match (attempt, scene.siblings.len()) {
            (1, 2..MANY) | (0, MANY..) => return all(&nudge),
            (4, 2..MANY) | (1, MANY..) => return all(&lower),
            (4, MANY..) => {
                let value = scene.value(var);
                return all(&|_| Change::To(value));
            }
            (2, _) if is_bit(&var) => Change::Wrapped,
            _ if is_bit(&var) || attempt == 0 => nudge(var),
            (2, _) => lower(var),
            (3, _) => Change::OtherRoot,
            _ => Change::To(values::instead_of(
                scene.value(var),
                &scene.play.args,
                field,
                &mut self.rng,
            )),
        };
        // Left for last, the other bits would have to absorb what a wire that can take any value may.
        let holds_bits = is_bit(&var) && change != Change::Wrapped && self.rng.bool();
        let others = scene
            .siblings
            .iter()
            .copied()
            .filter(|other| holds_bits && is_bit(other) && *other != var);
        [scene.holding(others), vec![(var, change)]].concat()
    }

    /// Tries a cheat that changed its component's results in each ancestor. Says whether a row fails.
    fn lift(
        &mut self,
        scene: &Scene<'_>,
        mut play: Play,
        mut cheat: Cheat,
        start: &Rc<Play>,
    ) -> ControlFlow<Box<Finding>, bool> {
        for Level { stage, play: earlier, call } in scene.above.iter().rev() {
            cheat = cheat.within(*call);
            match self.player.solve(
                stage.instance(),
                &Arg::all(&earlier.args, false),
                &cheat,
                Some(earlier),
            ) {
                Some(solved) if solved.results != earlier.results => play = solved,
                solved => return ControlFlow::Continue(solved.is_none()),
            }
        }
        self.judge(&play, Some(start)).map_continue(|()| false)
    }

    /// Looks for inputs at which a row that divides to find the suspect says 0 = 0.
    fn make_singular(&mut self, scene: &Scene<'_>, start: &Rc<Play>) -> Flow {
        let (stage, var) = (&scene.stage, scene.suspect);
        let divisions = stage.occurrences.of_var(var).filter_map(|row| {
            let sides @ [a, b, c] = stage.region.rows.get(row);
            let (divisor, has) = match sides.map(|side| side.iter().any(|term| term.var == var)) {
                [true, false, false] => (b, c),
                [false, true, false] => (a, c),
                _ => return None,
            };
            (!variables(divisor).is_empty()).then(|| vec![divisor.to_vec(), has.to_vec()])
        });
        let Some(zeros) = self.rng.choice(Vec::from_iter(divisions)) else {
            return Flow::Continue(());
        };
        let cheat = scene.lifted(Cheat { zeros, ..Cheat::default() });
        let Some(singular) = self.try_start(&Arg::all(&start.args, true), &cheat, Some(start))?
        else {
            return Flow::Continue(());
        };
        let free = Change::To(values::instead_of(
            Felt::ONE,
            &[],
            &self.setting.circuit.field,
            &mut self.rng,
        ));
        let cheat = scene.lifted(Cheat { changes: vec![(var, free)], ..Cheat::default() });
        self.try_start(&Arg::all(&singular.args, false), &cheat, Some(&singular)).map_continue(drop)
    }
}
