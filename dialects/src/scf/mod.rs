//! The `scf` dialect: structured control flow. An aggregate that a region carries stays the same
//! object.

use llzk_ir::op;

use crate::type_rules::{ANY, I1, INTEGER};

op! {
    /// Runs one of two regions. The second may be empty when there are no results.
    If = "scf.if" {
        operands: [condition: I1],
        results: [results: [ANY]],
        regions: [then_region, else_region],
    }

    /// Runs the body for each value from `lower` up to, but not including, `upper`.
    For = "scf.for" {
        operands: [lower: INTEGER, upper: INTEGER, step: INTEGER, inits: [ANY]],
        results: [results: [ANY]],
        regions: [body],
    }

    /// Runs `before`, and then `after` and the loop again for as long as its condition holds.
    While = "scf.while" {
        operands: [inits: [ANY]],
        results: [results: [ANY]],
        regions: [before, after],
    }

    /// Ends the first region of `scf.while`. The values go to the second, or become the results.
    Condition = "scf.condition" {
        operands: [condition: I1, values: [ANY]],
        traits: [Pure, Terminator],
    }

    /// Runs its region once.
    ExecuteRegion = "scf.execute_region" {
        results: [results: [ANY]],
        regions: [body],
    }

    /// Ends a region with its values.
    Yield = "scf.yield" {
        operands: [values: [ANY]],
        traits: [Pure, Terminator],
    }
}
