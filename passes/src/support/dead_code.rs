//! Removing the ops that nothing needs.

use llzk_dialects::{array, global, llzk, pod, ram, scf, structs};
use llzk_ir::{Ir, OpId, Trait, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::copies::Duplicate;
use super::objects::{Objects, written_by};
use super::{carried, control};

/// Whether `op` does nothing but give results and run its regions.
pub fn is_removable(ir: &Ir, op: OpId) -> bool {
    (ir.def(op).has(Trait::Pure) && !ir.def(op).has(Trait::Terminator))
        || is_read(ir, op)
        || (is_allocation(ir, op) && ir.discardable_attr(op, llzk::LOG).is_none())
        || (carried::is_carrier(ir, op) && !control::is_labelled(ir, op))
        || ir.is::<Duplicate>(op)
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

/// Erases the ops and carried values inside `root` that no op with an effect depends on.
pub fn remove(ir: &mut Ir, root: OpId) {
    sweep(ir, root, &Objects::default(), |_, _| false);
}

/// Like [`remove`], but a write to an object that passes `test` has an effect only if the object
/// is used in some other way.
pub fn remove_with_writes(ir: &mut Ir, root: OpId, test: impl Fn(&Ir, Value) -> bool) {
    sweep(ir, root, &Objects::new(ir, root), test);
}

fn sweep(ir: &mut Ir, root: OpId, objects: &Objects, test: impl Fn(&Ir, Value) -> bool) {
    let all = ir.descendants(root);
    let mut marker = Marker { ops: vec![root], ..Marker::default() };
    for &op in &all {
        if let Some(object) = written_by(ir, op).filter(|&object| test(ir, object)) {
            marker.writes.entry(objects.class(object)).or_default().push(op);
        } else if has_effect(ir, op) {
            marker.ops.push(op);
        }
        for bundle in carried::bundles(ir, op) {
            for position in 0..bundle.width(ir) {
                let linked = || bundle.given(ir, position).chain(bundle.received(ir, position));
                marker
                    .links
                    .extend(bundle.received(ir, position).map(|it| (it, linked().collect())));
            }
        }
    }
    marker.run(ir, root, objects);
    for op in all {
        if !marker.live.contains(&op) {
            ir.detach(op);
            continue;
        }
        for bundle in carried::bundles(ir, op) {
            let is_live = |&at: &usize| !marker.links.contains_key(&bundle.targets[0].get(ir)[at]);
            let live: Vec<usize> = (0..bundle.width(ir)).filter(is_live).collect();
            if live.len() < bundle.width(ir) {
                bundle.retain(ir, &live);
            }
        }
    }
}

/// Whether `op` must stay even if nothing uses its results or its regions.
pub fn has_effect(ir: &Ir, op: OpId) -> bool {
    !(is_removable(ir, op) || ir.def(op).has(Trait::Terminator))
}

#[derive(Default)]
struct Marker {
    live: FxHashSet<OpId>,
    ops: Vec<OpId>,
    values: Vec<Value>,
    /// The values that live with each carried value, until that is found to be live.
    links: FxHashMap<Value, SmallVec<[Value; 4]>>,
    /// The same for the writes to each class of objects.
    writes: FxHashMap<Value, Vec<OpId>>,
}

impl Marker {
    fn run(&mut self, ir: &Ir, root: OpId, objects: &Objects) {
        while let Some(op) = self.ops.pop() {
            if !self.live.insert(op) {
                continue;
            }
            self.ops.extend(ir.blocks_of(op).into_iter().filter_map(|block| ir.last_op(block)));
            if op != root {
                let passed = if carried::is_source(ir, op) { carried::passed(ir, op) } else { &[] };
                self.values.extend(&ir.operands(op)[..ir.operands(op).len() - passed.len()]);
                self.ops.extend(ir.parent(op));
            }
            while let Some(value) = self.values.pop() {
                self.ops.extend(ir.defining_op(value));
                self.values.extend(self.links.remove(&value).unwrap_or_default());
                if !self.writes.is_empty() {
                    self.ops.extend(self.writes.remove(&objects.class(value)).unwrap_or_default());
                }
            }
        }
    }
}
