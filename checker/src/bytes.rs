//! Reading numbers from the front of a slice.

use llzk_field::Felt;

use crate::{Fault, require};

#[derive(Clone, Copy)]
pub struct Bytes<'a>(pub &'a [u8]);

impl<'a> Bytes<'a> {
    pub fn take(&mut self, count: usize) -> Result<&'a [u8], Fault> {
        self.0.split_off(..count).ok_or("it ends too soon")
    }

    pub fn byte(&mut self) -> Result<u8, Fault> {
        self.take(1).map(|bytes| bytes[0])
    }

    pub fn u32(&mut self) -> Result<usize, Fault> {
        self.take(4).map(|it| u32::from_le_bytes([it[0], it[1], it[2], it[3]]) as usize)
    }

    pub fn u64(&mut self) -> Result<usize, Fault> {
        let (low, high) = (self.u32()? as u64, self.u32()? as u64);
        usize::try_from(low | high << 32).map_err(|_| "a number is too large")
    }

    /// Unsigned LEB128, of at most five bytes and below 2^32.
    pub fn number(&mut self) -> Result<usize, Fault> {
        let mut value = 0u64;
        for shift in [0, 7, 14, 21, 28] {
            let byte = self.byte()?;
            value |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 && value < 1 << 32 {
                return Ok(value as usize);
            }
            require(byte >= 0x80, "a number is too large")?;
        }
        Err("a number is too large")
    }

    /// The item whose position is the next number.
    pub fn one_of<'b, T>(&mut self, items: &'b [T]) -> Result<&'b T, Fault> {
        items.get(self.number()?).ok_or("it refers to something that does not exist")
    }
}

/// A little-endian integer of at most 32 bytes.
pub fn integer(bytes: &[u8]) -> Felt {
    let mut padded = [0; 32];
    padded[..bytes.len()].copy_from_slice(bytes);
    Felt::from_le_bytes(padded)
}
