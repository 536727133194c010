//! Leaving functions and loops whole, as routines of the witness program.
//!
//! A routine is evaluated by this same machine, into a graph of its own. What is known of the values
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
use llzk_ir::{Diagnostic, Span};
use rustc_hash::FxHashMap;

pub use self::loops::{LoopVariants, Need};
use self::patterns::Pattern;
pub use self::unrolling::Gauge;
use super::trace::Unit;
use super::{Machine, Trace};
use crate::circuit::Effect;
use crate::code::{Block, Cycles, Global};
use crate::error::{Kind, Result};
use crate::graph::{Node, NodeId};
use crate::hints::{Hints, InitialValue, Job, Passed, Routine, RoutineId};
use crate::types::Ty;
use crate::value::{Value, Values};

/// How many routines one piece of code gets for different patterns, before they are merged.
const MOST_VARIANTS: usize = 4;

#[derive(Default)]
pub struct Staging {
    routines: PrimaryMap<RoutineId, Routine>,
    functions: calls::Functions,
    captures: loops::Captures,
    /// By the address of a region's first block.
    pub cycles: FxHashMap<*const Block, Rc<Cycles>>,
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

impl Machine<'_> {
    pub(super) fn into_hints(self) -> Hints {
        let initial = |global: &Global| {
            let len = self.types.cells(global.ty).filter(|_| global.written)?;
            let cells = global.initial.iter().flatten().take(len as usize).copied().collect();
            Some(InitialValue { len, cells })
        };
        let globals =
            self.code.globals.values().map(|it| initial(it).unwrap_or_default()).collect();
        let (limits, signals) = (self.budget.limits, self.budget.signals);
        Hints { routines: self.staging.routines, globals, limits, signals }
    }

    /// The patterns of the routine that should serve values with the `exact` ones.
    fn variant(&mut self, variants: &mut Variants, exact: &[Pattern]) -> Vec<Pattern> {
        let merged = variants.merged.get_or_insert_with(|| exact.to_vec());
        let fits = merged.len() == exact.len()
            && merged.iter_mut().zip(exact).all(|(merged, it)| self.widen(merged, it).is_ok());
        let is_exact = !fits || variants.by_patterns.len() < MOST_VARIANTS;
        if is_exact { exact.to_vec() } else { merged.clone() }
    }

    /// Runs `work` in a new routine's trace, on values with these patterns.
    fn trace_routine<T>(
        &mut self,
        takes: &[Pattern],
        work: impl FnOnce(&mut Self, Entry) -> Result<T>,
    ) -> Result<(T, Trace)> {
        let (span, waiting) = (self.span, self.trace.weight());
        let outer = std::mem::replace(&mut self.trace, Trace::new(self.field, Unit::Routine));
        self.budget.nodes += waiting;
        let mut inputs = Vec::new();
        let mut next = |this: &mut Self, holds| {
            let node = this.trace.graph.push(Node::Input(inputs.len() as u32));
            inputs.push(Passed { node, holds });
            node
        };
        let values = takes.iter().map(|pattern| self.receive(pattern, &mut next)).collect();
        let outcome = self.nest(|this| work(this, Entry { values, inputs }));
        self.budget.nodes -= waiting;
        self.span = span;
        let trace = std::mem::replace(&mut self.trace, outer);
        Ok((outcome?, trace))
    }

    /// Turns an error that is certain to happen into a failure of the routine being traced.
    fn failure_of<T>(&mut self, outcome: Result<T>) -> Result<std::result::Result<T, Diagnostic>> {
        match outcome {
            Err(error) if self.fails_only_if_reached(&error) => {
                let failure = error.diagnostic();
                self.trace.require(NodeId::ZERO, &failure.message, failure.span);
                Ok(Err(failure))
            }
            other => other.map(Ok),
        }
    }

    /// Fills in a routine, and counts it against the limit on nodes.
    fn publish_routine(&mut self, id: RoutineId, trace: Trace, routine: Interface) {
        self.budget.nodes += trace.weight();
        let Interface { inputs, outputs, is_loop } = routine;
        let Trace { graph, effects, .. } = trace;
        self.staging.routines[id] =
            Routine { span: self.span, graph, effects, inputs, outputs, is_loop };
    }

    /// A routine to be filled in. Should that not succeed, it fails if anything does call it.
    fn reserve_routine(&mut self, span: Span) -> RoutineId {
        let mut trace = Trace::new(self.field, Unit::Routine);
        trace.require(NodeId::ZERO, "the size of a value here depends on signals", span);
        let (Trace { graph, effects, .. }, (inputs, outputs)) = (trace, Default::default());
        self.staging.routines.push(Routine {
            span,
            graph,
            effects,
            inputs,
            outputs,
            is_loop: false,
        })
    }

    fn send_all(&mut self, patterns: &[Pattern], values: &[Value]) -> Result<Vec<Passed>> {
        let mut holes = Vec::new();
        patterns.iter().zip(values).try_for_each(|(it, value)| self.send(it, value, &mut holes))?;
        Ok(holes)
    }

    fn patterns(&mut self, values: &[Value]) -> Result<Vec<Pattern>> {
        values.iter().map(|value| self.pattern(value)).collect()
    }

    /// Records a call, and gives the node for each hole of what it gives.
    fn run_routine(&mut self, staged: &Staged, guard: NodeId, holes: &[Passed]) -> Vec<NodeId> {
        let args: Vec<NodeId> = staged.args.iter().map(|&hole| holes[hole].node).collect();
        let first = self.trace.hint(Job::Routine(staged.id), guard, args, staged.results);
        let node = |origin: &Origin| match *origin {
            Origin::Hole(hole) => holes[hole].node,
            Origin::Result(position) => first.offset(position),
        };
        staged.origins.iter().map(node).collect()
    }

    /// In `@constrain`, a value that witness code gave. Nothing binds it, so no constraint may use it.
    pub(super) fn obscure(&mut self, value: &Value) -> Result<Value> {
        let value = self.load(value, &[])?;
        let ty = self.type_of(&value);
        match self.types[ty] {
            Ty::Scalar(sort) => {
                let honest = self.stored_node(&value)?;
                let node = self.trace.graph.push(Node::Hinted(honest));
                self.trace.graph.set_origin(node, self.span);
                Ok(Value::Node(sort, node))
            }
            Ty::Inert | Ty::Unknown | Ty::Var(_) => Ok(value),
            _ if !self.types.is_complete(ty) && matches!(value, Value::Blank(..)) => Err(self
                .error(
                    Kind::Unsized,
                    "this depends on signals, and the size of a result is not known",
                )),
            _ => {
                let aggregate = self.open(&value)?;
                self.charge(aggregate.items.len() as u64)?;
                let items: Vec<_> =
                    self.nest(|this| aggregate.items.iter().map(|it| this.obscure(it)).collect())?;
                Ok(Value::aggregate(ty, items))
            }
        }
    }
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
