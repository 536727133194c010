//! Sharing equal products.
//!
//! Two rows whose factors agree, up to scale and constant terms, state the same product. Their
//! difference is linear, so the second is replaced by that difference, and a duplicate by nothing.

use std::hash::BuildHasher;

use llzk_rows::linear::{Coeff, Coeffs, Sum, Term, Var, variables};
use llzk_rows::rows::{Rows, Sides};
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::draft::Draft;

/// The first row with each pair of factors.
#[derive(Default)]
pub struct Products(FxHashMap<u64, u32>);

impl Products {
    pub fn with_capacity(rows: usize) -> Self {
        Self(FxHashMap::with_capacity_and_hasher(rows, FxBuildHasher))
    }

    /// The linear row that may replace this one, if one of `rows` has its factors. If none does, the
    /// caller must add it to them.
    pub fn share<'a>(
        &mut self,
        coeffs: &mut Coeffs,
        sum: &'a mut Sum,
        rows: &Rows,
        row @ [a, b, _]: Sides<'_>,
    ) -> Option<&'a [Term]> {
        let first = *self.0.entry(key(coeffs, a, b)).or_insert(rows.len() as u32) as usize;
        let earlier @ [c, d, _] = (first < rows.len()).then(|| rows.get(first))?;
        let same = |a, b| coeffs.are_proportional(a, b);
        (same(a, c) && same(b, d) || same(a, d) && same(b, c)).then_some(())?;
        add_product(sum, coeffs, earlier, Coeff::ONE);
        add_product(sum, coeffs, row, coeffs.minus_one);
        Some(sum.finish())
    }

    /// Keeps later rows from relying on one that has gone.
    pub fn forget(&mut self, coeffs: &mut Coeffs, [a, b, _]: Sides<'_>) {
        self.0.remove(&key(coeffs, a, b));
    }
}

impl Draft {
    /// Returns whether this made a linear row.
    pub fn share_products(&mut self, coeffs: &mut Coeffs) -> bool {
        let (products, known) = (std::mem::take(&mut self.products), self.linear.len());
        let mut seen = Products::with_capacity(products.len());
        self.products = Rows::with_room_for(&products);
        for (row, owner) in products.with_owners() {
            match seen.share(coeffs, &mut self.sum, &self.products, row) {
                None => self.products.push(row, owner),
                Some([]) => {}
                Some(difference) => _ = self.linear.push(difference),
            }
        }
        self.linear.len() > known
    }
}

/// The same in either order. A sum would not do, since the hash is nearly linear.
fn key(coeffs: &mut Coeffs, a: &[Term], b: &[Term]) -> u64 {
    let (x, y) = (fingerprint(coeffs, a), fingerprint(coeffs, b));
    FxBuildHasher.hash_one(u128::from(x.min(y)) * u128::from(x.max(y) | 1))
}

/// Equal for proportional factors.
pub fn fingerprint(coeffs: &mut Coeffs, factor: &[Term]) -> u64 {
    let terms = variables(factor);
    let ratio = match terms {
        [first, .., last] => coeffs.div(last.coeff, first.coeff),
        _ => Coeff::ONE,
    };
    terms
        .iter()
        .fold(FxBuildHasher.hash_one(ratio), |hash, term| FxBuildHasher.hash_one((hash, term.var)))
}

/// Adds `sign` times what the row says the product is, when each factor is stripped of its constant
/// and scaled to start with the coefficient 1.
fn add_product(sum: &mut Sum, coeffs: &mut Coeffs, [a, b, c]: [&[Term]; 3], sign: Coeff) {
    let leading = coeffs.mul(variables(a)[0].coeff, variables(b)[0].coeff);
    let scale = coeffs.div(sign, leading);
    sum.add_scaled(coeffs, c, scale);
    // (A' + a)(B' + b) = A'B' + aB + bA', where B = B' + b.
    for (factor, other) in [(a, b), (b, variables(a))] {
        if let Some(constant) = factor.first().filter(|term| term.var == Var::ONE) {
            let scaled = coeffs.mul(constant.coeff, scale);
            let negated = coeffs.neg(scaled);
            sum.add_scaled(coeffs, other, negated);
        }
    }
}
