//! Polynomials with few terms, over any kind of atom.

use std::collections::BTreeMap;

use llzk_ir::field::{Felt, Field};
use llzk_rows::linear::{Coeffs, Term, Var};
use llzk_rows::rows::Sides;

use crate::algebra::roots;

const MOST_TERMS: usize = 320;

/// Each monomial is sorted, with an atom repeated for each power. An operation gives `None` once
/// there are too many terms.
#[derive(Clone)]
pub struct Polynomial<Atom>(BTreeMap<Vec<Atom>, Felt>);

impl<Atom: Copy + Ord> Polynomial<Atom> {
    pub fn constant(value: Felt) -> Self {
        Self((!value.is_zero()).then_some((Vec::new(), value)).into_iter().collect())
    }

    pub fn atom(atom: Atom) -> Self {
        Self([(vec![atom], Felt::ONE)].into())
    }

    pub fn is_zero(&self) -> bool {
        self.0.is_empty()
    }

    pub fn terms(&self) -> impl ExactSizeIterator<Item = (&[Atom], Felt)> {
        self.0.iter().map(|(monomial, &coeff)| (&monomial[..], coeff))
    }

    pub fn plus(mut self, field: &Field, other: &Self, scale: Felt) -> Option<Self> {
        self.add_multiple(field, other, &[], scale).map(|()| self)
    }

    pub fn minus(self, field: &Field, other: &Self) -> Option<Self> {
        self.plus(field, other, field.neg(Felt::ONE))
    }

    pub fn times(&self, field: &Field, other: &Self) -> Option<Self> {
        const HIGHEST_DEGREE: usize = 64;
        (self.degree() + other.degree() <= HIGHEST_DEGREE).then_some(())?;
        let mut product = Self::constant(Felt::ZERO);
        self.terms().try_for_each(|(by, scale)| product.add_multiple(field, other, by, scale))?;
        Some(product)
    }

    pub fn degree(&self) -> usize {
        self.0.keys().map(Vec::len).max().unwrap_or(0)
    }

    fn add_multiple(
        &mut self,
        field: &Field,
        other: &Self,
        by: &[Atom],
        scale: Felt,
    ) -> Option<()> {
        for (monomial, coeff) in other.terms() {
            let mut product = [monomial, by].concat();
            product.sort_unstable();
            let old = self.0.remove(&product).unwrap_or_default();
            let total = field.add(old, field.mul(coeff, scale));
            self.0.extend((!total.is_zero()).then_some((product, total)));
        }
        (self.0.len() <= MOST_TERMS).then_some(())
    }

    /// Subtracts multiples of `by` to remove the multiples of its monomial `lead`.
    pub(crate) fn reduce(&self, field: &Field, by: &Self, lead: &[Atom]) -> Option<Self> {
        const MOST_STEPS: usize = 16;
        let (mut rest, scale) = (self.clone(), field.neg(field.inv(by.0[lead])));
        for _ in 0..MOST_STEPS {
            let Some((quotient, coeff)) =
                rest.terms().find_map(|(monomial, coeff)| Some((divide(monomial, lead)?, coeff)))
            else {
                break;
            };
            rest.add_multiple(field, by, &quotient, field.mul(coeff, scale))?;
        }
        Some(rest)
    }

    /// Whether it is a nonzero constant, or a quadratic in one monomial that has no root.
    pub(crate) fn has_no_root(&self, field: &Field) -> bool {
        let highest =
            self.0.keys().max_by_key(|monomial| monomial.len()).cloned().unwrap_or_default();
        let base: Vec<Atom> = highest.iter().step_by(2).copied().collect();
        let square: Vec<Atom> = base.iter().flat_map(|&atom| [atom, atom]).collect();
        let mut quadratic = [Felt::ZERO; 3];
        for (monomial, coeff) in self.terms() {
            let Some(power) = [&[][..], &base, &square].iter().position(|&it| it == monomial)
            else {
                return false;
            };
            quadratic[power] = coeff;
        }
        roots(field, quadratic).is_some_and(|roots| roots.is_empty())
    }
}

impl Polynomial<Var> {
    /// `A·B - C` with some variables replaced by their values, if that is linear.
    pub fn of_row(
        coeffs: &Coeffs,
        row: Sides<'_>,
        value: impl Fn(Var) -> Option<Felt>,
    ) -> Option<Self> {
        let field = &coeffs.field;
        let is_known = |side: &[Term]| side.iter().all(|term| value(term.var).is_some());
        (is_known(row[0]) || is_known(row[1])).then_some(())?;
        let [a, b, c] = row.map(|side| {
            side.iter().try_fold(Self::constant(Felt::ZERO), |total, term| {
                let part = value(term.var).map_or_else(|| Self::atom(term.var), Self::constant);
                total.plus(field, &part, coeffs[term.coeff])
            })
        });
        a?.times(field, &b?)?.minus(field, &c?)
    }
}

/// The linear combinations of some polynomials, as far as a few steps of elimination find them.
pub struct Span<Atom> {
    /// By its last monomial, whose coefficient is 1.
    basis: BTreeMap<Vec<Atom>, Polynomial<Atom>>,
}

impl<Atom: Copy + Ord> Span<Atom> {
    pub fn new(field: &Field, polynomials: impl Iterator<Item = Polynomial<Atom>>) -> Self {
        let mut span = Self { basis: BTreeMap::new() };
        for polynomial in polynomials {
            let Some(mut rest) = span.remainder(field, polynomial) else { continue };
            let Some((lead, &coeff)) = rest.0.last_key_value() else { continue };
            let (lead, inverse) = (lead.clone(), field.inv(coeff));
            rest.0.values_mut().for_each(|coeff| *coeff = field.mul(*coeff, inverse));
            span.basis.insert(lead, rest);
        }
        span
    }

    pub fn contains(&self, field: &Field, polynomial: Polynomial<Atom>) -> bool {
        self.remainder(field, polynomial).is_some_and(|rest| rest.is_zero())
    }

    /// The constant that an atom equals where all the polynomials are 0, if there is one.
    pub fn value_of(&self, field: &Field, atom: Atom) -> Option<Felt> {
        let rest = self.remainder(field, Polynomial::atom(atom))?;
        (rest.degree() == 0).then(|| rest.0.into_values().next().unwrap_or_default())
    }

    fn remainder(&self, field: &Field, mut rest: Polynomial<Atom>) -> Option<Polynomial<Atom>> {
        const MOST_STEPS: usize = 128;
        for _ in 0..MOST_STEPS {
            let lead = rest.0.last_key_value();
            let Some((by, coeff)) = lead.and_then(|(it, &k)| Some((self.basis.get(it)?, k))) else {
                return Some(rest);
            };
            rest = rest.plus(field, by, field.neg(coeff))?;
        }
        None
    }
}

fn divide<Atom: Copy + Ord>(monomial: &[Atom], divisor: &[Atom]) -> Option<Vec<Atom>> {
    let mut quotient = monomial.to_vec();
    for atom in divisor {
        quotient.remove(quotient.iter().position(|factor| factor == atom)?);
    }
    Some(quotient)
}
