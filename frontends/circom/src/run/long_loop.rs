//! Keeping a loop that no constraint needs.
//!
//! Every loop starts out unrolled, which keeps all that is known. Once it has left many nodes, the
//! remaining turns become a call of a routine, and so do later runs of the same loop.

use cranelift_entity::EntityRef;
use indexmap::IndexSet;
use llzk_ir::{Name, Span};
use rustc_hash::FxBuildHasher;

use super::Machine;
use super::keeping::Keeping;
use super::place::WireRef;
use super::rehearsal::Hint;
use super::signal::Unassigned;
use crate::Result;
use crate::circuit::{Group, GroupId};
use crate::hint::{Argument, LoopRequest, SignalArray};
use crate::layout::{self, Shape};
use crate::syntax::{
    Access, Action, Arrow, Form, Loop, Place, Role, Root, Statement, Target, Variable, walk,
};
use crate::tape::{Node, Op};
use crate::value::{Scalar, Truth, Value, small};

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

impl Machine<'_> {
    #[inline]
    pub(super) fn gauge(&self, repeated: &Loop) -> Gauge {
        let allowance = match self.unrolled.get(&repeated.condition.span) {
            Some(MOST_IN_ALL_RUNS..) => 0,
            _ if self.now.control.live == Truth::Known(true) => MOST_IN_ONE_RUN,
            _ => FEWEST_WORTH_A_CALL,
        };
        let start = self.now.circuit.tape.len();
        Gauge { start, next_look: start + allowance }
    }

    /// Notes that a run has been unrolled to its end.
    #[inline]
    pub(super) fn note_unrolled(&mut self, repeated: &Loop, gauge: &Gauge) {
        let made = self.now.circuit.tape.len() - gauge.start;
        if made >= FEWEST_WORTH_A_CALL
            && self.surroundings(repeated).is_some_and(|it| self.is_worth_a_call(&it, gauge))
        {
            *self.unrolled.entry(repeated.condition.span).or_default() += made;
        }
    }

    /// Leaves the remaining turns to the witness program if they are too many, and says whether.
    #[inline]
    pub(super) fn keeps_loop(&mut self, repeated: &Loop, gauge: &mut Gauge) -> Result<bool> {
        if self.now.circuit.tape.len() < gauge.next_look {
            return Ok(false);
        }
        self.look_at_loop(repeated, gauge)
    }

    fn look_at_loop(&mut self, repeated: &Loop, gauge: &mut Gauge) -> Result<bool> {
        let made = self.now.circuit.tape.len() - gauge.start;
        gauge.next_look = usize::MAX;
        let Some(surroundings) = self.surroundings(repeated) else { return Ok(false) };
        if made > 0 && !self.is_worth_a_call(&surroundings, gauge) {
            gauge.next_look = gauge.start + 2 * made;
            return Ok(false);
        }
        let is_kept = self.keep_loop(repeated, &surroundings)?;
        let unrolled = self.unrolled.entry(repeated.condition.span).or_default();
        *unrolled = if is_kept { *unrolled + made } else { 0 };
        Ok(is_kept)
    }

    /// Whether the turns so far have cost more than passing values in and out would.
    fn is_worth_a_call(&self, surroundings: &Surroundings, gauge: &Gauge) -> bool {
        let tape = &self.now.circuit.tape;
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
            let (size, array) = (self.cells_around(place)?, SignalArray::of(place));
            if signals.insert(array) && !self.now.signal_arrays.contains_key(&array) {
                cells += size;
            }
        }
        Some(Surroundings { variables, signals: signals.into_iter().collect(), cells })
    }

    /// The size of the [`SignalArray`] that a place is in. `None` for a bus or a tag, and for
    /// signals that a loop on a signal carries.
    fn cells_around(&self, place: &Place) -> Option<usize> {
        let circuit = &self.now.circuit;
        let (wire, copies) = match (place.root, place.fields().count()) {
            _ if self.is_hinted_in_loop(place.root) => return None,
            (Root::Signal(slot), 0) => (WireRef::Own(self.now.signals[slot]), 1),
            (Root::Component(slot), 1) => {
                let Group { dims, children, .. } = &circuit.groups[self.group(slot)];
                let Access::Field(port) = *place.path.get(dims.len())? else { return None };
                (self.port_of_finished(children.first()?.expand()?, port)?, children.len())
            }
            _ => return None,
        };
        let shape = &self.wire(wire).shape;
        shape.bus.is_none().then(|| shape.cells() * copies)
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
            let Some(value) = self.signal_array(array, span)? else { return Ok(false) };
            let lacks_values = !self.now.signal_arrays.contains_key(&array) && has_gaps(&value);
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
        let Ok(routine) =
            self.with_routines(|routines, machine| routines.of_loop(machine, &request))
        else {
            return Ok(false);
        };
        self.now.has_kept = Keeping::CallsAndLoops;
        let mut results = self.call_routine(&routine, &values, span)?.into_iter();
        for (&variable, value) in repeated.assigned.iter().zip(results.by_ref()) {
            self.write_variable(variable, &[], value, span)?;
        }
        let hinted = signals.iter().map(|it| it.root).filter(|root| repeated.hinted.contains(root));
        let hinted: Vec<(Root, Value)> = hinted.zip(results).collect();
        hints.iter().try_for_each(|hint| self.take_hint(hint, &hinted))?;
        Ok(true)
    }

    /// Assigns signals their part of what a routine gave.
    fn take_hint(&mut self, hint: &Hint, results: &[(Root, Value)]) -> Result<()> {
        let &Hint { slot, ref cells, span } = hint;
        let (_, whole) =
            results.iter().find(|(root, _)| *root == Root::Signal(slot)).expect("it is hinted");
        let values = match whole.each() {
            Some(all) => all[cells.clone()].to_vec(),
            None => {
                let array = self.node_of(whole, span)?;
                self.get_cells(array, &small(cells.start), cells.len(), span)?
            }
        };
        self.spend(1, span)?;
        let wire = WireRef::Own(self.now.signals[slot]);
        self.write_run(wire, cells.start, 0, &values, Arrow::Unconstrained, span)
    }

    /// The values so far, with zeros for signals of this template that have none yet. `None` if a
    /// component has not run.
    fn signal_array(&mut self, array: SignalArray, span: Span) -> Result<Option<Value>> {
        if let Some(value) = self.now.signal_arrays.get(&array) {
            return Ok(Some(value.clone()));
        }
        let (value, is_final) = match array {
            SignalArray { root: Root::Signal(slot), .. } => {
                let wire = WireRef::Own(self.now.signals[slot]);
                // What a branch on a signal has assigned, its other side may assign again.
                let is_final = self.now.control.is_certain() || self.wire(wire).role == Role::Input;
                (Some(self.read_wire(wire, Unassigned::Zero(None), span)?), is_final)
            }
            SignalArray { root: Root::Component(slot), port } => {
                let port = port.expect("the surroundings have been checked");
                (self.port_array(self.group(slot), port, span)?, true)
            }
        };
        if let Some(value) = value.as_ref().filter(|value| is_final && !has_gaps(value)) {
            self.now.signal_arrays.insert(array, value.clone());
        }
        Ok(value)
    }

    fn port_array(&mut self, group: GroupId, port: Name, span: Span) -> Result<Option<Value>> {
        let Group { dims, children, .. } = &self.now.circuit.groups[group];
        let wires = children.iter().map(|child| self.port_of_finished(child.expand()?, port));
        let Some(wires) = wires.collect::<Option<Vec<_>>>() else { return Ok(None) };
        let inner = &self.wire(wires[0]).shape;
        if wires.iter().any(|&wire| self.wire(wire).shape != *inner) {
            return Ok(None);
        }
        let shape = Shape::array(&[&dims[..], &inner.dims].concat());
        let mut cells = Vec::with_capacity(layout::count(&shape.dims));
        for wire in wires {
            let value = self.read_wire(wire, Unassigned::Refused, span)?;
            cells.extend_from_slice(&self.cells(&value, span)?);
        }
        Ok(Some(Value::new(shape, cells)))
    }
}

/// Whether some of an array's signals have no values yet. No signal is known, but their stand-ins are.
fn has_gaps(signals: &Value) -> bool {
    signals.each().unwrap_or_default().iter().any(|cell| matches!(cell, Scalar::Known(_)))
}
