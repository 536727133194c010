//! Running decoded instructions, for one instance or one routine.

mod branches;
mod calls;
mod control;
mod frame;
mod jumps;
mod loops;
mod registers;
mod staging;
mod state;

use llzk_dialects::scalar::Sort;

use self::calls::ActiveCall;
use self::frame::Frame;
use self::staging::LoopVariants;
pub use self::staging::{Staging, detached};
use crate::builder::{Builder, Phase, Trace, Unit, apply_map_to_signals, is_quick};
use crate::circuit::RequiredBy;
use crate::code::{Code, Deeds, Function, Instr};
use crate::elaborate::Children;
use crate::env::{Env, Nest, ScopeId};
use crate::error::{Error, Kind, Result};
use crate::graph::NodeId;
use crate::hints::RoutineId;
use crate::journal::Journal;
use crate::limits::Limits;
use crate::recorder::Recorder;
use crate::value::{Subscript, Value, Values};

pub struct Executor<'a, 'code> {
    pub builder: Builder<'a, 'code>,
    /// Only an instance has children. Other code inlines every subcomponent.
    pub children: Option<Children<'a>>,
    /// Only in `@constrain`.
    pub recorder: Option<Recorder>,
    code: &'code Code,
    staging: &'a mut Staging,
    journal: Journal,
    calls: Vec<ActiveCall>,
    /// The routines in progress that cannot end without running this one.
    sure_callers: Vec<RoutineId>,
    loops: LoopVariants,
}

pub fn environment(code: &Code, limits: Limits) -> Env<'_> {
    // An expression's value is cached, so it runs apart from whichever function asks first.
    Env::new(code, limits, |env, expr, scope| {
        let mut staging = Staging::default();
        Executor::new(env, &mut staging, Unit::Computation).invoke(expr, scope, Values::new())
    })
}

impl<'code> Nest<'code> for Executor<'_, 'code> {
    #[inline]
    fn env(&mut self) -> &mut Env<'code> {
        self.builder.env
    }
}

impl<'a, 'code> Executor<'a, 'code> {
    pub fn new(env: &'a mut Env<'code>, staging: &'a mut Staging, unit: Unit) -> Self {
        Self {
            code: env.code,
            builder: Builder { trace: Trace::new(env.field, unit), env },
            children: None,
            recorder: None,
            staging,
            journal: Journal::default(),
            calls: Vec::new(),
            sure_callers: Vec::new(),
            loops: LoopVariants::default(),
        }
    }

    /// Runs a `@constrain`, after which [`Self::recorder`] has what it stated.
    pub fn constrain(
        &mut self,
        function: &'code Function,
        scope: ScopeId,
        args: Values,
    ) -> Result<()> {
        self.builder.trace.phase = Phase::Constrain;
        self.recorder = Some(Recorder::new());
        self.invoke(function, scope, args).map(drop)
    }

    fn assert(&mut self, condition: &Value, message: &str) -> Result<()> {
        let condition = self.builder.condition(condition)?;
        self.builder.require(condition, RequiredBy::Assertion, message)?;
        if condition != NodeId::ONE {
            self.warn_of_assertion();
        }
        Ok(())
    }

    fn warn_of_assertion(&mut self) {
        self.warn(
            "unenforced-assert",
            "this assertion on signals adds no constraint, so a prover can ignore it",
        );
    }

    /// Only `@constrain` has anything to warn of.
    fn warn(&mut self, name: &'static str, message: &str) {
        if let Some(recorder) = &mut self.recorder {
            recorder.warn(self.builder.env.span, name, message);
        }
    }

    fn deeds(&self, instr: &Instr) -> Deeds {
        self.code.summaries().deeds(instr)
    }

    /// Whether an error is left to the witness, for the inputs that lead to it.
    fn fails_only_if_reached(&self, error: &Error) -> bool {
        match error.kind() {
            Kind::Trap => self.builder.trace.phase == Phase::Compute,
            Kind::Refusal => self.builder.trace.is_routine(),
            _ => false,
        }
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
                    && let Ok(value) = op.apply(&self.builder.env.field, a, b)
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
                frame[*dst] = self.builder.operate(*op, *sort, &frame[*a], &frame[*b])?;
            }
            Instr::Index { dst, array, indices } => {
                let path = self.path(frame, indices)?;
                frame[*dst] = self.builder.load(&frame[*array], &path)?;
            }
            Instr::Field { dst, record, position } => {
                frame[*dst] =
                    self.builder.load(&frame[*record], &[Subscript::At((*position).into())])?;
            }
            Instr::Felt { dst, value } => frame[*dst] = Value::known(Sort::Felt, **value),
            Instr::Alias { dst, src } => frame[*dst] = self.share(frame, *src),
            Instr::Hold { dst, src } => {
                let contents = self.contents(frame, &[*src])?;
                frame[*dst] = self.builder.hold(&contents[0])?
            }
            Instr::Select { dst, condition, values } => {
                let condition = self.builder.condition(&frame[*condition])?;
                let [if_true, if_false] = values.map(|value| self.share(frame, value));
                frame[*dst] = self.builder.join(condition, if_true, if_false)?;
            }
            Instr::Param { dst, slot, ty } => {
                frame[*dst] = self.builder.env.read_param(frame.scope, *slot, *ty)?
            }
            Instr::ApplyMap { dst, map, operands } => {
                frame[*dst] = match self.map_operands(frame, operands)? {
                    Some(known) => {
                        Value::Small(Sort::INDEX, self.builder.env.apply_map(map, &known)? as u64)
                    }
                    None => apply_map_to_signals(
                        &mut self.builder,
                        map,
                        operands.iter().map(|&it| &frame[it]),
                    )?,
                }
            }
            Instr::Blank { dst, ty } => {
                let ty = self.instantiate(frame, ty.ty, &ty.maps)?;
                self.builder.env.checked_size(ty)?;
                frame[*dst] = self.builder.allocate(ty)?;
            }
            Instr::NewArray { dst, ty, elements } => {
                let ty = self.builder.env.resolve(frame.scope, *ty)?;
                let elements = self.contents(frame, elements)?;
                frame[*dst] = self.builder.new_array(ty, &elements)?;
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
                self.assign(frame, *record, &[Subscript::At((*position).into())], *value)?;
            }
            Instr::Len { dst, array, dim } => {
                frame[*dst] = self.builder.dimension(&frame[*array], &frame[*dim])?
            }
            Instr::Call(call) => self.call(frame, call, instr)?,
            Instr::Control(control) => self.control(frame, control, instr)?,
            Instr::Assert { condition, message } => self.assert(&frame[*condition], message)?,
            Instr::Equal([a, b]) => {
                if let Some(recorder) = &mut self.recorder {
                    recorder.equal(&mut self.builder, &frame[*a], &frame[*b])?;
                }
            }
            Instr::Contains { array, item } => {
                if let Some(recorder) = &mut self.recorder {
                    recorder.contains(&mut self.builder, &frame[*array], &frame[*item])?;
                }
            }
            Instr::Refuse { reason } => return Err(self.builder.env.refuse(&**reason)),
            Instr::ReadGlobal { dst, global } if !self.code.globals[*global].written => {
                frame[*dst] = self.builder.initial_value(*global)?;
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
