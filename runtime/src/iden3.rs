//! Writing iden3's binary files: a magic number, numbered sections, and little-endian numbers.

use std::fmt;
use std::io::{self, Write};

use llzk_field::{Felt, Field};

pub struct Format {
    pub magic: &'static str,
    /// The version that is written, and the newest that is read.
    pub version: u32,
}

impl Format {
    pub const WTNS: Self = Self { magic: "wtns", version: 2 };

    pub fn write_start(&self, out: &mut impl Write, sections: u32) -> io::Result<()> {
        out.write_all(
            &[self.magic.as_bytes(), &self.version.to_le_bytes(), &sections.to_le_bytes()].concat(),
        )
    }
}

/// The bytes in one field element: a whole number of 64-bit words.
pub fn element_size(field: &Field) -> usize {
    field.bits().div_ceil(64) * 8
}

pub fn section_start(kind: u32, size: u64) -> Vec<u8> {
    [&kind.to_le_bytes()[..], &size.to_le_bytes()].concat()
}

/// Writes section 1, which begins with the field in every format.
pub fn write_header(out: &mut impl Write, field: &Field, rest: &[u8]) -> io::Result<()> {
    let size = element_size(field);
    let body = [&(size as u32).to_le_bytes(), &field.prime().to_le_bytes()[..size], rest].concat();
    out.write_all(&[section_start(1, body.len() as u64), body].concat())
}

#[inline]
pub fn push_element(bytes: &mut Vec<u8>, value: Felt, size: usize) {
    // Copying a fixed size and then cutting it is much faster than copying a variable one.
    bytes.extend_from_slice(&value.to_le_bytes());
    bytes.truncate(bytes.len() - (32 - size));
}

/// The value of every wire, starting with the constant 1.
#[derive(Clone, PartialEq, Eq)]
pub struct Witness {
    pub field: Field,
    pub wires: Vec<Felt>,
}

/// Leaves out the values, since they hold the private inputs.
impl fmt::Debug for Witness {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "Witness({} wires)", self.wires.len())
    }
}

impl Witness {
    /// The bytes that [`Self::write`] writes.
    pub fn file_size(&self) -> u64 {
        44 + element_size(&self.field) as u64 * (1 + self.wires.len() as u64)
    }

    /// Writes a `.wtns` file.
    pub fn write(&self, mut out: impl Write) -> io::Result<()> {
        const WIRES_PER_WRITE: usize = 1 << 12;
        let size = element_size(&self.field);
        Format::WTNS.write_start(&mut out, 2)?;
        write_header(&mut out, &self.field, &(self.wires.len() as u32).to_le_bytes())?;
        out.write_all(&section_start(2, (self.wires.len() * size) as u64))?;
        if size == size_of::<Felt>() && cfg!(target_endian = "little") {
            return out.write_all(bytemuck::cast_slice(&self.wires));
        }
        let mut bytes = Vec::new();
        self.wires.chunks(WIRES_PER_WRITE).try_for_each(|wires| {
            bytes.clear();
            wires.iter().for_each(|&wire| push_element(&mut bytes, wire, size));
            out.write_all(&bytes)
        })
    }
}
