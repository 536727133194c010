//! Reading what both formats share: a magic number, numbered sections, and little-endian numbers.

use std::io::{self, BufRead, Read, Seek, SeekFrom, Take};

use llzk_ir::field::{Felt, Field};
use llzk_runtime::iden3::Format;

#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error("it is not a `.{0}` file")]
    Magic(&'static str),
    #[error("it has format version {0}, which is not supported")]
    Version(u32),
    #[error("it is damaged: {0}")]
    Damaged(&'static str),
    #[error("it uses custom gates, which are not rank-1 constraints")]
    CustomGates,
    #[error(transparent)]
    Io(io::Error),
}

impl From<io::Error> for ReadError {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::UnexpectedEof => Self::Damaged("it ends too soon"),
            _ => Self::Io(error),
        }
    }
}

pub fn read_u32(input: &mut impl Read) -> io::Result<u32> {
    let mut bytes = [0; 4];
    input.read_exact(&mut bytes).map(|()| u32::from_le_bytes(bytes))
}

pub fn read_u64(input: &mut impl Read) -> io::Result<u64> {
    Ok(u64::from(read_u32(input)?) | u64::from(read_u32(input)?) << 32)
}

/// How a file stores field elements.
#[derive(Clone, Copy)]
pub struct Elements {
    pub field: Field,
    pub size: usize,
}

impl Elements {
    pub fn read_header(input: &mut impl Read) -> Result<Self, ReadError> {
        let size = read_u32(input)? as usize;
        if !(1..=32).contains(&size) {
            return Err(ReadError::Damaged("its field elements do not have 1 to 32 bytes"));
        }
        let field = read_integer(input, size)?
            .try_into()
            .map_err(|_| ReadError::Damaged("its modulus is not a prime"))?;
        Ok(Self { field, size })
    }

    #[inline]
    pub fn read(&self, input: &mut impl Read) -> Result<Felt, ReadError> {
        let value = read_integer(input, self.size)?;
        (value < self.field.prime())
            .then_some(value)
            .ok_or(ReadError::Damaged("a number is not below the prime"))
    }
}

#[inline]
fn read_integer(input: &mut impl Read, size: usize) -> io::Result<Felt> {
    let mut bytes = [0; 32];
    input.read_exact(&mut bytes[..size]).map(|()| Felt::from_le_bytes(bytes))
}

/// A file whose sections have been found. They may come in any order.
pub struct Sections<R> {
    input: R,
    /// Each section's kind, start and size.
    found: Vec<(u32, u64, u64)>,
}

impl<R: BufRead + Seek> Sections<R> {
    pub fn read(mut input: R, format: &Format) -> Result<Self, ReadError> {
        let length = input.seek(SeekFrom::End(0))?;
        input.rewind()?;
        let mut magic = [0; 4];
        if length < 4 || input.read_exact(&mut magic).map(|()| magic != format.magic.as_bytes())? {
            return Err(ReadError::Magic(format.magic));
        }
        let version = read_u32(&mut input)?;
        if version > format.version {
            return Err(ReadError::Version(version));
        }
        let (mut found, mut end) = (Vec::<(u32, u64, u64)>::new(), 12u64);
        for _ in 0..read_u32(&mut input)?.min(64) {
            let (kind, size) = (read_u32(&mut input)?, read_u64(&mut input)?);
            if found.iter().any(|section| section.0 == kind) {
                return Err(ReadError::Damaged("a section is repeated"));
            }
            found.push((kind, end + 12, size));
            end = (end + 12)
                .checked_add(size)
                .filter(|&end| end <= length)
                .ok_or(ReadError::Damaged("it ends too soon"))?;
            input.seek(SeekFrom::Start(end))?;
        }
        if end != length {
            return Err(ReadError::Damaged("there are bytes after its last section"));
        }
        Ok(Self { input, found })
    }

    pub fn has(&self, kind: u32) -> bool {
        self.found.iter().any(|section| section.0 == kind)
    }

    pub fn open(&mut self, kind: u32) -> Result<Take<&mut R>, ReadError> {
        let section = self.found.iter().find(|section| section.0 == kind);
        let &(_, start, size) = section.ok_or(ReadError::Damaged("a section is missing"))?;
        self.input.seek(SeekFrom::Start(start))?;
        Ok((&mut self.input).take(size))
    }
}
