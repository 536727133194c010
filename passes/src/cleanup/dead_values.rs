//! `remove-dead-values` and `llzk-remove-unused-discardable-allocations`.

use llzk_dialects::{array, pod};
use llzk_ir::{Diagnostic, OpView};

use crate::support::dead_code;
use crate::{Context, Outcome, pass};

pass! {
    /// Removes the ops, loop variables and branch results that nothing with an effect depends on.
    ///
    /// The signatures of functions stay as they are.
    RemoveDeadValues = "remove-dead-values" {}
    local: |_, context| {
        dead_code::remove(context.ir, context.target);
        Ok(())
    }
}

pass! {
    /// Removes the arrays or pods that are only written, with their writes and other dead code.
    RemoveUnusedAllocations = "llzk-remove-unused-discardable-allocations" {
        /// `array.new` or `pod.new`; without it, both.
        allocator "allocator-op": String = String::new(),
    }
    local: run
}

fn run(options: &RemoveUnusedAllocations, context: &mut Context<'_>) -> Outcome {
    let mut allocators = vec![array::New::def(), pod::New::def()];
    allocators.retain(|def| options.allocator.is_empty() || def.name == options.allocator);
    if allocators.is_empty() {
        let message = format!("`{}` is neither `array.new` nor `pod.new`", options.allocator);
        return Err(vec![Diagnostic::error(context.ir.span(context.target), message)]);
    }
    dead_code::remove_with_writes(context.ir, context.target, |ir, object| {
        ir.defining_op(object).is_some_and(|op| allocators.contains(&ir.def(op)))
    });
    Ok(())
}
