//! Rows, each with the subcomponent that it comes from.

use cranelift_entity::entity_impl;
use llzk_eval::InstanceId;
use llzk_ir::Interner;
use llzk_ir::field::Felt;

use crate::linear::{Coeff, Coeffs, Table, Term, Var, as_constant, variables};

/// A chain of subcomponents that leads down from a unit.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Owner(u32);
entity_impl!(Owner, "owner");

impl Owner {
    /// The empty chain.
    pub const ITSELF: Self = Self(0);
}

/// The chains, outermost instance first.
pub struct Owners(Interner<Owner, Box<[InstanceId]>>);

impl Default for Owners {
    fn default() -> Self {
        let mut chains = Interner::default();
        chains.intern(Box::default());
        Self(chains)
    }
}

impl Owners {
    pub fn child(&mut self, instance: InstanceId) -> Owner {
        self.0.intern_borrowed(&[instance][..])
    }

    pub fn join(&mut self, outer: Owner, inner: Owner) -> Owner {
        match (outer, inner) {
            (Owner::ITSELF, only) | (only, Owner::ITSELF) => only,
            _ => self.0.intern([self.chain(outer), self.chain(inner)].concat().into()),
        }
    }

    pub fn chain(&self, owner: Owner) -> &[InstanceId] {
        &self.0[owner]
    }
}

/// The sides of `A·B = C`.
pub type Sides<'a> = [&'a [Term]; 3];

#[derive(Clone, Default)]
pub struct Rows {
    /// Three combinations for each row.
    pub sides: Table,
    pub owners: Vec<Owner>,
}

impl Rows {
    pub fn len(&self) -> usize {
        self.owners.len()
    }

    pub fn is_empty(&self) -> bool {
        self.owners.is_empty()
    }

    /// No rows, with room for as many as these.
    pub fn with_room_for(other: &Self) -> Self {
        let mut sides = Table::default();
        sides.reserve_like(&other.sides);
        Self { sides, owners: Vec::with_capacity(other.len()) }
    }

    pub fn push(&mut self, sides: Sides<'_>, owner: Owner) {
        for side in sides {
            self.sides.push(side);
        }
        self.owners.push(owner);
    }

    #[inline]
    pub fn get(&self, row: usize) -> Sides<'_> {
        [&self.sides[3 * row], &self.sides[3 * row + 1], &self.sides[3 * row + 2]]
    }

    pub fn iter(&self) -> impl Iterator<Item = Sides<'_>> {
        (0..self.len()).map(|row| self.get(row))
    }

    pub fn with_owners(&self) -> impl Iterator<Item = (Sides<'_>, Owner)> {
        self.iter().zip(self.owners.iter().copied())
    }
}

/// The one variable of a row that is quadratic in it and holds at 0 and at 1, and so nowhere else.
pub fn checked_bit(coeffs: &Coeffs, sides @ [a, b, c]: Sides<'_>) -> Option<Var> {
    let ([first], [second]) = (variables(a), variables(b)) else { return None };
    let (var, field) = (first.var, &coeffs.field);
    (second.var == var && variables(c).iter().all(|term| term.var == var)).then_some(())?;
    let holds = |at_one: bool| {
        let [a, b, c] = sides.map(|side| {
            let terms = side.iter().filter(|term| at_one || term.var == Var::ONE);
            terms.fold(Felt::ZERO, |sum, term| field.add(sum, coeffs[term.coeff]))
        });
        field.mul(a, b) == c
    };
    (holds(false) && holds(true)).then_some(var)
}

/// The constant and the other factor, if a factor is constant, so that the row is linear.
pub fn constant_factor([a, b, _]: Sides<'_>) -> Option<(Coeff, &[Term])> {
    as_constant(a).map(|k| (k, b)).or_else(|| as_constant(b).map(|k| (k, a)))
}
