//! Calling functions.

use super::{Frame, Machine, Phase, ScopeId};
use crate::code::{Call, Function, FunctionId, Instr, Role};
use crate::error::{Kind, Result};
use crate::value::{Identity, Value, Values};

impl<'code> Machine<'code> {
    pub(super) fn call(
        &mut self,
        frame: &mut Frame,
        call: &'code Call,
        instr: &'code Instr,
    ) -> Result<()> {
        let (callee, span) = (&self.code.functions[call.callee], self.span);
        let args = self.contents(frame, &call.args)?;
        let identity = args.first().map_or(Identity::None, Value::identity);
        if let (Role::Constrain(def), Identity::Child(child)) = (callee.role, identity) {
            return self.constrain_child(def, child, &args[1..]);
        }

        let scope = self.bind(frame, call, &args)?;
        if let (Role::Compute(def), [(result, _)]) = (callee.role, &call.results[..])
            && let Some(child) =
                self.compute_child(def, scope, &args).map_err(|e| e.in_call(&callee.name, span))?
        {
            frame[*result] = child;
            return Ok(());
        }
        self.span = span;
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
            && !(self.trace.phase == Phase::Constrain && self.deeds(instr).constrains)
        {
            return self.call_routine(frame, instr, call, scope, args).map(Some);
        }
        if !self.prefers_routine(call, args) {
            return Ok(None);
        }
        self.if_sizes_allow(|this| this.call_routine(frame, instr, call, scope, args))
    }

    /// Tries a routine where there is a choice. `None` if the code needs more to be known.
    pub(super) fn if_sizes_allow<T>(
        &mut self,
        attempt: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<Option<T>> {
        let span = self.span;
        let outcome = match attempt(self) {
            Err(error) if error.kind() == Kind::Unsized => Ok(None),
            outcome => {
                self.trace.note_chosen_routine();
                outcome.map(Some)
            }
        };
        self.span = span;
        outcome
    }

    fn inline(&mut self, call: &Call, scope: ScopeId, args: Values) -> Result<Values> {
        let callee = &self.code.functions[call.callee];
        let identity = args.first().map_or(Identity::None, Value::identity);
        let caller = self.trace.component;
        if let (Role::Constrain(_), Identity::Inlined(component)) = (callee.role, identity) {
            self.trace.component = component;
        }
        self.trace.calls.push((call.callee, scope, self.trace.guard));
        let results = self.invoke(callee, scope, args);
        self.trace.calls.pop();
        self.trace.component = caller;
        results
    }

    /// Whether a branch on a signal lies between this call and an earlier one to the same function,
    /// so that inlining might never end.
    fn recurs_on_signal(&self, callee: FunctionId, scope: ScopeId) -> bool {
        let trace = &self.trace;
        trace.is_guarded()
            && trace
                .calls
                .iter()
                .rfind(|call| (call.0, call.1) == (callee, scope))
                .is_some_and(|call| call.2 != trace.guard)
    }

    /// Runs a function and returns copies of its results.
    pub(super) fn invoke(
        &mut self,
        function: &'code Function,
        scope: ScopeId,
        args: Values,
    ) -> Result<Values> {
        let mut values = self.run_function(function, scope, args)?;
        for value in &mut values {
            *value = self.load(value, &[])?;
        }
        Ok(values)
    }

    pub(super) fn run_function(
        &mut self,
        function: &'code Function,
        scope: ScopeId,
        mut values: Values,
    ) -> Result<Values> {
        if function.body.is_empty() {
            return Err(self.refuse(format!(
                "`{}` is declared without a body, so it cannot be run",
                function.name
            )));
        }
        self.charge(10 + u64::from(function.registers) / 4)?;
        // Frames count as nodes, so that deep recursion in a large function cannot exhaust memory.
        self.budget.nodes += u64::from(function.registers);
        let mut frame = Frame { registers: vec![Value::EMPTY; function.registers as usize], scope };
        let outcome = self.nest(|this| this.run_region(&mut frame, &function.body, &mut values));
        self.budget.nodes -= u64::from(function.registers);
        outcome.map(|()| values)
    }
}
