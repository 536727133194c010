//! Keeping a loop that no constraint needs.
//!
//! Every loop starts out unrolled, which keeps all that is known. Once it has left many nodes, the
//! remaining turns become a call of a routine, and so do later runs of the same loop.

use cranelift_entity::EntityRef;
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::Executor;
use super::keeping::Keeping;
use crate::Result;
use crate::hint::{Argument, LoopRequest, SignalArray};
use crate::record::has_gaps;
use crate::syntax::{Action, Form, Loop, Root, Statement, Target, Variable, walk};
use crate::tape::{Node, Op};
use crate::value::{Truth, Value};

/// The nodes that one run of a loop may leave.
const MOST_IN_ONE_RUN: usize = 1 << 13;
/// The same for all its runs together.
const MOST_IN_ALL_RUNS: usize = 1 << 16;
/// A run that leaves fewer is as cheap as a call. One that some inputs skip may leave no more.
const FEWEST_WORTH_A_CALL: usize = 1 << 8;
/// A loop that leaves fewer nodes for each signal that it assigns is only as long as the circuit.
const NODES_PER_SIGNAL: usize = 16;

/// Measures one run of a loop while it is unrolled.
pub struct Gauge {
    start: usize,
    /// The length of the tape at which to look at the loop again.
    next_look: usize,
}

/// What a loop names outside itself.
#[derive(Default)]
struct Surroundings {
    variables: Vec<Variable>,
    signals: Vec<SignalArray>,
    /// In all of those.
    cells: usize,
}

impl Executor<'_, '_> {
    #[inline]
    pub(super) fn gauge(&self, repeated: &Loop) -> Gauge {
        let allowance = match self.recorder.elaborator.memory.unrolled.get(&repeated.condition.span)
        {
            Some(MOST_IN_ALL_RUNS..) => 0,
            _ if self.recorder.control.live == Truth::Known(true) => MOST_IN_ONE_RUN,
            _ => FEWEST_WORTH_A_CALL,
        };
        let start = self.recorder.circuit.tape.len();
        Gauge { start, next_look: start + allowance }
    }

    /// Notes that a run has been unrolled to its end.
    #[inline]
    pub(super) fn note_unrolled(&mut self, repeated: &Loop, gauge: &Gauge) {
        let made = self.recorder.circuit.tape.len() - gauge.start;
        if made >= FEWEST_WORTH_A_CALL
            && self.surroundings(repeated).is_some_and(|it| self.is_worth_a_call(&it, gauge))
        {
            *self
                .recorder
                .elaborator
                .memory
                .unrolled
                .entry(repeated.condition.span)
                .or_default() += made;
        }
    }

    /// Leaves the remaining turns to the witness program if they are too many, and says whether.
    #[inline]
    pub(super) fn keeps_loop(&mut self, repeated: &Loop, gauge: &mut Gauge) -> Result<bool> {
        if self.recorder.circuit.tape.len() < gauge.next_look {
            return Ok(false);
        }
        self.look_at_loop(repeated, gauge)
    }

    fn look_at_loop(&mut self, repeated: &Loop, gauge: &mut Gauge) -> Result<bool> {
        let made = self.recorder.circuit.tape.len() - gauge.start;
        gauge.next_look = usize::MAX;
        let Some(surroundings) = self.surroundings(repeated) else { return Ok(false) };
        if made > 0 && !self.is_worth_a_call(&surroundings, gauge) {
            gauge.next_look = gauge.start + 2 * made;
            return Ok(false);
        }
        let is_kept = self.keep_loop(repeated, &surroundings)?;
        let unrolled =
            self.recorder.elaborator.memory.unrolled.entry(repeated.condition.span).or_default();
        *unrolled = if is_kept { *unrolled + made } else { 0 };
        Ok(is_kept)
    }

    /// Whether the turns so far have cost more than passing values in and out would.
    fn is_worth_a_call(&self, surroundings: &Surroundings, gauge: &Gauge) -> bool {
        let tape = &self.recorder.circuit.tape;
        let made = gauge.start..tape.len();
        let signals = made.clone().filter(|&it| matches!(tape[Node::new(it)], Op::Signal { .. }));
        made.len() >= surroundings.cells.max(signals.count() * NODES_PER_SIGNAL)
    }

    /// `None` for a loop that must be unrolled.
    fn surroundings(&mut self, repeated: &Loop) -> Option<Surroundings> {
        let is_assigned = |variable| repeated.assigned.binary_search(&variable).is_ok();
        if self.needs(Keeping::CallsAndLoops)?.has_condition(&repeated.condition)
            || repeated.body.iter().any(Statement::may_return)
            // Unrolling reports an endless loop.
            || repeated.condition.all(|part| !part.variable().is_some_and(is_assigned))
        {
            return None;
        }
        let (mut variables, mut places) = (repeated.assigned.to_vec(), Vec::new());
        repeated.walk_expressions(&mut |expr| match &expr.form {
            Form::Place(place) => places.push(place),
            _ => variables.extend(expr.variable().filter(|&it| it < repeated.first_local)),
        });
        walk(&repeated.body, &mut |statement| {
            if let Action::Assign(Target::Signal(place, _), _) = &statement.action {
                places.push(place);
            }
        });
        variables.sort_unstable();
        variables.dedup();
        let mut cells = variables.iter().map(|&it| self.slot(it).value.part().cells()).sum();
        let mut signals = IndexSet::<_, FxBuildHasher>::default();
        for place in places {
            let (size, array) = (self.recorder.cells_around(place)?, SignalArray::of(place));
            if signals.insert(array) && !self.recorder.has_finished_array(array) {
                cells += size;
            }
        }
        Some(Surroundings { variables, signals: signals.into_iter().collect(), cells })
    }

    /// False if it turns out that the loop must be unrolled.
    fn keep_loop(&mut self, repeated: &Loop, around: &Surroundings) -> Result<bool> {
        let (span, owner) = (repeated.condition.span, self.frame().name);
        let mut values: Vec<Value> = around
            .variables
            .iter()
            .map(|&it| self.read_variable(it, &[], span))
            .collect::<Result<_>>()?;
        let mut unfinished = Vec::new();
        for &array in &around.signals {
            let Some(value) = self.recorder.signal_array(array, span)? else { return Ok(false) };
            let lacks_values = !self.recorder.has_finished_array(array) && has_gaps(&value);
            values.push(value);
            if lacks_values || repeated.hinted.contains(&array.root) {
                unfinished.push(array.root);
            }
        }
        let arguments = self.classify(&values);
        if around.signals.is_empty() && arguments.iter().all(|it| matches!(it, Argument::Known(_)))
        {
            return Ok(false);
        }
        let Some(hints) = self.rehearse(repeated, &unfinished) else { return Ok(false) };

        let is_changed = |&position: &usize| match around.variables.get(position) {
            Some(variable) => repeated.assigned.contains(variable),
            None => {
                repeated.hinted.contains(&around.signals[position - around.variables.len()].root)
            }
        };
        let changed: Vec<usize> = (0..values.len()).filter(is_changed).collect();
        let Surroundings { variables, signals, .. } = around;
        let request = LoopRequest {
            owner,
            repeated,
            variables,
            signals,
            arguments: &arguments,
            changed: &changed,
        };
        let Ok(routine) = self
            .recorder
            .elaborator
            .with_routines(|routines, host| routines.of_loop(host, &request))
        else {
            return Ok(false);
        };
        self.has_kept = Keeping::CallsAndLoops;
        let mut results = self.recorder.call_routine(&routine, &values, span)?.into_iter();
        for (&variable, value) in repeated.assigned.iter().zip(results.by_ref()) {
            self.write_variable(variable, &[], value, span)?;
        }
        let hinted = signals.iter().map(|it| it.root).filter(|root| repeated.hinted.contains(root));
        let hinted: Vec<(Root, Value)> = hinted.zip(results).collect();
        hints.iter().try_for_each(|hint| self.recorder.take_hint(hint, &hinted))?;
        Ok(true)
    }
}
