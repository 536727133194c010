//! The `.r1cs` file. It is validated when it is opened, and its rows are then read in place.

use llzk_field::{Felt, Field};

use crate::bytes::{Bytes, integer};
use crate::{Fault, require};

const HEADER: usize = 1;
const ROWS: usize = 2;
const LABELS: usize = 3;
const CUSTOM_GATES: usize = 4;
const CUSTOM_GATE_USES: usize = 5;

/// Rows `A·B = C`. Wire 0 is the constant 1, and the outputs, the public inputs and the private
/// inputs follow it.
pub struct R1cs<'a> {
    pub field: Field,
    pub wires: usize,
    pub outputs: usize,
    pub public_inputs: usize,
    pub private_inputs: usize,
    element_size: usize,
    pub(crate) file_size: usize,
    rows: &'a [u8],
    /// Where each row starts in `rows`.
    starts: Vec<usize>,
}

/// One of `A`, `B` and `C`.
#[derive(Clone, Copy)]
pub struct Side<'a> {
    bytes: &'a [u8],
    term_size: usize,
}

impl<'a> Side<'a> {
    /// Each wire with its coefficient.
    pub fn terms(self) -> impl ExactSizeIterator<Item = (usize, Felt)> + 'a {
        self.bytes.chunks_exact(self.term_size).map(|term| {
            (u32::from_le_bytes([term[0], term[1], term[2], term[3]]) as usize, integer(&term[4..]))
        })
    }
}

impl<'a> R1cs<'a> {
    pub fn read(file: &'a [u8]) -> Result<Self, Fault> {
        let sections = sections(file)?;
        let section = |kind: usize| sections[kind].map(Bytes).ok_or("a section is missing");
        if let Ok(mut uses) = section(CUSTOM_GATE_USES) {
            require(uses.u32()? == 0, "it uses custom gates, which are not rank-1 constraints")?;
        }
        let mut header = section(HEADER)?;
        let element_size = header.u32()?;
        require((1..=32).contains(&element_size), "its elements do not have 1 to 32 bytes")?;
        let prime = integer(header.take(element_size)?);
        let mut system = Self {
            field: prime.try_into().map_err(|_| "its modulus is not a prime")?,
            wires: header.u32()?,
            outputs: header.u32()?,
            public_inputs: header.u32()?,
            private_inputs: header.u32()?,
            element_size,
            file_size: file.len(),
            rows: section(ROWS)?.0,
            starts: Vec::new(),
        };
        let (_labels, rows) = (header.take(8)?, header.u32()?);
        require(section(LABELS)?.0.len() / 8 == system.wires, "its header miscounts the wires")?;
        // Circom's optimiser drops private inputs and still counts them.
        require(system.interface() <= system.wires, "some of its inputs have no wire")?;
        system.find_rows(rows).map(|()| system)
    }

    fn find_rows(&mut self, count: usize) -> Result<(), Fault> {
        // Provers disagree on what it means for a side to have a wire twice.
        let (mut rest, mut last_side) = (Bytes(self.rows), vec![usize::MAX; self.wires]);
        for row in 0..count {
            self.starts.push(self.rows.len() - rest.0.len());
            for (side, number) in self.sides(&mut rest)?.into_iter().zip(3 * row..) {
                for (wire, coefficient) in side.terms() {
                    require(wire < self.wires, "a constraint uses a wire that does not exist")?;
                    require(coefficient < self.field.prime(), "a number is not below the prime")?;
                    require(last_side[wire] != number, "a side has a wire twice")?;
                    last_side[wire] = number;
                }
            }
        }
        require(rest.0.is_empty(), "its header miscounts the constraints")
    }

    fn sides(&self, rest: &mut Bytes<'a>) -> Result<[Side<'a>; 3], Fault> {
        let term_size = 4 + self.element_size;
        let mut side = || {
            let size = rest.u32()?.saturating_mul(term_size);
            rest.take(size).map(|bytes| Side { bytes, term_size })
        };
        Ok([side()?, side()?, side()?])
    }

    /// How many wires are the constant, an output or an input.
    pub fn interface(&self) -> usize {
        [self.outputs, self.public_inputs, self.private_inputs]
            .into_iter()
            .fold(1, usize::saturating_add)
    }

    pub fn rows(&self) -> usize {
        self.starts.len()
    }

    /// `position` must be below [`Self::rows`].
    pub fn row(&self, position: usize) -> [Side<'a>; 3] {
        self.sides(&mut Bytes(&self.rows[self.starts[position]..])).expect("it was validated")
    }
}

/// The contents of each kind of section. An unknown kind could hold constraints, so it is refused.
fn sections(file: &[u8]) -> Result<[Option<&[u8]>; 6], Fault> {
    let (mut rest, mut found) = (Bytes(file), [None; 6]);
    require(rest.take(4) == Ok(b"r1cs"), "it is not a `.r1cs` file")?;
    require(rest.u32()? == 1, "its format version is not 1")?;
    for _ in 0..rest.u32()? {
        let (kind, size) = (rest.u32()?, rest.u64()?);
        let is_known = matches!(kind, HEADER | ROWS | LABELS | CUSTOM_GATES | CUSTOM_GATE_USES);
        require(is_known, "a section is of an unknown kind")?;
        require(found[kind].replace(rest.take(size)?).is_none(), "a section is repeated")?;
    }
    require(rest.0.is_empty(), "there are bytes after its last section").map(|()| found)
}
