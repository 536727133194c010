//! The interpreter, which runs templates with their parameters known and their signals unknown.
//!
//! Whatever is known is computed on the spot, so loops unroll and calls dissolve. Whatever depends
//! on a signal goes on the circuit's tape. Constraints are checked by degree alone: no node knows
//! its terms.

mod carried;
mod choices;
mod component;
mod control;
mod expression;
mod function;
mod instance;
mod keeping;
mod long_loop;
mod operator;
mod place;
mod rehearsal;
mod signal;
mod tagging;
mod variable;

use std::rc::Rc;

use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;
use llzk_dialects::builtin::Module;
use llzk_ir::{Ir, Name, Span};
use rustc_hash::FxHashMap;

use self::carried::SignalLoop;
use self::choices::Choices;
use self::component::Pending;
use self::control::Control;
use self::function::Frame;
use self::instance::InstanceKey;
use self::keeping::Keeping;
use self::place::Steps;
use self::tagging::{InputRead, TagValue};
use self::variable::Slot;
use crate::analysis::Analysis;
use crate::arithmetic::Arithmetic;
use crate::circuit::{ChildId, Circuit, GroupId, Instance, Mark};
use crate::emit::Writer;
use crate::hint::{Routines, SignalArray};
use crate::layout::Bus;
use crate::syntax::{
    Action, ComponentSlot, Program, STACK_PER_LEVEL, SignalSlot, Statement, Target,
};
use crate::tape::{Node, Tape};
use crate::value::{Aggregate, Truth, Value};
use crate::{Options, Result, refuse};

/// The steps that a node of the tape counts as, for the memory that it and its ops take.
const NODE_STEPS: u64 = 64;
/// The nodes that a signal may take for nothing, since its declaration has been paid for.
const NODES_PAID_BY_SIGNAL: usize = 3;
/// The steps for an element of a large array.
const CELL_STEPS: u64 = 8;
/// How deep the calls in progress may nest, each counting as deep as its body nests.
const MAX_NESTING: usize = 100_000;

const ADVICE: &str = "`--limit-scale` raises the limit";

/// Runs the main component, and writes every instance that it needs into a new module.
pub fn main(
    ir: &mut Ir,
    program: &Program,
    arithmetic: &Arithmetic,
    options: &Options,
) -> Result<Module> {
    let mut machine = Machine {
        writer: Writer::new(ir, &options.field, program.main.call.span),
        ir,
        program,
        arithmetic,
        steps: 0,
        max_steps: options.max_steps,
        nesting: 0,
        instances: FxHashMap::default(),
        buses: FxHashMap::default(),
        results: FxHashMap::default(),
        zeros: FxHashMap::default(),
        unrolled: FxHashMap::default(),
        routines: Some(Box::new(Routines::new(Analysis::new(program), arithmetic))),
        now: Context::default(),
    };
    let main = machine.main_instance()?;
    Ok(machine.writer.finish(machine.ir, main.ty))
}

struct Machine<'a> {
    ir: &'a mut Ir,
    program: &'a Program,
    arithmetic: &'a Arithmetic,
    writer: Writer,
    /// Not counting the nodes of the current tape.
    steps: u64,
    max_steps: u64,
    nesting: usize,
    instances: FxHashMap<InstanceKey, Rc<Instance>>,
    buses: FxHashMap<(Name, Vec<Value>), Rc<Bus>>,
    /// Of slow calls with known scalar arguments.
    results: FxHashMap<(Name, Vec<Value>), Value>,
    /// What each declaration of an array last made.
    zeros: FxHashMap<Span, Value>,
    /// The nodes that have come from the loops that could be kept, by the spans of their conditions.
    unrolled: FxHashMap<Span, usize>,
    /// `None` while a function is being translated, when only calls on known values run.
    routines: Option<Box<Routines<'a>>>,
    now: Context,
}

/// The state of the template instance that is being run.
#[derive(Default)]
struct Context {
    circuit: Circuit,
    control: Control,
    frames: Vec<Frame>,
    /// The variables of all the frames. The innermost frame's start at `base`.
    variables: Vec<Slot>,
    base: usize,
    /// The loops that depend on a signal around the current statement, outermost first.
    loops: Vec<SignalLoop>,
    /// Where the turns of the loops that are being unrolled began.
    marks: Vec<Mark>,
    /// How many signals have values.
    assigned: usize,
    /// How many known mistakes have been left for the witness program to run into.
    deferred_failures: usize,
    /// Positions in the circuit's wires.
    signals: SecondaryMap<SignalSlot, usize>,
    groups: SecondaryMap<ComponentSlot, PackedOption<GroupId>>,
    pending: FxHashMap<ChildId, Pending>,
    /// Children whose last input was assigned in a branch. They run when the branches have joined.
    ready: Vec<ChildId>,
    /// The cell that stands in for each input assigned with `<--`, by its entry in `Tape::lists`.
    hints: FxHashMap<usize, usize>,
    /// The values of the tags that this instance's inputs come with.
    input_tags: Vec<TagValue>,
    /// Empty in a program that has no tags.
    input_reads: FxHashMap<Node, InputRead>,
    /// The `Pack` node of each array that has needed one. Holding the array keeps it unchanged.
    packs: FxHashMap<*const Aggregate, (Rc<Aggregate>, Node)>,
    /// The same for arrays of several dimensions that functions have been passed.
    shaped_packs: FxHashMap<*const Aggregate, (Rc<Aggregate>, Node)>,
    choices: Choices,
    /// The arrays of signals that kept loops have read, and that have all their values.
    signal_arrays: FxHashMap<SignalArray, Value>,
    may_keep: Keeping,
    has_kept: Keeping,
}

impl Machine<'_> {
    fn tape(&mut self) -> &mut Tape {
        &mut self.now.circuit.tape
    }

    fn tape_steps(&self) -> u64 {
        self.now.circuit.tape.len().saturating_sub(self.now.assigned * NODES_PAID_BY_SIGNAL) as u64
            * NODE_STEPS
    }

    #[inline]
    fn spend(&mut self, steps: u64, span: Span) -> Result<()> {
        self.steps = self.steps.saturating_add(steps);
        if self.steps.saturating_add(self.tape_steps()) <= self.max_steps {
            return Ok(());
        }
        let limit = self.max_steps;
        refuse(
            span,
            format!("the program takes more than {limit} steps; unless it is endless, {ADVICE}"),
        )
    }

    /// Pays for an array before it is made. A small one is soon freed, unless a deep recursion
    /// holds it, so only its time counts.
    fn allocate(&mut self, cells: u64, span: Span) -> Result<()> {
        let most = (self.max_steps / CELL_STEPS).min(i32::MAX as u64);
        if cells > most {
            return refuse(span, format!("the array has more than {most} elements; {ADVICE}"));
        }
        let is_transient = cells <= 4096 && self.nesting < MAX_NESTING / 50;
        self.spend(if is_transient { cells / 2 } else { cells * CELL_STEPS }, span)
    }

    /// Runs something that recurses `levels` deep.
    fn nested<T>(
        &mut self,
        levels: usize,
        span: Span,
        run: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        if self.nesting + levels > MAX_NESTING {
            return refuse(span, "the calls nest too deeply; is there an endless recursion?");
        }
        self.nesting += levels;
        let result = llzk_ir::stack::grow_by(levels * STACK_PER_LEVEL, || run(self));
        self.nesting -= levels;
        result
    }

    /// Runs something in a context of its own, and gives back the circuit that it made.
    fn apart<T>(&mut self, run: impl FnOnce(&mut Self) -> Result<T>) -> Result<(T, Box<Context>)> {
        let suspended_steps = self.tape_steps();
        self.steps += suspended_steps;
        let mut other = Box::<Context>::default();
        std::mem::swap(&mut self.now, &mut other);
        let result = run(self);
        self.steps = self.steps.saturating_add(self.tape_steps()) - suspended_steps;
        std::mem::swap(&mut self.now, &mut other);
        Ok((result?, other))
    }

    /// Runs statements until one returns on every path.
    fn block(&mut self, statements: &[Statement]) -> Result<()> {
        for statement in statements {
            self.statement(statement)?;
            if self.now.control.live == Truth::Known(false) {
                break;
            }
        }
        Ok(())
    }

    fn statement(&mut self, Statement { span, action }: &Statement) -> Result<()> {
        let span = *span;
        self.spend(1, span)?;
        match action {
            Action::DeclareVariable(variable, dims) => self.declare_variable(*variable, dims, span),
            Action::DeclareSignal(declaration) => self.declare_signal(declaration, span),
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
            Action::Constrain(lhs, rhs) => self.constrain(lhs, rhs, span),
            Action::If(arms, otherwise) => self.conditional(arms, otherwise),
            Action::Loop(repeated) => self.repeat(repeated),
            Action::Return(value) => self.return_value(value),
            Action::Assert(condition) => self.assert(condition, span),
            Action::Log(items) => self.log(items, span),
        }
    }

    fn assign(&mut self, target: &Target, value: Value, span: Span) -> Result<()> {
        match target {
            Target::Discard => Ok(()),
            Target::Variable(variable, indices) => {
                let indices = self.indices(indices)?;
                self.write_variable(*variable, &indices, value, span)
            }
            Target::Signal(place, arrow) => {
                let mut steps = Steps::new();
                self.evaluate_path(place, &mut steps)?;
                self.write_place(place.root, &mut steps, &value, *arrow, span)
            }
            Target::Tag(place) => self.set_tag(place, value, span),
        }
    }
}
