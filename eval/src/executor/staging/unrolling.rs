//! Deciding how far to unroll a loop that could also be left to the witness program.

use llzk_ir::field::Felt;

use crate::code::{ControlKind, loop_tests};
use crate::executor::Executor;
use crate::executor::frame::Frame;
use crate::executor::loops::LoopCode;
use crate::inlining::InlineFeatures;
use crate::value::Value;

/// The nodes that one loop may leave in a routine, which then still fits the cache.
const MOST_IN_ROUTINE: u64 = 1 << 14;
/// The same in an instance, where unrolling may save the checks of its constraints.
const MOST_IN_INSTANCE: u64 = 1 << 17;
/// There a loop may also leave this many for each scalar that it can write, since one that fills an
/// array of signals is as long as the circuit anyway.
const NODES_PER_SCALAR: u64 = 64;
/// The steps to spend on a loop that leaves nothing, if the witness may never get to it.
const MOST_STEPS_IN_VAIN: u64 = 1 << 22;

/// Measures a loop while it is unrolled, and projects its cost from how fast it nears its bound.
#[derive(Clone, Copy)]
pub struct Gauge {
    pub turns: u64,
    weight: u64,
    steps: u64,
    /// How far the loop was from its bound at the last look, which was after half as many turns.
    distance: Option<u64>,
}

impl<'code> Executor<'_, 'code> {
    pub fn gauge(&self) -> Gauge {
        Gauge {
            turns: 0,
            weight: self.builder.trace.weight(),
            steps: self.builder.env.budget.steps(),
            distance: None,
        }
    }

    /// Counts a turn that is about to start, and says whether the loop should rather stay a loop.
    #[inline]
    pub fn is_too_long(
        &mut self,
        gauge: &mut Gauge,
        frame: &Frame,
        code: LoopCode<'code>,
        carried: &[Value],
    ) -> bool {
        let done = gauge.turns;
        gauge.turns += 1;
        done.is_power_of_two()
            && self.builder.trace.may_choose_routines()
            && self.outgrows_its_budget(gauge, frame, code, carried)
    }

    #[inline(never)]
    fn outgrows_its_budget(
        &mut self,
        gauge: &mut Gauge,
        frame: &Frame,
        code: LoopCode<'code>,
        carried: &[Value],
    ) -> bool {
        let (done, made) = (gauge.turns - 1, self.builder.trace.weight() - gauge.weight);
        if made == 0 {
            let may_not_run = self.builder.trace.is_routine() || self.builder.trace.is_guarded();
            return may_not_run
                && self.builder.env.budget.steps() - gauge.steps > MOST_STEPS_IN_VAIN;
        }
        let distance = self.distance(frame, code, carried);
        let left = std::mem::replace(&mut gauge.distance, distance).zip(distance).and_then(
            |(before, now)| now.saturating_mul(done / 2).checked_div(before.saturating_sub(now)),
        );
        let cost = made.saturating_add(made.saturating_mul(left.unwrap_or(0)) / done);
        let mut threshold =
            if self.builder.trace.is_routine() { MOST_IN_ROUTINE } else { MOST_IN_INSTANCE };
        if cost > threshold && !self.builder.trace.is_routine() {
            let deeds = code.deeds(self.code.summaries());
            if deeds.makes_components || deeds.constrains {
                return false;
            }
            threshold = NODES_PER_SCALAR.saturating_mul(self.writable(frame, code, carried));
        }
        let features = InlineFeatures {
            callee_size: made / done,
            cost,
            threshold: Some(threshold),
            ..Default::default()
        };
        !features.should_inline()
    }

    /// How far a loop's counter is from its bound, if both are known.
    pub fn distance(&self, frame: &Frame, code: LoopCode<'_>, carried: &[Value]) -> Option<u64> {
        let between = |a: &Value, b: &Value| {
            let (a, b) = (a.as_known()?, b.as_known()?);
            match (a.to_u64(), b.to_u64()) {
                (Some(a), Some(b)) => Some(a.abs_diff(b)),
                _ => Felt::to_u64(self.builder.env.field.sub(a.max(b), a.min(b))),
            }
        };
        let LoopCode::Structured(_, control) = code else { return None };
        match &control.kind {
            ControlKind::For { bounds: [_, upper, _], .. } => {
                between(carried.first()?, &frame[*upper])
            }
            ControlKind::While { before, .. } => loop_tests(before)
                .into_iter()
                .filter_map(|[a, b]| between(&frame[a], &frame[b]))
                .min(),
            _ => None,
        }
    }

    /// How many scalars a loop can write.
    fn writable(&mut self, frame: &Frame, code: LoopCode<'_>, carried: &[Value]) -> u64 {
        let captures = self.staging.loop_captures(code);
        let shared = captures.iter().filter(|it| it.is_shared).map(|it| &frame[it.reg]);
        let size = |value| {
            let content = self.builder.load(value, &[])?;
            let ty = self.builder.env.type_of(&content);
            self.builder.env.checked_size(ty)
        };
        shared
            .chain(carried)
            .map(size)
            .fold(0, |total, size| total.saturating_add(size.unwrap_or(u64::MAX)))
    }
}
