//! Small facts about quadratics and about sums of bits.

use llzk_ir::BigUint;
use llzk_ir::field::{Felt, Field};
use llzk_rows::linear::{Coeffs, Term};
use rustc_hash::FxHashSet;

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
        lowest_weights(coeffs, terms).find_map(|scale| {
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

/// The few coefficients whose halves are not among the others, of which one may be the unit.
pub(crate) fn lowest_weights<'a>(
    coeffs: &'a Coeffs,
    terms: &'a [Term],
) -> impl Iterator<Item = Felt> + 'a {
    let field = &coeffs.field;
    let weights = terms.iter().map(|term| coeffs[term.coeff]);
    let doubles = FxHashSet::from_iter(weights.clone().map(|weight| field.add(weight, weight)));
    let first = weights.clone().next();
    weights.filter(move |weight| !doubles.contains(weight)).chain(first).take(4)
}
