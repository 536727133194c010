//! The machine that runs decoded functions. Each submodule adds one group of its abilities.

mod aggregates;
mod branches;
mod calls;
mod components;
mod computation;
mod constraints;
mod control;
mod declare;
mod deferred;
mod flatten;
mod frame;
mod interpreter;
mod kept;
mod kernels;
mod long_calls;
mod objects;
mod scalars;
mod selection;
mod templates;
mod trace;

use llzk_dialects::scalar::Sort;
use llzk_ir::field::Field;
use llzk_ir::{Diagnostic, Span};

use crate::code::{Code, Instr};
use crate::error::{Error, Kind, Result};
use crate::limits::Limits;
use crate::types::Types;
use crate::value::{Step, Value};

pub use components::elaborate;
pub use computation::{Computation, Selection, Unwritten};
use frame::Frame;
pub use interpreter::Interpreter;
use scalars::is_quick;
use templates::ScopeId;
use trace::{Phase, Trace};

struct Machine<'code> {
    code: &'code Code,
    field: Field,
    /// The code's types, and those that template arguments make from them.
    types: Types,
    templates: templates::Templates,
    /// The instance being evaluated.
    trace: Trace,
    library: components::Library,
    routines: deferred::Routines,
    state: interpreter::State,
    unwritten: Unwritten,
    budget: Budget,
    /// The instruction being run.
    span: Span,
}

struct Budget {
    limits: Limits,
    /// The size of the largest instance so far, by its declaration.
    signals: u64,
    steps: u64,
    /// Limits are checked when `steps` passes this.
    next_check: u64,
    /// The nodes outside the current trace's graph, with other records weighed as nodes.
    nodes: u64,
    depth: u64,
}

impl<'code> Machine<'code> {
    fn new(code: &'code Code, phase: Phase, limits: Limits) -> Self {
        Self {
            code,
            field: code.field,
            types: code.types.clone(),
            templates: templates::Templates::default(),
            trace: Trace::new(code.field, phase),
            library: components::Library::default(),
            routines: deferred::Routines::default(),
            state: interpreter::State::default(),
            unwritten: Unwritten::Zero,
            budget: Budget { limits, signals: 0, steps: 0, next_check: 0, nodes: 0, depth: 0 },
            span: Span::UNKNOWN,
        }
    }

    #[cold]
    fn error(&self, kind: Kind, message: impl Into<String>) -> Error {
        Error::new(kind, Diagnostic::error(self.span, message))
    }

    #[cold]
    fn refuse(&self, message: impl Into<String>) -> Error {
        self.error(Kind::Refusal, message)
    }

    #[cold]
    fn past_limit(&self, what: impl std::fmt::Display) -> Error {
        self.error(Kind::Limit, format!("{what}; {}", Limits::ADVICE))
    }

    #[inline]
    fn charge(&mut self, steps: u64) -> Result<()> {
        self.budget.steps = self.budget.steps.saturating_add(steps);
        if self.budget.steps > self.budget.next_check { self.check_budget() } else { Ok(()) }
    }

    #[cold]
    fn check_budget(&mut self) -> Result<()> {
        const INTERVAL: u64 = 1 << 14;
        let Budget { limits, signals, steps, nodes, .. } = self.budget;
        let (max_steps, max_nodes) = (limits.steps(signals), limits.nodes(signals));
        if steps > max_steps {
            return Err(
                self.past_limit(format_args!("evaluation has not ended after {max_steps} steps"))
            );
        }
        if nodes + self.trace.weight() > max_nodes {
            return Err(self
                .past_limit(format_args!("evaluation has left more than {max_nodes} operations")));
        }
        self.budget.next_check = steps + INTERVAL;
        Ok(())
    }

    /// Runs `work` one level deeper, on a new piece of stack if need be.
    fn nest<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let limit = self.budget.limits.call_depth();
        if self.budget.depth >= limit {
            return Err(self.past_limit(format_args!("calls nest more than {limit} deep")));
        }
        self.budget.depth += 1;
        let result = llzk_ir::stack::grow(|| work(self));
        self.budget.depth -= 1;
        result
    }

    /// Runs the common cases of the common instructions, and passes on the rest. Each writes its
    /// result straight into the frame, which is several times faster than returning a value.
    #[inline(always)]
    fn execute(&mut self, frame: &mut Frame, instr: &'code Instr) -> Result<()> {
        match *instr {
            Instr::Word { dst, sort, value } => {
                frame.set_small(dst, sort, value);
                return Ok(());
            }
            Instr::Scalar { dst, sort, op, operands: [a, b] } if is_quick(op) => {
                if let (Some(a), Some(b)) = (frame[a].as_known(), frame[b].as_known())
                    && let Ok(value) = op.apply(&self.field, a, b)
                {
                    match value.to_u64() {
                        Some(word) => frame.set_small(dst, sort, word),
                        None => frame[dst] = Value::Large(value.into()),
                    }
                    return Ok(());
                }
            }
            Instr::Index { dst, array, ref indices }
                if frame.copy_element(dst, array, indices).is_some() =>
            {
                return Ok(());
            }
            _ => {}
        }
        self.execute_any(frame, instr)
    }

    #[inline(never)]
    fn execute_any(&mut self, frame: &mut Frame, instr: &'code Instr) -> Result<()> {
        match instr {
            Instr::Word { dst, sort, value } => frame.set_small(*dst, *sort, *value),
            Instr::Scalar { dst, sort, op, operands: [a, b] } => {
                frame[*dst] = self.operate(*op, *sort, &frame[*a], &frame[*b])?;
            }
            Instr::Index { dst, array, indices } => {
                let path = self.path(frame, indices)?;
                frame[*dst] = self.load(&frame[*array], &path)?;
            }
            Instr::Field { dst, record, position } => {
                frame[*dst] = self.load(&frame[*record], &[Step::At((*position).into())])?;
            }
            Instr::Felt { dst, value } => frame[*dst] = Value::known(Sort::Felt, **value),
            Instr::Alias { dst, src } => frame[*dst] = self.share(frame, *src),
            Instr::Select { dst, condition, values } => {
                let condition = self.condition(&frame[*condition])?;
                let [if_true, if_false] = values.map(|value| self.share(frame, value));
                frame[*dst] = self.join(condition, if_true, if_false)?;
            }
            Instr::Param { dst, slot, ty } => {
                frame[*dst] = self.read_param(frame.scope, *slot, *ty)?
            }
            Instr::ApplyMap { dst, map, operands } => match self.apply_map(frame, map, operands)? {
                Some(value) => frame[*dst] = Value::Small(Sort::INDEX, value as u64),
                None => self.defer(frame, instr)?,
            },
            Instr::Blank { dst, ty } => {
                let ty = self.instantiate(frame, ty.ty, &ty.maps)?;
                self.checked_size(ty)?;
                frame[*dst] = self.allocate(ty)?;
            }
            Instr::NewArray { dst, ty, elements } => {
                let ty = self.resolve(frame.scope, *ty)?;
                let elements = self.contents(frame, elements)?;
                frame[*dst] = self.new_array(ty, &elements)?;
            }
            Instr::Borrow { dst, array, indices } => {
                let path = self.path(frame, indices)?;
                frame[*dst] = self.borrow(frame, *array, path)?;
            }
            Instr::SetIndex { array, indices, value } => {
                let path = self.path(frame, indices)?;
                self.assign(frame, *array, &path, *value)?;
            }
            Instr::SetField { record, position, value } => {
                self.assign(frame, *record, &[Step::At((*position).into())], *value)?;
            }
            Instr::Len { dst, array, dim } => {
                frame[*dst] = self.dimension(&frame[*array], &frame[*dim])?
            }
            Instr::Call(call) => self.call(frame, call, instr)?,
            Instr::Control(control) => self.control(frame, control, instr)?,
            Instr::Assert { condition, message } => self.assert(&frame[*condition], message)?,
            Instr::Equal([a, b]) => self.constrain_equal(&frame[*a], &frame[*b])?,
            Instr::Contains { array, item } => {
                self.constrain_contains(&frame[*array], &frame[*item])?
            }
            Instr::Refuse { reason } => return Err(self.refuse(&**reason)),
            Instr::ReadGlobal { dst, global } if !self.code.globals[*global].written => {
                frame[*dst] = self.read_global(*global)?;
            }
            Instr::Log { .. } if self.trace.phase == Phase::Constrain => {}
            Instr::ReadGlobal { .. }
            | Instr::WriteGlobal { .. }
            | Instr::Load { .. }
            | Instr::Store { .. }
            | Instr::Log { .. } => match self.trace.phase {
                Phase::Witness => self.touch_state(frame, instr)?,
                Phase::Compute | Phase::Constrain => self.defer(frame, instr)?,
            },
        }
        Ok(())
    }
}
