//! Gauss-Jordan elimination of chosen variables.

use llzk_rows::linear::{Coeff, Coeffs, Sum, Term, Var};
use rustc_hash::FxHashMap;

use crate::Deadline;

/// Combinations of the given ones.
pub struct Reduced {
    /// Each has one pivot, which no other has.
    pub solved: Vec<Vec<Term>>,
    /// These have no variable that may be a pivot.
    pub remaining: Vec<Vec<Term>>,
}

impl Reduced {
    pub fn all(&self) -> impl Iterator<Item = &Vec<Term>> {
        self.solved.iter().chain(&self.remaining)
    }
}

/// A combination that grows past this is dropped, which loses only what it might have shown.
const LONGEST: usize = 4096;
/// So is every combination, once there are this many new coefficients.
const MOST_NEW_COEFFS: usize = 1 << 16;

pub fn reduce(
    coeffs: &mut Coeffs,
    mut rows: Vec<Vec<Term>>,
    may_pivot: impl Fn(Var) -> bool,
    deadline: Deadline,
) -> Reduced {
    rows.sort_by_key(Vec::len);
    let most_coeffs = coeffs.count() + MOST_NEW_COEFFS;
    let (mut sum, mut remaining) = (Sum::default(), Vec::new());
    // Each pivot's row, scaled so that the pivot's coefficient is 1, and the order of pivots.
    let (mut solved, mut order) = (FxHashMap::<Var, Vec<Term>>::default(), Vec::new());
    let mut eliminate =
        |coeffs: &mut Coeffs, solved: &FxHashMap<Var, Vec<Term>>, mut row: Vec<Term>| {
            while row.iter().any(|term| solved.contains_key(&term.var)) {
                (row.len() <= LONGEST && coeffs.count() <= most_coeffs && !deadline.has_passed())
                    .then_some(())?;
                sum.add_scaled(coeffs, &row, Coeff::ONE);
                for (term, pivot_row) in
                    row.iter().filter_map(|term| Some((term, solved.get(&term.var)?)))
                {
                    let scale = coeffs.neg(term.coeff);
                    sum.add_scaled(coeffs, pivot_row, scale);
                }
                sum.finish().clone_into(&mut row);
            }
            Some(row).filter(|row| !row.is_empty())
        };

    for row in rows {
        let Some(mut row) = eliminate(coeffs, &solved, row) else { continue };
        match row.iter().rfind(|term| may_pivot(term.var)).copied() {
            Some(pivot) => {
                row.iter_mut().for_each(|term| term.coeff = coeffs.div(term.coeff, pivot.coeff));
                solved.insert(pivot.var, row);
                order.push(pivot.var);
            }
            None => remaining.push(row),
        }
    }

    let mut finished = FxHashMap::default();
    for &pivot in order.iter().rev() {
        finished.extend(
            solved
                .remove(&pivot)
                .and_then(|row| eliminate(coeffs, &finished, row))
                .map(|row| (pivot, row)),
        );
    }
    Reduced { solved: order.iter().filter_map(|pivot| finished.remove(pivot)).collect(), remaining }
}
