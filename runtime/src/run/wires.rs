//! Storing the values of slots in the witness.

use cranelift_entity::EntityRef;
use llzk_field::Felt;

use crate::schema::{Slot, WireMap};

/// The wires from `first` on, which one task fills. A store to any other slot is ignored.
pub struct Wires<'a> {
    pub map: &'a WireMap,
    pub first: usize,
    pub values: &'a mut [Felt],
}

impl<'a> Wires<'a> {
    /// The first `len` wires. Every run stores to the same ones, so earlier values need no clearing.
    pub fn of(map: &'a WireMap, values: &'a mut Vec<Felt>, len: usize) -> Self {
        if values.len() != len {
            *values = bytemuck::zeroed_vec(len);
        }
        values[0] = Felt::ONE;
        Self { map, first: 0, values }
    }

    #[cfg(target_arch = "x86_64")]
    pub fn has_any_from(&self, slot: Slot) -> bool {
        self.map.next_wire(slot).index() < self.first + self.values.len()
    }

    #[inline]
    pub fn reborrow(&mut self) -> Wires<'_> {
        Wires { values: self.values, ..*self }
    }

    /// Gives away the wires at and after a slot.
    pub fn split_off(&mut self, slot: Slot) -> Self {
        let first = self.map.next_wire(slot).index();
        let values = self.values.split_off_mut(first.wrapping_sub(self.first)..);
        Self { map: self.map, first, values: values.unwrap_or_default() }
    }

    #[inline]
    pub fn store(&mut self, slot: Slot, value: Felt) {
        let position = self.map.wire(slot).map(|wire| wire.index().wrapping_sub(self.first));
        if let Some(wire) = position.and_then(|position| self.values.get_mut(position)) {
            *wire = value;
        }
    }

    /// Each word has a bit for each of the 64 slots from `start` on: whether it is a wire, whether
    /// it is to be stored, and its value.
    #[inline]
    pub fn store_bits(&mut self, start: Slot, are_wires: u64, stored: u64, bits: u64) {
        let mut rest = are_wires & u64::MAX.unbounded_shr(stored.leading_zeros());
        let position = self.map.next_wire(start).index().wrapping_sub(self.first);
        let mut wires = self.values.get_mut(position..).unwrap_or_default().iter_mut();
        while rest != 0
            && let Some(wire) = wires.next()
        {
            let lowest = rest & rest.wrapping_neg();
            if stored & lowest != 0 {
                *wire = (bits & lowest != 0).into();
            }
            rest ^= lowest;
        }
    }
}
