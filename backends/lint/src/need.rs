//! What a piece of circuit takes for granted.

use dashu_int::ops::BitTest;
use llzk_facts::range::{Integers, RangeId};
use llzk_ir::Span;
use llzk_rows::linear::Var;

use crate::finding::Kind;

/// The rows at `span` mean what they seem to only if an atom keeps to a limit.
#[derive(Clone, Copy)]
pub struct Need {
    pub kind: Kind,
    pub var: Var,
    pub limit: Limit,
    pub span: Span,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Limit {
    /// Any bound will do.
    Any,
    Bits(u16),
    /// As `Bits`, unless the whole that it is the top of is compared with the prime.
    TopBits(u16),
}

impl Limit {
    /// A range that reaches below zero is no bound: a comparison itself proves one of an operand
    /// that nothing else bounds.
    pub fn is_met(self, integers: &Integers, id: RangeId) -> bool {
        let fits = match self {
            Self::Any => true,
            Self::Bits(bits) | Self::TopBits(bits) => integers[id].high.bit_len() <= bits.into(),
        };
        id != RangeId::ANY && integers[id].is_natural() && fits
    }
}
