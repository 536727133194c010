//! The `felt` dialect: field elements and their arithmetic.

use llzk_ir::syntax::Directive;
use llzk_ir::{Attr, AttrKind, Ir, OpView, Scope, Verdict, op};

use crate::checks;
use crate::directives::FELT_TYPES;
use crate::type_rules::{FELT, FELT_OR_VAR, first_operand_type, first_property_type};

op! {
    /// A constant field element.
    ///
    /// ```mlir
    /// function.def @f() {
    ///   %any = felt.const 7
    ///   %named = felt.const 7 : <"bn254">
    ///   function.return
    /// }
    /// ```
    Const = "felt.const" {
        properties: [value "value": Attr],
        inferred: FELT = first_property_type,
        traits: [Pure, Constant],
        syntax: " custom(value) attr-dict" using [VALUE_SYNTAX],
        result_name: constant_name,
        verify: constant,
    }
}

macro_rules! arithmetic {
    ($operands:tt $syntax:literal $($(#[doc = $doc:literal])* $view:ident = $name:literal $($trait:ident)*;)+) => {$(
        op! {
            $(#[doc = $doc])*
            $view = $name {
                operands: $operands,
                inferred: FELT_OR_VAR = first_operand_type,
                traits: [Pure $(, $trait)*],
                syntax: $syntax using [FELT_TYPES],
                verify: checks::all_unify,
            }
        }
    )+};
}

arithmetic! {
    [lhs: FELT_OR_VAR, rhs: FELT_OR_VAR] " $lhs, $rhs custom(types) attr-dict"
    /// The sum.
    ///
    /// ```mlir
    /// function.def @f(%a: !felt.type, %b: !felt.type<"bn254">) {
    ///   %short = felt.add %a, %a
    ///   %typed = felt.add %b, %b : !felt.type<"bn254">, !felt.type<"bn254">
    ///   function.return
    /// }
    /// ```
    Add = "felt.add" Commutative;
    /// The difference.
    Sub = "felt.sub";
    /// The product.
    Mul = "felt.mul" Commutative;
    /// `lhs` times the inverse of `rhs`. In `@compute`, dividing by 0 gives 0.
    Div = "felt.div" RestrictsDivisor;
    /// `lhs` to the power `rhs`.
    Pow = "felt.pow" NotFieldNative;
    /// The quotient of unsigned integers, rounded down.
    UintDiv = "felt.uintdiv" RestrictsDivisor NotFieldNative;
    /// The remainder of `felt.uintdiv`.
    UMod = "felt.umod" RestrictsDivisor NotFieldNative;
    /// The quotient, rounded towards zero, reading values from (p+1)/2 up as negative.
    SintDiv = "felt.sintdiv" RestrictsDivisor NotFieldNative;
    /// The remainder of `felt.sintdiv`.
    SMod = "felt.smod" RestrictsDivisor NotFieldNative;
    /// The bitwise and.
    BitAnd = "felt.bit_and" NotFieldNative Commutative;
    /// The bitwise or, reduced.
    BitOr = "felt.bit_or" NotFieldNative Commutative;
    /// The bitwise exclusive or, reduced.
    BitXor = "felt.bit_xor" NotFieldNative Commutative;
    /// `lhs` times 2 to the power `rhs`, reduced.
    Shl = "felt.shl" NotFieldNative;
    /// `lhs` divided by 2 to the power `rhs`, rounded down.
    Shr = "felt.shr" NotFieldNative;
}

arithmetic! {
    [operand: FELT_OR_VAR] " $operand custom(types) attr-dict"
    /// The additive inverse.
    Neg = "felt.neg";
    /// The multiplicative inverse. In `@compute`, the inverse of 0 is 0.
    Inv = "felt.inv" RestrictsDivisor NotFieldNative;
    /// Flips as many bits as the prime has, then reduces.
    BitNot = "felt.bit_not" NotFieldNative;
}

pub(crate) const VALUE_SYNTAX: Directive = Directive {
    name: "value",
    covers: &["value"],
    read: |r, draft| r.felt().map(|value| draft.properties[0] = Some(value)),
    write: |w, ir, op| {
        w.text("  ");
        w.felt(Const::assume(op).value(ir));
    },
};

fn constant_name(ir: &Ir, constant: Const, out: &mut String) {
    if let AttrKind::Felt { value, .. } = &ir[constant.value(ir)] {
        *out += &format!("felt_const_{value}");
    }
}

fn constant(scope: &Scope<'_>, op: Const) -> Verdict {
    let ir = scope.ir;
    let AttrKind::Felt { ty, .. } = ir[op.value(ir)] else {
        return Err(scope.error("needs a field element"));
    };
    checks::has_type(scope, "the result", ir.type_of(op.result(ir)), ty)
}
