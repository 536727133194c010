//! Sharing short sums that are written differently.
//!
//! The arms of a branch often compute nearly the same, as `a - b - borrow` and `base + a - b - borrow`
//! do. Both arms run, so the second is best made from the first. Its own partial sums are then dead.

use llzk_field::scalar::ScalarOp;
use llzk_field::{Felt, Field};
use smallvec::SmallVec;

use super::builder::Builder;
use super::{Step, StepId};

const MOST_TERMS: usize = 4;
/// How many of the latest sums are tried, which keeps this linear.
const WINDOW: usize = 12;

/// A constant plus some steps, each added or subtracted.
#[derive(Clone, Default)]
pub struct Sum {
    constant: Felt,
    terms: SmallVec<[Signed; MOST_TERMS]>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Signed {
    step: StepId,
    is_negated: bool,
}

impl Sum {
    fn plus(&self, other: &Self, negate: bool, field: &Field) -> Self {
        let mut sum = self.clone();
        sum.constant = if negate {
            field.sub(sum.constant, other.constant)
        } else {
            field.add(sum.constant, other.constant)
        };
        for &Signed { step, is_negated } in &other.terms {
            let is_negated = is_negated != negate;
            match sum.terms.iter().position(|&it| it == Signed { step, is_negated: !is_negated }) {
                Some(opposite) => _ = sum.terms.remove(opposite),
                None => sum.terms.push(Signed { step, is_negated }),
            }
        }
        sum
    }
}

impl Builder<'_, '_> {
    /// `a + b`, or `a - b` with `subtracts`.
    pub(super) fn add(&mut self, a: StepId, b: StepId, subtracts: bool) -> StepId {
        let field = self.field();
        let sum = self.sum_of(a).plus(&self.sum_of(b), subtracts, &field);
        let plain = Step::Op(if subtracts { ScalarOp::Sub } else { ScalarOp::Add }, a, b);
        if sum.terms.len() > MOST_TERMS {
            return self.push(plain);
        }
        let near = self.sums.iter().filter(|(earlier, _)| ![a, b].contains(earlier)).flat_map(
            |(earlier, known)| {
                [false, true].map(|negated| (*earlier, negated, sum.plus(known, !negated, &field)))
            },
        );
        let near = near
            .filter(|(_, _, rest)| rest.terms.len() + usize::from(!rest.constant.is_zero()) <= 1);
        let step = match near.min_by_key(|(_, negated, rest)| (rest.terms.len(), *negated)) {
            // One operation can be no worse than any other unless it spares a partial sum.
            _ if !self.sums.iter().any(|(earlier, _)| [a, b].contains(earlier)) => plain,
            Some((earlier, negated, rest)) => match (negated, &rest.terms[..]) {
                (false, []) if rest.constant.is_zero() => return earlier,
                (false, []) => Step::Op(ScalarOp::Add, earlier, self.constant(rest.constant)),
                (true, []) => Step::Op(ScalarOp::Sub, self.constant(rest.constant), earlier),
                (false, &[Signed { step, is_negated: false }]) => {
                    Step::Op(ScalarOp::Add, earlier, step)
                }
                (false, &[Signed { step, is_negated: true }]) => {
                    Step::Op(ScalarOp::Sub, earlier, step)
                }
                (true, &[Signed { step, is_negated: false }]) => {
                    Step::Op(ScalarOp::Sub, step, earlier)
                }
                _ => plain,
            },
            None => plain,
        };
        let id = self.push(step);
        self.sums.truncate(WINDOW - 1);
        self.sums.push_front((id, sum));
        id
    }

    fn sum_of(&self, step: StepId) -> Sum {
        match (self.value(step), self.sums.iter().find(|(earlier, _)| *earlier == step)) {
            (Some(constant), _) => Sum { constant, ..Sum::default() },
            (_, Some((_, known))) => known.clone(),
            _ => Sum {
                terms: [Signed { step, is_negated: false }].into_iter().collect(),
                ..Sum::default()
            },
        }
    }
}
