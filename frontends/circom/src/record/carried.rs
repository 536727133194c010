//! Signals that a loop on a signal assigns with `<--`.
//!
//! The body of such a loop runs once here, so a signal that it assigns is carried from one iteration
//! to the next like a variable, and becomes the signal only after the loop. Which cells those are
//! depends on indices, so each joins the loop when the body first needs it.

use indexmap::IndexMap;
use llzk_ir::Span;
use rustc_hash::FxBuildHasher;

use super::choices::Assignable;
use super::{NODES_PAID_BY_SIGNAL, Recorder};
use crate::syntax::{Arrow, Root};
use crate::tape::{Carried, Degree, Node, Op};
use crate::value::Number;

/// A loop on a signal whose body is being run.
pub struct SignalLoop {
    /// What the body assigns with `<--`.
    hinted: Box<[Root]>,
    cells: IndexMap<usize, CarriedCell, FxBuildHasher>,
    /// The children's inputs that the body has assigned, by their entries in `Tape::lists`.
    pub inputs: Vec<usize>,
}

struct CarriedCell {
    initial: Node,
    inside: Node,
    latest: Node,
}

impl SignalLoop {
    pub fn new(hinted: &[Root]) -> Self {
        Self { hinted: hinted.into(), cells: IndexMap::default(), inputs: Vec::new() }
    }
}

impl Recorder<'_, '_> {
    /// Whether an earlier iteration may have assigned some of these signals.
    pub(super) fn is_hinted_in_loop(&self, root: Root) -> bool {
        self.loops.iter().any(|open| open.hinted.contains(&root))
    }

    /// What a cell holds by now, counting earlier iterations. That is 0 until it is assigned.
    pub(super) fn value_so_far(&mut self, cell: usize, span: Span) -> Node {
        let tape = &mut self.circuit.tape;
        let before = match self.circuit.cells[cell].map(|node| tape[node]) {
            Some(Op::Signal { value, .. }) => value,
            _ => tape.constant(&Number::ZERO, span),
        };
        self.loops.iter_mut().fold(before, |initial, open| {
            let carry = || {
                let inside = tape.push(Op::Carried, span);
                CarriedCell { initial, inside, latest: inside }
            };
            open.cells.entry(cell).or_insert_with(carry).latest
        })
    }

    /// Gives a cell its value, which in a loop builds on [`Self::value_so_far`]. Gives the signal.
    pub(super) fn set_cell(
        &mut self,
        cell: usize,
        mut value: Node,
        arrow: Arrow,
        span: Span,
    ) -> Node {
        if self.elaborator.holds_signals {
            let degree = self.tape().degree(value);
            value = self.tape().push_with_degree(Op::Hold(value), span, degree);
        }
        if let Some(innermost) = self.loops.last_mut() {
            innermost.cells[&cell].latest = value;
        }
        self.choices.note_write(Assignable::Cell(cell));
        let op = Op::Signal { cell: cell as u32, value, arrow };
        let signal = self.tape().push_with_degree(op, span, Degree::Linear);
        if self.circuit.cells[cell].is_none() {
            self.paid_nodes += NODES_PAID_BY_SIGNAL;
        }
        self.circuit.cells[cell] = signal.into();
        signal
    }

    /// Gives the signals the values that a loop leaves in them, and returns what it must carry.
    pub fn signals_after(&mut self, finished: SignalLoop, span: Span) -> Vec<Carried> {
        let mut carried = Vec::new();
        for (cell, CarriedCell { initial, inside, latest }) in finished.cells {
            let after = self.tape().push(Op::Carried, span);
            carried.push(Carried { initial, inside, next: latest, after });
            if latest != inside {
                let assigned_at = self.tape().span(latest);
                self.set_cell(cell, after, Arrow::Unconstrained, assigned_at);
            }
        }
        for &entry in &finished.inputs {
            self.tape().lists[entry] = self.circuit.cells[self.hints[&entry]].unwrap();
            self.choices.note_write(Assignable::Input(entry));
        }
        if let Some(outer) = self.loops.last_mut() {
            outer.inputs.extend(finished.inputs);
        }
        carried
    }
}
