//! The `.wgen` file: a magic number, a version, a checksum, and the program in postcard encoding.

use cranelift_entity::PrimaryMap;
use llzk_eval::{Hints, Input, InstanceId, Shape};
use llzk_ir::field::Field;
use llzk_r1cs::{Counts, WireMap};
use serde::{Deserialize, Serialize};

use crate::code::{Check, CheckId, Procedure, ProcedureId};
use crate::failure::Places;
use crate::native::Native;
use crate::program::Program;

const MAGIC: &[u8; 4] = b"wgen";
const VERSION: u32 = 1;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum LoadError {
    #[error("it is not a `.wgen` file")]
    Magic,
    #[error("it has format version {0}, but this release reads version {VERSION}")]
    Version(u32),
    #[error("it is damaged or incomplete; build it again")]
    Damaged,
}

/// Private, so that no program can be decoded without the validation that running it relies on.
#[derive(Serialize, Deserialize)]
#[serde(remote = "Program")]
struct Stored {
    field: Field,
    counts: Counts,
    inputs: Vec<Input>,
    procedures: PrimaryMap<ProcedureId, Procedure>,
    wires: WireMap,
    hints: Hints,
    checks: PrimaryMap<CheckId, Check>,
    shapes: PrimaryMap<InstanceId, Shape>,
    places: Places,
    #[serde(skip)]
    native: Native,
}

#[derive(Serialize)]
struct Encoding<'a>(#[serde(with = "Stored")] &'a Program);

impl Program {
    pub fn to_bytes(&self) -> Vec<u8> {
        let header = [*MAGIC, VERSION.to_le_bytes(), [0; 4]].concat();
        let mut bytes = postcard::to_extend(&Encoding(self), header)
            .expect("every part of a program can be encoded");
        let checksum = crc32fast::hash(&bytes[12..]);
        bytes[8..12].copy_from_slice(&checksum.to_le_bytes());
        bytes
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self, LoadError> {
        let rest = bytes.strip_prefix(MAGIC).ok_or(LoadError::Magic)?;
        let (version, rest) = rest.split_first_chunk().ok_or(LoadError::Damaged)?;
        let (checksum, payload) = rest.split_first_chunk().ok_or(LoadError::Damaged)?;
        match u32::from_le_bytes(*version) {
            VERSION => {}
            other => return Err(LoadError::Version(other)),
        }
        if crc32fast::hash(payload) != u32::from_le_bytes(*checksum) {
            return Err(LoadError::Damaged);
        }
        llzk_ir::stack::with_room(|| {
            let decoded = Stored::deserialize(&mut postcard::Deserializer::from_bytes(payload));
            let mut program = decoded.map_err(|_| LoadError::Damaged)?;
            program.is_valid().then_some(program).ok_or(LoadError::Damaged)
        })
    }
}

/// For `#[serde(with)]` on a long list. Stored field by field, it loads five times as fast.
pub(crate) mod columns {
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<T: bitcode::Encode, S: Serializer>(
        list: &T,
        to: S,
    ) -> Result<S::Ok, S::Error> {
        to.serialize_bytes(&bitcode::encode(list))
    }

    pub fn deserialize<'de, T: bitcode::Decode<'de>, D: Deserializer<'de>>(
        from: D,
    ) -> Result<T, D::Error> {
        bitcode::decode(<&[u8]>::deserialize(from)?).map_err(D::Error::custom)
    }
}
