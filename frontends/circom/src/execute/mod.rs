//! Executing statements, with parameters known and signals unknown.
//!
//! Whatever is known is computed on the spot, so loops unroll and calls dissolve. Whatever depends
//! on a signal goes to the [`Recorder`]. This part owns the variables and the calls in progress, and
//! decides what is kept as code instead.

mod component;
mod control;
mod expression;
mod function;
mod keeping;
mod long_loop;
mod rehearsal;
mod variable;

use llzk_ir::{Name, Span};
use rustc_hash::FxHashMap;

use self::function::{Frame, Purpose};
pub use self::keeping::Keeping;
use self::variable::Slot;
use crate::Result;
use crate::arithmetic::Arithmetic;
use crate::circuit::Mark;
use crate::elaborate::Elaborator;
use crate::record::{Recorder, Steps};
use crate::syntax::{Action, Program, STACK_PER_LEVEL, Statement, Target};
use crate::value::{Truth, Value};

/// What executors remember for each other.
#[derive(Default)]
pub struct Memory {
    /// Of slow calls with known scalar arguments.
    results: FxHashMap<(Name, Vec<Value>), Value>,
    /// What each declaration of an array last made.
    zeros: FxHashMap<Span, Value>,
    /// The nodes that have come from the loops that could be kept, by the spans of their conditions.
    unrolled: FxHashMap<Span, usize>,
}

/// Runs one instance of a template or bus, or one call on known values.
pub struct Executor<'e, 'a> {
    pub recorder: Recorder<'e, 'a>,
    program: &'a Program,
    arithmetic: &'a Arithmetic,
    frames: Vec<Frame>,
    /// The variables of all the frames. The innermost frame's start at `base`.
    variables: Vec<Slot>,
    base: usize,
    /// Where the turns of the loops that are being unrolled began.
    marks: Vec<Mark>,
    pub may_keep: Keeping,
    pub has_kept: Keeping,
}

impl<'e, 'a> Executor<'e, 'a> {
    pub fn new(elaborator: &'e mut Elaborator<'a>) -> Self {
        Self {
            program: elaborator.program,
            arithmetic: elaborator.arithmetic,
            recorder: Recorder::new(elaborator),
            frames: Vec::new(),
            variables: Vec::new(),
            base: 0,
            marks: Vec::new(),
            may_keep: Keeping::Nothing,
            has_kept: Keeping::Nothing,
        }
    }
}

impl Executor<'_, '_> {
    /// Runs the body of a template or bus.
    pub fn run(&mut self, name: Name, arguments: Vec<Value>, span: Span) -> Result<()> {
        self.nested(8, span, |this| {
            this.enter(this.program.definition(name), arguments, Purpose::STRUCTURE)?;
            this.recorder.finish_children()
        })
    }

    pub fn result(&mut self, function: Name, arguments: Vec<Value>) -> Result<Value> {
        self.inline(self.program.definition(function), arguments, Purpose::RESULT)
    }

    /// Runs something that recurses `levels` deep.
    fn nested<T>(
        &mut self,
        levels: usize,
        span: Span,
        run: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        self.recorder.elaborator.budget.descend(levels, span)?;
        let result = llzk_ir::stack::grow_by(levels * STACK_PER_LEVEL, || run(self));
        self.recorder.elaborator.budget.ascend(levels);
        result
    }

    /// Runs statements until one returns on every path.
    fn block(&mut self, statements: &[Statement]) -> Result<()> {
        for statement in statements {
            self.statement(statement)?;
            if self.recorder.control.live == Truth::Known(false) {
                break;
            }
        }
        Ok(())
    }

    fn statement(&mut self, Statement { span, action }: &Statement) -> Result<()> {
        let span = *span;
        self.recorder.spend(1, span)?;
        match action {
            Action::DeclareVariable(variable, dims) => self.declare_variable(*variable, dims, span),
            Action::DeclareSignal(declaration) => self.signal_declaration(declaration, span),
            Action::DeclareComponent(slot, name, dims) => {
                self.declare_group(*slot, *name, dims, span)
            }
            Action::Assign(target, source) => {
                let value = self.value_for(target, source)?;
                self.assign(target, value, span)
            }
            Action::Update(variable, indices, op, operand) => {
                self.update(*variable, indices, *op, operand, span)
            }
            Action::Fill(entries) => self.fill(entries),
            Action::Unpack(targets, sources) => self.unpack(targets, sources, span),
            Action::Instantiate(slot, indices, call) => {
                self.instantiate(*slot, indices, call, span)
            }
            Action::Constrain(lhs, rhs) => {
                self.recorder.control.require_certain(span, "a constraint")?;
                let (lhs, rhs) = (self.value(lhs)?, self.value(rhs)?);
                self.recorder.constrain(&lhs, &rhs, span)
            }
            Action::If(arms, otherwise) => self.conditional(arms, otherwise),
            Action::Loop(repeated) => self.repeat(repeated),
            Action::Return(value) => self.return_value(value),
            Action::Assert(condition) => self.assert(condition, span),
            Action::Log(items) => self.log(items, span),
        }
    }

    fn assign(&mut self, target: &Target, value: Value, span: Span) -> Result<()> {
        match target {
            Target::Discard => {
                self.recorder.discard(&value);
                Ok(())
            }
            Target::Variable(variable, indices) => {
                let indices = self.indices(indices)?;
                self.write_variable(*variable, &indices, value, span)
            }
            Target::Signal(place, arrow) => {
                let mut steps = Steps::new();
                self.evaluate_path(place, &mut steps)?;
                self.recorder.write_place(place.root, &mut steps, &value, *arrow, span)
            }
            Target::Tag(place) => {
                self.recorder.control.require_certain(span, "the assignment of a tag")?;
                let mut steps = Steps::new();
                self.evaluate_path(place, &mut steps)?;
                self.recorder.set_tag(place.root, &steps, value, span)
            }
        }
    }
}
