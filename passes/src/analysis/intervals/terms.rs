//! The scalars that one function computes, and what it requires of them.

use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};
use llzk_dialects::scalar::{ScalarOp, Sort};
use llzk_facts::range::RangeId;
use llzk_ir::Interner;
use llzk_ir::field::{Felt, Field};
use rustc_hash::FxHashMap;

use crate::analysis::references::{Reference, References};

/// A term has a larger id than its operands.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TermId(u32);
entity_impl!(TermId, "t");

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Literal(u32);
entity_impl!(Literal, "literal");

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Term {
    Constant(Literal),
    /// A signal, or anything else that only facts say something about.
    Unknown(Sort),
    Apply {
        op: ScalarOp,
        operands: [TermId; 2],
        sort: Sort,
    },
    Select {
        condition: TermId,
        arms: [TermId; 2],
        sort: Sort,
    },
}

/// What holds whenever the function returns with its constraints and assertions satisfied.
#[derive(Clone, Copy)]
pub enum Fact {
    Equal([TermId; 2]),
    Within(TermId, RangeId),
}

/// The sort is not always the term's: a constant has none, and a bit can stand for a field element.
#[derive(Clone, Copy)]
pub struct Signal {
    pub term: TermId,
    pub sort: Sort,
}

pub struct Terms {
    pub field: Field,
    pub references: References,
    pub all: PrimaryMap<TermId, Term>,
    pub facts: Vec<Fact>,
    /// The scalar that each reference stands for, if any.
    pub signals: SecondaryMap<Reference, Option<Signal>>,
    literals: Interner<Literal, Felt>,
    shared: FxHashMap<Term, TermId>,
}

/// An operation's result, with one made up where it would fail. A term may come from a branch that
/// is not taken, so it needs a value even then: a divisor of 0 counts as 1, and an index saturates.
pub fn apply_totally(op: ScalarOp, field: &Field, a: Felt, b: Felt) -> Felt {
    let harmless = if op == ScalarOp::ToIndex { ScalarOp::ToIndexSaturating } else { op };
    let result = op.apply(field, a, b).or_else(|_| harmless.apply(field, a, Felt::ONE));
    result.unwrap_or_default()
}

impl Terms {
    pub fn new(field: Field) -> Self {
        let (references, all, facts, signals, literals, shared) = Default::default();
        Self { field, references, all, facts, signals, literals, shared }
    }

    fn share(&mut self, term: Term) -> TermId {
        *self.shared.entry(term).or_insert_with(|| self.all.push(term))
    }

    pub fn constant(&mut self, value: Felt) -> TermId {
        let literal = self.literals.intern(value);
        self.share(Term::Constant(literal))
    }

    pub fn unknown(&mut self, sort: Sort) -> TermId {
        self.all.push(Term::Unknown(sort))
    }

    pub fn signal(&mut self, reference: Reference, sort: Sort) -> TermId {
        let all = &mut self.all;
        self.signals[reference]
            .get_or_insert_with(|| Signal { term: all.push(Term::Unknown(sort)), sort })
            .term
    }

    pub fn value(&self, term: TermId) -> Option<Felt> {
        if let Term::Constant(literal) = self.all[term] {
            Some(self.literals[literal])
        } else {
            None
        }
    }

    /// A constant counts as a field element.
    pub fn sort(&self, term: TermId) -> Sort {
        match self.all[term] {
            Term::Constant(_) => Sort::Felt,
            Term::Unknown(sort) | Term::Apply { sort, .. } | Term::Select { sort, .. } => sort,
        }
    }

    pub fn operands(&self, term: TermId) -> impl Iterator<Item = TermId> {
        let (condition, pair) = match self.all[term] {
            Term::Apply { operands, .. } => (None, Some(operands)),
            Term::Select { condition, arms, .. } => (Some(condition), Some(arms)),
            Term::Constant(_) | Term::Unknown(_) => (None, None),
        };
        condition.into_iter().chain(pair.into_iter().flatten())
    }

    pub fn apply(&mut self, op: ScalarOp, [a, b]: [TermId; 2], sort: Sort) -> TermId {
        use ScalarOp::{Add, Div, Mul, Shl, Sub};
        match (op, self.value(a), self.value(b)) {
            (_, Some(a), Some(b)) => self.constant(apply_totally(op, &self.field, a, b)),
            (_, Some(_), None) if op.is_commutative() => self.apply(op, [b, a], sort),
            (Add | Sub, _, Some(Felt::ZERO)) | (Mul, _, Some(Felt::ONE)) => a,
            (Div | Shl, _, Some(b)) => {
                let factor = self.constant(apply_totally(op, &self.field, Felt::ONE, b));
                self.apply(Mul, [a, factor], sort)
            }
            _ => self.share(Term::Apply { op, operands: [a, b], sort }),
        }
    }

    pub fn select(
        &mut self,
        condition: TermId,
        arms @ [first, second]: [TermId; 2],
        sort: Sort,
    ) -> TermId {
        match self.value(condition) {
            Some(Felt::ZERO) => second,
            None if first != second => self.share(Term::Select { condition, arms, sort }),
            _ => first,
        }
    }
}
