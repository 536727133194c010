//! `loop-invariant-code-motion`.
//!
//! A loop may not run at all, or may be in a branch. So an op leaves it only if running it once more
//! changes nothing: it cannot fail, and it restricts no divisor and no index.

use llzk_dialects::scalar::Operation;
use llzk_dialects::scf;
use llzk_ir::{Builder, Ir, OpId, Trait};

use crate::pass;
use crate::support::carried::is_defined_inside;

pass! {
    /// Moves the constants and scalar ops that are the same on every turn out of their loops.
    ///
    /// Divisions, casts to `index` and reads stay, since they can fail or carry a side condition.
    LoopInvariantCodeMotion = "loop-invariant-code-motion" {}
    local: |_, context| {
        hoist(context.ir, context.target);
        Ok(())
    }
}

fn is_harmless(ir: &Ir, op: OpId) -> bool {
    ir.def(op).has(Trait::Constant)
        || (Operation::of(ir, op).is_some() && ir.restricted_operands(op).is_empty())
}

/// Inner loops come first, so that an op can leave several.
fn hoist(ir: &mut Ir, op: OpId) {
    let nested: Vec<_> = ir.children(op).filter(|&child| !ir.regions(child).is_empty()).collect();
    nested.into_iter().for_each(|child| hoist(ir, child));
    if ir.is::<scf::For>(op) || ir.is::<scf::While>(op) {
        for child in ir.children(op).collect::<Vec<_>>() {
            if is_harmless(ir, child)
                && !ir.operands(child).iter().any(|&it| is_defined_inside(ir, it, op))
            {
                Builder::before(ir, op).move_op(child);
            }
        }
    }
}
