//! Showing that two combinations are never both zero, as with the denominator and numerator of a
//! complete curve addition.
//!
//! Both are expanded into polynomials, and one is reduced by the other. If what is left is a nonzero
//! constant, or a quadratic in one monomial that has no root, they have no common zero.

use std::collections::BTreeMap;

use llzk_ir::field::{Felt, Field};
use llzk_rows::linear::{Coeffs, Term, Var};
use llzk_rows::rows::Sides;

use crate::algebra::roots;

const MOST_TERMS: usize = 48;
const DEEPEST: u32 = 3;

/// Sorted, with a variable repeated for each power.
type Monomial = Vec<Var>;

#[derive(Clone, Default)]
struct Polynomial(BTreeMap<Monomial, Felt>);

/// `definition` gives a row in which a variable appears only in `C`.
pub fn cannot_both_vanish<'a>(
    coeffs: &Coeffs,
    definition: &impl Fn(Var) -> Option<Sides<'a>>,
    pair: [&[Term]; 2],
) -> bool {
    let field = &coeffs.field;
    (0..=DEEPEST).any(|depth| {
        let [Some(first), Some(second)] =
            pair.map(|terms| expand(coeffs, definition, terms, depth))
        else {
            return false;
        };
        [(&first, &second), (&second, &first)].into_iter().any(|(reduced, by)| {
            let mut leads = by.0.keys().filter(|lead| !lead.is_empty());
            reduced.has_no_root(field)
                || leads.any(|lead| {
                    reduced.reduce(field, by, lead).is_some_and(|rest| rest.has_no_root(field))
                })
        })
    })
}

fn expand<'a>(
    coeffs: &Coeffs,
    definition: &impl Fn(Var) -> Option<Sides<'a>>,
    terms: &[Term],
    depth: u32,
) -> Option<Polynomial> {
    let (field, mut total) = (&coeffs.field, Polynomial::default());
    for &Term { var, coeff } in terms {
        let Some([a, b, c]) = definition(var).filter(|_| depth > 0) else {
            total.add(
                field,
                Monomial::from_iter(Some(var).filter(|&var| var != Var::ONE)),
                coeffs[coeff],
            )?;
            continue;
        };
        // k·var + rest = A·B
        let (own, rest): (Vec<Term>, Vec<Term>) = c.iter().partition(|term| term.var == var);
        let scale = field.div(coeffs[coeff], coeffs[own.first()?.coeff]);
        let [a, b, rest] = [a, b, &rest].map(|side| expand(coeffs, definition, side, depth - 1));
        let b = b?;
        a?.0.iter().try_for_each(|(monomial, &factor)| {
            total.add_multiple(field, &b, monomial, field.mul(factor, scale))
        })?;
        total.add_multiple(field, &rest?, &[], field.neg(scale))?;
    }
    Some(total)
}

impl Polynomial {
    /// `None` once there are too many terms.
    fn add(&mut self, field: &Field, monomial: Monomial, coeff: Felt) -> Option<()> {
        let total = field.add(self.0.remove(&monomial).unwrap_or_default(), coeff);
        self.0.extend((!total.is_zero()).then_some((monomial, total)));
        (self.0.len() <= MOST_TERMS).then_some(())
    }

    fn add_multiple(&mut self, field: &Field, other: &Self, by: &[Var], scale: Felt) -> Option<()> {
        other.0.iter().try_for_each(|(monomial, &coeff)| {
            let mut product = [monomial, by].concat();
            product.sort_unstable();
            self.add(field, product, field.mul(coeff, scale))
        })
    }

    /// Subtracts multiples of `by` to remove the multiples of its monomial `lead`.
    fn reduce(&self, field: &Field, by: &Self, lead: &Monomial) -> Option<Self> {
        const MOST_STEPS: usize = 16;
        let (mut rest, scale) = (self.clone(), field.neg(field.inv(by.0[lead])));
        for _ in 0..MOST_STEPS {
            let Some((quotient, coeff)) =
                rest.0.iter().find_map(|(monomial, &coeff)| Some((divide(monomial, lead)?, coeff)))
            else {
                break;
            };
            rest.add_multiple(field, by, &quotient, field.mul(coeff, scale))?;
        }
        Some(rest)
    }

    fn has_no_root(&self, field: &Field) -> bool {
        let highest =
            self.0.keys().max_by_key(|monomial| monomial.len()).cloned().unwrap_or_default();
        let base: Monomial = highest.iter().step_by(2).copied().collect();
        let square: Monomial = base.iter().flat_map(|&var| [var, var]).collect();
        let mut quadratic = [Felt::ZERO; 3];
        for (monomial, &coeff) in &self.0 {
            let Some(power) =
                [&Monomial::new(), &base, &square].iter().position(|&power| power == monomial)
            else {
                return false;
            };
            quadratic[power] = coeff;
        }
        roots(field, quadratic).is_some_and(|roots| roots.is_empty())
    }
}

fn divide(monomial: &[Var], divisor: &[Var]) -> Option<Monomial> {
    let mut quotient = monomial.to_vec();
    for var in divisor {
        quotient.remove(quotient.iter().position(|factor| factor == var)?);
    }
    Some(quotient)
}
