//! Keeping calls and loops as code of the witness program, where no constraint needs them unrolled.
//!
//! Whatever such code computes counts as unknown, though unrolling might have shown some of it to be
//! known. No constraint can tell, but a hint can: `s[i] <-- x` with an unknown `i` seems to assign
//! all of `s`. So an instance that is refused after something was kept runs again with less kept.

use std::rc::Rc;

use llzk_ir::{Ir, Name, Span};

use super::function::Purpose;
use super::{Context, Machine};
use crate::Result;
use crate::analysis::{Goal, Needs};
use crate::emit::Writer;
use crate::hint::{Argument, Host, Ragged, Request, Routines, Signature};
use crate::layout::{Dims, Shape};
use crate::syntax::{Call, Table};
use crate::tape::{Deed, Op};
use crate::value::{Scalar, Value};

/// The steps that a call on known values may take while a function is translated. The witness may
/// never get to that call.
const MOST_STEPS_IN_VAIN: u64 = 1 << 24;

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Keeping {
    /// But for what cannot be unrolled.
    #[default]
    Nothing,
    Calls,
    CallsAndLoops,
}

impl<'a> Machine<'a> {
    /// Runs an instance's body in a context of its own, keeping as much as it can.
    pub(super) fn apart_keeping(
        &mut self,
        mut run: impl FnMut(&mut Self) -> Result<()>,
    ) -> Result<Box<Context>> {
        let (mut may_keep, mut earlier) = (Keeping::CallsAndLoops, None);
        loop {
            let mut has_kept = Keeping::Nothing;
            let outcome = self.apart(|machine| {
                machine.now.may_keep = may_keep;
                run(machine).inspect_err(|_| has_kept = machine.now.has_kept)
            });
            let error = match outcome {
                Ok(((), context)) => return Ok(context),
                Err(error) if self.steps > self.max_steps => return Err(earlier.unwrap_or(error)),
                Err(error) => error,
            };
            may_keep = match has_kept {
                Keeping::CallsAndLoops => Keeping::Calls,
                Keeping::Calls => Keeping::Nothing,
                Keeping::Nothing => return Err(error),
            };
            earlier = Some(error);
        }
    }

    /// What is needed of the innermost frame, if something there may be kept.
    pub(super) fn needs(&mut self, what: Keeping) -> Option<Rc<Needs>> {
        let frame = self.now.frames.last().filter(|_| self.now.may_keep >= what)?;
        Some(self.routines.as_mut()?.analysis.needs(frame.name, frame.purpose.goal))
    }

    /// What is needed of a call. A tiny function is best run inline, as if its result were.
    pub(super) fn goal_of(&mut self, call: &Call) -> Goal {
        let routines = self.routines.as_mut();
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
            Ok(routine) if !(routine.fails && self.now.control.is_certain()) => {
                self.now.has_kept = self.now.has_kept.max(Keeping::Calls);
                Ok(self.call_routine(&routine, arguments, call.span)?.pop())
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
        Ok(self.call_routine(&routine, arguments, call.span)?.remove(0))
    }

    pub(super) fn classify(&mut self, arguments: &[Value]) -> Vec<Argument> {
        let classify = |value: &Value| match value.is_known() {
            true => Argument::Known(value.clone()),
            false => Argument::Unknown(value.dims().into()),
        };
        self.steps += arguments.iter().map(|it| it.part().cells() as u64 / 16).sum::<u64>();
        arguments.iter().map(classify).collect()
    }

    pub(super) fn with_routines<T>(
        &mut self,
        work: impl FnOnce(&mut Routines<'a>, &mut Self) -> T,
    ) -> T {
        let mut routines = self.routines.take().expect("only known values run during translation");
        let result = work(&mut routines, self);
        self.routines = Some(routines);
        result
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
        self.with_routines(|routines, machine| routines.of_call(machine, &request))
    }

    /// Calls a routine if the witness gets here, and gives its results.
    pub(super) fn call_routine(
        &mut self,
        routine: &Signature,
        arguments: &[Value],
        span: Span,
    ) -> Result<Vec<Value>> {
        self.with_routines(|routines, machine| routines.publish(machine, routine.id));
        let passed = routine.passed.iter().map(|&position| self.shaped(&arguments[position], span));
        let passed = passed.collect::<Result<_>>()?;
        let types: Vec<_> = routine.results.iter().map(|it| self.writer.ty(self.ir, it)).collect();
        let signature = self.ir.function_type(&[], &types);
        let call = self.effect(Deed::Call { function: routine.path, signature }, passed, span);
        let result = |(position, dims): (u32, &Dims)| {
            let (array, shape) =
                (self.tape().push(Op::Result { call, position }, span), Shape::array(dims));
            if dims.len() < 2 {
                return Ok(Value::of_node(shape, array));
            }
            self.spend(shape.extent(), span)?;
            let element =
                |cell| Scalar::Unknown(self.tape().push(Op::Element { array, cell }, span));
            let cells = (0..shape.cells() as u32).map(element).collect();
            Ok(Value::new(shape, cells))
        };
        (0..).zip(&routine.results).map(result).collect()
    }
}

impl Host for Machine<'_> {
    fn output(&mut self) -> (&mut Ir, &mut Writer) {
        (self.ir, &mut self.writer)
    }

    fn spend(&mut self, steps: u64, span: Span) -> Result<()> {
        self.spend(steps, span)
    }

    fn zeros(&mut self, dims: &[u32], span: Span) -> Result<Value> {
        self.zeros(Shape::array(dims), span)
    }

    fn table(&mut self, table: &Table, span: Span) -> Result<Value> {
        self.table(table, span)
    }

    fn evaluate(&mut self, function: Name, arguments: Vec<Value>) -> Option<Value> {
        let (function, limit) = (self.definition(function), self.max_steps);
        self.max_steps = limit.min(self.steps + self.tape_steps() + MOST_STEPS_IN_VAIN);
        let outcome = self.apart(|machine| machine.inline(function, arguments, Purpose::RESULT));
        self.max_steps = limit;
        let (result, context) = outcome.ok()?;
        (context.circuit.tape.len() == 0).then_some(result)
    }
}
