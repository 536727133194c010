//! One placement of a suspect wire in a solution, with the way down to it.

use std::collections::VecDeque;
use std::rc::Rc;

use cranelift_entity::{EntityRef, EntitySet};
use fastrand::Rng;
use llzk_eval::{Instance, InstanceId, Node, NodeId};
use llzk_facts::region::FrameId;
use llzk_ir::field::{Felt, Field};
use llzk_rows::linear::{Var, variables};

use super::player::{Change, Cheat, Play, Player, Solution};
use super::stage::{CallId, Stage};
use super::{Setting, ancestors};

/// How many nodes of one graph are followed back towards its inputs.
const MOST_FOLLOWED: usize = 20_000;

/// An instance on the way down from main, and the call by which the way goes on.
pub struct Level<'a> {
    pub stage: Rc<Stage<'a>>,
    pub play: Rc<Play>,
    pub call: CallId,
}

pub struct Scene<'a> {
    pub above: Vec<Level<'a>>,
    pub stage: Rc<Stage<'a>>,
    pub play: Rc<Play>,
    pub suspect: Var,
    /// All the suspects in its frame.
    pub siblings: Vec<Var>,
}

impl<'a> Scene<'a> {
    /// Goes down to a random placement of the target, by preference one where the rows leave a choice.
    pub fn find(
        player: &mut Player<'a>,
        target: InstanceId,
        start: &Rc<Play>,
        rng: &mut Rng,
    ) -> Option<Self> {
        let circuit = player.setting.circuit;
        let contains_target = ancestors(circuit, [target]);
        let (mut instance, mut play, mut above) = (circuit.main, Rc::clone(start), Vec::new());
        loop {
            play = player.opened(instance, &play)?;
            let (stage, solution) = (player.stage(instance), play.solution.as_ref()?);
            let is_target = |var: &Var| stage.frames[stage.origins[*var].frame].instance == target;
            let [all, chosen] = [&stage.suspects, &solution.choices]
                .map(|it| Vec::from_iter(it.iter().filter(is_target)));
            let calls =
                stage.calls.keys().filter(|&call| contains_target.contains(stage.callee(call)));
            let calls = Vec::from_iter(calls);
            let odds = if chosen.is_empty() { 8 } else { 2 };
            if calls.is_empty() || (!all.is_empty() && rng.u8(..odds) == 0) {
                let suspect = pick(if chosen.is_empty() { &all } else { &chosen }, rng)?;
                let is_sibling =
                    |var: &Var| stage.origins[*var].frame == stage.origins[suspect].frame;
                let siblings = all.into_iter().filter(is_sibling).collect();
                return Some(Self { above, stage, play, suspect, siblings });
            }
            let call = pick(&calls, rng)?;
            let below = (stage.callee(call), Rc::clone(&solution.calls[call]));
            above.push(Level { stage, play, call });
            (instance, play) = below;
        }
    }

    pub fn solution(&self) -> &Solution {
        self.play.solution.as_ref().expect("a scene is solved")
    }

    pub fn value(&self, var: Var) -> Felt {
        self.solution().values[var.index()]
    }

    /// The other bit, or the next value.
    pub fn nudged(&self, var: Var, field: &Field) -> Change {
        Change::To(match self.value(var) {
            Felt::ONE => Felt::ZERO,
            usual => field.add(usual, Felt::ONE),
        })
    }

    pub fn holding(&self, vars: impl Iterator<Item = Var>) -> Vec<(Var, Change)> {
        vars.map(|var| (var, Change::To(self.value(var)))).collect()
    }

    /// The cheat as main sees it.
    pub fn lifted(&self, cheat: Cheat) -> Cheat {
        self.above.iter().rev().fold(cheat, |cheat, level| cheat.within(level.call))
    }

    /// The suspect, and then variables that each share a row with the one before.
    pub fn walk(&self, steps: usize, rng: &mut Rng) -> Vec<Var> {
        let mut walk = vec![self.suspect];
        for _ in 0..steps {
            let rows = self.stage.occurrences.of_var(walk[walk.len() - 1]);
            let sides =
                Vec::from_iter(rows.take(8).flat_map(|row| self.stage.region.rows.get(row)));
            let vars = sides.into_iter().flat_map(variables).map(|term| term.var);
            walk.extend(rng.choice(Vec::from_iter(vars.filter(|var| !walk.contains(var)))));
        }
        walk
    }

    /// The positions of main's inputs that the variables are computed from, or that share a row with
    /// one, the nearest first.
    pub fn inputs_behind(&self, setting: &Setting<'_>, vars: &[Var]) -> Vec<usize> {
        let stage = &self.stage;
        let rows = vars.iter().flat_map(|&var| stage.occurrences.of_var(var).take(2));
        let beside = rows.flat_map(|row| stage.region.rows.get(row)).flat_map(variables).take(16);
        let origins =
            vars.iter().copied().chain(beside.map(|term| term.var)).map(|var| stage.origins[var]);
        let mut positions = Vec::new();
        for origin in origins.take(if vars.len() == 1 { 1 } else { usize::MAX }) {
            let id = stage.frames[origin.frame].instance;
            let source = setting.studies[id].signals[origin.var].source;
            let own = inputs_behind(&setting.circuit.instances[id], [source].into());
            positions.extend(rise(setting, stage, origin.frame, own));
        }
        self.above.iter().rev().fold(positions, |positions, level| {
            rise(setting, &level.stage, level.stage.calls[level.call], positions)
        })
    }
}

/// From a frame's inputs to those of the stage that they are computed from.
fn rise(
    setting: &Setting<'_>,
    stage: &Stage<'_>,
    mut frame: FrameId,
    mut positions: Vec<usize>,
) -> Vec<usize> {
    while let (Some(child), Some(seat)) =
        (stage.frames[frame].child, stage.region.frames[frame].seat)
    {
        let parent = &setting.circuit.instances[stage.frames[seat.parent].instance];
        positions =
            inputs_behind(parent, positions.iter().map(|&it| child.computed_from[it]).collect());
        frame = seat.parent;
    }
    positions
}

fn inputs_behind(instance: &Instance, mut pending: VecDeque<NodeId>) -> Vec<usize> {
    let (graph, mut seen, mut positions) = (&instance.graph, EntitySet::new(), Vec::new());
    for _ in 0..MOST_FOLLOWED {
        let Some(node) = pending.pop_front() else { break };
        match graph[node] {
            _ if !seen.insert(node) => {}
            Node::Input(position) => positions.push(position as usize),
            other => pending.extend(instance.computed_from(node).chain(other.honest_source())),
        }
    }
    positions
}

/// The first and the last are favoured: nothing precedes the one, and little can mask the other.
fn pick<T: Copy>(items: &[T], rng: &mut Rng) -> Option<T> {
    match rng.u8(..8) {
        0 => items.first().copied(),
        1 | 2 => items.last().copied(),
        _ => rng.choice(items).copied(),
    }
}
