//! The `bool` dialect: comparisons, logic, assertions and quantifiers.

mod syntax;
mod verify;

use llzk_ir::{Name, enum_property, op};

use crate::checks;
use crate::directives::{FELT_TYPES, I1_TYPES};
use crate::type_rules::{ARRAY, FELT, I1, I1_OR_VAR, always_i1};

enum_property! {
    /// How `bool.cmp` compares. Order is that of unsigned integers.
    Predicate = "bool.cmp" { Eq = "eq", Ne = "ne", Lt = "lt", Le = "le", Gt = "gt", Ge = "ge", }
}

op! {
    /// Compares two field elements as unsigned integers.
    ///
    /// ```mlir
    /// function.def @f(%a: !felt.type, %b: !felt.type) -> i1 attributes {function.allow_non_native_field_ops} {
    ///   %less = bool.cmp lt(%a, %b) : !felt.type, !felt.type
    ///   function.return %less : i1
    /// }
    /// ```
    Cmp = "bool.cmp" {
        operands: [lhs: FELT, rhs: FELT],
        properties: [predicate "predicate": Predicate],
        inferred: I1 = always_i1,
        traits: [Pure],
        syntax: " custom(predicate)($lhs, $rhs) custom(types) attr-dict" using [syntax::PREDICATE, FELT_TYPES],
        verify: checks::operands_unify,
    }

    /// True if both are.
    And = "bool.and" {
        operands: [lhs: I1_OR_VAR, rhs: I1_OR_VAR],
        inferred: I1 = always_i1,
        traits: [Pure, Commutative, NotFieldNative],
        syntax: " $lhs, $rhs custom(types) attr-dict" using [I1_TYPES],
    }

    /// True if either is.
    Or = "bool.or" {
        operands: [lhs: I1_OR_VAR, rhs: I1_OR_VAR],
        inferred: I1 = always_i1,
        traits: [Pure, Commutative, NotFieldNative],
        syntax: " $lhs, $rhs custom(types) attr-dict" using [I1_TYPES],
    }

    /// True if exactly one is.
    Xor = "bool.xor" {
        operands: [lhs: I1_OR_VAR, rhs: I1_OR_VAR],
        inferred: I1 = always_i1,
        traits: [Pure, Commutative, NotFieldNative],
        syntax: " $lhs, $rhs custom(types) attr-dict" using [I1_TYPES],
    }

    /// The opposite.
    Not = "bool.not" {
        operands: [operand: I1_OR_VAR],
        inferred: I1 = always_i1,
        traits: [Pure, NotFieldNative],
        syntax: " $operand custom(types) attr-dict" using [I1_TYPES],
    }

    /// Fails the build, or the witness, unless the condition holds. It adds no constraint.
    Assert = "bool.assert" {
        operands: [condition: I1],
        properties: [message "msg": Option<Name>],
        syntax: " $condition(?, $message?) attr-dict",
    }

    /// True if the body yields true for every element of the array.
    ///
    /// ```mlir
    /// function.def @f(%bits: !array.type<8 x i1>) attributes {function.allow_non_native_field_ops} {
    ///   %all = bool.forall %bit in %bits : !array.type<8 x i1> {
    ///     bool.yield %bit
    ///   }
    ///   function.return
    /// }
    /// ```
    ForAll = "bool.forall" {
        operands: [array: ARRAY],
        inferred: I1 = always_i1,
        regions: [body],
        traits: [Pure, NotFieldNative],
        syntax: " custom(domain) $body  attr-dict-with-keyword" using [syntax::DOMAIN],
        verify: verify::quantifier,
    }

    /// True if the body yields true for some element of the array.
    Exists = "bool.exists" {
        operands: [array: ARRAY],
        inferred: I1 = always_i1,
        regions: [body],
        traits: [Pure, NotFieldNative],
        syntax: " custom(domain) $body  attr-dict-with-keyword" using [syntax::DOMAIN],
        verify: verify::quantifier,
    }

    /// Gives a quantifier's verdict on one element.
    Yield = "bool.yield" {
        operands: [value: I1],
        traits: [Terminator, NotFieldNative],
        parents: [ForAll, Exists],
        syntax: " $value attr-dict",
    }
}
