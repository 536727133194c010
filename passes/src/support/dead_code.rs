//! Removing the ops that nothing needs.

use cranelift_entity::EntitySet;
use llzk_dialects::{array, global, llzk, pod, ram, scf, structs};
use llzk_ir::{Ir, OpId, Trait};

/// Whether `op` does nothing but give results and run its regions.
pub fn is_removable(ir: &Ir, op: OpId) -> bool {
    (ir.def(op).has(Trait::Pure) && !ir.def(op).has(Trait::Terminator))
        || is_read(ir, op)
        || is_allocation(ir, op)
        || ir.is::<scf::If>(op)
        || ir.is::<scf::For>(op)
        || ir.is::<scf::While>(op)
        || ir.is::<scf::ExecuteRegion>(op)
}

/// Whether `op` gives what some storage holds.
pub fn is_read(ir: &Ir, op: OpId) -> bool {
    ir.is::<array::Read>(op)
        || ir.is::<structs::Read>(op)
        || ir.is::<pod::Read>(op)
        || ir.is::<array::Extract>(op)
        || ir.is::<global::Read>(op)
        || ir.is::<ram::Load>(op)
}

/// Whether `op` gives something that no other op does.
pub fn is_allocation(ir: &Ir, op: OpId) -> bool {
    ir.is::<llzk::NonDet>(op)
        || ir.is::<array::New>(op)
        || ir.is::<pod::New>(op)
        || ir.is::<structs::New>(op)
}

/// Erases every op inside `root` that has no effect and that no op with an effect depends on.
pub fn remove(ir: &mut Ir, root: OpId) {
    let all = ir.descendants(root);
    let has_effect = |op| !is_removable(ir, op) && !ir.def(op).has(Trait::Terminator);
    let mut pending: Vec<_> = all.iter().copied().filter(|&op| has_effect(op)).collect();
    let mut live = EntitySet::new();
    pending.push(root);
    while let Some(op) = pending.pop() {
        if live.insert(op) {
            pending.extend(ir.blocks_of(op).into_iter().filter_map(|block| ir.last_op(block)));
            if op != root {
                pending.extend(ir.operands(op).iter().filter_map(|&value| ir.defining_op(value)));
                pending.extend(ir.parent(op));
            }
        }
    }
    all.into_iter().filter(|&op| !live.contains(op)).for_each(|op| ir.detach(op));
}
