//! Signals as the whole arrays that a kept loop takes and gives.

use std::ops::Range;

use llzk_ir::{Name, Span};

use super::Recorder;
use super::place::WireRef;
use super::signal::Unassigned;
use crate::circuit::{Group, GroupId};
use crate::hint::SignalArray;
use crate::layout::Shape;
use crate::syntax::{Access, Arrow, Place, Role, Root, SignalSlot};
use crate::value::{Scalar, Value, small};
use crate::{Result, layout};

/// One run of a `<--`.
pub struct Hint {
    pub slot: SignalSlot,
    /// Counting from the start of the declaration.
    pub cells: Range<usize>,
    pub span: Span,
}

impl Recorder<'_, '_> {
    /// The size of the [`SignalArray`] that a place is in. `None` for a bus or a tag, and for
    /// signals that a loop on a signal carries.
    pub fn cells_around(&self, place: &Place) -> Option<usize> {
        let circuit = &self.circuit;
        let (wire, copies) = match (place.root, place.fields().count()) {
            _ if self.is_hinted_in_loop(place.root) => return None,
            (Root::Signal(slot), 0) => (WireRef::Own(self.signals[slot]), 1),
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

    /// The values so far, with zeros for signals of this template that have none yet. `None` if a
    /// component has not run.
    pub fn signal_array(&mut self, array: SignalArray, span: Span) -> Result<Option<Value>> {
        if let Some(value) = self.signal_arrays.get(&array) {
            return Ok(Some(value.clone()));
        }
        let (value, is_final) = match array {
            SignalArray { root: Root::Signal(slot), .. } => {
                let wire = WireRef::Own(self.signals[slot]);
                // What a branch on a signal has assigned, its other side may assign again.
                let is_final = self.control.is_certain() || self.wire(wire).role == Role::Input;
                (Some(self.read_wire(wire, Unassigned::Zero(None), span)?), is_final)
            }
            SignalArray { root: Root::Component(slot), port } => {
                let port = port.expect("the surroundings have been checked");
                (self.port_array(self.group(slot), port, span)?, true)
            }
        };
        if let Some(value) = value.as_ref().filter(|value| is_final && !has_gaps(value)) {
            self.signal_arrays.insert(array, value.clone());
        }
        Ok(value)
    }

    /// Whether [`Self::signal_array`] has the array at hand, with all its values.
    pub fn has_finished_array(&self, array: SignalArray) -> bool {
        self.signal_arrays.contains_key(&array)
    }

    fn port_array(&mut self, group: GroupId, port: Name, span: Span) -> Result<Option<Value>> {
        let Group { dims, children, .. } = &self.circuit.groups[group];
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

    /// Assigns signals their part of what a routine gave.
    pub fn take_hint(&mut self, hint: &Hint, results: &[(Root, Value)]) -> Result<()> {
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
        let wire = WireRef::Own(self.signals[slot]);
        self.write_run(wire, cells.start, 0, &values, Arrow::Unconstrained, span)
    }
}

/// Whether some of an array's signals have no values yet. No signal is known, but their stand-ins are.
pub fn has_gaps(signals: &Value) -> bool {
    signals.each().unwrap_or_default().iter().any(|cell| matches!(cell, Scalar::Known(_)))
}
