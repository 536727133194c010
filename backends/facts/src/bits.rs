//! The rows that prove, with no assumption, that a variable is 0 or 1.

use llzk_rows::linear::{Coeffs, Term, Var};
use llzk_rows::rows::{Rows, checked_bit};
use rustc_hash::FxHashMap;

/// `X·inverse = k(1 - flag)` and `X·flag = 0`. So the flag is 1 if `X` is 0, and otherwise it is 0.
#[derive(Clone, Copy)]
pub struct ZeroTest {
    pub flag: Var,
    /// The row with the inverse, and the position of `X` among its factors.
    pub inverting: usize,
    pub subject_side: usize,
    pub annihilating: usize,
}

/// Each variable that one row keeps to 0 and 1, with that row.
pub fn checked_bits(coeffs: &Coeffs, rows: &Rows) -> impl Iterator<Item = (Var, usize)> {
    rows.iter().enumerate().filter_map(|(row, sides)| Some((checked_bit(coeffs, sides)?, row)))
}

pub fn zero_tests(coeffs: &Coeffs, rows: &Rows) -> Vec<ZeroTest> {
    let mut annihilators = FxHashMap::<(Var, &[Term]), usize>::default();
    for (row, [a, b, c]) in rows.iter().enumerate() {
        for (factor, other) in [(a, b), (b, a)] {
            if let ([only], []) = (factor, c) {
                annihilators.insert((only.var, other), row);
            }
        }
    }
    let negated = |factor: &[Term]| -> Option<Vec<Term>> {
        let negate = |term: &Term| {
            Some(Term { coeff: coeffs.find(coeffs.field.neg(coeffs[term.coeff]))?, ..*term })
        };
        factor.iter().map(negate).collect()
    };
    let candidates = rows.iter().enumerate().take_while(|_| !annihilators.is_empty());
    let tests = candidates.filter_map(|(inverting, [a, b, c])| {
        let [Term { var: Var::ONE, coeff: constant }, Term { var: flag, coeff }] = *c else {
            return None;
        };
        coeffs.field.add(coeffs[constant], coeffs[coeff]).is_zero().then_some(())?;
        let partner = |factor: &[Term]| annihilators.get(&(flag, factor)).copied();
        [a, b].into_iter().enumerate().find_map(|(subject_side, factor)| {
            let annihilating = partner(factor).or_else(|| partner(&negated(factor)?))?;
            Some(ZeroTest { flag, inverting, subject_side, annihilating })
        })
    });
    tests.collect()
}
