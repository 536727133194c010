//! Calling functions.

use super::Executor;
use super::frame::Frame;
use crate::builder::Phase;
use crate::code::{Call, Function, FunctionId, Instr, Role};
use crate::env::{Nest, ScopeId};
use crate::error::{Kind, Result};
use crate::graph::NodeId;
use crate::types::Arg;
use crate::value::{Identity, Value, Values};

/// A call that is being inlined, and the guard under which it began.
pub struct ActiveCall {
    callee: FunctionId,
    scope: ScopeId,
    guard: NodeId,
}

impl<'code> Executor<'_, 'code> {
    pub fn call(
        &mut self,
        frame: &mut Frame,
        call: &'code Call,
        instr: &'code Instr,
    ) -> Result<()> {
        let (callee, span) = (&self.code.functions[call.callee], self.builder.env.span);
        let args = self.contents(frame, &call.args)?;
        let identity = args.first().map_or(Identity::None, Value::identity);
        if let (Role::Constrain(def), Identity::Child(child), Some(children)) =
            (callee.role, identity, &mut self.children)
        {
            children.constrain(&mut self.builder, def, child, &args[1..]);
            return Ok(());
        }

        let scope = self.bind(frame, call, &args)?;
        if let (Role::Compute(def), [(result, _)]) = (callee.role, &call.results[..])
            && let Some(children) = &mut self.children
            && let Some(child) = children
                .compute(&mut self.builder, self.staging, def, scope, &args)
                .map_err(|e| e.in_call(&callee.name, span))?
        {
            frame[*result] = child;
            return Ok(());
        }
        self.builder.env.span = span;
        let results = match self.through_routine(frame, instr, call, scope, &args) {
            Ok(None) => self.inline(call, scope, args),
            Ok(Some(results)) => Ok(results),
            Err(error) => Err(error),
        };
        let results = results.map_err(|error| error.in_call(&callee.name, span))?;
        call.results.iter().zip(results).for_each(|(&(result, _), value)| frame[result] = value);
        Ok(())
    }

    /// The results of a call that is left to the witness program, or `None` to inline it.
    fn through_routine(
        &mut self,
        frame: &Frame,
        instr: &'code Instr,
        call: &Call,
        scope: ScopeId,
        args: &[Value],
    ) -> Result<Option<Values>> {
        if self.recurs_on_signal(call.callee, scope)
            && !(self.builder.trace.phase == Phase::Constrain && self.deeds(instr).constrains)
        {
            return self.call_routine(frame, instr, call, scope, args).map(Some);
        }
        if !self.prefers_routine(call, args) {
            return Ok(None);
        }
        self.if_sizes_allow(|this| this.call_routine(frame, instr, call, scope, args))
    }

    /// Tries a routine where there is a choice. `None` if the code needs more to be known.
    pub fn if_sizes_allow<T>(
        &mut self,
        attempt: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<Option<T>> {
        let span = self.builder.env.span;
        let outcome = match attempt(self) {
            Err(error) if error.kind() == Kind::Unsized => Ok(None),
            outcome => {
                self.builder.trace.note_chosen_routine();
                outcome.map(Some)
            }
        };
        self.builder.env.span = span;
        outcome
    }

    fn inline(&mut self, call: &Call, scope: ScopeId, args: Values) -> Result<Values> {
        let callee = &self.code.functions[call.callee];
        let identity = args.first().map_or(Identity::None, Value::identity);
        let caller = match (callee.role, identity, &mut self.recorder) {
            (Role::Constrain(_), Identity::Inlined(component), Some(recorder)) => {
                Some(std::mem::replace(&mut recorder.component, component))
            }
            _ => None,
        };
        self.calls.push(ActiveCall { callee: call.callee, scope, guard: self.builder.trace.guard });
        let results = self.invoke(callee, scope, args);
        self.calls.pop();
        if let (Some(caller), Some(recorder)) = (caller, &mut self.recorder) {
            recorder.component = caller;
        }
        results
    }

    /// Whether a branch on a signal lies between this call and an earlier one to the same function,
    /// so that inlining might never end.
    fn recurs_on_signal(&self, callee: FunctionId, scope: ScopeId) -> bool {
        let trace = &self.builder.trace;
        trace.is_guarded()
            && self
                .calls
                .iter()
                .rfind(|call| call.callee == callee && call.scope == scope)
                .is_some_and(|call| call.guard != trace.guard)
    }

    /// Runs a function and returns copies of its results.
    pub fn invoke(
        &mut self,
        function: &'code Function,
        scope: ScopeId,
        args: Values,
    ) -> Result<Values> {
        let mut values = self.run_function(function, scope, args)?;
        for value in &mut values {
            *value = self.builder.load(value, &[])?;
        }
        Ok(values)
    }

    pub fn run_function(
        &mut self,
        function: &'code Function,
        scope: ScopeId,
        mut values: Values,
    ) -> Result<Values> {
        if function.body.is_empty() {
            return Err(self.builder.env.refuse(format!(
                "`{}` is declared without a body, so it cannot be run",
                function.name
            )));
        }
        self.builder.charge(10 + u64::from(function.registers) / 4)?;
        // Frames count as nodes, so that deep recursion in a large function cannot exhaust memory.
        self.builder.env.budget.hold(function.registers.into());
        let mut frame = Frame { registers: vec![Value::EMPTY; function.registers as usize], scope };
        let outcome = self.nest(|this| this.run_region(&mut frame, &function.body, &mut values));
        self.builder.env.budget.release(function.registers.into());
        outcome.map(|()| values)
    }

    /// The callee's scope, from the call's template arguments and the types on both sides.
    fn bind(&mut self, frame: &Frame, call: &Call, args: &[Value]) -> Result<ScopeId> {
        let callee = &self.code.functions[call.callee];
        let count =
            callee.template.map_or(0, |template| self.code.templates[template].params.len());
        let mut bound = vec![Arg::Unknown; count];
        if count > 0 {
            for (slot, arg) in bound.iter_mut().zip(&call.template_args) {
                *slot = self
                    .builder
                    .env
                    .substitute_arg(frame.scope, arg, &mut |_, _| Ok(Arg::Unknown))?;
            }
            for (&declared, arg) in callee.params.iter().zip(args) {
                let actual = self.builder.env.type_of(arg);
                self.builder.env.unify(declared, actual, &mut bound)?;
            }
            for (&declared, &(_, spelled)) in callee.results.iter().zip(&call.results) {
                let actual = self.instantiate(frame, spelled, &call.maps)?;
                self.builder.env.unify(declared, actual, &mut bound)?;
            }
        }
        Ok(self.builder.env.scope(callee.template, bound.into()))
    }
}
