//! Finding inputs by the hash of their names.

use std::ops::Range;

use llzk_runtime::schema::{Entry, Shape};
use rustc_hash::FxHashMap;

/// The 64-bit FNV-1a hash of a name's UTF-16 units.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Key(u64);

impl Default for Key {
    /// That of the empty name.
    fn default() -> Self {
        Self(0xcbf2_9ce4_8422_2325)
    }
}

impl Key {
    pub fn new(high: u32, low: u32) -> Self {
        Self(u64::from(high) << 32 | u64::from(low))
    }

    fn then(self, text: &str) -> Self {
        Self(
            text.encode_utf16()
                .fold(self.0, |hash, unit| (hash ^ u64::from(unit)).wrapping_mul(0x100_0000_01b3)),
        )
    }
}

/// The positions among main's scalars for each name that a host may use: that of an argument, of a
/// part of one such as `a[1].x`, and of a whole that was split into arguments, as a bus is. The empty
/// name stands for all.
#[derive(Default)]
pub struct Keys(FxHashMap<Key, Range<usize>>);

impl Keys {
    pub fn new(inputs: &[Entry]) -> Self {
        let (mut keys, mut first) = (Self::default(), 0);
        for Entry { name, shape } in inputs {
            let end = keys.add(Key::default().then(name), shape, first);
            for whole in name.match_indices(['.', '[']).map(|(at, _)| &name[..at]).chain([""]) {
                let range = keys.0.entry(Key::default().then(whole)).or_insert(first..first);
                // A whole whose parts do not lie together takes no values.
                *range = if range.end == first { range.start..end } else { usize::MAX..usize::MAX };
            }
            first = end;
        }
        keys
    }

    pub fn find(&self, key: Key) -> Option<Range<usize>> {
        self.0.get(&key).cloned()
    }

    /// Gives the position after the value.
    fn add(&mut self, key: Key, shape: &Shape, first: usize) -> usize {
        let mut innermost = shape;
        while let Some(element) = innermost.elements().next() {
            innermost = element;
        }
        if let Shape::Record(_) = innermost {
            let elements =
                shape.elements().enumerate().map(|(at, it)| (key.then(&format!("[{at}]")), it));
            let fields = shape.entries().iter().map(|it| (key.then(".").then(&it.name), &it.shape));
            elements.chain(fields).fold(first, |first, (key, part)| self.add(key, part, first));
        }
        let end = first + shape.signals();
        self.0.insert(key, first..end);
        end
    }
}
