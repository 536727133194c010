//! Combining equations that say nothing alone.

use super::{Prover, Rules, alias, gauss};
use crate::range::RangeId;

impl Prover<'_> {
    pub(super) fn solve_systems(&mut self, rows: &[usize]) {
        let known = self.trail.len();
        let equations = Vec::from_iter(rows.iter().filter_map(|&row| self.equation(row)));
        // Eliminating the least bounded variables first leaves equations in digits, and then in bits.
        let (narrower, coeffs) = (&self.narrower, &mut self.integers.coeffs);
        let is_unbounded = |var| narrower.range(var) == RangeId::ANY;
        let in_digits = gauss::reduce(coeffs, equations, is_unbounded, self.deadline);
        in_digits.all().for_each(|equation| self.conclude(equation));
        if self.trail.len() > known {
            return;
        }
        let (narrower, coeffs) = (&self.narrower, &mut self.integers.coeffs);
        let is_wide = |var| narrower.range(var) != RangeId::BIT;
        let in_bits = gauss::reduce(coeffs, in_digits.remaining, is_wide, self.deadline);
        in_bits.all().for_each(|equation| self.conclude(equation));
        if self.trail.len() > known {
            return;
        }
        let coeffs = &mut self.integers.coeffs;
        let independent = gauss::reduce(coeffs, in_bits.remaining.clone(), |_| true, self.deadline);
        independent.solved.iter().for_each(|equation| self.conclude(equation));
        for equation in &in_bits.remaining {
            if self.trail.len() == known
                && !self.deadline.has_passed()
                && self.rules == Rules::All
                && (alias::is_canonical(self, rows, equation)
                    || self.is_mixed_radix(rows, equation))
            {
                equation.iter().for_each(|term| self.determine(term.var));
            }
        }
    }
}
