//! Eliminating the longer linear rows, where that pays.
//!
//! Rows are taken in passes, each of which allows twice the length and twice the added terms of the
//! last. So a long chain of sums merges as a balanced tree, and the spare terms go to the cheapest
//! steps first.

use std::iter::repeat;
use std::mem::take;

use cranelift_entity::{EntityRef, EntitySet};
use llzk_rows::linear::{Coeffs, Term};

use super::cost::ROW_COST;
use super::matrix::{Line, Matrix};
use super::{OUTPUT_USES, Pivots, SHORT, is_trivial};
use crate::draft::Draft;
use crate::journal::{Entry, Recorder};
use crate::library::{Library, Unsatisfiable};

/// A pass lets a step add this many terms for each variable that it lets a row have.
const PRICE_PER_VARIABLE: i64 = 8;

/// Dense rows take cubic time to eliminate, even if no term is added. So a pivot may be in this many
/// combinations for free, and the terms that are written to further ones are rationed.
const FREE_HEIGHT: usize = 16;
const WORK_PER_UNIT: usize = 1 << 21;
const WORK_PER_TERM: usize = 16;

struct Sums<'a> {
    coeffs: &'a mut Coeffs,
    recorder: &'a mut Recorder,
    pivots: Pivots,
    matrix: Matrix,
    /// The most that the matrix's added terms may reach.
    spare_terms: i64,
    spare_work: usize,
    row: Vec<Term>,
}

#[derive(PartialEq, Eq)]
enum Outcome {
    /// The row is gone, or stays for good.
    Settled,
    Deferred,
}

impl Draft {
    pub(super) fn eliminate_sums(&mut self, library: &mut Library) -> Result<(), Unsatisfiable> {
        let pivots = self.pivots();
        if self.linear.iter().all(|row| pivots.candidates(row).next().is_none()) {
            return Ok(());
        }
        let spare_terms = self.spare_terms(library);
        let tables = [&self.linear, &self.products.sides, &self.bindings];
        let terms: usize = tables.iter().map(|table| table.terms().len()).sum();
        let spare_work = WORK_PER_UNIT.saturating_add(WORK_PER_TERM.saturating_mul(terms));
        let mut port_uses = Vec::with_capacity(self.bindings.len());
        self.for_each_binding(library, |_, port| port_uses.push(port.uses));

        let mut tracked = EntitySet::new();
        let mentioned = self.linear.terms().iter().map(|term| term.var);
        tracked.extend(mentioned.filter(|var| var.index() >= self.pinned));
        let mut matrix = Matrix::new(tracked);
        let linear = matrix.push(take(&mut self.linear), repeat(1));
        let sides = matrix.push(take(&mut self.products.sides), repeat(1));
        let outputs = matrix.push(take(&mut self.outputs), repeat(OUTPUT_USES));
        let bindings = matrix.push(take(&mut self.bindings), port_uses);

        let (coeffs, recorder) = (&mut library.coeffs, &mut self.recorder);
        let mut sums =
            Sums { coeffs, recorder, pivots, matrix, spare_terms, spare_work, row: Vec::new() };
        sums.solve_all(linear.clone().map(Line::new).collect())?;

        let matrix = sums.matrix;
        for row in matrix.table(linear).iter().filter(|row| !row.is_empty()) {
            self.linear.push(row);
        }
        self.products.sides = matrix.table(sides);
        self.outputs = matrix.table(outputs);
        self.bindings = matrix.table(bindings);
        self.added_terms = self.added_terms.saturating_add(matrix.added_terms);
        Ok(())
    }
}

impl Sums<'_> {
    fn solve_all(&mut self, mut rows: Vec<Line>) -> Result<(), Unsatisfiable> {
        const HIGHEST_PRICE: i64 = ROW_COST - 1;
        let mut longest = SHORT;
        while !rows.is_empty() {
            longest *= 2;
            let price = (longest as i64).saturating_mul(PRICE_PER_VARIABLE).min(HIGHEST_PRICE);
            for line in take(&mut rows) {
                if self.matrix.length(line) > longest
                    || (self.solve(line, price)? == Outcome::Deferred && price < HIGHEST_PRICE)
                {
                    rows.push(line);
                }
            }
        }
        Ok(())
    }

    /// Eliminates a row, if that adds at most `price` terms.
    fn solve(&mut self, line: Line, price: i64) -> Result<Outcome, Unsatisfiable> {
        let Self { coeffs, pivots, matrix, row, .. } = self;
        matrix.read(line, row);
        if is_trivial(row)? {
            return Ok(Outcome::Settled);
        }
        let Some(pivot) = pivots.choose(row, coeffs, |var| matrix.uses(var)) else {
            return Ok(Outcome::Settled);
        };
        let work = row.len() * matrix.height(pivot.var).saturating_sub(FREE_HEIGHT);
        let Some(spare_work) = self.spare_work.checked_sub(work) else {
            return Ok(Outcome::Deferred);
        };
        self.spare_work = spare_work;
        let spare_terms = self.spare_terms.saturating_sub(matrix.added_terms).max(0);
        if !matrix.adds_at_most(row, pivot.var, price.min(spare_terms)) {
            return Ok(Outcome::Deferred);
        }
        matrix.clear(line, row);
        pivots.solve(row, pivot, coeffs);
        self.recorder.record(|| Entry::Define { var: pivot.var, value: row.clone() });
        matrix.replace(pivot.var, row, coeffs);
        Ok(Outcome::Settled)
    }
}
