//! Gaussian elimination: solving each linear row for one variable, and substituting it everywhere.
//!
//! Rows are taken shortest first, so a long chain of sums merges as a balanced tree. The pivot is
//! the least used variable, which limits fill-in. Substitution is lazy: a definition may mention
//! variables that are eliminated later, and is expanded only where something needs it.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use cranelift_entity::{EntityRef, SecondaryMap};

use crate::draft::Draft;
use crate::linear::{Coeff, Coeffs, Sum, Table, Term, Var, variables};
use crate::lower::OptLevel;
use crate::unit::{Library, Unsatisfiable};

/// A copy or a constant has at most this many variables. It is free to substitute into outputs.
const SHORT: usize = 2;

/// A row stays if substituting it would add more terms than this. Otherwise a running sum that is
/// used at every step would take quadratic space.
const MOST_FILL_IN: u64 = 1 << 18;

/// How much a parent is assumed to use an output.
const OUTPUT_USES: u32 = 2;

#[derive(Clone, Copy, Default)]
struct Status {
    /// 0 for a live variable; otherwise it counts eliminations from 1.
    order: u32,
    /// The position of its definition.
    definition: u32,
    uses: u32,
    /// Whether an output depends on it.
    exposed: bool,
}

struct Elimination<'a> {
    coeffs: &'a mut Coeffs,
    status: SecondaryMap<Var, Status>,
    definitions: Table,
    eliminated: Vec<Var>,
    pinned: usize,
    sum: Sum,
    /// The eliminated variables in `sum`, earliest first.
    queue: BinaryHeap<Reverse<(u32, Var)>>,
    /// The combination that was reduced last.
    reduced: Vec<Term>,
}

impl Draft {
    /// Returns whether the substitutions left new constants or linear rows for another round.
    pub fn eliminate(&mut self, library: &mut Library) -> Result<bool, Unsatisfiable> {
        let mut status = SecondaryMap::<Var, Status>::with_capacity(self.vars.len());
        self.count_uses(library).iter().for_each(|(var, &uses)| status[var].uses = uses);
        for term in self.outputs.terms() {
            let status = &mut status[term.var];
            (status.exposed, status.uses) = (true, status.uses.saturating_add(OUTPUT_USES));
        }
        let mut state = Elimination {
            coeffs: &mut library.coeffs,
            status,
            definitions: Table::default(),
            eliminated: Vec::new(),
            pinned: self.pinned,
            sum: std::mem::take(&mut self.sum),
            queue: BinaryHeap::new(),
            reduced: Vec::new(),
        };
        let unsolved = state.solve_all(std::mem::take(&mut self.linear), library.level)?;

        state.expand_needed([&self.products.sides, &self.outputs, &self.bindings, &unsolved]);
        let mut products = std::mem::take(&mut self.products);
        products.sides = state.reduce_all(products.sides);
        let unsolved = state.reduce_all(unsolved);
        self.outputs = state.reduce_all(std::mem::take(&mut self.outputs));
        self.bindings = state.reduce_all(std::mem::take(&mut self.bindings));
        let changed = !state.eliminated.is_empty();
        self.sum = state.sum;

        for row in unsolved.iter().filter(|row| !row.is_empty()) {
            self.linear.push(row);
        }
        let known = self.linear.len();
        products.with_owners().for_each(|(row, owner)| self.add_row(library, row, owner));
        // A row that was left may have become a copy, which `-O1` can take.
        let is_copy =
            |row| library.level == OptLevel::O1 && library.level.eliminates(row, &library.coeffs);
        Ok(changed
            && (self.linear.len() > known
                || self.has_constant_port(library)
                || self.linear.iter().any(is_copy)))
    }
}

impl Elimination<'_> {
    /// Returns the rows that have no pivot.
    fn solve_all(&mut self, mut rows: Table, level: OptLevel) -> Result<Table, Unsatisfiable> {
        let mut unsolved = Table::default();
        let mut limit = SHORT;
        while !rows.is_empty() {
            let mut longer = Table::default();
            for row in rows.iter() {
                if variables(row).len() > limit {
                    longer.push(row);
                    continue;
                }
                self.reduce(row);
                match variables(&self.reduced).len() {
                    0 if self.reduced.is_empty() => {}
                    0 => return Err(Unsatisfiable),
                    len if len > limit => drop(longer.push(&self.reduced)),
                    _ => {
                        match self.pivot().filter(|_| level.eliminates(&self.reduced, self.coeffs))
                        {
                            Some(pivot) => self.define(pivot),
                            None => drop(unsolved.push(&self.reduced)),
                        }
                    }
                }
            }
            (rows, limit) = (longer, 2 * limit);
        }
        Ok(unsolved)
    }

    /// A long row over outputs alone is left to the parent, which knows how they are used.
    fn pivot(&self) -> Option<Term> {
        let terms = variables(&self.reduced);
        let eligible = terms.iter().filter(|term| {
            term.var.index() >= self.pinned
                && (terms.len() <= SHORT || !self.status[term.var].exposed)
        });
        let cost = |term: &&Term| {
            (self.status[term.var].uses, !self.coeffs.is_sign(term.coeff), Reverse(term.var))
        };
        let fill_in = |term: &Term| {
            // The first copy only replaces the row itself.
            let copies = self.status[term.var].uses.saturating_sub(2);
            terms.len().saturating_sub(SHORT) as u64 * u64::from(copies)
        };
        eligible.min_by_key(cost).copied().filter(|pivot| fill_in(pivot) <= MOST_FILL_IN)
    }

    /// Solves the reduced row for `pivot`.
    fn define(&mut self, pivot: Term) {
        let inverse = self.coeffs.inv(pivot.coeff);
        let scale = self.coeffs.neg(inverse);
        let Status { uses, exposed, .. } = self.status[pivot.var];
        self.reduced.retain(|term| term.var != pivot.var);
        for term in &mut self.reduced {
            term.coeff = self.coeffs.mul(term.coeff, scale);
            // Each of the pivot's uses passes to this variable, and the row itself is gone.
            let status = &mut self.status[term.var];
            status.uses = status.uses.saturating_add(uses).saturating_sub(2);
            status.exposed |= exposed;
        }
        self.eliminated.push(pivot.var);
        let status = &mut self.status[pivot.var];
        status.order = self.eliminated.len() as u32;
        status.definition = self.definitions.push(&self.reduced) as u32;
    }

    fn is_reduced(&self, terms: &[Term]) -> bool {
        terms.iter().all(|term| self.status[term.var].order == 0)
    }

    /// Puts `terms` in terms of live variables, into `self.reduced`.
    fn reduce(&mut self, terms: &[Term]) {
        if self.is_reduced(terms) {
            return terms.clone_into(&mut self.reduced);
        }
        terms.iter().for_each(|term| self.expand(term.var));
        for term in terms {
            let Status { order, definition, .. } = self.status[term.var];
            match order {
                0 => drop(self.sum.add(self.coeffs, *term)),
                _ => self.sum.add_scaled(
                    self.coeffs,
                    &self.definitions[definition as usize],
                    term.coeff,
                ),
            }
        }
        self.sum.finish().clone_into(&mut self.reduced);
    }

    /// Rewrites an eliminated variable's definition in terms of live variables. Those that it goes
    /// through are not rewritten, since that would make a chain of them quadratic.
    #[inline]
    fn expand(&mut self, root: Var) {
        let Status { order, definition, .. } = self.status[root];
        if order == 0 || self.is_reduced(&self.definitions[definition as usize]) {
            return;
        }
        let mut next = Some((root, Coeff::ONE));
        while let Some((var, scale)) = next {
            for &Term { var, coeff } in &self.definitions[self.status[var].definition as usize] {
                let (coeff, order) = (self.coeffs.mul(coeff, scale), self.status[var].order);
                if self.sum.add(self.coeffs, Term { var, coeff }) && order != 0 {
                    self.queue.push(Reverse((order, var)));
                }
            }
            // A definition mentions only later variables, so the earliest has its whole coefficient.
            next = self.queue.pop().map(|Reverse((_, var))| (var, self.sum.remove(var)));
        }
        self.status[root].definition = self.definitions.push(self.sum.finish()) as u32;
    }

    /// Expands what the tables mention, latest first, so that each can build on the others.
    fn expand_needed(&mut self, tables: [&Table; 4]) {
        let mut needed = SecondaryMap::<Var, bool>::new();
        tables.into_iter().flat_map(Table::terms).for_each(|term| needed[term.var] = true);
        for position in (0..self.eliminated.len()).rev() {
            if needed[self.eliminated[position]] {
                self.expand(self.eliminated[position]);
            }
        }
    }

    fn reduce_all(&mut self, table: Table) -> Table {
        if self.is_reduced(table.terms()) {
            return table;
        }
        let mut reduced = Table::default();
        for terms in table.iter() {
            self.reduce(terms);
            reduced.push(&self.reduced);
        }
        reduced
    }
}
