//! The `cast` dialect: between integers and field elements.

mod syntax;

use llzk_ir::{enum_property, op};

use crate::directives::FELT_TYPES;
use crate::type_rules::{FELT, INDEX, INDEX_OR_I1, always_index};

enum_property! {
    /// What a cast does with a value that does not fit. Absent means `assert`.
    Overflow = "cast.overflow" { Assert = "assert", Saturate = "sat", Wrap = "wrap", Truncate = "trunc", }
}

op! {
    /// An `index` or `i1` as a field element.
    ///
    /// ```mlir
    /// function.def @f(%i: index) {
    ///   %x = cast.tofelt wrap %i : index, !felt.type<"goldilocks">
    ///   function.return
    /// }
    /// ```
    ToFelt = "cast.tofelt" {
        operands: [value: INDEX_OR_I1],
        properties: [overflow "overflow": Option<Overflow> = "#cast<overflow assert>"],
        results: [result: FELT],
        traits: [Pure],
        syntax: " custom(overflow) $value : type($value) custom(result_type) attr-dict" using [syntax::OVERFLOW, syntax::RESULT_TYPE],
    }

    /// A field element as an `index`. Values of 2^63 and more do not fit.
    ToIndex = "cast.toindex" {
        operands: [value: FELT],
        properties: [overflow "overflow": Option<Overflow> = "#cast<overflow assert>"],
        inferred: INDEX = always_index,
        traits: [Pure, RestrictsIndex, NotFieldNative],
        syntax: " custom(overflow) $value custom(types) attr-dict" using [syntax::OVERFLOW, FELT_TYPES],
    }
}
