//! The `.wtns` file: the value of each wire.

use std::fmt;
use std::io::{self, BufRead, Seek, Write};

use llzk_ir::field::{Felt, Field};

use super::container::{
    Elements, Format, ReadError, Sections, element_size, read_u32, section_start, write_header,
};

const FORMAT: Format = Format { magic: "wtns", version: 2 };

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
    pub fn write(&self, mut out: impl Write) -> io::Result<()> {
        const WIRES_PER_WRITE: usize = 1 << 12;
        let size = element_size(&self.field);
        FORMAT.write_start(&mut out, 2)?;
        write_header(&mut out, &self.field, &(self.wires.len() as u32).to_le_bytes())?;
        out.write_all(&section_start(2, (self.wires.len() * size) as u64))?;
        if size == size_of::<Felt>() && cfg!(target_endian = "little") {
            return out.write_all(bytemuck::cast_slice(&self.wires));
        }
        let mut bytes = Vec::new();
        self.wires.chunks(WIRES_PER_WRITE).try_for_each(|wires| {
            bytes.clear();
            wires.iter().for_each(|&wire| super::push_element(&mut bytes, wire, size));
            out.write_all(&bytes)
        })
    }

    pub fn read(input: impl BufRead + Seek) -> Result<Self, ReadError> {
        let mut sections = Sections::read(input, &FORMAT)?;
        let mut header = sections.open(1)?;
        let (elements, count) = (Elements::read_header(&mut header)?, read_u32(&mut header)?);
        let mut body = sections.open(2)?;
        if body.limit() != u64::from(count) * elements.size as u64 {
            return Err(ReadError::Damaged("its header miscounts the wires"));
        }
        let wires = (0..count).map(|_| elements.read(&mut body)).collect::<Result<_, _>>()?;
        Ok(Self { field: elements.field, wires })
    }
}
