//! Finding selectors: the `s` in `s·(a − b) + b`, or in `s·a + (1 − s)·b`.
//!
//! The product may be a signal of its own, as in a swap, and there may be further products beside
//! it, as in a multiplexer of four.

use llzk_rows::linear::{Coeff, Term, Var, constant_term, variables};
use smallvec::SmallVec;

use crate::finding::Kind;
use crate::flow::{Flow, Role};
use crate::need::{Limit, Need};
use crate::sums::{Adder, Sums, Terms, atoms};

const LONGEST_ROW: usize = 24;

/// `scale` times two factors.
struct Product<'a> {
    /// The signal that it is, unless it is written out in the row.
    var: Option<Var>,
    factors: [&'a [Term]; 2],
    scale: Coeff,
}

pub fn find(flow: &Flow, sums: &Sums, adder: &mut Adder, needs: &mut Vec<Need>) {
    for (row, [a, b, c]) in flow.unit.rows.iter().enumerate() {
        // With fewer terms it is a bare product or a copy.
        let fewest = if a.is_empty() { 3 } else { 2 };
        let is_candidate = |_: &Var| (fewest..=LONGEST_ROW).contains(&c.len());
        let Some(subject) = flow.subjects[row].filter(is_candidate) else { continue };
        let (scale, rest) = sums.solve(adder, c, subject);
        let mut products = SmallVec::<[Product; 2]>::new();
        products.extend((!a.is_empty()).then_some(Product { var: None, factors: [a, b], scale }));
        products.extend(rest.iter().filter_map(|&term| bare_product(flow, adder, term)));

        let mut found = SmallVec::<[Terms; 2]>::new();
        for product in &products {
            for [selector, difference] in both_ways(product.factors) {
                let difference = sums.expand(adder, difference, product.scale);
                if cancels(adder, &rest, &difference, &products) {
                    let selector = sums.expand(adder, selector, Coeff::ONE);
                    let is_apart = atoms(&selector).all(|var| atoms(&rest).all(|it| it != var));
                    found.extend(is_apart.then_some(selector));
                }
            }
        }
        if let [first, second] = &products[..]
            && rest.iter().all(|term| is_among(term.var, &products))
        {
            found.extend(complementary(sums, adder, first, second));
        }
        for selector in found {
            let limit = if variables(&selector).len() == 1 { Limit::Bits(1) } else { Limit::Any };
            let span = flow.span(row);
            needs.extend(atoms(&selector).map(|var| Need {
                kind: Kind::Selector,
                var,
                limit,
                span,
            }));
        }
    }
}

fn both_ways<T: Copy>([a, b]: [T; 2]) -> [[T; 2]; 2] {
    [[a, b], [b, a]]
}

fn is_among(var: Var, products: &[Product]) -> bool {
    products.iter().any(|product| product.var == Some(var))
}

fn bare_product<'a>(flow: &Flow<'a>, adder: &mut Adder, term: Term) -> Option<Product<'a>> {
    let Role::Defined { row } = flow.roles[term.var] else { return None };
    let [a @ [_, ..], b, [own]] = flow.unit.rows.get(row as usize) else { return None };
    (a.len() + b.len() <= LONGEST_ROW).then(|| {
        let scale = adder.coeffs.div(term.coeff, own.coeff);
        Product { var: Some(term.var), factors: [a, b], scale }
    })
}

/// Whether adding `difference` to `rest` puts something else in the place of all but its products.
fn cancels(adder: &Adder, rest: &[Term], difference: &[Term], products: &[Product]) -> bool {
    let coeffs = &*adder.coeffs;
    let is_cancelled = |term: &Term| {
        let opposite = difference.iter().find(|it| it.var == term.var);
        opposite.is_some_and(|it| coeffs.field.add(coeffs[it.coeff], coeffs[term.coeff]).is_zero())
    };
    // Beside a variable, a constant says nothing: `a` and `b` may each have one.
    let has_others = atoms(rest).any(|var| !is_among(var, products));
    let rest = if has_others { variables(rest) } else { rest };
    let cancelled = rest.iter().filter(|term| is_cancelled(term)).count();
    (1..difference.len()).contains(&cancelled)
        && rest.iter().all(|term| is_cancelled(term) || is_among(term.var, products))
}

/// A factor of one product that adds up to 1 with a factor of the other. Rows may negate either.
fn complementary(
    sums: &Sums,
    adder: &mut Adder,
    first: &Product,
    second: &Product,
) -> Option<Terms> {
    let [ours, theirs] = [first, second]
        .map(|product| product.factors.map(|factor| sums.expand(adder, factor, Coeff::ONE)));
    let coeffs = &*adder.coeffs;
    let is_complement = |plain: &Terms, other: &Terms| {
        let ([own], [one, opposite]) = (&plain[..], &other[..]) else { return false };
        constant_term(other) == one.coeff
            && own.var == opposite.var
            && coeffs.is_sign(one.coeff)
            && coeffs.field.add(coeffs[one.coeff], coeffs[opposite.coeff]).is_zero()
    };
    let pairs = ours.iter().flat_map(|a| theirs.iter().flat_map(move |b| both_ways([a, b])));
    pairs.into_iter().find(|[plain, other]| is_complement(plain, other)).map(|[it, _]| it.clone())
}
