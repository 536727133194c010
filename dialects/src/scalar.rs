//! The arithmetic of every op on scalars, defined once for folding, evaluating and witnesses.
//!
//! Every scalar is held in a [`Felt`]: a field element as itself, and an integer as its bits,
//! zero-extended. Every operation takes two operands; one that needs only the first ignores the
//! second.

use llzk_ir::field::{Felt, Field};
use llzk_ir::{Ir, OpId, Type, TypeKind, Value, match_op};
use serde::{Deserialize, Serialize};

use crate::cast::Overflow;
use crate::{arith, boolean, cast, felt};

/// The number of bits in an integer, from 1 to 64.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "u32", into = "u32")]
pub struct Width(u8);

impl Width {
    pub const BOOL: Self = Self(1);
    pub const INDEX: Self = Self(64);

    /// `None` for a type that is not an integer of at most 64 bits.
    pub fn of(ir: &Ir, ty: Type) -> Option<Self> {
        match ir[ty] {
            TypeKind::Index => Some(Self::INDEX),
            TypeKind::Integer { width, .. } => width.try_into().ok(),
            _ => None,
        }
    }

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
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Sort {
    Felt,
    Int(Width),
}

impl Sort {
    pub const BOOL: Self = Self::Int(Width::BOOL);
    pub const INDEX: Self = Self::Int(Width::INDEX);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    Value(Value),
    Word(u64),
}

/// An op that computes one scalar from others, in terms of a [`ScalarOp`].
#[derive(Clone, Copy, Debug)]
pub struct Operation {
    pub op: ScalarOp,
    pub operands: [Operand; 2],
    pub result: Sort,
}

impl Operation {
    /// `None` for any other op, and for integers wider than 64 bits.
    pub fn of(ir: &Ir, op: OpId) -> Option<Self> {
        let (&[result], &[first, ref rest @ ..]) = (ir.results(op), ir.operands(op)) else {
            return None;
        };
        let (a, b) = (Operand::Value(first), Operand::Value(*rest.first().unwrap_or(&first)));
        let operand_width = Width::of(ir, ir.type_of(first));
        let result = Width::of(ir, ir.type_of(result)).map_or(Sort::Felt, Sort::Int);
        let plain = |op| (op, [a, b]);
        let int = |op| Some((ScalarOp::Int(op, operand_width?), [a, b]));
        let resize = |op| {
            let (Some(from), Sort::Int(to)) = (operand_width, result) else { return None };
            // Like any operand of an `and`, its mask must fit the operation's width.
            let mask = if op == IntOp::And { from.truncate(u64::MAX) } else { u64::MAX };
            Some((ScalarOp::Int(op, from), [a, Operand::Word(to.truncate(mask))]))
        };
        let (op, operands) = match_op!(ir, op, {
            felt::Add(_) => plain(ScalarOp::Add),
            felt::Mul(_) => plain(ScalarOp::Mul),
            felt::Sub(_) => plain(ScalarOp::Sub),
            felt::Neg(_) => (ScalarOp::Sub, [Operand::Word(0), a]),
            felt::Div(_) => plain(ScalarOp::Div),
            felt::Inv(_) => (ScalarOp::Div, [Operand::Word(1), a]),
            felt::Pow(_) => plain(ScalarOp::Pow),
            felt::UintDiv(_) => plain(ScalarOp::UintDiv),
            felt::UMod(_) => plain(ScalarOp::UMod),
            felt::SintDiv(_) => plain(ScalarOp::SintDiv),
            felt::SMod(_) => plain(ScalarOp::SMod),
            felt::BitAnd(_) => plain(ScalarOp::BitAnd),
            felt::BitOr(_) => plain(ScalarOp::BitOr),
            felt::BitXor(_) => plain(ScalarOp::BitXor),
            felt::BitNot(_) => plain(ScalarOp::BitNot),
            felt::Shl(_) => plain(ScalarOp::Shl),
            felt::Shr(_) => plain(ScalarOp::Shr),
            cast::ToFelt(_) => match operand_width? {
                Width::BOOL => (ScalarOp::Add, [a, Operand::Word(0)]),
                _ => plain(ScalarOp::ToFelt),
            },
            cast::ToIndex(cast) => plain(match cast.overflow(ir) {
                None | Some(Overflow::Assert) => ScalarOp::ToIndex,
                Some(Overflow::Saturate) => ScalarOp::ToIndexSaturating,
                Some(Overflow::Wrap | Overflow::Truncate) => ScalarOp::ToIndexWrapping,
            }),
            boolean::Cmp(cmp) => match cmp.predicate(ir) {
                boolean::Predicate::Eq => plain(ScalarOp::Eq),
                boolean::Predicate::Ne => plain(ScalarOp::Ne),
                boolean::Predicate::Lt => plain(ScalarOp::Lt),
                boolean::Predicate::Le => plain(ScalarOp::Le),
                boolean::Predicate::Gt => (ScalarOp::Lt, [b, a]),
                boolean::Predicate::Ge => (ScalarOp::Le, [b, a]),
            },
            boolean::And(_) => plain(ScalarOp::AND),
            boolean::Or(_) => plain(ScalarOp::OR),
            boolean::Xor(_) => plain(ScalarOp::XOR),
            boolean::Not(_) => (ScalarOp::XOR, [a, Operand::Word(1)]),
            arith::CmpI(cmp) => {
                let signed = |op| operand_width.map(|width| ScalarOp::Int(op, width));
                match cmp.predicate(ir) {
                    arith::Predicate::Eq => plain(ScalarOp::Eq),
                    arith::Predicate::Ne => plain(ScalarOp::Ne),
                    arith::Predicate::Ult => plain(ScalarOp::Lt),
                    arith::Predicate::Ule => plain(ScalarOp::Le),
                    arith::Predicate::Ugt => (ScalarOp::Lt, [b, a]),
                    arith::Predicate::Uge => (ScalarOp::Le, [b, a]),
                    arith::Predicate::Slt => int(IntOp::LtS)?,
                    arith::Predicate::Sle => int(IntOp::LeS)?,
                    arith::Predicate::Sgt => (signed(IntOp::LtS)?, [b, a]),
                    arith::Predicate::Sge => (signed(IntOp::LeS)?, [b, a]),
                }
            },
            arith::AddI(_) => int(IntOp::Add)?,
            arith::SubI(_) => int(IntOp::Sub)?,
            arith::MulI(_) => int(IntOp::Mul)?,
            arith::DivUI(_) => int(IntOp::DivU)?,
            arith::DivSI(_) => int(IntOp::DivS)?,
            arith::CeilDivUI(_) => int(IntOp::CeilDivU)?,
            arith::CeilDivSI(_) => int(IntOp::CeilDivS)?,
            arith::FloorDivSI(_) => int(IntOp::FloorDivS)?,
            arith::RemUI(_) => int(IntOp::RemU)?,
            arith::RemSI(_) => int(IntOp::RemS)?,
            arith::AndI(_) => int(IntOp::And)?,
            arith::OrI(_) => int(IntOp::Or)?,
            arith::XOrI(_) => int(IntOp::Xor)?,
            arith::ShLI(_) => int(IntOp::Shl)?,
            arith::ShRUI(_) => int(IntOp::ShrU)?,
            arith::ShRSI(_) => int(IntOp::ShrS)?,
            arith::MinUI(_) => int(IntOp::MinU)?,
            arith::MinSI(_) => int(IntOp::MinS)?,
            arith::MaxUI(_) => int(IntOp::MaxU)?,
            arith::MaxSI(_) => int(IntOp::MaxS)?,
            arith::IndexCast(_) => resize(IntOp::ExtendS)?,
            arith::ExtSI(_) => resize(IntOp::ExtendS)?,
            arith::IndexCastUI(_) => resize(IntOp::And)?,
            arith::ExtUI(_) => resize(IntOp::And)?,
            arith::TruncI(_) => resize(IntOp::And)?,
            _ => return None,
        });
        Some(Self { op, operands, result })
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
