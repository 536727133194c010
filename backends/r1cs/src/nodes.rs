//! What the variables of an unoptimised unit are in its instance's graph.

use cranelift_entity::{EntityRef, PrimaryMap};
use llzk_eval::{Circuit, InstanceId, NodeId};
use llzk_rows::linear::Var;
use rustc_hash::FxHashMap;

use crate::{OptLevel, Slot, System};

impl System {
    /// An input, a wire, a child's result, or the expression that a helper stands for. At `-O0` a
    /// unit's children are its instance's, in order.
    pub fn nodes(&self, circuit: &Circuit, id: InstanceId) -> PrimaryMap<Var, NodeId> {
        assert_eq!(self.library.level, OptLevel::O0, "other levels merge instances");
        let (instance, units) = (&circuit.instances[id], &self.library.units);
        let unit = &units[self.units[id].expect("the instance is used")];
        let own = self.layouts[id].values.iter().map(|&(node, slot)| (slot, node));
        let mut by_slot: FxHashMap<Slot, NodeId> = own.collect();
        for ((_, child), placement) in instance.children().zip(&unit.children) {
            let placed = &units[placement.unit];
            for (position, output) in placed.outputs.iter().enumerate() {
                let slot = placed.slots[output[0].var.index() - placed.bound_ports];
                by_slot.insert(placement.base + slot, child.first_result.offset(position));
            }
        }
        let bound = [NodeId::ONE].into_iter().chain(instance.inputs.iter().copied());
        bound.take(unit.bound_ports).chain(unit.slots.iter().map(|slot| by_slot[slot])).collect()
    }
}
