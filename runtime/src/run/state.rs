//! What instructions can reach besides their frame and the wires.

use cranelift_entity::SecondaryMap;
use llzk_field::Felt;
use rustc_hash::FxHashMap;

use super::array::{Array, Touched};
use crate::schema::{Contents, Format, GlobalId, TableId};

/// What a new cell of memory or a line of the log counts as, which keeps their size within bounds.
const STEPS_PER_ENTRY: u64 = 100;
const CELLS_PER_STEP: usize = 4;

#[derive(Default)]
pub struct State {
    /// Taken since a component last called a routine.
    pub steps: u64,
    pub log: Vec<String>,
    pub scratch: Vec<Felt>,
    ram: FxHashMap<Felt, Felt>,
    /// `None` until it is written.
    globals: SecondaryMap<GlobalId, Option<Array>>,
    /// Arrays count their references without atomics, so each thread has its own tables.
    tables: SecondaryMap<TableId, Option<Array>>,
}

impl State {
    /// Forgets the last run.
    pub fn reset(&mut self) {
        self.log.clear();
        self.ram.clear();
        self.globals.clear();
    }

    #[inline]
    pub fn pay_for(&mut self, Touched(cells): Touched) {
        self.steps += (cells / CELLS_PER_STEP) as u64;
    }

    pub fn table(&mut self, contents: &Contents, id: TableId) -> Array {
        let table = &contents.tables[id];
        self.tables[id].get_or_insert_with(|| Array::new(table.len, table.cells.clone())).clone()
    }

    pub fn load_global(&mut self, contents: &Contents, id: GlobalId) -> Array {
        self.globals[id].clone().unwrap_or_else(|| self.table(contents, contents.globals[id]))
    }

    pub fn store_global(&mut self, id: GlobalId, value: Array) {
        self.globals[id] = Some(value);
    }

    pub fn load_ram(&self, address: Felt) -> Felt {
        self.ram.get(&address).copied().unwrap_or_default()
    }

    pub fn store_ram(&mut self, address: Felt, value: Felt) {
        if self.ram.insert(address, value).is_none() {
            self.steps += STEPS_PER_ENTRY;
        }
    }

    pub fn log(&mut self, format: &Format, mut values: impl Iterator<Item = Felt>) {
        let words = format.words.iter().map(|word| {
            word.clone().unwrap_or_else(|| values.next().unwrap_or_default().to_string())
        });
        let line = words.collect::<Vec<_>>().join(" ");
        self.steps += STEPS_PER_ENTRY + line.len() as u64;
        self.log.push(line);
    }
}
