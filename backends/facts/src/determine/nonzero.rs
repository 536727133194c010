//! Showing that two combinations are never both zero, as with the denominator and numerator of a
//! complete curve addition.
//!
//! Both are expanded into polynomials, and one is reduced by the other. If what is left has no root,
//! they have no common zero.

use llzk_ir::field::Felt;
use llzk_rows::linear::{Coeffs, Term, Var};
use llzk_rows::rows::Sides;

use crate::polynomial::Polynomial;

const MOST_TERMS: usize = 48;
const DEEPEST: u32 = 3;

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
            let mut leads = by.terms().map(|term| term.0).filter(|lead| !lead.is_empty());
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
) -> Option<Polynomial<Var>> {
    let field = &coeffs.field;
    terms.iter().try_fold(Polynomial::constant(Felt::ZERO), |total, &Term { var, coeff }| {
        let total = match definition(var).filter(|_| depth > 0) {
            None if var == Var::ONE => {
                total.plus(field, &Polynomial::constant(Felt::ONE), coeffs[coeff])
            }
            None => total.plus(field, &Polynomial::atom(var), coeffs[coeff]),
            // k·var + rest = A·B
            Some([a, b, c]) => {
                let (own, rest): (Vec<Term>, Vec<Term>) = c.iter().partition(|it| it.var == var);
                let scale = field.div(coeffs[coeff], coeffs[own.first()?.coeff]);
                let [a, b, rest] =
                    [a, b, &rest].map(|it| expand(coeffs, definition, it, depth - 1));
                total.plus(field, &a?.times(field, &b?)?.minus(field, &rest?)?, scale)
            }
        };
        total.filter(|total| total.terms().len() <= MOST_TERMS)
    })
}
