//! Mutable variables, turned into SSA values in one walk over structured control flow.
//!
//! Whether a loop changes a cell is known only at its end. So a read in a loop gives a placeholder,
//! which then becomes either an argument of the loop or the value from before it.

use std::ops::Range;

use indexmap::{IndexMap, IndexSet};
use llzk_dialects::scf;
use llzk_ir::{Builder, Ir, OpId, Position, Rewriter, Value};
use rustc_hash::FxBuildHasher;

use crate::support::carried::{passed, set_passed};

pub(super) type Cell = usize;

#[derive(Default)]
pub(super) struct Cells {
    /// What each cell holds as far as the block that made it knows.
    values: Vec<Value>,
    frames: Vec<Frame>,
}

/// What one block does to the cells from outside it.
pub(super) struct Frame {
    first_own: Cell,
    repeats: bool,
    placeholders: IndexMap<Cell, Value, FxBuildHasher>,
    written: IndexMap<Cell, Value, FxBuildHasher>,
}

impl Cells {
    pub fn add(&mut self, values: impl IntoIterator<Item = Value>) -> Range<Cell> {
        let first = self.values.len();
        self.values.extend(values);
        first..self.values.len()
    }

    /// The cell's first value, which has its type.
    pub fn sample(&self, cell: Cell) -> Value {
        self.values[cell]
    }

    /// Whether the cell was made in the current block.
    pub fn is_local(&self, cell: Cell) -> bool {
        self.frames.last().is_none_or(|frame| cell >= frame.first_own)
    }

    pub fn get(&mut self, ir: &mut Ir, cell: Cell) -> Value {
        let outside = self.values[cell];
        for frame in self.frames.iter_mut().rev().take_while(|frame| cell < frame.first_own) {
            if let Some(&value) = frame.written.get(&cell) {
                return value;
            }
            if frame.repeats {
                let fresh = || ir.detached_value(ir.type_of(outside));
                return *frame.placeholders.entry(cell).or_insert_with(fresh);
            }
        }
        outside
    }

    pub fn set(&mut self, cell: Cell, value: Value) {
        match self.frames.last_mut().filter(|frame| cell < frame.first_own) {
            Some(frame) => _ = frame.written.insert(cell, value),
            None => self.values[cell] = value,
        }
    }

    pub fn enter(&mut self, repeats: bool) {
        let (placeholders, written) = Default::default();
        self.frames.push(Frame { first_own: self.values.len(), repeats, placeholders, written });
    }

    pub fn leave(&mut self) -> Option<Frame> {
        self.frames.pop()
    }

    /// Makes `op` carry the cells that its blocks change. It has one frame for each block.
    pub fn merge(&mut self, ir: &mut Ir, rewriter: &mut Rewriter, op: OpId, frames: &[Frame]) {
        let changed = frames.iter().flat_map(|frame| frame.written.keys().copied());
        let changed: IndexSet<Cell, FxBuildHasher> = changed.collect();
        for (cell, &placeholder) in frames.iter().flat_map(|frame| &frame.placeholders) {
            if !changed.contains(cell) {
                rewriter.replace(placeholder, self.get(ir, *cell));
            }
        }
        if changed.is_empty() {
            return;
        }
        let before: Vec<Value> = changed.iter().map(|&cell| self.get(ir, cell)).collect();
        let like = |ir: &mut Ir, model| ir.detached_value(ir.type_of(model));
        let append =
            |ir: &mut Ir, op, more: &[Value]| set_passed(ir, op, &[passed(ir, op), more].concat());
        for (frame, block) in frames.iter().zip(ir.blocks_of(op)) {
            let mut values = before.clone();
            if frame.repeats {
                for (value, cell) in values.iter_mut().zip(&changed) {
                    *value =
                        frame.placeholders.get(cell).copied().unwrap_or_else(|| like(ir, *value));
                }
                ir.set_arguments(block, &[ir.arguments(block), &values].concat());
            }
            for (value, cell) in values.iter_mut().zip(&changed) {
                *value = *frame.written.get(cell).unwrap_or(value);
            }
            ir.last_op(block).into_iter().for_each(|end| append(ir, end, &values));
        }
        match ir.cast::<scf::If>(op) {
            None => append(ir, op, &before),
            Some(branch) if frames.len() == 1 => {
                let otherwise = Position::End(ir.add_block(branch.else_region(ir), &[]));
                let span = ir.span(op);
                scf::Yield::build(&mut Builder::new(ir, otherwise, span), &before);
            }
            Some(_) => {}
        }
        let after: Vec<Value> = before.iter().map(|&model| like(ir, model)).collect();
        ir.set_results(op, &[ir.results(op), &after].concat());
        changed.into_iter().zip(after).for_each(|(cell, value)| self.set(cell, value));
    }
}
