//! Sharing equal products.
//!
//! Two rows whose factors agree, up to scale and constant terms, state the same product. Their
//! difference is linear, so the second is replaced by that difference, and a duplicate by nothing.

use std::hash::BuildHasher;

use llzk_rows::linear::{Coeff, Coeffs, Sum, Term, Var, variables};
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::draft::Draft;

impl Draft {
    /// Returns whether this made a linear row.
    pub fn share_products(&mut self, coeffs: &mut Coeffs) -> bool {
        let (products, known) = (std::mem::take(&mut self.products), self.linear.len());
        let mut first_with = FxHashMap::with_capacity_and_hasher(products.len(), FxBuildHasher);
        for (position, (row @ [a, b, _], owner)) in products.with_owners().enumerate() {
            let key = fingerprint(coeffs, a).wrapping_add(fingerprint(coeffs, b));
            let first = *first_with.entry(key).or_insert(position as u32) as usize;
            let earlier @ [c, d, _] = products.get(first);
            let same = |a, b| coeffs.are_proportional(a, b);
            if first == position || !(same(a, c) && same(b, d) || same(a, d) && same(b, c)) {
                self.products.push(row, owner);
                continue;
            }
            add_product(&mut self.sum, coeffs, earlier, Coeff::ONE);
            let minus_one = coeffs.minus_one;
            add_product(&mut self.sum, coeffs, row, minus_one);
            match self.sum.finish() {
                [] => {}
                difference => _ = self.linear.push(difference),
            }
        }
        self.linear.len() > known
    }
}

/// Equal for proportional factors.
fn fingerprint(coeffs: &mut Coeffs, factor: &[Term]) -> u64 {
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
