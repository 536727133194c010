//! How each instance is used in the whole circuit.

use cranelift_entity::{EntitySet, SecondaryMap};
use llzk_eval::{Circuit, InstanceId};
use llzk_r1cs::Layout;
use llzk_runtime::schema::{Slot, WireMap};

#[derive(Clone, Default)]
pub struct Usage {
    /// How many times it runs for one witness.
    pub runs: u64,
    /// The slots of its own values that are wires in at least one of those runs.
    pub stored: EntitySet<Slot>,
}

pub fn survey(
    circuit: &Circuit,
    layouts: &SecondaryMap<InstanceId, Layout>,
    wires: &WireMap,
) -> SecondaryMap<InstanceId, Usage> {
    let mut usage = SecondaryMap::<InstanceId, Usage>::new();
    let mut pending = vec![(circuit.main, Slot::FIRST)];
    while let Some((id, base)) = pending.pop() {
        let layout = &layouts[id];
        let is_wire = |slot: &Slot| wires.wire(base + *slot).is_some();
        usage[id].stored.extend(layout.values.iter().map(|value| value.1).filter(is_wire));
        let children =
            circuit.instances[id].children().filter(|(_, child)| layouts[child.instance].width > 0);
        pending.extend(
            children.map(|(effect, child)| (child.instance, base + layout.children[effect])),
        );
    }

    circuit.occurrences().iter().for_each(|(id, &runs)| usage[id].runs = runs);
    usage
}
