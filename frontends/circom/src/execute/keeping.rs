//! Keeping calls and loops as code of the witness program, where no constraint needs them unrolled.
//!
//! Whatever such code computes counts as unknown, though unrolling might have shown some of it to be
//! known. No constraint can tell, but a hint can: `s[i] <-- x` with an unknown `i` seems to assign
//! all of `s`. So an instance that is refused after something was kept runs again with less kept.

use std::rc::Rc;

use super::Executor;
use crate::Result;
use crate::analysis::{Goal, Needs};
use crate::hint::{Argument, Ragged, Request, Signature};
use crate::syntax::Call;
use crate::value::Value;

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Keeping {
    /// But for what cannot be unrolled.
    #[default]
    Nothing,
    Calls,
    CallsAndLoops,
}

impl Executor<'_, '_> {
    /// What is needed of the innermost frame, if something there may be kept.
    pub(super) fn needs(&mut self, what: Keeping) -> Option<Rc<Needs>> {
        let frame = self.frames.last().filter(|_| self.may_keep >= what)?;
        Some(
            self.recorder
                .elaborator
                .routines
                .as_mut()?
                .analysis
                .needs(frame.name, frame.purpose.goal),
        )
    }

    /// What is needed of a call. A tiny function is best run inline, as if its result were.
    pub(super) fn goal_of(&mut self, call: &Call) -> Goal {
        let routines = self.recorder.elaborator.routines.as_mut();
        if routines.is_none_or(|it| it.analysis.outline(call.callee).is_tiny()) {
            return Goal::Result;
        }
        self.needs(Keeping::Calls).map_or(Goal::Result, |needs| needs.of_call(call))
    }

    /// The result of a call that only the witness needs, or `None` to run it inline.
    pub(super) fn keep_call(
        &mut self,
        call: &Call,
        arguments: &[Value],
        destination: Option<&[u32]>,
    ) -> Result<Option<Value>> {
        let known = self.classify(arguments);
        if known.iter().all(|argument| matches!(argument, Argument::Known(_))) {
            return Ok(None);
        }
        match self.routine(call, &known, Ragged::Refused, destination) {
            // Inline, a certain failure refuses the program.
            Ok(routine) if !(routine.fails && self.recorder.control.is_certain()) => {
                self.has_kept = self.has_kept.max(Keeping::Calls);
                Ok(self.recorder.call_routine(&routine, arguments, call.span)?.pop())
            }
            _ => Ok(None),
        }
    }

    /// Calls a function from inside itself, under a condition on a signal.
    pub(super) fn keep_recursion(
        &mut self,
        call: &Call,
        arguments: &[Value],
        destination: Option<&[u32]>,
    ) -> Result<Value> {
        let known = self.classify(arguments);
        let routine = self
            .routine(call, &known, Ragged::Refused, destination)
            .or_else(|_| self.routine(call, &known, Ragged::Padded, destination))?;
        Ok(self.recorder.call_routine(&routine, arguments, call.span)?.remove(0))
    }

    pub(super) fn classify(&mut self, arguments: &[Value]) -> Vec<Argument> {
        let classify = |value: &Value| match value.is_known() {
            true => Argument::Known(value.clone()),
            false => Argument::Unknown(value.dims().into()),
        };
        self.recorder.count(arguments.iter().map(|it| it.part().cells() as u64 / 16).sum::<u64>());
        arguments.iter().map(classify).collect()
    }

    fn routine(
        &mut self,
        call: &Call,
        arguments: &[Argument],
        ragged: Ragged,
        destination: Option<&[u32]>,
    ) -> Result<Rc<Signature>> {
        let request =
            Request { function: call.callee, arguments, ragged, destination, is_conditional: true };
        self.recorder.elaborator.with_routines(|routines, host| routines.of_call(host, &request))
    }
}
