//! The `.sym` file, which names the wires.

use std::io::{self, Write};
use std::ops::ControlFlow;

use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;
use llzk_eval::{Circuit, InstanceId, NodeId, Part, Shape};

use crate::layout::Slot;
use crate::lower::System;

struct SymbolWriter<'a, W> {
    circuit: &'a Circuit,
    system: &'a System,
    slots: &'a SecondaryMap<InstanceId, SecondaryMap<NodeId, PackedOption<Slot>>>,
    out: W,
    labels: u64,
    components: u64,
}

impl System {
    /// Writes `label,wire,component,name` for each signal, as circom does. The wire of an eliminated
    /// signal is -1.
    pub fn write_symbols(&self, circuit: &Circuit, out: impl Write) -> io::Result<()> {
        let slots = self.layouts.iter().map(|(id, layout)| (id, layout.slots())).collect();
        let mut writer = SymbolWriter {
            circuit,
            system: self,
            slots: &slots,
            out,
            labels: self.counts.wires.into(),
            components: 1,
        };
        let main = &circuit.instances[circuit.main];
        let mut inputs = main.inputs.iter().map(|&node| Part::Signal(node));
        for input in &circuit.inputs {
            let mut path = format!("main.{}", input.name);
            writer.parts(circuit.main, 0, Slot::FIRST, &input.shape, &mut inputs, &mut path)?;
        }
        writer.parts(
            circuit.main,
            0,
            Slot::FIRST,
            &main.shape,
            &mut main.parts.iter().copied(),
            &mut "main".into(),
        )
    }
}

impl<W: Write> SymbolWriter<'_, W> {
    fn parts(
        &mut self,
        id: InstanceId,
        component: u64,
        base: Slot,
        shape: &Shape,
        parts: &mut dyn Iterator<Item = Part>,
        path: &mut String,
    ) -> io::Result<()> {
        let flow = shape.walk(path, &mut |shape, path| {
            let written =
                match matches!(shape, Shape::Signal | Shape::Child).then(|| parts.next()).flatten()
                {
                    Some(Part::Signal(node)) => {
                        self.signal(self.slots[id][node].map(|slot| base + slot), component, path)
                    }
                    Some(Part::Child(effect)) => {
                        let child = self.circuit.instances[id].child(effect).instance;
                        let (instance, base) = (
                            &self.circuit.instances[child],
                            base + self.system.layouts[id].children[effect],
                        );
                        self.components += 1;
                        self.parts(
                            child,
                            self.components - 1,
                            base,
                            &instance.shape,
                            &mut instance.parts.iter().copied(),
                            path,
                        )
                    }
                    None => Ok(()),
                };
            written.map_or_else(ControlFlow::Break, ControlFlow::Continue)
        });
        flow.break_value().map_or(Ok(()), Err)
    }

    /// A wire's label is its number, as in the `.r1cs` file. Other signals get the labels after those.
    fn signal(&mut self, slot: Option<Slot>, component: u64, name: &str) -> io::Result<()> {
        // The format has no quoting, and a name must stay in its own column and line.
        let name = name.replace(|c: char| c == ',' || c.is_control(), "_");
        match slot.and_then(|slot| self.system.wires.wire(slot)) {
            Some(wire) => writeln!(self.out, "{0},{0},{component},{name}", wire.as_u32()),
            None => {
                self.labels += 1;
                writeln!(self.out, "{},-1,{component},{name}", self.labels - 1)
            }
        }
    }
}
