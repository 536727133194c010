//! A set of constants that costs little more than they do. A flat template can have millions.

use std::hash::{BuildHasher, Hash};

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

/// Distinct values in the order of their first use, each with what stands for it.
pub struct Constants<T, Id> {
    pub values: Vec<T>,
    pub ids: Vec<Id>,
    positions: HashTable<u32>,
}

impl<T, Id> Default for Constants<T, Id> {
    fn default() -> Self {
        Self { values: Vec::new(), ids: Vec::new(), positions: HashTable::new() }
    }
}

impl<T: Copy + Eq + Hash, Id: Copy> Constants<T, Id> {
    /// `new` gets the position of a value that is not there yet.
    pub fn id(&mut self, value: T, new: impl FnOnce(usize) -> Id) -> Id {
        let Self { values, ids, positions } = self;
        let hash = |value: T| FxBuildHasher.hash_one(value);
        let entry = positions.entry(
            hash(value),
            |&at| values[at as usize] == value,
            |&at| hash(values[at as usize]),
        );
        let position = entry.or_insert_with(|| {
            ids.push(new(values.len()));
            values.push(value);
            values.len() as u32 - 1
        });
        ids[*position.get() as usize]
    }
}
