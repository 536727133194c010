//! Leaving functions and loops whole, as routines of the witness program.
//!
//! A routine is evaluated by an executor of its own, into its own graph. What is known of the values
//! that it takes, their [`Pattern`]s, is built in. So a function over `k` of 200 limbs is unrolled for
//! that `k`, once, and neither receives nor copies the limbs that stay 0.

mod calls;
pub mod detached;
mod loops;
mod names;
mod patterns;
mod unrolling;

use std::rc::Rc;

use cranelift_entity::{EntitySet, PrimaryMap};
use llzk_ir::field::Field;
use llzk_ir::{Diagnostic, Span};
use rustc_hash::FxHashMap;

pub use self::loops::{LoopVariants, Need};
use self::patterns::{Pattern, pattern_of, receive, send, widen};
pub use self::unrolling::Gauge;
use super::Executor;
use crate::builder::{Builder, Trace, Unit};
use crate::circuit::{Effect, RequiredBy};
use crate::code::{Block, Cycles, Global, Region};
use crate::env::{Env, Nest};
use crate::error::Result;
use crate::graph::NodeId;
use crate::hints::{Hints, InitialValue, Job, Passed, Routine, RoutineId};
use crate::value::{Value, Values};

/// How many routines one piece of code gets for different patterns, before they are merged.
const MOST_VARIANTS: usize = 4;

#[derive(Default)]
pub struct Staging {
    routines: PrimaryMap<RoutineId, Routine>,
    functions: calls::Functions,
    captures: loops::Captures,
    /// By the address of a region's first block.
    cycles: FxHashMap<*const Block, Rc<Cycles>>,
}

/// A routine as its callers see it.
struct Staged {
    id: RoutineId,
    takes: Vec<Pattern>,
    gives: Vec<Pattern>,
    /// For each of the routine's inputs, its position among the holes of `takes`.
    args: Vec<usize>,
    /// One for each hole of `gives`.
    origins: Vec<Origin>,
    results: usize,
    /// Set if the routine fails whatever it is given.
    failure: Option<Diagnostic>,
}

/// Where the caller finds the node for a hole.
#[derive(Clone, Copy)]
enum Origin {
    /// The routine gives back what it took in this hole.
    Hole(usize),
    Result(usize),
}

/// The routines for one piece of code.
#[derive(Default)]
struct Variants {
    by_patterns: FxHashMap<Vec<Pattern>, Rc<Staged>>,
    /// Fits all the patterns so far. It only ever widens, so there is an end to new routines.
    merged: Option<Vec<Pattern>>,
}

/// What a routine's trace began with.
struct Entry {
    values: Values,
    /// The nodes for the holes.
    inputs: Vec<Passed>,
}

impl Staging {
    pub fn into_hints(self, env: &Env) -> Hints {
        let initial = |global: &Global| {
            let len = env.types.cells(global.ty).filter(|_| global.written)?;
            let cells = global.initial.iter().flatten().take(len as usize).copied().collect();
            Some(InitialValue { len, cells })
        };
        let globals = env.code.globals.values().map(|it| initial(it).unwrap_or_default()).collect();
        let (limits, signals) = (env.budget.limits, env.budget.signals());
        Hints { routines: self.routines, globals, limits, signals }
    }

    /// A routine to be filled in. Should that not succeed, it fails if anything does call it.
    fn reserve(&mut self, field: Field, span: Span) -> RoutineId {
        let mut trace = Trace::new(field, Unit::Routine);
        trace.require(
            NodeId::ZERO,
            RequiredBy::Operation,
            "the size of a value here depends on signals",
            span,
        );
        let (Trace { graph, effects, .. }, (inputs, outputs)) = (trace, Default::default());
        self.routines.push(Routine { span, graph, effects, inputs, outputs, is_loop: false })
    }

    /// Fills in a routine, and counts it against the limit on nodes.
    fn publish(&mut self, env: &mut Env, id: RoutineId, trace: Trace, routine: Interface) {
        env.budget.hold(trace.weight());
        let Interface { inputs, outputs, is_loop } = routine;
        let Trace { graph, effects, .. } = trace;
        self.routines[id] = Routine { span: env.span, graph, effects, inputs, outputs, is_loop };
    }

    pub fn cycles(&mut self, region: &Region) -> Rc<Cycles> {
        let known = self.cycles.entry(region.as_ptr());
        Rc::clone(known.or_insert_with(|| Cycles::of(region).into()))
    }
}

impl<'code> Executor<'_, 'code> {
    /// Runs `work` in a new routine's trace, on values with these patterns.
    fn trace_routine<T>(
        &mut self,
        takes: &[Pattern],
        work: impl FnOnce(&mut Executor<'_, 'code>, Entry) -> Result<T>,
    ) -> Result<(T, Trace)> {
        let (span, waiting) = (self.builder.env.span, self.builder.trace.weight());
        self.builder.env.budget.hold(waiting);
        let mut routine = Executor::new(self.builder.env, self.staging, Unit::Routine);
        let mut inputs = Vec::new();
        let mut next = |builder: &mut Builder, holds| builder.trace.take(holds, &mut inputs);
        let values = takes.iter().map(|it| receive(&mut routine.builder, it, &mut next)).collect();
        let outcome = routine.nest(|this| work(this, Entry { values, inputs }));
        let trace = routine.builder.trace;
        self.builder.env.budget.release(waiting);
        self.builder.env.span = span;
        Ok((outcome?, trace))
    }

    /// Turns an error that is certain to happen into a failure of the routine being traced.
    fn failure_of<T>(&mut self, outcome: Result<T>) -> Result<std::result::Result<T, Diagnostic>> {
        match outcome {
            Err(error) if self.fails_only_if_reached(&error) => {
                let failure = error.diagnostic();
                self.builder.trace.require(
                    NodeId::ZERO,
                    RequiredBy::Assertion,
                    &failure.message,
                    failure.span,
                );
                Ok(Err(failure))
            }
            other => other.map(Ok),
        }
    }
}

/// The patterns of the routine that should serve values with the `exact` ones.
fn variant(builder: &mut Builder, variants: &mut Variants, exact: &[Pattern]) -> Vec<Pattern> {
    let merged = variants.merged.get_or_insert_with(|| exact.to_vec());
    let fits = merged.len() == exact.len()
        && merged.iter_mut().zip(exact).all(|(merged, it)| widen(builder, merged, it).is_ok());
    let is_exact = !fits || variants.by_patterns.len() < MOST_VARIANTS;
    if is_exact { exact.to_vec() } else { merged.clone() }
}

fn send_all(builder: &mut Builder, patterns: &[Pattern], values: &[Value]) -> Result<Vec<Passed>> {
    let mut holes = Vec::new();
    patterns.iter().zip(values).try_for_each(|(it, value)| send(builder, it, value, &mut holes))?;
    Ok(holes)
}

fn patterns_of(builder: &mut Builder, values: &[Value]) -> Result<Vec<Pattern>> {
    values.iter().map(|value| pattern_of(builder, value)).collect()
}

/// Records a call, and gives the node for each hole of what it gives.
fn run_routine(
    builder: &mut Builder,
    staged: &Staged,
    guard: NodeId,
    holes: &[Passed],
) -> Vec<NodeId> {
    let args: Vec<NodeId> = staged.args.iter().map(|&hole| holes[hole].node).collect();
    let first = builder.trace.hint(Job::Routine(staged.id), guard, args, staged.results);
    let node = |origin: &Origin| match *origin {
        Origin::Hole(hole) => holes[hole].node,
        Origin::Result(position) => first.offset(position),
    };
    staged.origins.iter().map(node).collect()
}

struct Interface {
    inputs: Vec<Passed>,
    outputs: Vec<Passed>,
    is_loop: bool,
}

/// The nodes that a routine's effects and `outputs` depend on.
fn needed(trace: &Trace, outputs: &[Passed]) -> EntitySet<NodeId> {
    let mut needed = EntitySet::with_capacity(trace.graph.len());
    needed.extend(outputs.iter().map(|output| output.node));
    needed.extend(trace.effects.values().flat_map(Effect::operands));
    trace.graph.close_over_operands(&mut needed);
    needed
}
