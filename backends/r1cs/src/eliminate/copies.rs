//! Eliminating copies and constants, with a union-find whose links are affine maps.

use cranelift_entity::SecondaryMap;
use llzk_rows::linear::{Coeff, Coeffs, Sum, Table, Term, Var, constant_term, variables};

use super::{OUTPUT_USES, Pivots, SHORT, is_trivial};
use crate::draft::Draft;
use crate::journal::{Entry, Recorder};
use crate::library::{Library, Unsatisfiable};
use crate::lower::OptLevel;

/// An eliminated variable equals `term + offset`. For a constant, the term's coefficient is 0.
#[derive(Clone, Copy)]
struct Link {
    term: Term,
    offset: Coeff,
}

struct Copies<'a> {
    coeffs: &'a mut Coeffs,
    sum: &'a mut Sum,
    recorder: &'a mut Recorder,
    level: OptLevel,
    pivots: Pivots,
    links: SecondaryMap<Var, Option<Link>>,
    /// Too high where two copies met in one combination. They only guide the choice of pivots.
    uses: SecondaryMap<Var, u32>,
    /// The combination that was reduced last.
    reduced: Vec<Term>,
    path: Vec<(Var, Link)>,
}

impl Draft {
    pub(super) fn eliminate_copies(&mut self, library: &mut Library) -> Result<(), Unsatisfiable> {
        let mut uses = self.count_uses(library);
        for term in self.outputs.terms() {
            uses[term.var] = uses[term.var].saturating_add(OUTPUT_USES);
        }
        let mut copies = Copies {
            pivots: self.pivots(),
            coeffs: &mut library.coeffs,
            sum: &mut self.sum,
            recorder: &mut self.recorder,
            level: library.level,
            links: SecondaryMap::new(),
            uses,
            reduced: Vec::new(),
            path: Vec::new(),
        };
        let mut left = Table::default();
        // Long rows come second, since the short ones may turn them into copies.
        for wants_short in [true, false] {
            let is_due = |row: &&[Term]| (variables(row).len() <= SHORT) == wants_short;
            for row in self.linear.iter().filter(is_due) {
                if !copies.take(row)? {
                    left.push(&copies.reduced);
                }
            }
        }
        copies.reduce_all(&mut left);
        self.linear.clear();
        left.iter().filter(|row| !row.is_empty()).for_each(|row| _ = self.linear.push(row));
        for table in [&mut self.products.sides, &mut self.outputs, &mut self.bindings] {
            copies.reduce_all(table);
        }
        Ok(())
    }
}

impl Copies<'_> {
    /// Returns whether the row is no longer needed. If it is, it is left in `self.reduced`.
    fn take(&mut self, row: &[Term]) -> Result<bool, Unsatisfiable> {
        self.reduce(row);
        let row = &mut self.reduced;
        if is_trivial(row)? {
            return Ok(true);
        }
        if !self.level.is_copy(row, self.coeffs) {
            return Ok(false);
        }
        let Some(pivot) = self.pivots.choose(row, self.coeffs, |var| self.uses[var].into()) else {
            return Ok(false);
        };
        self.pivots.solve(row, pivot, self.coeffs);
        self.recorder.record(|| Entry::Define { var: pivot.var, value: row.clone() });
        let nothing = Term { var: Var::ONE, coeff: Coeff::ZERO };
        let term = variables(row).first().copied().unwrap_or(nothing);
        self.links[pivot.var] = Some(Link { term, offset: constant_term(row) });
        // Each of the pivot's uses passes to the other variable, and the row itself is gone.
        let joined = self.uses[term.var].saturating_add(self.uses[pivot.var]);
        self.uses[term.var] = joined.saturating_sub(2);
        Ok(true)
    }

    /// What a variable equals in terms of a live one. Shortens the links on the way there.
    fn resolve(&mut self, mut var: Var) -> Link {
        while let Some(link) = self.links[var] {
            self.path.push((var, link));
            var = link.term.var;
        }
        let mut resolved = Link { term: var.into(), offset: Coeff::ZERO };
        while let Some((var, Link { term, offset })) = self.path.pop() {
            resolved = self.scaled(resolved, term.coeff);
            resolved.offset = self.coeffs.add(resolved.offset, offset);
            self.links[var] = Some(resolved);
        }
        resolved
    }

    #[inline]
    fn scaled(&mut self, Link { term, offset }: Link, scale: Coeff) -> Link {
        let mut times = |it| if it == Coeff::ZERO { it } else { self.coeffs.mul(it, scale) };
        Link { term: Term { var: term.var, coeff: times(term.coeff) }, offset: times(offset) }
    }

    fn is_reduced(&self, terms: &[Term]) -> bool {
        terms.iter().all(|term| self.links[term.var].is_none())
    }

    /// Puts `terms` in terms of live variables, into `self.reduced`.
    fn reduce(&mut self, terms: &[Term]) {
        if self.is_reduced(terms) {
            return terms.clone_into(&mut self.reduced);
        }
        for &Term { var, coeff } in terms {
            let resolved = self.resolve(var);
            let Link { term, offset } = self.scaled(resolved, coeff);
            self.sum.add(self.coeffs, term);
            if offset != Coeff::ZERO {
                self.sum.add(self.coeffs, Term { var: Var::ONE, coeff: offset });
            }
        }
        self.sum.finish().clone_into(&mut self.reduced);
    }

    fn reduce_all(&mut self, table: &mut Table) {
        if self.is_reduced(table.terms()) {
            return;
        }
        for terms in std::mem::take(table).iter() {
            self.reduce(terms);
            table.push(&self.reduced);
        }
    }
}
