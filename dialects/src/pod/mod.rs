//! The `pod` dialect: plain records with named entries.

mod syntax;
mod verify;

use llzk_ir::{Name, Sizes, op};

use crate::type_rules::{INDEX, POD, VALUE};

op! {
    /// A fresh pod. Records without an initial value are unwritten.
    ///
    /// ```mlir
    /// function.def @f(%x: index) {
    ///   %point = pod.new { @x = %x } : <[@x: index, @y: index]>
    ///   function.return
    /// }
    /// ```
    New = "pod.new" {
        operands: [values: [VALUE], map_operands: [INDEX]],
        properties: [
            records "initializedRecords": Vec<Name>,
            num_dims_per_map "numDimsPerMap": Sizes,
            map_group_sizes "mapOpGroupSizes": Sizes,
        ],
        results: [result: POD],
        syntax: " custom(contents) : type($result) attr-dict" using [syntax::CONTENTS],
        result_name: |_, _, out| out.push_str("pod"),
        verify: verify::new,
    }

    /// A copy of one record.
    Read = "pod.read" {
        operands: [pod: POD],
        properties: [record "record_name": Name],
        results: [result: VALUE],
        syntax: " $pod[@$record] : type($pod), type($result) attr-dict",
        verify: verify::read,
    }

    /// Stores a copy of the value in one record.
    Write = "pod.write" {
        operands: [pod: POD, value: VALUE],
        properties: [record "record_name": Name],
        syntax: " $pod[@$record] = $value : type($pod), type($value) attr-dict",
        verify: verify::write,
    }
}
