//! Calls and returns. Callers wait on a stack of the runner's own, so neither deep components nor
//! deep recursion need room on the machine's.

use std::ops::Range;

use super::execute::{Pause, execute};
use super::frame::Frame;
use super::unwinding::{Outcome, Unwinding};
use super::{Activation, Runner, Wires};
use crate::failure::Cause;
use crate::native::Compiled;
use crate::schema::{Call, Callee, Operand, Procedure, ProcedureId, Slot};

/// What a call counts as, besides the length of the code that it runs.
const STEPS_PER_CALL: u64 = 8;

pub struct Suspended<'program> {
    caller: Activation<'program>,
    call: &'program Call,
}

impl<'program> Runner<'program> {
    /// Runs the instructions at `positions` of a procedure on its frame, and all that they call.
    pub(super) fn interpret(
        &mut self,
        id: ProcedureId,
        positions: Range<usize>,
        base: Slot,
        wires: &mut Wires<'_>,
    ) -> Outcome {
        let (floor, routine_depth) = (self.suspended.len(), self.routine_depth);
        let mut current = self.activate(id, base);
        (current.code, current.next) = (&current.code[..positions.end], positions.start);
        let mut outcome = self.run_until(floor, &mut current, wires);
        while self.suspended.len() > floor
            && let Some(Suspended { caller, call }) = self.suspended.pop()
        {
            outcome = outcome.map_err(|unwinding| unwinding.out_of(caller.procedure, call));
            self.retire(std::mem::replace(&mut current, caller));
        }
        self.routine_depth = routine_depth;
        self.spare_frames[id].push(current.frame);
        outcome
    }

    /// Runs until the activation that has `floor` callers ends. A failure leaves its callers in place.
    fn run_until(
        &mut self,
        floor: usize,
        current: &mut Activation<'program>,
        wires: &mut Wires<'_>,
    ) -> Outcome {
        let contents = self.setting.contents;
        loop {
            let procedure = current.procedure;
            match execute(&self.setting, current, &mut self.state, wires) {
                Pause::Call(calls) => match &procedure.lists[calls] {
                    [call] => {
                        let callee = self.call(current, call, wires);
                        if let Some(callee) = callee.map_err(|it| it.out_of(procedure, call))? {
                            let caller = std::mem::replace(current, callee);
                            self.suspended.push(Suspended { caller, call });
                        }
                    }
                    group => self.call_group(current, group, wires)?,
                },
                Pause::End if self.suspended.len() == floor => return Ok(()),
                Pause::End => {
                    let Suspended { caller, call } = self.suspended.pop().expect("it has a caller");
                    let callee = std::mem::replace(current, caller);
                    self.routine_depth -= u64::from(procedure.is_routine());
                    self.return_to(current, call, callee);
                }
                Pause::Failed { check, site, sides } => {
                    return Err(Unwinding::of_check(
                        check,
                        &contents.checks[check],
                        procedure,
                        site,
                        sides,
                    ));
                }
                Pause::OutOfSteps => {
                    return Err(Unwinding::past_limit(
                        procedure,
                        Cause::Steps(self.setting.most_steps),
                    ));
                }
            }
        }
    }

    #[inline]
    fn activate(&mut self, id: ProcedureId, base: Slot) -> Activation<'program> {
        let procedure = &self.setting.contents.procedures[id];
        Activation {
            id,
            procedure,
            code: &procedure.code,
            next: 0,
            base,
            frame: self.take_frame(id),
        }
    }

    /// Arrays are let go, so that their other holders can write them without a copy.
    #[inline]
    fn retire(&mut self, mut finished: Activation<'program>) {
        finished.frame.arrays.fill_with(Default::default);
        self.spare_frames[finished.id].push(finished.frame);
    }

    #[inline]
    fn return_to(
        &mut self,
        caller: &mut Activation<'_>,
        call: &Call,
        mut callee: Activation<'program>,
    ) {
        let Procedure { lists, outputs, .. } = callee.procedure;
        let (field, results) =
            (&self.setting.contents.field, &caller.procedure.lists[call.results]);
        caller.frame.copy(field, results, &mut callee.frame, &lists[*outputs]);
        self.retire(callee);
    }

    /// The activation to go on with, or `None` if the call is already over.
    #[inline]
    fn call(
        &mut self,
        caller: &mut Activation<'program>,
        call: &Call,
        wires: &mut Wires<'_>,
    ) -> Outcome<Option<Activation<'program>>> {
        let args = &caller.procedure.lists[call.args];
        let (general, base) = match call.callee {
            Callee::Child { procedure, base, .. } => (procedure, caller.base + base),
            Callee::Routine { procedure, .. } => {
                self.enter_routine(procedure)?;
                (procedure, caller.base)
            }
        };
        if self.uses_native && self.call_compiled(caller, call, general, base, wires)? {
            self.routine_depth -= u64::from(matches!(call.callee, Callee::Routine { .. }));
            return Ok(None);
        }
        let id = self.version_for(general, &caller.frame, args);
        Ok(Some(self.activate_on(id, base, &mut caller.frame, args)))
    }

    #[inline]
    fn enter_routine(&mut self, id: ProcedureId) -> Outcome {
        let (contents, most_steps) = (self.setting.contents, self.setting.most_steps);
        let (routine, most_depth) =
            (&contents.procedures[id], contents.limits.scaled(contents.limits.depth));
        let before = if self.routine_depth == 0 { 0 } else { self.state.steps };
        self.state.steps = before + STEPS_PER_CALL + routine.code.len() as u64;
        self.routine_depth += 1;
        if self.state.steps > most_steps {
            return Err(Unwinding::past_limit(routine, Cause::Steps(most_steps)));
        }
        if self.routine_depth > most_depth {
            return Err(Unwinding::past_limit(routine, Cause::Depth(most_depth)));
        }
        Ok(())
    }

    #[inline]
    fn version_for(&self, general: ProcedureId, frame: &Frame, args: &[Operand]) -> ProcedureId {
        let on_bits = self.setting.contents.procedures[general].on_bits();
        on_bits.filter(|_| frame.are_bits(args)).unwrap_or(general)
    }

    #[inline]
    fn activate_on(
        &mut self,
        id: ProcedureId,
        base: Slot,
        frame: &mut Frame,
        args: &[Operand],
    ) -> Activation<'program> {
        let mut callee = self.activate(id, base);
        let Procedure { lists, inputs, .. } = callee.procedure;
        callee.frame.copy(&self.setting.contents.field, &lists[*inputs], frame, args);
        callee
    }

    /// Makes the whole call if the version that suits the arguments is compiled, and says whether.
    #[inline(never)]
    fn call_compiled(
        &mut self,
        caller: &mut Activation<'program>,
        call: &Call,
        general: ProcedureId,
        base: Slot,
        wires: &mut Wires<'_>,
    ) -> Outcome<bool> {
        let lists = &caller.procedure.lists;
        let Some((id, compiled)) =
            self.pass_to_compiled(general, &mut caller.frame, &lists[call.args])
        else {
            return Ok(false);
        };
        self.run_compiled(compiled, base, wires)?;
        if compiled.convention.gives_bits {
            caller.frame.unpack(&lists[call.results], &self.packed);
        } else {
            let callee = self.activate(id, base);
            self.return_to(caller, call, callee);
        }
        Ok(true)
    }

    /// Puts the arguments where the version that suits them looks, if that is compiled.
    fn pass_to_compiled(
        &mut self,
        general: ProcedureId,
        frame: &mut Frame,
        args: &[Operand],
    ) -> Option<(ProcedureId, &'program Compiled)> {
        let fastest = self.setting.contents.procedures[general].on_bits().unwrap_or(general);
        if let Some(compiled) = self.compiled(fastest)
            && compiled.convention.takes_bits
            && frame.pack(args, &mut self.packed)
        {
            return Some((fastest, compiled));
        }
        let id = self.version_for(general, frame, args);
        let compiled = self.compiled(id).filter(|compiled| !compiled.convention.takes_bits)?;
        let callee = self.activate_on(id, Slot::FIRST, frame, args);
        self.spare_frames[id].push(callee.frame);
        Some((id, compiled))
    }

    /// Makes a whole call to a child.
    pub(super) fn call_child(
        &mut self,
        caller: &mut Activation<'program>,
        call: &Call,
        wires: &mut Wires<'_>,
    ) -> Outcome {
        let procedure = caller.procedure;
        let mut attempt = || {
            let Some(Activation { id, code, base, frame, .. }) = self.call(caller, call, wires)?
            else {
                return Ok(());
            };
            self.spare_frames[id].push(frame);
            self.interpret(id, 0..code.len(), base, wires)?;
            let callee = self.activate(id, base);
            self.return_to(caller, call, callee);
            Ok(())
        };
        attempt().map_err(|unwinding: Box<Unwinding>| unwinding.out_of(procedure, call))
    }
}
