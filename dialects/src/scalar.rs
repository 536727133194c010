//! Which [`ScalarOp`] each op on scalars stands for.

pub use llzk_ir::field::scalar::*;
use llzk_ir::{Ir, OpId, Type, TypeKind, Value, match_op};

use crate::cast::Overflow;
use crate::{arith, boolean, cast, felt};

/// `None` for a type that is not an integer of at most 64 bits.
pub fn width_of(ir: &Ir, ty: Type) -> Option<Width> {
    match ir[ty] {
        TypeKind::Index => Some(Width::INDEX),
        TypeKind::Integer { width, .. } => width.try_into().ok(),
        _ => None,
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
        let operand_width = width_of(ir, ir.type_of(first));
        let result = width_of(ir, ir.type_of(result)).map_or(Sort::Felt, Sort::Int);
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
