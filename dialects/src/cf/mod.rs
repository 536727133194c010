//! The `cf` dialect: branches between the blocks of one region.

mod verify;

use llzk_ir::{Name, op};

use crate::type_rules::{ANY, I1};

op! {
    /// Continues in another block.
    Br = "cf.br" {
        operands: [args: [ANY]],
        successors: [target],
        traits: [Terminator],
        syntax: " $target(?($args : type($args))?) attr-dict",
        verify: verify::branch,
    }

    /// Continues in one of two blocks.
    ///
    /// ```mlir
    /// function.def @f(%c: i1, %a: index, %b: index) -> index {
    ///   cf.cond_br %c, ^done(%a : index), ^done(%b : index)
    /// ^done(%chosen: index):
    ///   function.return %chosen : index
    /// }
    /// ```
    CondBr = "cf.cond_br" {
        operands: [condition: I1, true_args: [ANY], false_args: [ANY]],
        successors: [true_target, false_target],
        traits: [Terminator],
        syntax: " $condition, $true_target(?($true_args : type($true_args))?), \
            $false_target(?($false_args : type($false_args))?) attr-dict",
        verify: verify::branch,
    }

    /// Fails unless the condition holds. It adds no constraint.
    Assert = "cf.assert" {
        operands: [condition: I1],
        properties: [message "msg": Name],
        syntax: " $condition, $message attr-dict",
    }
}
