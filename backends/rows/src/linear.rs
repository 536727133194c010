//! Linear combinations of variables, with interned coefficients.

use cranelift_entity::{EntityRef, entity_impl};
use llzk_ir::Interner;
use llzk_ir::field::{Felt, Field};
use rustc_hash::FxHashMap;

/// A variable of one unit.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Var(u32);
entity_impl!(Var, "v");

impl Var {
    /// The constant 1.
    pub const ONE: Self = Self(0);
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Coeff(u32);
entity_impl!(Coeff, "k");

impl Coeff {
    pub const ZERO: Self = Self(0);
    pub const ONE: Self = Self(1);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Term {
    pub var: Var,
    pub coeff: Coeff,
}

impl From<Var> for Term {
    fn from(var: Var) -> Self {
        Self { var, coeff: Coeff::ONE }
    }
}

/// The terms of a combination other than its constant. Combinations are sorted by variable, and
/// have no zero coefficient.
pub fn variables(terms: &[Term]) -> &[Term] {
    &terms[usize::from(terms.first().is_some_and(|term| term.var == Var::ONE))..]
}

pub fn constant_term(terms: &[Term]) -> Coeff {
    terms.first().filter(|term| term.var == Var::ONE).map_or(Coeff::ZERO, |term| term.coeff)
}

/// The value of a combination that has no variables.
pub fn as_constant(terms: &[Term]) -> Option<Coeff> {
    variables(terms).is_empty().then(|| constant_term(terms))
}

/// Field arithmetic on interned coefficients.
#[derive(Clone)]
pub struct Coeffs {
    pub field: Field,
    pub minus_one: Coeff,
    values: Interner<Coeff, Felt>,
    inverses: FxHashMap<Coeff, Coeff>,
}

impl Coeffs {
    pub fn new(field: Field) -> Self {
        let mut values = Interner::default();
        let [_, _, minus_one] =
            [Felt::ZERO, Felt::ONE, field.neg(Felt::ONE)].map(|value| values.intern(value));
        Self { field, minus_one, values, inverses: FxHashMap::default() }
    }

    pub fn intern(&mut self, value: Felt) -> Coeff {
        self.values.intern(value)
    }

    #[inline]
    pub fn add(&mut self, a: Coeff, b: Coeff) -> Coeff {
        match (a, b) {
            (Coeff::ZERO, x) | (x, Coeff::ZERO) => x,
            _ if (a.min(b), a.max(b)) == (Coeff::ONE, self.minus_one) => Coeff::ZERO,
            _ => self.intern(self.field.add(self[a], self[b])),
        }
    }

    #[inline]
    pub fn mul(&mut self, a: Coeff, b: Coeff) -> Coeff {
        match (a, b) {
            (Coeff::ONE, x) | (x, Coeff::ONE) => x,
            (x, minus_one) | (minus_one, x) if minus_one == self.minus_one => self.neg(x),
            _ => self.intern(self.field.mul(self[a], self[b])),
        }
    }

    #[inline]
    pub fn neg(&mut self, a: Coeff) -> Coeff {
        match a {
            Coeff::ONE => self.minus_one,
            _ if a == self.minus_one => Coeff::ONE,
            _ => self.intern(self.field.neg(self[a])),
        }
    }

    pub fn inv(&mut self, a: Coeff) -> Coeff {
        if self.is_sign(a) {
            return a;
        }
        *self
            .inverses
            .entry(a)
            .or_insert_with(|| self.values.intern(self.field.inv(self.values[a])))
    }

    pub fn count(&self) -> usize {
        self.values.items().len()
    }

    /// Forgets all but the first coefficients. The others must not be used again.
    pub fn truncate(&mut self, count: usize) {
        self.values.truncate(count);
        self.inverses.retain(|coeff, inverse| coeff.index().max(inverse.index()) < count);
    }

    /// The coefficient with this value, if any term has had it.
    pub fn find(&self, value: Felt) -> Option<Coeff> {
        self.values.find(&value)
    }

    pub fn div(&mut self, a: Coeff, b: Coeff) -> Coeff {
        let inverse = self.inv(b);
        self.mul(a, inverse)
    }

    /// Whether two combinations, without their constants, are multiples of each other.
    pub fn are_proportional(&self, a: &[Term], b: &[Term]) -> bool {
        let (a, b) = (variables(a), variables(b));
        let cross = |x: &Term, y: &Term| self.field.mul(self[x.coeff], self[y.coeff]);
        a.len() == b.len()
            && a.iter().zip(b).all(|(x, y)| x.var == y.var && cross(x, &b[0]) == cross(y, &a[0]))
    }

    pub fn is_sign(&self, a: Coeff) -> bool {
        a == Coeff::ONE || a == self.minus_one
    }
}

impl std::ops::Index<Coeff> for Coeffs {
    type Output = Felt;

    #[inline]
    fn index(&self, coeff: Coeff) -> &Felt {
        &self.values[coeff]
    }
}

/// A list of combinations, stored end to end.
#[derive(Clone)]
pub struct Table {
    terms: Vec<Term>,
    bounds: Vec<u32>,
}

impl Default for Table {
    fn default() -> Self {
        Self { terms: Vec::new(), bounds: vec![0] }
    }
}

impl Table {
    pub fn len(&self) -> usize {
        self.bounds.len() - 1
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Makes room for as much as another table holds.
    pub fn reserve_like(&mut self, other: &Self) {
        self.terms.reserve(other.terms.len());
        self.bounds.reserve(other.len());
    }

    pub fn clear(&mut self) {
        self.terms.clear();
        self.bounds.truncate(1);
    }

    /// Appends a combination and returns its position.
    #[inline]
    pub fn push(&mut self, terms: &[Term]) -> usize {
        self.terms.extend_from_slice(terms);
        self.bounds
            .push(u32::try_from(self.terms.len()).expect("memory runs out before 2^32 terms"));
        self.bounds.len() - 2
    }

    pub fn iter(&self) -> impl Iterator<Item = &[Term]> {
        self.bounds.windows(2).map(|bounds| &self.terms[bounds[0] as usize..bounds[1] as usize])
    }

    pub fn terms(&self) -> &[Term] {
        &self.terms
    }

    /// Renames the variables, keeping each combination sorted.
    pub fn rename(&mut self, rename: impl Fn(Var) -> Var) {
        self.terms.iter_mut().for_each(|term| term.var = rename(term.var));
        for bounds in self.bounds.windows(2) {
            self.terms[bounds[0] as usize..bounds[1] as usize].sort_unstable();
        }
        self.terms.shrink_to_fit();
        self.bounds.shrink_to_fit();
    }
}

impl std::ops::Index<usize> for Table {
    type Output = [Term];

    #[inline]
    fn index(&self, position: usize) -> &[Term] {
        &self.terms[self.bounds[position] as usize..self.bounds[position + 1] as usize]
    }
}

/// Adds up scaled terms in time proportional to their number.
#[derive(Default)]
pub struct Sum {
    /// For each variable, 1 more than its position in `terms`, or 0.
    positions: Vec<u32>,
    terms: Vec<Term>,
    finished: Vec<Term>,
}

impl Sum {
    #[inline]
    pub fn add(&mut self, coeffs: &mut Coeffs, term: Term) {
        if self.positions.len() <= term.var.index() {
            self.positions.resize(2 * term.var.index() + 1, 0);
        }
        match &mut self.positions[term.var.index()] {
            position @ 0 => {
                self.terms.push(term);
                *position = self.terms.len() as u32;
            }
            position => {
                let total = &mut self.terms[*position as usize - 1].coeff;
                *total = coeffs.add(*total, term.coeff);
            }
        }
    }

    #[inline]
    pub fn add_scaled(&mut self, coeffs: &mut Coeffs, terms: &[Term], scale: Coeff) {
        for &Term { var, coeff } in terms {
            let coeff = coeffs.mul(coeff, scale);
            self.add(coeffs, Term { var, coeff });
        }
    }

    /// Returns the combination, and starts again from zero.
    #[inline]
    pub fn finish(&mut self) -> &[Term] {
        self.finished.clear();
        for term in self.terms.drain(..) {
            self.positions[term.var.index()] = 0;
            if term.coeff != Coeff::ZERO {
                self.finished.push(term);
            }
        }
        self.finished.sort_unstable_by_key(|term| term.var);
        &self.finished
    }

    /// `terms` with each variable replaced by the combination that `binding` gives it.
    pub fn substitute<'a>(
        &mut self,
        coeffs: &mut Coeffs,
        terms: &[Term],
        binding: impl Fn(Var) -> &'a [Term],
    ) -> &[Term] {
        for term in terms {
            self.add_scaled(coeffs, binding(term.var), term.coeff);
        }
        self.finish()
    }
}
