//! The `.r1cs` file: writing it row by row, and reading it to check a witness.

use std::io::{self, BufRead, Seek, SeekFrom, Write};
use std::sync::mpsc;

use llzk_ir::field::{Felt, Field};
use llzk_ir::{Secret, stack};
use llzk_runtime::Witness;
use llzk_runtime::iden3::{Format, element_size, push_element, section_start, write_header};
use llzk_runtime::schema::Digest;
use twox_hash::XxHash3_128;

use super::container::{Elements, ReadError, Sections, read_u32, read_u64};
use crate::lower::System;
use crate::stamp::{Row, WireTerm};
use crate::{Counts, Wire};

const FORMAT: Format = Format { magic: "r1cs", version: 1 };
const CONSTRAINTS: u32 = 2;
const LABELS: u32 = 3;
const CUSTOM_GATE_USES: u32 = 5;

/// Writes the parts of a file in order: [`Self::start`], encoded rows, then [`Self::finish`].
pub struct R1csWriter<W> {
    out: W,
}

impl<W: Write> R1csWriter<W> {
    /// `size` is that of all encoded rows, in bytes.
    pub fn start(
        mut out: W,
        field: &Field,
        counts: Counts,
        labels: u64,
        size: u64,
    ) -> io::Result<Self> {
        let wires =
            [counts.wires, counts.public_outputs, counts.public_inputs, counts.private_inputs];
        let header = [
            wires.map(u32::to_le_bytes).as_flattened(),
            &labels.to_le_bytes(),
            &counts.constraints.to_le_bytes(),
        ]
        .concat();
        FORMAT.write_start(&mut out, 3)?;
        write_header(&mut out, field, &header)?;
        out.write_all(&section_start(CONSTRAINTS, size))?;
        Ok(Self { out })
    }

    pub fn write_rows(&mut self, encoded: &[u8]) -> io::Result<()> {
        self.out.write_all(encoded)
    }

    /// Ends the file with the label of each wire.
    pub fn finish(mut self, labels: impl ExactSizeIterator<Item = u64>) -> io::Result<()> {
        let mut buffered = io::BufWriter::with_capacity(1 << 16, &mut self.out);
        buffered.write_all(&section_start(LABELS, 8 * labels.len() as u64))?;
        labels.into_iter().try_for_each(|label| buffered.write_all(&label.to_le_bytes()))?;
        buffered.flush()
    }
}

/// Appends a row's bytes, to be passed to [`R1csWriter::write_rows`].
#[inline]
pub fn encode_row(field: &Field, row: Row<'_>, bytes: &mut Vec<u8>) {
    let size = element_size(field);
    for side in row {
        bytes.extend_from_slice(&(side.len() as u32).to_le_bytes());
        for &(wire, coeff) in side {
            bytes.extend_from_slice(&wire.as_u32().to_le_bytes());
            push_element(bytes, coeff, size);
        }
    }
}

/// The size and the hash of a file's rows.
#[derive(Default)]
struct Tally {
    size: u64,
    hasher: XxHash3_128,
}

impl Tally {
    fn add(&mut self, bytes: &[u8]) {
        self.size += bytes.len() as u64;
        self.hasher.write(bytes);
    }

    fn digest(&self) -> Digest {
        Digest { bytes: self.hasher.finish_128().to_be_bytes() }
    }
}

impl System {
    /// Writes the `.r1cs` file, reporting the number of rows done now and then.
    pub fn write<W: Write + Seek>(
        &self,
        mut out: W,
        progress: impl FnMut(u64),
    ) -> io::Result<Digest> {
        // The size of the rows comes before them, so the start is written again once it is known.
        let start = out.stream_position()?;
        let rows = self.write_rows(self.start(&mut out, 0)?, progress)?;
        out.seek(SeekFrom::Start(start))?;
        self.start(&mut out, rows.size)?;
        out.flush().map(|()| rows.digest())
    }

    /// Like [`Self::write`], for an output that cannot seek. It makes the rows twice.
    pub fn write_in_order(&self, out: impl Write, progress: impl FnMut(u64)) -> io::Result<Digest> {
        let size = self.write_rows(self.start(io::sink(), 0)?, |_| ())?.size;
        self.write_rows(self.start(out, size)?, progress).map(|rows| rows.digest())
    }

    /// The file, in memory.
    pub fn to_bytes(&self) -> io::Result<Vec<u8>> {
        const BESIDE_ROWS_AND_LABELS: usize = 128;
        let (term, mut size) = (4 + element_size(&self.field()), BESIDE_ROWS_AND_LABELS);
        self.try_for_each_row(|row| {
            size += row.iter().map(|side| 4 + term * side.len()).sum::<usize>();
            io::Result::Ok(())
        })?;
        let mut out = io::Cursor::new(Vec::with_capacity(size + 8 * self.counts.wires as usize));
        self.write(&mut out, |_| ()).map(|_| out.into_inner())
    }

    fn start<W: Write>(&self, out: W, size: u64) -> io::Result<R1csWriter<W>> {
        R1csWriter::start(out, &self.field(), self.counts, self.labels, size)
    }

    /// Finishes the file.
    fn write_rows(
        &self,
        mut writer: R1csWriter<impl Write>,
        mut progress: impl FnMut(u64),
    ) -> io::Result<Tally> {
        const CHUNK: usize = 1 << 18;
        let (field, mut tally) = (self.field(), Tally::default());
        // Making rows and copying them into the file take about as long, so they overlap.
        let (full, to_write) = mpsc::sync_channel(4);
        let (written, to_reuse) = mpsc::channel();
        std::thread::scope(|scope| {
            stack::spawn(scope, move || {
                let (mut bytes, mut rows) = (Vec::new(), 0);
                self.try_for_each_row(|row| {
                    encode_row(&field, row, &mut bytes);
                    rows += 1;
                    if bytes.len() < CHUNK {
                        return Ok(());
                    }
                    full.send((
                        std::mem::replace(&mut bytes, to_reuse.try_recv().unwrap_or_default()),
                        rows,
                    ))
                })
                .and_then(|()| full.send((bytes, rows)))
            })?;
            to_write.into_iter().try_for_each(|(mut bytes, rows): (Vec<u8>, u64)| {
                writer.write_rows(&bytes)?;
                tally.add(&bytes);
                progress(rows);
                bytes.clear();
                let _ = written.send(bytes);
                io::Result::Ok(())
            })
        })?;
        writer.finish((0..self.counts.wires).map(u64::from)).map(|()| tally)
    }
}

/// Reads a file's rows one at a time.
pub struct R1csReader<R> {
    sections: Sections<R>,
    elements: Elements,
    pub counts: Counts,
}

#[derive(Debug, thiserror::Error)]
pub enum CheckError {
    #[error(transparent)]
    Read(#[from] ReadError),
    #[error("the witness is for the prime {witness}, but the constraints are for {system}")]
    Field { witness: Felt, system: Felt },
    #[error("the witness has {witness} wires, but the constraints have {system}")]
    Length { witness: usize, system: u32 },
    #[error("wire 0 of the witness is not 1")]
    Constant,
    #[error("constraint {row} does not hold")]
    Violated {
        row: u32,
        /// The values of `A`, `B` and `C`.
        sides: Secret<Box<[Felt; 3]>>,
    },
}

impl<R: BufRead + Seek> R1csReader<R> {
    pub fn open(input: R) -> Result<Self, ReadError> {
        let mut sections = Sections::read(input, &FORMAT)?;
        // The section starts with their number, and circom writes it for any source that allows them.
        if sections.has(CUSTOM_GATE_USES) && read_u32(&mut sections.open(CUSTOM_GATE_USES)?)? > 0 {
            return Err(ReadError::CustomGates);
        }
        let header = &mut sections.open(1)?;
        let elements = Elements::read_header(header)?;
        let counts = Counts {
            wires: read_u32(header)?,
            public_outputs: read_u32(header)?,
            public_inputs: read_u32(header)?,
            private_inputs: read_u32(header)?,
            constraints: read_u64(header).and_then(|_labels| read_u32(header))?,
        };
        Ok(Self { sections, elements, counts })
    }

    pub fn field(&self) -> Field {
        self.elements.field
    }

    /// What a witness program records of the file that it fits.
    pub fn digest(&mut self) -> Result<Digest, ReadError> {
        let (mut rows, mut tally) = (self.sections.open(CONSTRAINTS)?, Tally::default());
        while let bytes @ [_, ..] = rows.fill_buf()? {
            let len = bytes.len();
            tally.add(bytes);
            rows.consume(len);
        }
        Ok(tally.digest())
    }

    pub fn try_for_each_row<E: From<ReadError>>(
        &mut self,
        mut visit: impl FnMut(Row<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut body = self.sections.open(CONSTRAINTS)?;
        let mut sides: [Vec<WireTerm>; 3] = Default::default();
        for _ in 0..self.counts.constraints {
            for side in &mut sides {
                side.clear();
                for _ in 0..read_u32(&mut body).map_err(ReadError::from)? {
                    let wire = read_u32(&mut body).map_err(ReadError::from)?;
                    if wire >= self.counts.wires {
                        return Err(ReadError::Damaged(
                            "a constraint uses a wire that does not exist",
                        )
                        .into());
                    }
                    side.push((Wire::from_u32(wire), self.elements.read(&mut body)?));
                }
            }
            visit(sides.each_ref().map(Vec::as_slice))?;
        }
        if body.limit() > 0 {
            return Err(ReadError::Damaged("its header miscounts the constraints").into());
        }
        Ok(())
    }

    /// Checks every constraint, reporting the number of rows done now and then.
    pub fn check(
        &mut self,
        witness: &Witness,
        mut progress: impl FnMut(u64),
    ) -> Result<(), CheckError> {
        let (field, wires) = (self.field(), &witness.wires);
        if witness.field != field {
            return Err(CheckError::Field {
                witness: witness.field.prime(),
                system: field.prime(),
            });
        }
        if wires.len() != self.counts.wires as usize {
            return Err(CheckError::Length { witness: wires.len(), system: self.counts.wires });
        }
        if wires.first() != Some(&Felt::ONE) {
            return Err(CheckError::Constant);
        }
        let mut row = 0;
        self.try_for_each_row(|sides| {
            if let Some(sides) = crate::violation(sides, witness) {
                return Err(CheckError::Violated { row, sides: Box::new(sides).into() });
            }
            row += 1;
            if row % (1 << 14) == 0 {
                progress(row.into());
            }
            Ok(())
        })
    }
}
