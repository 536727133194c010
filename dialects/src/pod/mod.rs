//! The `pod` dialect: plain records with named entries.

use llzk_ir::{Name, Sizes, op};

use crate::type_rules::{ANY, INDEX, POD};

op! {
    /// A fresh pod. Records without an initial value are unwritten.
    New = "pod.new" {
        operands: [values: [ANY], map_operands: [INDEX]],
        properties: [
            records "initializedRecords": Vec<Name>,
            num_dims_per_map "numDimsPerMap": Sizes,
            map_group_sizes "mapOpGroupSizes": Sizes,
        ],
        results: [result: POD],
    }

    /// A copy of one record.
    Read = "pod.read" {
        operands: [pod: POD],
        properties: [record "record_name": Name],
        results: [result: ANY],
    }

    /// Stores a copy of the value in one record.
    Write = "pod.write" {
        operands: [pod: POD, value: ANY],
        properties: [record "record_name": Name],
    }
}
