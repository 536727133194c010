//! The range of a combination, where rows relate its variables.

use llzk_rows::linear::{Term, variables};

use super::Prover;
use crate::bounds::Narrower;
use crate::range::{Range, RangeId};
use crate::region::residue;

const LONGEST_ROW: usize = 6;
const MOST_FORMS: usize = 128;

impl Prover<'_> {
    /// A range for a combination of the region's variables.
    pub fn range_of(&mut self, terms: &[Term]) -> Option<Range> {
        let terms = self.translate(terms);
        self.extent(&terms).map(|range| self.integers.centred(range))
    }

    /// Whether a combination of the region's variables is never 0.
    pub fn is_nonzero(&mut self, terms: &[Term]) -> bool {
        let terms = self.translate(terms);
        self.cannot_vanish(&terms)
    }

    pub(super) fn cannot_vanish(&mut self, terms: &[Term]) -> bool {
        self.equals(terms).iter().enumerate().any(|(at, form)| {
            let suppose_zero = |narrower: &mut Narrower<'_>| {
                narrower.assume(self.integers, form, RangeId::ZERO)?;
                narrower.advance(self.integers)
            };
            (at == 0 || variables(form).len() <= 1)
                && self.narrower.supposing(suppose_zero).is_err()
        })
    }

    /// The sum of the terms' ranges, in the integers.
    pub(super) fn plain_range(&self, terms: &[Term]) -> Option<Range> {
        self.integers.sum(terms, |var| self.narrower.range(var))
    }

    /// Narrower than the field. If [`Self::plain_range`] is too, this is a part of it.
    pub(super) fn extent(&mut self, terms: &[Term]) -> Option<Range> {
        let forms = self.equals(terms);
        let ranges = forms.iter().filter_map(|form| self.plain_range(form));
        ranges.filter(|range| self.integers.is_narrow(range)).reduce(|best, found| {
            self.integers.overlap(&best, &found).ok().flatten().unwrap_or(best)
        })
    }

    /// The combination, and then others that short linear rows make equal to it.
    fn equals(&mut self, terms: &[Term]) -> Vec<Vec<Term>> {
        let (problem, mut forms, mut next) = (self.problem, vec![terms.to_vec()], 0);
        while let Some(form) = forms.get(next).filter(|_| forms.len() < MOST_FORMS).cloned() {
            next += 1;
            for term in variables(&form).iter().take(LONGEST_ROW) {
                for row in problem.rows_of(term.var).take(MOST_FORMS) {
                    let [[], _, row] = problem.rows.get(row) else { continue };
                    let own = row.iter().take(LONGEST_ROW).find(|it| it.var == term.var);
                    let Some(own) = own.filter(|_| row.len() <= LONGEST_ROW) else { continue };
                    let coeffs = &mut self.integers.coeffs;
                    let ratio = coeffs.div(term.coeff, own.coeff);
                    let rest = residue(&mut self.sum, coeffs, ratio, row, &form);
                    if rest.len() <= terms.len() + 2 && !forms.iter().any(|it| it == rest) {
                        forms.push(rest.to_vec());
                    }
                }
            }
        }
        forms
    }
}
