//! Disjoint sets of values.

use std::cell::Cell;

use llzk_ir::Value;
use rustc_hash::FxHashMap;

/// At first each value is alone in its set.
#[derive(Default)]
pub struct Partition(FxHashMap<Value, Cell<Value>>);

impl Partition {
    /// The value that stands for the set.
    pub fn find(&self, mut value: Value) -> Value {
        while let Some(link) = self.0.get(&value) {
            self.0.get(&link.get()).into_iter().for_each(|next| link.set(next.get()));
            value = link.get();
        }
        value
    }

    /// Joins two sets. What stood for the set of `kept` stands for both.
    pub fn join(&mut self, kept: Value, other: Value) {
        let (kept, other) = (self.find(kept), self.find(other));
        if kept != other {
            self.0.insert(other, Cell::new(kept));
        }
    }
}
