//! The `ram` dialect: one flat memory of field elements, for witness code.

use llzk_ir::op;

use crate::type_rules::{FELT, INDEX};

op! {
    /// The element last stored at the address, or 0.
    Load = "ram.load" {
        operands: [address: INDEX],
        results: [result: FELT],
        traits: [WitnessGen],
        syntax: " $address : type($result) attr-dict",
    }

    /// Stores an element at the address.
    Store = "ram.store" {
        operands: [address: INDEX, value: FELT],
        traits: [WitnessGen],
        syntax: " $address, $value : type($value) attr-dict",
    }
}
