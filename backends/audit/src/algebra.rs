//! Small facts about quadratics and about sums of bits.

use llzk_ir::BigUint;
use llzk_ir::field::{Felt, Field};
use llzk_rows::linear::{Coeffs, Term};

/// The roots of `c[0] + c[1]·x + c[2]·x²`; `None` if every element is one.
pub fn roots(field: &Field, [c, b, a]: [Felt; 3]) -> Option<Vec<Felt>> {
    let twice = field.add(a, a);
    Some(match (a.is_zero(), b.is_zero()) {
        (true, true) if c.is_zero() => return None,
        (true, true) => Vec::new(),
        (true, false) => vec![field.neg(field.div(c, b))],
        // The field has two elements, which are their own squares.
        _ if twice.is_zero() => return roots(field, [c, field.add(a, b), Felt::ZERO]),
        _ => {
            let discriminant = field.sub(field.mul(b, b), field.mul(twice, field.add(c, c)));
            let both = field.sqrt(discriminant).map(|root| [root, field.neg(root)]);
            both.into_iter().flatten().map(|root| field.div(field.sub(root, b), twice)).collect()
        }
    })
}

/// A sum of bits whose coefficients are `scale` times distinct powers of two.
pub struct Binary {
    pub scale: Felt,
    /// One for each term.
    pub exponents: Vec<usize>,
}

impl Binary {
    pub fn of(coeffs: &Coeffs, terms: &[Term]) -> Option<Self> {
        let field = &coeffs.field;
        let has = |value: Felt| terms.iter().any(|term| coeffs[term.coeff] == value);
        let half = field.inv(field.reduce(2u64.into()));
        // The lowest weight is one whose half is missing.
        let lowest = terms
            .iter()
            .map(|term| coeffs[term.coeff])
            .filter(|&scale| !has(field.mul(scale, half)));
        lowest.chain(terms.first().map(|term| coeffs[term.coeff])).take(4).find_map(|scale| {
            let (inverse, mut seen) = (field.inv(scale), BigUint::ZERO);
            let exponent = |term: &Term| {
                let weight = field.mul(coeffs[term.coeff], inverse);
                let wraps = || {
                    (field.bits()..field.bits() + 8)
                        .find(|&k| field.shl(Felt::ONE, (k as u64).into()) == weight)
                };
                let exponent =
                    weight.exact_log2().or_else(wraps).filter(|&k| !seen.bit(k as u64))?;
                seen.set_bit(exponent as u64, true);
                Some(exponent)
            };
            Some(Self { scale, exponents: terms.iter().map(exponent).collect::<Option<_>>()? })
        })
    }

    /// The number in which all the bits are set.
    pub fn mask(&self) -> BigUint {
        self.exponents.iter().map(|&exponent| BigUint::from(1u8) << exponent).sum()
    }
}

/// Whether different values of the bits always give different sums. They do if, at some scale, each
/// weight's magnitude exceeds all smaller ones together, and all together are less than p.
pub fn bits_are_unique(coeffs: &Coeffs, terms: &[Term]) -> bool {
    let field = &coeffs.field;
    let prime = BigUint::from(field.prime());
    if terms.len() > field.bits() {
        return false;
    }
    let is_increasing = |scale: Felt| {
        let magnitude = |weight| if field.is_negative(weight) { field.neg(weight) } else { weight };
        let mut weights: Vec<Felt> =
            terms.iter().map(|term| magnitude(field.mul(coeffs[term.coeff], scale))).collect();
        weights.sort_unstable();
        let total = weights
            .into_iter()
            .map(BigUint::from)
            .try_fold(BigUint::ZERO, |total, weight| (weight > total).then(|| total + weight));
        total.is_some_and(|total| total < prime)
    };
    is_increasing(Felt::ONE)
        || Binary::of(coeffs, terms).is_some_and(|binary| binary.mask() < prime)
}
