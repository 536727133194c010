//! Where the values that can become wires lie within an instance.

use cranelift_entity::{EntityRef, SecondaryMap};
use llzk_eval::{EffectId, Instance, InstanceId, NodeId, Part};
use llzk_rows::linear::Var;
use llzk_runtime::schema::Slot;

use crate::draft::{Draft, Origin};

/// Signals and children come in declaration order, and helpers last. Main starts with the constant
/// 1, its outputs and its inputs.
#[derive(Clone, Default)]
pub struct Layout {
    /// The number of slots.
    pub width: u64,
    /// The instance's own values that have slots, in slot order.
    pub values: Vec<(NodeId, Slot)>,
    /// How many of the values are signals. The rest are helpers.
    signals: usize,
    /// The signals, with or without a slot, and the helpers, here and below.
    pub labels: u64,
    /// Where each child's slots start.
    pub children: SecondaryMap<EffectId, Slot>,
}

impl Layout {
    /// Gives a slot to each variable of the instance's own that simplification kept.
    pub(crate) fn new(
        instance: &Instance,
        draft: &Draft,
        kept: &SecondaryMap<Var, bool>,
        is_main: bool,
        layouts: &SecondaryMap<InstanceId, Self>,
    ) -> Self {
        let own = || {
            draft.vars.iter().filter_map(|(var, origin)| match origin {
                Origin::Own(node) if kept[var] => Some((var, *node)),
                _ => None,
            })
        };
        let mut waiting = SecondaryMap::<NodeId, bool>::new();
        own().for_each(|(_, node)| waiting[node] = true);

        let mut layout = Self { width: is_main.into(), ..Self::default() };
        let pinned = own()
            .take_while(|(var, _)| var.index() < draft.pinned)
            .map(|(_, node)| Part::Signal(node));
        let mut add = |layout: &mut Self, part| {
            // A circuit wide enough to overflow this is refused before the slots are used.
            let slot = Slot::from_bits(layout.width as u32);
            match part {
                Part::Signal(node) if std::mem::take(&mut waiting[node]) => {
                    layout.values.push((node, slot));
                    layout.width += 1;
                }
                Part::Signal(_) => {}
                Part::Child(id) => {
                    layout.children[id] = slot;
                    layout.width += layouts[instance.child(id).instance].width;
                }
            }
        };
        pinned.chain(instance.parts.iter().copied()).for_each(|part| add(&mut layout, part));
        layout.signals = layout.values.len();
        own().for_each(|(_, node)| add(&mut layout, Part::Signal(node)));

        let inputs = if is_main { 1 + instance.inputs.len() } else { 0 };
        let labels = instance.parts.iter().map(|part| match *part {
            Part::Signal(_) => 1,
            Part::Child(id) => layouts[instance.child(id).instance].labels,
        });
        layout.labels = labels.fold((inputs + layout.helpers().len()) as u64, u64::saturating_add);
        layout
    }

    /// The values that lowering added, which no signal names.
    pub fn helpers(&self) -> &[(NodeId, Slot)] {
        &self.values[self.signals..]
    }

    /// The slot of each of the instance's own values.
    pub fn slots(
        &self,
    ) -> SecondaryMap<NodeId, cranelift_entity::packed_option::PackedOption<Slot>> {
        self.values.iter().map(|&(node, slot)| (node, slot.into())).collect()
    }
}
