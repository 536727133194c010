//! The `bool` dialect: comparisons, logic, assertions and quantifiers.

use llzk_ir::{Name, enum_property, op};

use crate::type_rules::{ARRAY, FELT, I1, always_i1};

enum_property! {
    /// How `bool.cmp` compares. Order is that of unsigned integers.
    Predicate = "bool.cmp" { Eq = "eq", Ne = "ne", Lt = "lt", Le = "le", Gt = "gt", Ge = "ge", }
}

op! {
    /// Compares two field elements as unsigned integers.
    Cmp = "bool.cmp" {
        operands: [lhs: FELT, rhs: FELT],
        properties: [predicate "predicate": Predicate],
        inferred: I1 = always_i1,
        traits: [Pure],
    }

    /// True if both are.
    And = "bool.and" {
        operands: [lhs: I1, rhs: I1],
        inferred: I1 = always_i1,
        traits: [Pure, Commutative, NotFieldNative],
    }

    /// True if either is.
    Or = "bool.or" {
        operands: [lhs: I1, rhs: I1],
        inferred: I1 = always_i1,
        traits: [Pure, Commutative, NotFieldNative],
    }

    /// True if exactly one is.
    Xor = "bool.xor" {
        operands: [lhs: I1, rhs: I1],
        inferred: I1 = always_i1,
        traits: [Pure, Commutative, NotFieldNative],
    }

    /// The opposite.
    Not = "bool.not" {
        operands: [operand: I1],
        inferred: I1 = always_i1,
        traits: [Pure, NotFieldNative],
    }

    /// Fails the build, or the witness, unless the condition holds. It adds no constraint.
    Assert = "bool.assert" {
        operands: [condition: I1],
        properties: [message "msg": Option<Name>],
    }

    /// True if the body yields true for every element of the array.
    ForAll = "bool.forall" {
        operands: [array: ARRAY],
        inferred: I1 = always_i1,
        regions: [body],
        traits: [Pure, NotFieldNative],
    }

    /// True if the body yields true for some element of the array.
    Exists = "bool.exists" {
        operands: [array: ARRAY],
        inferred: I1 = always_i1,
        regions: [body],
        traits: [Pure, NotFieldNative],
    }

    /// Gives a quantifier's verdict on one element.
    Yield = "bool.yield" {
        operands: [value: I1],
        traits: [Terminator, NotFieldNative],
    }
}
