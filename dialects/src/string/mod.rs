//! The `string` dialect: literals.

use llzk_ir::{Name, Type, op};

use crate::type_rules::STRING;

op! {
    /// A constant string.
    New = "string.new" {
        properties: [value "value": Name],
        inferred: STRING = |_, _, _| Some(Type::STRING),
        traits: [Pure, Constant],
        syntax: " $value attr-dict",
    }
}
