//! The names that values and blocks are printed with. They follow MLIR's rules exactly.

use std::fmt::Write;
use std::ops::Range;

use cranelift_entity::SecondaryMap;
use llzk_ir::{BlockId, Ir, OpId, RegionId, Value};
use rustc_hash::FxHashSet;

#[derive(Default)]
pub struct Names {
    /// All names, one after another.
    text: String,
    values: SecondaryMap<Value, Range<u32>>,
    blocks: SecondaryMap<BlockId, u32>,
}

impl Names {
    /// In the generic form each value has a number of its own. Otherwise ops may suggest names,
    /// and regions that do not see each other use the same ones.
    pub fn new(ir: &Ir, root: OpId, generic: bool) -> Self {
        let (names, next, taken) = Default::default();
        let mut namer = Namer { ir, generic, names, next, taken };
        namer.results(root, &mut Vec::new());
        ir.regions(root).iter().rev().for_each(|&region| namer.region(region));
        namer.names
    }

    pub fn value(&self, value: Value) -> &str {
        match self.values[value] {
            Range { end: 0, .. } => "<<UNKNOWN SSA VALUE>>",
            Range { start, end } => &self.text[start as usize..end as usize],
        }
    }

    pub fn block(&self, block: BlockId) -> u32 {
        self.blocks[block]
    }

    fn set(&mut self, value: Value, name: std::fmt::Arguments<'_>) {
        let start = self.text.len() as u32;
        write!(self.text, "%{name}").expect("a string takes any text");
        self.values[value] = start..self.text.len() as u32;
    }
}

#[derive(Clone, Copy, Default)]
struct Counters {
    value: u32,
    argument: u32,
    /// The suffix for a suggested name that is taken.
    conflict: u32,
}

struct Namer<'a> {
    ir: &'a Ir,
    generic: bool,
    names: Names,
    next: Counters,
    taken: FxHashSet<String>,
}

fn count(counter: &mut u32) -> u32 {
    std::mem::replace(counter, *counter + 1)
}

impl Namer<'_> {
    fn region(&mut self, region: RegionId) {
        let (ir, before) = (self.ir, self.next);
        let (mut suggested, mut nested) = (Vec::new(), Vec::new());
        for (position, &block) in ir.blocks(region).iter().enumerate() {
            self.names.blocks[block] = position as u32;
            for &argument in ir.arguments(block) {
                match position {
                    0 => self
                        .names
                        .set(argument, format_args!("arg{}", count(&mut self.next.argument))),
                    _ => self.names.set(argument, format_args!("{}", count(&mut self.next.value))),
                }
            }
            for op in ir.ops(block) {
                self.results(op, &mut suggested);
                nested.extend_from_slice(ir.regions(op));
            }
        }
        nested.into_iter().rev().for_each(|region| self.region(region));
        if !self.generic {
            self.next = before;
            suggested
                .into_iter()
                .for_each(|value| _ = self.taken.remove(&self.names.value(value)[1..]));
        }
    }

    fn results(&mut self, op: OpId, suggested: &mut Vec<Value>) {
        let mut name = String::new();
        if let Some(suggest) = self.ir.def(op).result_name.filter(|_| !self.generic) {
            suggest(self.ir, op, &mut name);
        }
        match self.ir.results(op) {
            [] => {}
            &[result] if name.is_empty() => {
                self.names.set(result, format_args!("{}", count(&mut self.next.value)))
            }
            &[result] => {
                let stem = name.len();
                while self.taken.contains(&name) {
                    name.truncate(stem);
                    write!(name, "_{}", count(&mut self.next.conflict))
                        .expect("a string takes any text");
                }
                self.names.set(result, format_args!("{name}"));
                self.taken.insert(name);
                suggested.push(result);
            }
            results => {
                let number = count(&mut self.next.value);
                for (position, &result) in results.iter().enumerate() {
                    self.names.set(result, format_args!("{number}#{position}"));
                }
            }
        }
    }
}
