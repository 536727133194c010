//! Ordering steps in waves.
//!
//! A wave ends with all its inversions as one batch, and with some of its calls as one group, for
//! threads and vector lanes. Whatever needs their results waits for the next.

use cranelift_entity::{EntitySet, SecondaryMap};
use llzk_eval::InstanceId;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Selector;
use crate::compile::body::{BodyCall, CallId, Step, StepId, Target, Unit};

/// A call with this much work is worth a thread.
const LONG_CALL: u64 = 20_000;
/// A shorter one is worth a lane if it has this much work on felts for each value that it passes, and
/// enough siblings.
const FELT_WORK_PER_VALUE: u64 = 8;
const FEWEST_SIBLINGS: usize = 4;

pub struct Scheduled {
    pub wave: u32,
    pub step: StepId,
}

pub struct Schedule {
    pub order: Vec<Scheduled>,
    pub grouped: EntitySet<CallId>,
}

impl Selector<'_, '_, '_> {
    pub(super) fn schedule(&mut self) -> Schedule {
        let (mut long, mut short) = (EntitySet::new(), FxHashMap::<CallId, InstanceId>::default());
        for (id, &BodyCall { target, args, results, .. }) in &self.body.calls {
            let Target::Child { instance, .. } = target else { continue };
            let (unit, passed) = (Unit::Instance(instance), u64::from(args.len) + results as u64);
            let child = &self.compiler.bodies[unit];
            let facts = self.compiler.facts(self.facts.version(unit, self.body.list(args)));
            if child.has_state {
                continue;
            }
            if child.work >= LONG_CALL {
                long.insert(id);
            } else if facts.is_some_and(|it| it.felt_work >= FELT_WORK_PER_VALUE * (passed + 2)) {
                short.insert(id, instance);
            }
        }

        let with = |calls: &FxHashMap<CallId, InstanceId>| {
            let mut grouped = long.clone();
            grouped.extend(calls.keys().copied());
            self.order(grouped)
        };
        // In a chain each call would only end a wave, and part inversions that could be one batch.
        let (trial, tried) = (with(&short), short.len());
        let mut siblings = FxHashMap::<(u32, InstanceId), usize>::default();
        for &Scheduled { wave, step } in trial.order.iter().filter(|_| tried > 0) {
            if let Step::Call(call) = self.body.steps[step]
                && let Some(&instance) = short.get(&call)
            {
                *siblings.entry((wave, instance)).or_default() += 1;
            }
        }
        let common = FxHashSet::from_iter(
            siblings.iter().filter(|it| *it.1 >= FEWEST_SIBLINGS).map(|it| it.0.1),
        );
        short.retain(|_, instance| common.contains(instance));
        if short.len() == tried { trial } else { with(&short) }
    }

    fn order(&self, grouped: EntitySet<CallId>) -> Schedule {
        let mut ready = SecondaryMap::<StepId, u32>::with_capacity(self.body.steps.len());
        let mut last_with_state = 0;
        let steps = self.body.steps.iter().skip(self.body.inputs).map(|(id, &step)| {
            let mut wave = self.body.operands(id).map(|operand| ready[operand]).max().unwrap_or(0);
            if matches!(step, Step::Call(call) if self.compiler.bodies.has_state(self.body.calls[call].target)) {
                wave = wave.max(last_with_state);
                last_with_state = wave;
            }
            let ends_wave = matches!(step, Step::Invert(_)) || matches!(step, Step::Call(call) if grouped.contains(call));
            ready[id] = wave + u32::from(ends_wave);
            Scheduled { wave, step: id }
        });
        let mut order: Vec<_> = steps.collect();
        order.sort_by_key(|entry| entry.wave);
        Schedule { order, grouped }
    }
}
