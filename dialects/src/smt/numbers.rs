//! The theories of integers and of finite fields.

use llzk_ir::op;

use super::{Numeral, always_bool, always_int, syntax, terms, verify};
use crate::checks;
use crate::directives::keyword_property;
use crate::type_rules::{SMT_BOOL, SMT_FIELD, SMT_INT, first_operand_type};

keyword_property! {
    /// How `smt.int.cmp` compares.
    Order = "pred" { Lt = "lt", Le = "le", Gt = "gt", Ge = "ge", }
}

op! {
    /// An integer of up to 4,095 bits.
    IntConstant = "smt.int.constant" {
        properties: [value "value": Numeral],
        inferred: SMT_INT = always_int,
        traits: [Pure],
        syntax: " custom(value) attr-dict" using [syntax::NUMERAL],
        result_name: |ir, op, out| *out += &format!("c{}", op.value(ir).0),
    }

    /// Compares two integers, by `lt`, `le`, `gt` or `ge`.
    IntCmp = "smt.int.cmp" {
        operands: [lhs: SMT_INT, rhs: SMT_INT],
        properties: [predicate "pred": Order],
        inferred: SMT_BOOL = always_bool,
        traits: [Pure],
        syntax: " custom(predicate) $lhs, $rhs attr-dict" using [Order::SYNTAX],
    }

    /// An element of a field. The theory is cvc5's, and upstream LLZK does not have it.
    ///
    /// ```mlir
    /// func.func @f(%x: !smt.ff<7>) {
    ///   %three = smt.ff.constant 3 : !smt.ff<7>
    ///   %product = smt.ff.mul %x, %three : !smt.ff<7>
    ///   return
    /// }
    /// ```
    FieldConstant = "smt.ff.constant" {
        properties: [value "value": Numeral],
        results: [result: SMT_FIELD],
        traits: [Pure],
        syntax: " custom(value) attr-dict : type($result)" using [syntax::NUMERAL],
    }
}

terms! {
    [inputs: [SMT_INT]] -> SMT_INT = always_int, " $inputs attr-dict" [], |_, _| Ok(()) => {
        /// The sum.
        IntAdd = "smt.int.add";
        /// The product.
        IntMul = "smt.int.mul";
    }
    [lhs: SMT_INT, rhs: SMT_INT] -> SMT_INT = always_int, " $lhs, $rhs attr-dict" [], |_, _| Ok(()) => {
        /// The difference.
        IntSub = "smt.int.sub";
        /// The Euclidean quotient.
        IntDiv = "smt.int.div";
        /// The Euclidean remainder, which is never negative.
        IntMod = "smt.int.mod";
    }
    [input: SMT_INT] -> SMT_INT = always_int, " $input attr-dict" [], |_, _| Ok(()) => {
        /// The additive inverse.
        IntNeg = "smt.int.neg";
        /// The absolute value.
        IntAbs = "smt.int.abs";
    }
    [inputs: [SMT_FIELD]] -> SMT_FIELD = first_operand_type,
    " $inputs attr-dict custom(type)" [syntax::SHARED_TYPE],
    |scope, op| verify::comparison(scope, op).and_then(|()| checks::all_same(scope, op)) => {
        /// The sum of two or more field elements.
        FieldAdd = "smt.ff.add";
        /// The product of two or more field elements.
        FieldMul = "smt.ff.mul";
    }
}
