//! The `constrain` dialect: the statements that a proof establishes.

use llzk_ir::op;

use crate::type_rules::{ANY, ARRAY};

op! {
    /// Constrains both sides to be equal, element by element for aggregates.
    EmitEq = "constrain.eq" {
        operands: [lhs: ANY, rhs: ANY],
        traits: [ConstraintGen, Commutative],
    }

    /// Constrains `rhs` to be one of the elements, or one of the sub-arrays, of `lhs`.
    EmitIn = "constrain.in" {
        operands: [lhs: ARRAY, rhs: ANY],
        traits: [ConstraintGen],
    }
}
