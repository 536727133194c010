//! Wire numbers.

use std::ops::Range;

use cranelift_entity::{EntityRef, entity_impl};

use super::encoding::{Reader, Stored, read_bytes, record, write_bytes};
use super::ids;

ids! {
    /// A position among the candidate wires of an instance and all below it. Within main, those that
    /// survive are the wires, in the same order.
    Slot = "slot";
}

impl Slot {
    pub const FIRST: Self = Self(0);
}

impl std::ops::Add for Slot {
    type Output = Self;

    /// A child's slot, given where the child starts.
    #[inline]
    fn add(self, within: Self) -> Self {
        Self(self.0.wrapping_add(within.0))
    }
}

/// A position in the witness. Wire 0 is the constant 1.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Wire(u32);
entity_impl!(Wire, "w");

impl Wire {
    pub const ONE: Self = Self(0);
}

record! {
    /// The sizes in a system's header. The wires are 1, the outputs, the two kinds of input, and the rest.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Counts {
        pub constraints: u32,
        pub wires: u32,
        pub public_outputs: u32,
        pub public_inputs: u32,
        pub private_inputs: u32,
    }
}

impl Counts {
    /// The positions of the public outputs in a witness.
    pub fn outputs(&self) -> Range<usize> {
        1..1 + self.public_outputs as usize
    }

    /// The positions of the inputs in a witness, public ones first.
    pub fn inputs(&self) -> Range<usize> {
        let start = self.outputs().end;
        start..start + self.public_inputs as usize + self.private_inputs as usize
    }
}

/// Which of main's slots are wires.
#[derive(Clone)]
pub struct WireMap {
    /// One bit for each slot, with the number of wires before each word.
    words: Vec<(u64, u32)>,
    len: u32,
}

impl WireMap {
    /// The number of wires.
    #[expect(clippy::len_without_is_empty, reason = "there is always the constant wire")]
    pub fn len(&self) -> u32 {
        self.len
    }

    /// No slot from this one on is a wire.
    pub fn slots(&self) -> usize {
        self.words.len() * 64
    }

    #[inline]
    pub fn wire(&self, slot: Slot) -> Option<Wire> {
        let &(bits, _) = self.words.get(slot.index() / 64)?;
        (bits >> (slot.index() % 64) & 1 == 1).then(|| self.next_wire(slot))
    }

    /// The first wire at or after a slot.
    #[inline]
    pub fn next_wire(&self, slot: Slot) -> Wire {
        Wire(self.words.get(slot.index() / 64).map_or(self.len, |&(bits, before)| {
            before.wrapping_add((bits & !(u64::MAX << (slot.index() % 64))).count_ones())
        }))
    }
}

impl From<Vec<u64>> for WireMap {
    fn from(bits: Vec<u64>) -> Self {
        let mut len = 0u32;
        let words = bits.into_iter().map(|word| {
            let before = len;
            len = len.saturating_add(word.count_ones());
            (word, before)
        });
        Self { words: words.collect(), len }
    }
}

impl From<WireMap> for Vec<u64> {
    fn from(map: WireMap) -> Self {
        map.words.into_iter().map(|word| word.0).collect()
    }
}

impl Stored for WireMap {
    fn write(&self, out: &mut Vec<u8>) {
        write_bytes(&Vec::from_iter(self.words.iter().flat_map(|word| word.0.to_le_bytes())), out);
    }

    fn read(from: &mut Reader<'_>) -> Option<Self> {
        let (words, []) = read_bytes(from)?.as_chunks() else { return None };
        Some(Vec::from_iter(words.iter().copied().map(u64::from_le_bytes)).into())
    }
}
