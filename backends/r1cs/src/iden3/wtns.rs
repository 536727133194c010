//! Reading a `.wtns` file, which the runtime writes.

use std::io::{BufRead, Seek};

use llzk_runtime::Witness;
use llzk_runtime::iden3::Format;

use super::container::{Elements, ReadError, Sections, read_u32};

pub fn read_witness(input: impl BufRead + Seek) -> Result<Witness, ReadError> {
    let mut sections = Sections::read(input, &Format::WTNS)?;
    let mut header = sections.open(1)?;
    let (elements, count) = (Elements::read_header(&mut header)?, read_u32(&mut header)?);
    let mut body = sections.open(2)?;
    if body.limit() != u64::from(count) * elements.size as u64 {
        return Err(ReadError::Damaged("its header miscounts the wires"));
    }
    let wires = (0..count).map(|_| elements.read(&mut body)).collect::<Result<_, _>>()?;
    Ok(Witness { field: elements.field, wires })
}
