//! Cases over a determined factor, which has a given value in both solutions or in neither.

use llzk_rows::linear::{Coeff, Term, Var, constant_term, variables};
use rustc_hash::FxHashSet;

use super::{Assumption, Factor, Prover, nonzero};
use crate::region::residue;

/// How far one case is followed.
const MOST_ROWS_IN_A_CASE: usize = 5000;

impl Prover<'_> {
    /// Whatever is determined in each of the two cases is determined.
    pub(super) fn split_cases(&mut self, rows: &[usize]) {
        for &row in rows {
            let Some(factor) = self.settled_factor(row) else { continue };
            let Some(value) = self.singular_value(factor) else { continue };
            if self.deadline.has_passed() {
                return;
            }
            let related = self.related_factors(factor, value);
            let mut regular = self.follow(&related, Assumption::IsNot);
            if !regular.is_empty() && !self.is_impossible(factor, value, &related) {
                let singular = FxHashSet::from_iter(self.follow(&related, Assumption::Is));
                regular.retain(|var| singular.contains(var));
            }
            regular.into_iter().for_each(|var| self.determine(var));
            self.propagate(self.reach);
        }
    }

    /// `C - value·other`, which is zero when the factor has that value.
    pub(super) fn residue(&mut self, Factor { row, side }: Factor, value: Coeff) -> Vec<Term> {
        let sides = self.problem.rows.get(row);
        residue(&mut self.sum, &mut self.integers.coeffs, value, sides[1 - side], sides[2]).to_vec()
    }

    /// The value `s` of a determined factor `F` at which the row says nothing about the other, `G`:
    /// the row is `(F - s)·G = C - s·G`, and that right side is determined.
    pub(super) fn singular_value(&mut self, factor: Factor) -> Option<Coeff> {
        let sides = self.problem.rows.get(factor.row);
        let (other, product) = (self.open(sides[1 - factor.side]), self.open(sides[2]));
        let ratio = |term: &Term| self.integers.coeffs.div(term.coeff, other[0].coeff);
        let value = product.first().map_or(Coeff::ZERO, ratio);
        let residue = self.residue(factor, value);
        self.is_settled(&residue).then_some(value)
    }

    /// The value of `other` when `own`, of which it is an affine function, has `value`.
    pub(super) fn value_when(
        &mut self,
        other: &[Term],
        own: &[Term],
        value: Coeff,
    ) -> Option<Coeff> {
        let coeffs = &mut self.integers.coeffs;
        coeffs.are_proportional(own, other).then_some(())?;
        let ratio = coeffs.div(variables(other).first()?.coeff, variables(own)[0].coeff);
        let offset = coeffs.neg(constant_term(own));
        let variable_part = coeffs.add(value, offset);
        let scaled = coeffs.mul(ratio, variable_part);
        Some(coeffs.add(scaled, constant_term(other)))
    }

    /// The factors that are affine functions of this one, with their values when it has `value`.
    fn related_factors(&mut self, factor: Factor, value: Coeff) -> Vec<(Factor, Coeff)> {
        let (problem, own) = (self.problem, self.problem.rows.get(factor.row)[factor.side]);
        let rarest = variables(own).iter().min_by_key(|term| problem.rows_of(term.var).len());
        let rows = rarest.into_iter().flat_map(|term| problem.rows_of(term.var));
        let factors = rows.flat_map(|row| [0, 1].map(|side| Factor { row, side }));
        let valued = factors.filter_map(|it| {
            Some((it, self.value_when(problem.rows.get(it.row)[it.side], own, value)?))
        });
        valued.collect()
    }

    /// What is determined in one case.
    fn follow(&mut self, related: &[(Factor, Coeff)], assume: fn(Coeff) -> Assumption) -> Vec<Var> {
        let start = self.trail.len();
        for &(factor, value) in related {
            self.assumptions.insert(factor, assume(value));
            self.queue.push_front(factor.row);
        }
        self.propagate(related.len() + MOST_ROWS_IN_A_CASE);
        self.undo(start)
    }

    /// Whether the question, the ranges or the rows contradict the factor having this value.
    fn is_impossible(&mut self, factor: Factor, value: Coeff, related: &[(Factor, Coeff)]) -> bool {
        const MOST_RESIDUES: usize = 8;
        let own = self.problem.rows.get(factor.row)[factor.side];
        let is_excluded = (self.nonzero.clone().iter())
            .any(|other| self.value_when(other, own, value) == Some(Coeff::ZERO));
        let one = [Term::from(Var::ONE)];
        let shifted = residue(&mut self.sum, &mut self.integers.coeffs, value, &one, own).to_vec();
        if is_excluded || self.cannot_vanish(&shifted) {
            return true;
        }
        let mut residues: Vec<_> =
            related.iter().map(|&(factor, value)| self.residue(factor, value)).collect();
        residues.retain(|residue| self.is_settled(residue));
        residues.sort_by_key(|residue| variables(residue).len());
        residues.truncate(MOST_RESIDUES);
        let definition = |var| self.definitions[var].map(|row| self.problem.rows.get(row));
        residues.iter().any(|residue| {
            nonzero::cannot_both_vanish(&self.integers.coeffs, &definition, [&shifted, residue])
        })
    }
}
