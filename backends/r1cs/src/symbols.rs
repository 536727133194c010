//! The names of signals, and the `.sym` file that lists them.

use std::io::{self, Write};
use std::ops::ControlFlow;

use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;
use llzk_eval::{Circuit, Instance, InstanceId, NodeId, Part, Shape};

use crate::Slot;
use crate::Wire;
use crate::lower::System;

/// One signal of one component.
pub struct Signal<'a> {
    /// Such as `main.hasher[2].out`.
    pub name: &'a str,
    /// `None` if it was eliminated.
    pub wire: Option<Wire>,
    /// `None` if it can have no wire.
    pub slot: Option<Slot>,
    pub instance: InstanceId,
    pub node: NodeId,
    /// Counts the components in declaration order, from main.
    pub component: u64,
}

/// Whether a walk visits the wires that lowering added.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Helpers {
    Skipped,
    /// As `main.hasher.$0` and so on, which no signal in Circom can be called.
    Named,
}

/// An instance, where it occurs.
#[derive(Clone, Copy)]
struct Occurrence {
    instance: InstanceId,
    component: u64,
    base: Slot,
}

struct Walk<'a, F> {
    circuit: &'a Circuit,
    system: &'a System,
    slots: SecondaryMap<InstanceId, SecondaryMap<NodeId, PackedOption<Slot>>>,
    components: u64,
    helpers: Helpers,
    visit: F,
}

impl System {
    /// Visits main's inputs, and then every member in declaration order.
    pub fn walk_signals<B>(
        &self,
        circuit: &Circuit,
        visit: impl FnMut(Signal<'_>) -> ControlFlow<B>,
    ) -> ControlFlow<B> {
        self.walk(circuit, Helpers::Skipped, visit)
    }

    /// Like [`Self::walk_signals`], and also visits the wires that lowering added.
    pub fn walk_wires<B>(
        &self,
        circuit: &Circuit,
        visit: impl FnMut(Signal<'_>) -> ControlFlow<B>,
    ) -> ControlFlow<B> {
        self.walk(circuit, Helpers::Named, visit)
    }

    fn walk<B>(
        &self,
        circuit: &Circuit,
        helpers: Helpers,
        visit: impl FnMut(Signal<'_>) -> ControlFlow<B>,
    ) -> ControlFlow<B> {
        let slots = self.layouts.iter().map(|(id, layout)| (id, layout.slots())).collect();
        let mut walk = Walk { circuit, system: self, slots, components: 1, helpers, visit };
        let at = Occurrence { instance: circuit.main, component: 0, base: Slot::FIRST };
        let mut inputs =
            circuit.instances[circuit.main].inputs.iter().map(|&node| Part::Signal(node));
        for input in &circuit.inputs {
            walk.parts(at, &input.shape, &mut inputs, &mut format!("main.{}", input.name))?;
        }
        walk.component(at, &mut "main".into())
    }

    /// Writes `label,wire,component,name` for each signal, as circom does, and for each helper
    /// wire. A wire's label is its number. An eliminated signal has the wire -1, and a label
    /// after all those.
    pub fn write_symbols(&self, circuit: &Circuit, mut out: impl Write) -> io::Result<()> {
        let mut spare_labels = u64::from(self.counts.wires)..;
        let flow = self.walk_wires(circuit, |Signal { name, wire, component, .. }| {
            // The format has no quoting, and a name must stay in its own column and line.
            let name = name.replace(|c: char| c == ',' || c.is_control(), "_");
            let written = match wire {
                Some(wire) => writeln!(out, "{0},{0},{component},{name}", wire.as_u32()),
                None => writeln!(
                    out,
                    "{},-1,{component},{name}",
                    spare_labels.next().unwrap_or_default()
                ),
            };
            written.map_or_else(ControlFlow::Break, ControlFlow::Continue)
        });
        flow.break_value().map_or(Ok(()), Err)
    }
}

impl<B, F: FnMut(Signal<'_>) -> ControlFlow<B>> Walk<'_, F> {
    fn component(&mut self, at: Occurrence, path: &mut String) -> ControlFlow<B> {
        let Occurrence { instance, component, base } = at;
        let Instance { shape, parts, .. } = &self.circuit.instances[instance];
        self.parts(at, shape, &mut parts.iter().copied(), path)?;
        if self.helpers == Helpers::Skipped {
            return ControlFlow::Continue(());
        }
        for (number, &(node, slot)) in self.system.layouts[instance].helpers().iter().enumerate() {
            if let wire @ Some(_) = self.system.wires.wire(base + slot) {
                let name = &format!("{path}.${number}");
                (self.visit)(Signal {
                    name,
                    wire,
                    slot: Some(base + slot),
                    instance,
                    node,
                    component,
                })?;
            }
        }
        ControlFlow::Continue(())
    }

    fn parts(
        &mut self,
        Occurrence { instance, component, base }: Occurrence,
        shape: &Shape,
        parts: &mut dyn Iterator<Item = Part>,
        path: &mut String,
    ) -> ControlFlow<B> {
        shape.walk(path, &mut |shape, name| match matches!(shape, Shape::Signal | Shape::Child)
            .then(|| parts.next())
            .flatten()
        {
            Some(Part::Signal(node)) => {
                let slot = self.slots[instance][node].map(|slot| base + slot);
                let wire = slot.and_then(|slot| self.system.wires.wire(slot));
                (self.visit)(Signal { name, wire, slot, instance, node, component })
            }
            Some(Part::Child(effect)) => {
                let child = Occurrence {
                    instance: self.circuit.instances[instance].child(effect).instance,
                    component: self.components,
                    base: base + self.system.layouts[instance].children[effect],
                };
                self.components += 1;
                self.component(child, name)
            }
            None => ControlFlow::Continue(()),
        })
    }
}
