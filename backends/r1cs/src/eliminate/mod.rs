//! Gaussian elimination: solving linear rows for one variable each, and substituting it everywhere.
//!
//! `copies` takes the rows of at most two variables. They are most of the rows and lengthen nothing,
//! so they are substituted lazily and in one pass. `sums` takes the longer ones, which trade a row
//! for terms. It substitutes at once, in a `matrix` whose counts are exact, and only where `cost`
//! finds the trade good. A row that is not taken stays, so no choice here can lose a constraint.

mod copies;
mod cost;
mod matrix;
mod sums;

use std::cmp::Reverse;

use cranelift_entity::{EntityRef, EntitySet};
use llzk_rows::linear::{Coeffs, Term, Var, variables};
use llzk_rows::rows::Rows;

use crate::draft::Draft;
use crate::library::{Library, Unsatisfiable};

/// A copy or a constant has at most this many variables. It is free to substitute into outputs.
pub const SHORT: usize = 2;

/// How much a parent is assumed to use an output.
const OUTPUT_USES: u32 = 2;

impl Draft {
    /// Returns whether the substitutions left new constants or linear rows for another round.
    pub fn eliminate(&mut self, library: &mut Library) -> Result<bool, Unsatisfiable> {
        let rows = self.linear.len();
        self.eliminate_copies(library)?;
        if library.eliminates_sums() {
            self.eliminate_sums(library)?;
        }
        let left = self.linear.len();
        let products = std::mem::take(&mut self.products);
        self.products = Rows::with_room_for(&products);
        products.with_owners().for_each(|(row, owner)| self.add_row(library, row, owner));
        // A row that was left may have become a copy since.
        let is_copy = |row| library.level.is_copy(row, &library.coeffs);
        Ok(left < rows
            && (self.linear.len() > left
                || self.has_constant_port(library)
                || self.linear.iter().any(is_copy)))
    }

    /// Whether a linear row that elimination left may fare better in the parent. One with no
    /// output and a variable of this unit's own was too dear here, and would be there too.
    pub fn suits_parent(&self, row: &[Term], exposed: &EntitySet<Var>) -> bool {
        row.iter().all(|term| term.var.index() < self.pinned)
            || variables(row).iter().any(|term| exposed.contains(term.var))
    }

    /// The variables that an output depends on.
    pub fn exposed(&self) -> EntitySet<Var> {
        let mut exposed = EntitySet::new();
        exposed.extend(self.outputs.terms().iter().map(|term| term.var));
        exposed
    }

    fn pivots(&self) -> Pivots {
        Pivots { pinned: self.pinned, exposed: self.exposed() }
    }
}

/// Which variable a row is solved for.
struct Pivots {
    pinned: usize,
    exposed: EntitySet<Var>,
}

impl Pivots {
    /// A long row over outputs alone is left to the parent, which knows how they are used.
    fn candidates<'a>(&self, row: &'a [Term]) -> impl Iterator<Item = &'a Term> {
        let terms = variables(row);
        terms.iter().filter(|term| {
            term.var.index() >= self.pinned
                && (terms.len() <= SHORT || !self.exposed.contains(term.var))
        })
    }

    /// The least used variable, which limits fill-in.
    fn choose(&self, row: &[Term], coeffs: &Coeffs, uses: impl Fn(Var) -> u64) -> Option<Term> {
        let rank = |term: &&Term| (uses(term.var), !coeffs.is_sign(term.coeff), Reverse(term.var));
        self.candidates(row).min_by_key(rank).copied()
    }

    /// Turns a row into the combination that its pivot equals.
    fn solve(&mut self, row: &mut Vec<Term>, pivot: Term, coeffs: &mut Coeffs) {
        let inverse = coeffs.inv(pivot.coeff);
        let scale = coeffs.neg(inverse);
        row.retain(|term| term.var != pivot.var);
        row.iter_mut().for_each(|term| term.coeff = coeffs.mul(term.coeff, scale));
        if self.exposed.contains(pivot.var) {
            self.exposed.extend(row.iter().map(|term| term.var));
        }
    }
}

/// Whether a row says nothing. One that has no variables and says something is false.
fn is_trivial(row: &[Term]) -> Result<bool, Unsatisfiable> {
    match row {
        [Term { var: Var::ONE, .. }] => Err(Unsatisfiable),
        _ => Ok(row.is_empty()),
    }
}
