//! Programs whose witnesses are in the wire order of another compiler's `.r1cs`, given its `.sym`.

use std::ops::ControlFlow;

use cranelift_entity::EntityRef;
use llzk_eval::Circuit;
use llzk_ir::{LineColumn, Located, Sources};
use llzk_r1cs::System;
use llzk_runtime::Program;
use llzk_runtime::schema::{Counts, Slot, WireMap, WireRange};
use rustc_hash::FxHashMap;

use crate::compile::{Graphs, Placement, compile_for};

/// A `.sym` file, and what messages call it.
pub struct Symbols<'a> {
    pub name: &'a str,
    pub text: &'a str,
}

struct Symbol<'a> {
    name: &'a str,
    line: u32,
    /// `None` for a signal that was eliminated.
    wire: Option<u32>,
    slot: Option<Slot>,
}

/// Compiles a program that stores just the signals that have a wire in `symbols`, and gives them in
/// that order. `system` must keep every signal.
pub fn compile_in_order_of(
    symbols: &Symbols<'_>,
    circuit: &mut Circuit,
    system: &System,
    sources: &Sources,
) -> Result<Program, Box<Located>> {
    let slots = symbols.slots(circuit, system)?;
    let mut bits = vec![0u64; system.wires.slots() / 64];
    slots.iter().for_each(|slot| bits[slot.index() / 64] |= 1 << (slot.index() % 64));
    let wires = WireMap::from(bits);

    let mut order = Vec::<WireRange>::new();
    for stored in slots.iter().map(|&slot| wires.next_wire(slot).as_u32()) {
        match order.last_mut().filter(|it| it.first + it.len == stored) {
            Some(range) => range.len += 1,
            None => order.push(WireRange { first: stored, len: 1 }),
        }
    }
    let outputs = system.counts.outputs();
    if !slots.iter().take(outputs.end).map(|it| it.index()).eq(0..outputs.end) {
        return Err(symbols
            .error(None, "its first wires are not this circuit's outputs, in their order".into()));
    }
    if order.len() == 1 {
        order.clear();
    }
    let counts = Counts { constraints: 0, wires: slots.len() as u32, ..system.counts };
    let placement = Placement { counts, wires, order, ..Placement::of(circuit, system) };
    Ok(compile_for(circuit, placement, sources, Graphs::Kept))
}

impl<'a> Symbols<'a> {
    fn error(&self, line: Option<u32>, message: String) -> Box<Located> {
        let position = line.map(|line| (self.name.to_owned(), LineColumn { line, column: 1 }));
        let message = if line.is_some() { message } else { format!("in {}: {message}", self.name) };
        Located::unquoted(position, message).into()
    }

    fn parse(&self) -> Result<Vec<Symbol<'a>>, Box<Located>> {
        let lines = (1..).zip(self.text.trim_start_matches('\u{feff}').lines());
        let symbols = lines.filter(|(_, text)| !text.trim().is_empty()).map(|(line, text)| {
            let mut fields = text.splitn(4, ',').map(str::trim);
            let (wire, name) = match (fields.nth(1), fields.nth(1)) {
                (Some("-1"), Some(name)) => (None, name),
                (Some(wire), Some(name)) if let Ok(wire @ 1..) = wire.parse() => (Some(wire), name),
                _ => {
                    return Err(
                        self.error(Some(line), "expected `label,wire,component,name`".into())
                    );
                }
            };
            Ok(Symbol { name, line, wire, slot: None })
        });
        symbols.collect()
    }

    /// The slot of each wire, starting with that of the constant 1.
    pub fn slots(&self, circuit: &Circuit, system: &System) -> Result<Vec<Slot>, Box<Located>> {
        let mut symbols = self.parse()?;
        let mut positions = FxHashMap::with_capacity_and_hasher(symbols.len(), Default::default());
        if let Some((_, twice)) =
            symbols.iter().enumerate().find(|(at, it)| positions.insert(it.name, *at).is_some())
        {
            return Err(self.error(Some(twice.line), format!("`{}` is listed twice", twice.name)));
        }
        let mut unlisted = None;
        let _: ControlFlow<()> = system.walk_wires(circuit, |signal| {
            match positions.get(signal.name) {
                Some(&at) => symbols[at].slot = signal.slot,
                // Such names are of our own making.
                None if signal.name.contains('$') => {}
                None => _ = unlisted.get_or_insert_with(|| signal.name.to_owned()),
            }
            ControlFlow::Continue(())
        });
        if let Some(Symbol { name, line, .. }) = symbols.iter().find(|it| it.slot.is_none()) {
            return Err(self.error(Some(*line), missing(name)));
        }
        if let Some(name) = unlisted {
            return Err(self.error(None, format!("the source's signal `{name}` is not listed, so the file is cut short or is another circuit's")));
        }

        symbols.retain(|symbol| symbol.wire.is_some());
        symbols.sort_by_key(|symbol| symbol.wire);
        for (wanted, &Symbol { line, wire, .. }) in (1..).zip(&symbols) {
            match wire {
                Some(wire) if wire < wanted => {
                    return Err(self.error(Some(line), format!("wire {wire} has two names")));
                }
                _ if wire != Some(wanted) => {
                    return Err(self.error(None, format!("wire {wanted} has no name")));
                }
                _ => {}
            }
        }
        Ok(std::iter::once(Slot::FIRST).chain(symbols.iter().filter_map(|it| it.slot)).collect())
    }
}

fn missing(name: &str) -> String {
    format!(
        "the source has no signal `{name}`; use the source that this file was made from, unchanged: an anonymous \
         component's name holds its line and offset, so even editing a comment or the line endings changes it"
    )
}
