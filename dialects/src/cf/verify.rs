use llzk_ir::{OpView, Scope, Verdict};

use crate::checks;

/// The last operand groups are the arguments of the successors, one group each.
pub fn branch(scope: &Scope<'_>, op: impl OpView) -> Verdict {
    let (ir, op) = (scope.ir, op.id());
    let first = ir.def(op).operands.len() - ir.successors(op).len();
    ir.successors(op).iter().enumerate().try_for_each(|(position, &target)| {
        let passed = ir.operand_group(op, first + position);
        checks::have_types(
            scope,
            "values for its target",
            passed,
            ir.types_of(ir.arguments(target)),
        )
    })
}
