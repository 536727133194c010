//! The machine that runs decoded functions. Each submodule adds one group of its abilities.

mod affine;
mod aggregates;
mod branches;
mod calls;
mod components;
mod computation;
mod constraints;
mod control;
mod declare;
mod flatten;
mod frame;
mod jumps;
mod kept;
mod loops;
mod objects;
mod scalars;
mod selection;
mod staging;
mod state;
mod templates;
mod trace;

use llzk_dialects::scalar::Sort;
use llzk_ir::field::Field;
use llzk_ir::{Diagnostic, Span};

use rustc_hash::FxHashMap;

use crate::code::{Code, Deeds, GlobalId, Instr, Summaries};
use crate::error::{Error, Kind, Result};
use crate::limits::Limits;
use crate::types::Types;
use crate::value::{Step, Value};

pub use components::elaborate;
pub use computation::{Computation, Computed, Selection, Unwritten};
use frame::Frame;
use scalars::is_quick;
pub use staging::detached;
use templates::ScopeId;
use trace::{Phase, Trace, Unit};

struct Machine<'code> {
    code: &'code Code,
    field: Field,
    /// The code's types, and those that template arguments make from them.
    types: Types,
    templates: templates::Templates,
    /// The instance being evaluated.
    trace: Trace,
    library: components::Library,
    staging: staging::Staging,
    initial_values: FxHashMap<GlobalId, Value>,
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
    fn new(code: &'code Code, limits: Limits) -> Self {
        Self {
            code,
            field: code.field,
            types: code.types.clone(),
            templates: templates::Templates::default(),
            trace: Trace::new(code.field, Unit::Computation),
            library: components::Library::default(),
            staging: staging::Staging::default(),
            initial_values: FxHashMap::default(),
            unwritten: Unwritten::Zero,
            budget: Budget { limits, signals: 0, steps: 0, next_check: 0, nodes: 0, depth: 0 },
            span: Span::UNKNOWN,
        }
    }

    fn summaries(&self) -> &'code Summaries {
        self.code.summaries()
    }

    fn deeds(&self, instr: &Instr) -> Deeds {
        self.summaries().deeds(instr)
    }

    /// Whether an error is left to the witness, for the inputs that lead to it.
    fn fails_only_if_reached(&self, error: &Error) -> bool {
        match error.kind() {
            Kind::Trap => self.trace.phase == Phase::Compute,
            Kind::Refusal => self.trace.is_routine(),
            _ => false,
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

    #[cold]
    fn calls_too_deep(&self) -> Error {
        self.past_limit(format_args!(
            "calls nest more than {} deep",
            self.budget.limits.call_depth()
        ))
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
        if self.budget.depth >= self.budget.limits.call_depth() {
            return Err(self.calls_too_deep());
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
                None => frame[*dst] = self.apply_map_to_signals(frame, map, operands)?,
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
                frame[*dst] = self.initial_value(*global)?;
            }
            Instr::ReadGlobal { .. }
            | Instr::WriteGlobal { .. }
            | Instr::Load { .. }
            | Instr::Store { .. }
            | Instr::Log { .. } => self.touch_state(frame, instr)?,
        }
        Ok(())
    }
}
