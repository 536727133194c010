//! The theory of bit vectors.

use llzk_ir::{Attr, AttrKind, Ir, SmtSort, Type, TypeKind, Value, op, require};

use super::{Count, always_bool, always_int, sort, syntax, terms, verify};
use crate::checks;
use crate::directives::keyword_property;
use crate::type_rules::{SMT_BITS, SMT_BOOL, SMT_INT, first_operand_type, first_property_type};

keyword_property! {
    /// How `smt.bv.cmp` compares.
    BitsOrder = "pred" {
        Slt = "slt", Sle = "sle", Sgt = "sgt", Sge = "sge",
        Ult = "ult", Ule = "ule", Ugt = "ugt", Uge = "uge",
    }
}

op! {
    /// A constant bit vector.
    ///
    /// ```mlir
    /// func.func @f() {
    ///   %a = smt.bv.constant #smt.bv<92> : !smt.bv<8>
    ///   %less = smt.bv.cmp ult %a, %a : !smt.bv<8>
    ///   %twice = smt.bv.repeat 2 times %a : !smt.bv<8>
    ///   %middle = smt.bv.extract %twice from 4 : (!smt.bv<16>) -> !smt.bv<8>
    ///   %both = smt.bv.concat %middle, %twice : !smt.bv<8>, !smt.bv<16>
    ///   %number = smt.bv2int %both signed : !smt.bv<24>
    ///   return
    /// }
    /// ```
    BvConstant = "smt.bv.constant" {
        properties: [value "value": Attr],
        inferred: SMT_BITS = first_property_type,
        traits: [Pure],
        syntax: " $value attr-dict",
        result_name: |ir, op, out| {
            if let AttrKind::BitVector { value, .. } = &ir[op.value(ir)] {
                *out += &format!("c{value}_bv{}", width(ir, op.result(ir)));
            }
        },
        verify: |scope, op| {
            let (ir, wanted) = (scope.ir, scope.ir.type_of(op.result(scope.ir)));
            let fits = matches!(ir[op.value(ir)], AttrKind::BitVector { ty, .. } if ty == wanted);
            require!(scope, fits, "needs a `#smt.bv` of its result's type");
            Ok(())
        },
    }

    /// Compares two bit vectors, by `slt`, `sle`, `sgt`, `sge`, `ult`, `ule`, `ugt` or `uge`.
    BvCmp = "smt.bv.cmp" {
        operands: [lhs: SMT_BITS, rhs: SMT_BITS],
        properties: [predicate "pred": BitsOrder],
        inferred: SMT_BOOL = always_bool,
        traits: [Pure],
        syntax: " custom(predicate) $lhs, $rhs attr-dict : type($lhs, $rhs)" using [BitsOrder::SYNTAX],
        verify: verify::comparison,
    }

    /// The bits of `lhs`, above those of `rhs`.
    Concat = "smt.bv.concat" {
        operands: [lhs: SMT_BITS, rhs: SMT_BITS],
        inferred: SMT_BITS = joined_type,
        traits: [Pure],
        syntax: " $lhs, $rhs attr-dict : type($lhs), type($rhs)",
        verify: |scope, op| {
            let [lhs, rhs, both] = [Concat::lhs, Concat::rhs, Concat::result]
                .map(|value| width(scope.ir, value(op, scope.ir)));
            require!(scope, lhs + rhs == both, "gives {} bits, not {both}", lhs + rhs);
            Ok(())
        },
    }

    /// As many bits as the result has, from a position up.
    Extract = "smt.bv.extract" {
        operands: [input: SMT_BITS],
        properties: [low_bit "lowBit": Count],
        results: [result: SMT_BITS],
        traits: [Pure],
        syntax: " $input from custom(count) attr-dict : functional-type($input, $result)" using [syntax::LOW_BIT],
        verify: |scope, op| {
            let ir = scope.ir;
            let end = u64::from(op.low_bit(ir).0) + width(ir, op.result(ir));
            require!(scope, end <= width(ir, op.input(ir)), "needs an input of at least {end} bits");
            Ok(())
        },
    }

    /// Copies of a bit vector, one above another.
    Repeat = "smt.bv.repeat" {
        operands: [input: SMT_BITS],
        results: [result: SMT_BITS],
        traits: [Pure],
        syntax: " custom(times) attr-dict custom(type)" using [syntax::TIMES, syntax::REPEATED_TYPE],
        verify: |scope, op| {
            let [once, all] = [op.input(scope.ir), op.result(scope.ir)].map(|it| width(scope.ir, it));
            require!(scope, all.is_multiple_of(once), "needs {all} bits to be a multiple of {once}");
            Ok(())
        },
    }

    /// The integer that a bit vector stands for.
    BvToInt = "smt.bv2int" {
        operands: [input: SMT_BITS],
        properties: [is_signed "is_signed": bool],
        inferred: SMT_INT = always_int,
        traits: [Pure],
        syntax: " $input custom(signed) attr-dict : type($input)" using [syntax::SIGNED],
    }

    /// The low bits of an integer.
    IntToBv = "smt.int2bv" {
        operands: [input: SMT_INT],
        results: [result: SMT_BITS],
        traits: [Pure],
        syntax: " $input attr-dict : type($result)",
    }
}

terms! {
    [input: SMT_BITS] -> SMT_BITS = first_operand_type,
    " $input attr-dict : type($input)" [], checks::all_same => {
        /// Each bit flipped.
        BvNot = "smt.bv.not";
        /// The additive inverse.
        BvNeg = "smt.bv.neg";
    }
    [lhs: SMT_BITS, rhs: SMT_BITS] -> SMT_BITS = first_operand_type,
    " $lhs, $rhs attr-dict : type($lhs, $rhs)" [], checks::all_same => {
        /// The bits that both have.
        BvAnd = "smt.bv.and";
        /// The bits that either has.
        BvOr = "smt.bv.or";
        /// The bits in which they differ.
        BvXor = "smt.bv.xor";
        /// The sum.
        BvAdd = "smt.bv.add";
        /// The product.
        BvMul = "smt.bv.mul";
        /// The unsigned quotient.
        BvUDiv = "smt.bv.udiv";
        /// The signed quotient.
        BvSDiv = "smt.bv.sdiv";
        /// The unsigned remainder.
        BvURem = "smt.bv.urem";
        /// The remainder with the sign of the dividend.
        BvSRem = "smt.bv.srem";
        /// The remainder with the sign of the divisor.
        BvSMod = "smt.bv.smod";
        /// Shifts left.
        BvShl = "smt.bv.shl";
        /// Shifts right, filling with zeros.
        BvLShr = "smt.bv.lshr";
        /// Shifts right, filling with the sign.
        BvAShr = "smt.bv.ashr";
    }
}

impl Repeat {
    pub fn count(self, ir: &Ir) -> u64 {
        width(ir, self.result(ir)) / width(ir, self.input(ir))
    }
}

/// The number of bits in a value that is known to be a bit vector.
pub fn width(ir: &Ir, value: Value) -> u64 {
    type_width(ir, ir.type_of(value)).map_or(1, u64::from)
}

pub(super) fn type_width(ir: &Ir, ty: Type) -> Option<u32> {
    if let &SmtSort::BitVector(width) = sort(ir, ty)? { Some(width) } else { None }
}

fn joined_type(ir: &mut Ir, operands: &[Type], _: &[Option<Attr>]) -> Option<Type> {
    let &[lhs, rhs] = operands else { return None };
    let width = type_width(ir, lhs)?.checked_add(type_width(ir, rhs)?)?;
    Some(ir.ty(TypeKind::Smt(SmtSort::BitVector(width))))
}
