//! The `scf` dialect: structured control flow. An aggregate that a region carries stays the same
//! object.

mod syntax;
mod verify;

use llzk_ir::{Ir, OpView, op};

use crate::type_rules::{ANY, I1, INTEGER};

op! {
    /// Runs one of two regions. The second may be empty when there are no results.
    ///
    /// ```mlir
    /// function.def @f(%c: i1, %a: index, %b: index) {
    ///   %chosen = scf.if %c -> (index) {
    ///     scf.yield %a : index
    ///   } else {
    ///     scf.yield %b : index
    ///   }
    ///   function.return
    /// }
    /// ```
    If = "scf.if" {
        operands: [condition: I1],
        results: [results: [ANY]],
        regions: [then_region, else_region],
        implicit_end: Yield,
        syntax: " $condition custom(results) $then_region(? else $else_region?) attr-dict" using [syntax::RESULTS],
        verify: verify::branch,
    }

    /// Runs the body for each value from `lower` up to, but not including, `upper`.
    ///
    /// ```mlir
    /// function.def @f(%zero: index, %one: index, %n: index) {
    ///   %sum = scf.for %i = %zero to %n step %one iter_args(%so_far = %zero) -> (index) {
    ///     %next = arith.addi %so_far, %i : index
    ///     scf.yield %next : index
    ///   }
    ///   function.return
    /// }
    /// ```
    For = "scf.for" {
        operands: [lower: INTEGER, upper: INTEGER, step: INTEGER, inits: [ANY]],
        results: [results: [ANY]],
        regions: [body],
        implicit_end: Yield,
        syntax: " custom(range) $body attr-dict" using [syntax::RANGE],
        verify: verify::counted_loop,
    }

    /// Runs `before`, and then `after` and the loop again for as long as its condition holds.
    ///
    /// ```mlir
    /// function.def @f(%start: index, %end: index) {
    ///   %last = scf.while (%x = %start) : (index) -> index {
    ///     %more = arith.cmpi ult, %x, %end : index
    ///     scf.condition(%more) %x : index
    ///   } do {
    ///   ^body(%x: index):
    ///     %next = arith.addi %x, %x : index
    ///     scf.yield %next : index
    ///   }
    ///   function.return
    /// }
    /// ```
    While = "scf.while" {
        operands: [inits: [ANY]],
        results: [results: [ANY]],
        regions: [before, after],
        syntax: " custom(carried) $before do $after attr-dict-with-keyword" using [syntax::CARRIED],
        verify: verify::conditional_loop,
    }

    /// Ends the first region of `scf.while`. The values go to the second, or become the results.
    Condition = "scf.condition" {
        operands: [condition: I1, values: [ANY]],
        traits: [Pure, Terminator],
        parents: [While],
        syntax: "($condition) attr-dict(? $values : type($values)?)",
    }

    /// Runs its region once.
    ExecuteRegion = "scf.execute_region" {
        results: [results: [ANY]],
        regions: [body],
        traits: [MultiBlock],
        syntax: " custom(results) $body attr-dict" using [syntax::BARE_RESULTS],
        verify: crate::checks::no_arguments,
    }

    /// Ends a region with its values.
    Yield = "scf.yield" {
        operands: [values: [ANY]],
        traits: [Pure, Terminator],
        parents: [If, For, While, ExecuteRegion],
        syntax: " attr-dict(? $values : type($values)?)",
        verify: verify::yielded,
    }
}

impl For {
    /// Whether the bounds are compared as unsigned numbers.
    pub fn is_unsigned(self, ir: &Ir) -> bool {
        ir.discardable_attr(self.id(), "unsignedCmp").is_some()
    }
}
