//! Proving that hints are determined by their operands, in a way that can be right for them.

use llzk_facts::determine::{Prover, Question, Rules};
use llzk_facts::range::Range;
use llzk_rows::linear::{Term, Var};

use super::attempt::{LEAST_REACH, View};
use super::{Open, Status};
use crate::study::{Fixed, HintKind};

pub struct Hint<'a> {
    pub(super) open: Open,
    pub var: Var,
    pub fixed: &'a Fixed,
}

struct Trial<'a, 'problem> {
    prover: &'a mut Prover<'problem>,
    view: View<'a>,
    given: Vec<Var>,
    reach: usize,
}

/// What is left of claims on hints that have the same operands.
pub(super) fn undetermined(
    prover: &mut Prover<'_>,
    view: View<'_>,
    hints: &[Hint<'_>],
    reach: usize,
) -> Vec<Open> {
    let mut trial = Trial { prover, view, given: view.vars(&hints[0].fixed.operands), reach };
    let (asked, conditional): (Vec<_>, Vec<_>) =
        hints.iter().partition(|it| it.open.status == Status::Undecided);
    let mut left = Vec::new();
    for hint in conditional {
        let is_settled = trial.divisor(hint).is_some_and(|it| trial.prover.is_nonzero(&it));
        left.extend((!is_settled).then_some(hint.open));
    }
    if asked.is_empty() {
        return left;
    }
    let (answers, misfits) = (trial.are_determined(&asked, &[]), trial.misfits(&asked));
    for ((hint, is_determined), is_misfit) in asked.into_iter().zip(answers).zip(misfits) {
        if is_misfit {
            left.push(hint.open);
        } else if !is_determined {
            let is_conditional =
                trial.divisor(hint).is_some_and(|it| trial.are_determined(&[hint], &[it])[0]);
            let status =
                if is_conditional { Status::IfDivisorIsNonzero } else { Status::Undecided };
            left.push(Open { status, ..hint.open });
        }
    }
    left
}

impl Trial<'_, '_> {
    fn divisor(&mut self, hint: &Hint<'_>) -> Option<Vec<Term>> {
        self.view.terms(&mut self.prover.integers().coeffs, hint.fixed.divisor.as_ref()?)
    }

    fn are_determined(&mut self, hints: &[&Hint<'_>], nonzero: &[Vec<Term>]) -> Vec<bool> {
        let goals = Vec::from_iter(hints.iter().map(|hint| self.view.vars(&hint.fixed.goals)));
        let (given, reach) = (&self.given[..], self.reach);
        let question =
            Question { given, goals: &goals.concat(), nonzero, reach, rules: Rules::All };
        let mut answers = self.prover.answer(&question).into_iter();
        let failures =
            goals.iter().map(|own| answers.by_ref().take(own.len()).filter(|&is| !is).count());
        failures.map(|count| count == 0).collect()
    }

    /// The hints that the rows fix to something other than they are likely to compute: a constant, or
    /// a polynomial where they work on integers.
    fn misfits(&mut self, hints: &[&Hint<'_>]) -> Vec<bool> {
        let goals = Vec::from_iter(hints.iter().map(|hint| self.view.vars(&[hint.var])[0]));
        let blind = Question {
            given: &[],
            goals: &goals,
            nonzero: &[],
            reach: LEAST_REACH,
            rules: Rules::All,
        };
        let is_pinned = self.prover.answer(&blind);
        let is_polynomial =
            self.prover.answer(&Question { given: &self.given, rules: Rules::Algebra, ..blind });
        let is_bit = |at: usize| hints[at].fixed.kind == HintKind::Bit;
        let is_split = (0..hints.len()).any(|at| is_bit(at) && !is_pinned[at]);
        let misfits = (0..hints.len()).map(|at| match hints[at].fixed.kind {
            _ if is_pinned[at] => !(is_split && is_bit(at)),
            _ if !is_polynomial[at] => false,
            HintKind::Other => false,
            kind => self.prover.range_of(&[goals[at].into()]).is_none_or(|range| {
                kind != HintKind::Quotient && !range.is_within(&Range::new(0, 1))
            }),
        });
        misfits.collect()
    }
}
