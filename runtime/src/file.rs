//! The `.wgen` file: a magic number, a version, a checksum, and the contents.

use crate::program::Program;
use crate::schema::Contents;
use crate::schema::encoding::{Reader, Stored};

const MAGIC: &[u8; 4] = b"wgen";
/// The version that is written, and the only one that this crate reads.
pub const VERSION: u32 = 2;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum LoadError {
    #[error("it is not a `.wgen` file")]
    Magic,
    #[error("it has format version {0}, but this release reads version {VERSION}")]
    Version(u32),
    #[error("it is damaged or incomplete; build it again")]
    Damaged,
}

/// What follows the header, which every version has, if the file is whole and has this version.
pub fn open_envelope(bytes: &[u8], version: u32) -> Result<&[u8], LoadError> {
    let rest = bytes.strip_prefix(MAGIC).ok_or(LoadError::Magic)?;
    let (found, rest) = rest.split_first_chunk().ok_or(LoadError::Damaged)?;
    let (checksum, payload) = rest.split_first_chunk().ok_or(LoadError::Damaged)?;
    match u32::from_le_bytes(*found) {
        other if other != version => Err(LoadError::Version(other)),
        _ if crc32fast::hash(payload) != u32::from_le_bytes(*checksum) => Err(LoadError::Damaged),
        _ => Ok(payload),
    }
}

impl Program {
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = [*MAGIC, VERSION.to_le_bytes(), [0; 4]].concat();
        self.contents().write(&mut bytes);
        let checksum = crc32fast::hash(&bytes[12..]);
        bytes[8..12].copy_from_slice(&checksum.to_le_bytes());
        bytes
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self, LoadError> {
        let mut reader = Reader { rest: open_envelope(bytes, VERSION)? };
        let contents = Contents::read(&mut reader).filter(|_| reader.rest.is_empty());
        contents.and_then(Self::new).ok_or(LoadError::Damaged)
    }
}
