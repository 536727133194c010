//! The `include` dialect: other files as nested modules.

use llzk_ir::{Name, op};

use crate::builtin::Module;

op! {
    /// Makes the module in another file available under a name.
    Include = "include.from" {
        properties: [name "sym_name": Name, path "path": Name],
        traits: [Symbol],
        parents: [Module],
        syntax: " $path as @$name attr-dict",
    }
}
