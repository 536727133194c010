//! The `cast` dialect: between integers and field elements.

use llzk_ir::{enum_property, op};

use crate::type_rules::{FELT, INDEX, INTEGER, always_index};

enum_property! {
    /// What a cast does with a value that does not fit. Absent means `assert`.
    Overflow = "cast.overflow" { Assert = "assert", Saturate = "sat", Wrap = "wrap", Truncate = "trunc", }
}

op! {
    /// An `index` or `i1` as a field element.
    ToFelt = "cast.tofelt" {
        operands: [value: INTEGER],
        properties: [overflow "overflow": Option<Overflow>],
        results: [result: FELT],
        traits: [Pure],
    }

    /// A field element as an `index`. Values of 2^63 and more do not fit.
    ToIndex = "cast.toindex" {
        operands: [value: FELT],
        properties: [overflow "overflow": Option<Overflow>],
        inferred: INDEX = always_index,
        traits: [Pure, NotFieldNative],
    }
}
