//! The `global` dialect: module-level constants and variables.

mod syntax;
mod verify;

use llzk_ir::{Attr, Name, Path, Type, op};

use crate::builtin::Module;
use crate::type_rules::CONCRETE;

op! {
    /// A global. An array's initial value lists its elements in row-major order.
    ///
    /// ```mlir
    /// global.def const @primes : !array.type<3 x !felt.type> = [2, 3, 5]
    /// global.def @counter : index
    /// ```
    GlobalDef = "global.def" {
        properties: [
            name "sym_name": Name,
            constant "constant": bool,
            ty "type": Type,
            initial_value "initial_value": Option<Attr>,
        ],
        traits: [Symbol, ResolvesTypes],
        parents: [Module],
        syntax: " custom(const) @$name : $ty custom(initial_value) attr-dict" using [syntax::CONST, syntax::INITIAL_VALUE],
        verify: verify::definition,
    }

    /// A copy of a global's value. With `const`, the global must be a constant.
    Read = "global.read" {
        properties: [global "name_ref": Path, constant "constant": bool],
        results: [result: CONCRETE],
        traits: [ResolvesTypes],
        syntax: " custom(const) $global : type($result) attr-dict" using [syntax::CONST],
        verify: verify::read,
    }

    /// Stores a copy of the value in a global that is not constant.
    Write = "global.write" {
        operands: [value: CONCRETE],
        properties: [global "name_ref": Path],
        traits: [WitnessGen],
        syntax: " $global = $value : type($value) attr-dict",
        verify: verify::write,
    }
}
