//! Calls. A function runs inline, unless it is kept as a routine of the witness program.

use llzk_ir::{Name, Span};

use super::Executor;
use super::variable::Slot;
use crate::analysis::Goal;
use crate::budget::CELL_STEPS;
use crate::layout::Dims;
use crate::syntax::{Call, Definition, Expr, Form, Kind, Target};
use crate::value::{Scalar, Truth, Value};
use crate::{Result, mistakes, refuse};

/// A call that takes fewer steps is not worth remembering.
const STEPS_WORTH_REMEMBERING: u64 = 200;

#[derive(Clone)]
pub struct Frame {
    pub name: Name,
    /// The live condition and the depth of conditions when the call began.
    entry: (Truth, usize),
    /// What the paths that have returned so far return.
    pub result: Option<Value>,
    pub purpose: Purpose,
}

/// What a body is run for.
#[derive(Clone)]
pub struct Purpose {
    pub goal: Goal,
    /// The dimensions of the variable that takes the result.
    pub destination: Option<Dims>,
}

impl Purpose {
    pub const STRUCTURE: Self = Self { goal: Goal::Structure, destination: None };
    pub const RESULT: Self = Self { goal: Goal::Result, destination: None };
}

impl Executor<'_, '_> {
    pub(super) fn frame(&mut self) -> &mut Frame {
        self.frames.last_mut().expect("statements run in a frame")
    }

    pub(super) fn in_function(&self) -> bool {
        self.frames
            .last()
            .is_some_and(|frame| self.program.definition(frame.name).kind == Kind::Function)
    }

    /// Runs the body of any definition in a new frame, and gives what it returns.
    pub(super) fn enter(
        &mut self,
        definition: &Definition,
        arguments: Vec<Value>,
        purpose: Purpose,
    ) -> Result<Option<Value>> {
        let body = definition.body.as_ref().map_err(|mistake| mistake.clone())?;
        self.recorder.count(8 + definition.variables as u64);
        let control = &self.recorder.control;
        let (outside, live, depth) = (control.outside(), control.live, control.depth());
        let outer_base = std::mem::replace(&mut self.base, self.variables.len());
        self.variables.extend(arguments.into_iter().map(|value| Slot { value, depth }));
        self.variables.resize(self.base + definition.variables, Slot { value: Value::ZERO, depth });
        self.frames.push(Frame {
            name: definition.name,
            entry: (live, depth),
            result: None,
            purpose,
        });
        self.nested(definition.nesting + 4, definition.span, |this| this.block(body))?;
        self.variables.truncate(self.base);
        self.base = outer_base;
        self.recorder.control.leave(outside);
        Ok(self.frames.pop().and_then(|frame| frame.result))
    }

    /// Evaluates the source of an assignment.
    pub(super) fn value_for(&mut self, target: &Target, source: &Expr) -> Result<Value> {
        match (target, &source.form) {
            (Target::Variable(variable, indices), Form::Call(call)) => {
                let destination =
                    self.slot(*variable).value.dims().get(indices.len()..).map(Dims::from);
                self.call(call, destination)
            }
            _ => self.value(source),
        }
    }

    pub(super) fn return_value(&mut self, expr: &Expr) -> Result<()> {
        let value = match &expr.form {
            Form::Call(call) => {
                let destination = self.frame().purpose.destination.clone();
                self.call(call, destination)?
            }
            _ => self.value(expr)?,
        };
        let live = std::mem::replace(&mut self.recorder.control.live, Truth::Known(false));
        self.record_result(live, value, expr.span)
    }

    pub(super) fn record_result(&mut self, when: Truth, value: Value, span: Span) -> Result<()> {
        let result = match (self.frame().result.take(), when) {
            (Some(earlier), Truth::Unknown(when)) => {
                self.recorder.either(when, value, earlier, span)?
            }
            _ => value,
        };
        self.frame().result = Some(result);
        Ok(())
    }

    pub(super) fn call(&mut self, call: &Call, destination: Option<Dims>) -> Result<Value> {
        let arguments = self.values(&call.arguments)?;
        if arguments.iter().any(Value::is_bus) {
            return refuse(call.span, "a function cannot take a bus");
        }
        self.apply(call, arguments, destination)
            .map_err(|error| mistakes::in_call(self.recorder.elaborator.ir, error, call))
    }

    fn apply(
        &mut self,
        call: &Call,
        arguments: Vec<Value>,
        destination: Option<Dims>,
    ) -> Result<Value> {
        let function = self.program.definition(call.callee);
        if arguments.iter().all(|argument| matches!(argument, Value::Scalar(Scalar::Known(_)))) {
            return self.remembered(function, arguments);
        }
        let goal = self.goal_of(call);
        if goal == Goal::Structure
            && let Some(result) = self.keep_call(call, &arguments, destination.as_deref())?
        {
            return Ok(result);
        }
        let control = &self.recorder.control;
        if !control.is_certain()
            && let Some(outer) = self.frames.iter().rfind(|frame| frame.name == function.name)
            && outer.entry != (control.live, control.depth())
            && !arguments.iter().all(Value::is_known)
        {
            // The result's size may be needed before the body has run. Three things can tell it.
            let returned = outer.result.as_ref().map(|result| result.dims().into());
            let dims = destination.or(returned).or_else(|| outer.purpose.destination.clone());
            return self.keep_recursion(call, &arguments, dims.as_deref());
        }
        self.inline(function, arguments, Purpose { goal, destination })
    }

    pub(super) fn inline(
        &mut self,
        function: &Definition,
        arguments: Vec<Value>,
        purpose: Purpose,
    ) -> Result<Value> {
        Ok(self.enter(function, arguments, purpose)?.expect("every path returns"))
    }

    fn remembered(&mut self, function: &Definition, arguments: Vec<Value>) -> Result<Value> {
        let key = (function.name, arguments);
        if let Some(result) = self.recorder.elaborator.memory.results.get(&key) {
            return Ok(result.clone());
        }
        let (steps, nodes) = (self.recorder.elaborator.budget.steps, self.recorder.tape().len());
        let result = self.inline(function, key.1.clone(), Purpose::RESULT)?;
        // A call that logs, or fails for some inputs, leaves nodes and must run each time.
        if self.recorder.elaborator.budget.steps - steps >= STEPS_WORTH_REMEMBERING
            && self.recorder.tape().len() == nodes
        {
            self.recorder.count(CELL_STEPS * (32 + crate::layout::count(result.dims()) as u64));
            self.recorder.elaborator.memory.results.insert(key, result.clone());
        }
        Ok(result)
    }
}
