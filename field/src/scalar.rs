//! The arithmetic of every op on scalars, defined once for folding, evaluating and witnesses.
//!
//! Every scalar is held in a [`Felt`]: a field element as itself, and an integer as its bits,
//! zero-extended. Every operation takes two operands; one that needs only the first ignores the
//! second.

use crate::{Felt, Field};

/// The number of bits in an integer, from 1 to 64.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Width(u8);

impl Width {
    pub const BOOL: Self = Self(1);
    pub const INDEX: Self = Self(64);

    pub fn truncate(self, bits: u64) -> u64 {
        bits & (u64::MAX >> (64 - self.0))
    }

    pub fn sign_extend(self, bits: u64) -> i64 {
        (bits << (64 - self.0)) as i64 >> (64 - self.0)
    }
}

impl TryFrom<u32> for Width {
    type Error = &'static str;

    fn try_from(bits: u32) -> Result<Self, Self::Error> {
        (1..=64).contains(&bits).then_some(Self(bits as u8)).ok_or("an integer has 1 to 64 bits")
    }
}

impl From<Width> for u32 {
    fn from(width: Width) -> Self {
        width.0.into()
    }
}

/// What a scalar is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Sort {
    Felt,
    Int(Width),
}

impl Sort {
    pub const BOOL: Self = Self::Int(Width::BOOL);
    pub const INDEX: Self = Self::Int(Width::INDEX);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ScalarOp {
    Add,
    Sub,
    Mul,
    Div,
    Pow,
    UintDiv,
    UMod,
    SintDiv,
    SMod,
    BitAnd,
    BitOr,
    BitXor,
    BitNot,
    Shl,
    Shr,
    /// The comparisons are unsigned, and serve integers too.
    Eq,
    Ne,
    Lt,
    Le,
    /// Of a signed `index`.
    ToFelt,
    ToIndex,
    ToIndexSaturating,
    ToIndexWrapping,
    Int(IntOp, Width),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum IntOp {
    Add,
    Sub,
    Mul,
    DivU,
    DivS,
    CeilDivU,
    CeilDivS,
    FloorDivS,
    RemU,
    RemS,
    And,
    Or,
    Xor,
    Shl,
    ShrU,
    ShrS,
    MinU,
    MinS,
    MaxU,
    MaxS,
    LtS,
    LeS,
    /// Extends the sign to 64 bits, then keeps the bits that the second operand masks.
    ExtendS,
}

/// Why an operation has no result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trap {
    ZeroDivisor,
    IndexTooLarge,
}

impl Trap {
    pub fn message(self) -> &'static str {
        match self {
            Self::ZeroDivisor => "integer division by zero",
            Self::IndexTooLarge => "a value of 2^63 or more does not fit an index",
        }
    }
}

pub const MAX_INDEX: u64 = i64::MAX as u64;

impl ScalarOp {
    pub const AND: Self = Self::Int(IntOp::And, Width::BOOL);
    pub const OR: Self = Self::Int(IntOp::Or, Width::BOOL);
    pub const XOR: Self = Self::Int(IntOp::Xor, Width::BOOL);

    #[inline(always)]
    pub fn apply(self, field: &Field, a: Felt, b: Felt) -> Result<Felt, Trap> {
        Ok(match self {
            Self::Add => field.add(a, b),
            Self::Sub => field.sub(a, b),
            Self::Mul => field.mul(a, b),
            Self::Div => field.div(a, b),
            Self::Pow => field.pow(a, b),
            Self::UintDiv => field.unsigned_div_rem(a, b).ok_or(Trap::ZeroDivisor)?.0,
            Self::UMod => field.unsigned_div_rem(a, b).ok_or(Trap::ZeroDivisor)?.1,
            Self::SintDiv => field.signed_div_rem(a, b).ok_or(Trap::ZeroDivisor)?.0,
            Self::SMod => field.signed_div_rem(a, b).ok_or(Trap::ZeroDivisor)?.1,
            Self::BitAnd => field.bit_and(a, b),
            Self::BitOr => field.bit_or(a, b),
            Self::BitXor => field.bit_xor(a, b),
            Self::BitNot => field.bit_not(a),
            Self::Shl => field.shl(a, b),
            Self::Shr => field.shr(a, b),
            Self::Eq => (a == b).into(),
            Self::Ne => (a != b).into(),
            Self::Lt => (a < b).into(),
            Self::Le => (a <= b).into(),
            Self::ToFelt => field.small_element(a.low_word() as i64),
            Self::ToIndex => (a <= MAX_INDEX.into()).then_some(a).ok_or(Trap::IndexTooLarge)?,
            Self::ToIndexSaturating => a.min(MAX_INDEX.into()),
            Self::ToIndexWrapping => (a.low_word() & MAX_INDEX).into(),
            Self::Int(op, width) => op.apply(width, a.low_word(), b.low_word())?.into(),
        })
    }

    /// How the operation can fail.
    pub fn trap(self) -> Option<Trap> {
        use IntOp::*;
        match self {
            Self::UintDiv | Self::UMod | Self::SintDiv | Self::SMod => Some(Trap::ZeroDivisor),
            Self::Int(DivU | DivS | CeilDivU | CeilDivS | FloorDivS | RemU | RemS, _) => {
                Some(Trap::ZeroDivisor)
            }
            Self::ToIndex => Some(Trap::IndexTooLarge),
            _ => None,
        }
    }

    /// The steps beyond one that the operation counts as against a limit, given its second operand.
    #[inline]
    pub fn extra_steps(self, b: Felt) -> u64 {
        match self {
            Self::Div => 200,
            Self::Pow | Self::Shl => 6 * b.bit_len() as u64,
            _ => 0,
        }
    }

    pub fn is_commutative(self) -> bool {
        use ScalarOp::*;
        matches!(self, Add | Mul | BitAnd | BitOr | BitXor | Eq | Ne)
            || matches!(self, Int(IntOp::Add | IntOp::Mul | IntOp::And | IntOp::Or | IntOp::Xor, _))
    }
}

impl IntOp {
    #[inline(always)]
    fn apply(self, width: Width, a: u64, b: u64) -> Result<u64, Trap> {
        if b == 0 && ScalarOp::Int(self, width).trap().is_some() {
            return Err(Trap::ZeroDivisor);
        }
        // At 128 bits no signed quotient overflows.
        let [x, y] = [a, b].map(|bits| i128::from(width.sign_extend(bits)));
        let floor = |x: i128, y: i128| (x * y.signum()).div_euclid(y.abs());
        Ok(width.truncate(match self {
            Self::Add => a.wrapping_add(b),
            Self::Sub => a.wrapping_sub(b),
            Self::Mul => a.wrapping_mul(b),
            Self::DivU => a / b,
            Self::CeilDivU => a.div_ceil(b),
            Self::RemU => a % b,
            Self::DivS | Self::CeilDivS | Self::FloorDivS | Self::RemS if y == 0 => {
                return Err(Trap::ZeroDivisor);
            }
            Self::DivS => (x / y) as u64,
            Self::CeilDivS => -floor(-x, y) as u64,
            Self::FloorDivS => floor(x, y) as u64,
            Self::RemS => (x % y) as u64,
            Self::And => a & b,
            Self::Or => a | b,
            Self::Xor => a ^ b,
            Self::Shl => a.unbounded_shl(b.min(64) as u32),
            Self::ShrU => a.unbounded_shr(b.min(64) as u32),
            Self::ShrS => (x >> b.min(64)) as u64,
            Self::MinU => a.min(b),
            Self::MinS => x.min(y) as u64,
            Self::MaxU => a.max(b),
            Self::MaxS => x.max(y) as u64,
            Self::LtS => (x < y).into(),
            Self::LeS => (x <= y).into(),
            Self::ExtendS => return Ok(x as u64 & b),
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn signed_division_rounds_as_named() {
        let divide = |op: IntOp, a: i64, b: i64| {
            op.apply(Width::INDEX, a as u64, b as u64).map(|bits| bits as i64)
        };
        let ops = [IntOp::DivS, IntOp::FloorDivS, IntOp::CeilDivS, IntOp::RemS];
        assert_eq!(ops.map(|op| divide(op, -7, 2)), [-3, -4, -3, -1].map(Ok));
        assert_eq!(ops.map(|op| divide(op, 7, -2)), [-3, -4, -3, 1].map(Ok));
        assert_eq!(
            ops.map(|op| divide(op, i64::MIN, -1)),
            [i64::MIN, i64::MIN, i64::MIN, 0].map(Ok)
        );
        assert_eq!(ops.map(|op| divide(op, 7, 0)), [Err(Trap::ZeroDivisor); 4]);
    }
}
