//! The `global` dialect: module-level constants and variables.

use llzk_ir::{Attr, Name, Path, Type, op};

use crate::type_rules::ANY;

op! {
    /// A global. An array's initial value lists its elements in row-major order.
    GlobalDef = "global.def" {
        properties: [
            name "sym_name": Name,
            constant "constant": bool,
            ty "type": Type,
            initial_value "initial_value": Option<Attr>,
        ],
        traits: [Symbol],
    }

    /// A copy of a global's value. With `const`, the global must be a constant.
    Read = "global.read" {
        properties: [global "name_ref": Path, constant "constant": bool],
        results: [result: ANY],
    }

    /// Stores a copy of the value in a global that is not constant.
    Write = "global.write" {
        operands: [value: ANY],
        properties: [global "name_ref": Path],
        traits: [WitnessGen],
    }
}
