//! The `felt` dialect: field elements and their arithmetic.

use llzk_ir::{Attr, op};

use crate::type_rules::{FELT, FELT_OR_VAR, first_operand_type, first_property_type};

op! {
    /// A constant field element.
    Const = "felt.const" {
        properties: [value "value": Attr],
        inferred: FELT = first_property_type,
        traits: [Pure, Constant],
    }
}

macro_rules! arithmetic {
    ($($(#[doc = $doc:literal])* $view:ident = $name:literal($($operand:ident),+) $($trait:ident)*;)+) => {$(
        op! {
            $(#[doc = $doc])*
            $view = $name {
                operands: [$($operand: FELT_OR_VAR),+],
                inferred: FELT_OR_VAR = first_operand_type,
                traits: [Pure $(, $trait)*],
            }
        }
    )+};
}

arithmetic! {
    /// The sum.
    Add = "felt.add"(lhs, rhs) Commutative;
    /// The difference.
    Sub = "felt.sub"(lhs, rhs);
    /// The product.
    Mul = "felt.mul"(lhs, rhs) Commutative;
    /// `lhs` times the inverse of `rhs`. In `@compute`, dividing by 0 gives 0.
    Div = "felt.div"(lhs, rhs);
    /// The additive inverse.
    Neg = "felt.neg"(operand);
    /// The multiplicative inverse. In `@compute`, the inverse of 0 is 0.
    Inv = "felt.inv"(operand) NotFieldNative;
    /// `lhs` to the power `rhs`.
    Pow = "felt.pow"(lhs, rhs) NotFieldNative;
    /// The quotient of unsigned integers, rounded down.
    UintDiv = "felt.uintdiv"(lhs, rhs) NotFieldNative;
    /// The remainder of `felt.uintdiv`.
    UMod = "felt.umod"(lhs, rhs) NotFieldNative;
    /// The quotient, rounded towards zero, reading values from (p+1)/2 up as negative.
    SintDiv = "felt.sintdiv"(lhs, rhs) NotFieldNative;
    /// The remainder of `felt.sintdiv`.
    SMod = "felt.smod"(lhs, rhs) NotFieldNative;
    /// The bitwise and.
    BitAnd = "felt.bit_and"(lhs, rhs) NotFieldNative Commutative;
    /// The bitwise or, reduced.
    BitOr = "felt.bit_or"(lhs, rhs) NotFieldNative Commutative;
    /// The bitwise exclusive or, reduced.
    BitXor = "felt.bit_xor"(lhs, rhs) NotFieldNative Commutative;
    /// Flips as many bits as the prime has, then reduces.
    BitNot = "felt.bit_not"(operand) NotFieldNative;
    /// `lhs` times 2 to the power `rhs`, reduced.
    Shl = "felt.shl"(lhs, rhs) NotFieldNative;
    /// `lhs` divided by 2 to the power `rhs`, rounded down.
    Shr = "felt.shr"(lhs, rhs) NotFieldNative;
}
