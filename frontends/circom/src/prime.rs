//! The fields that a program can be compiled for.

use std::str::FromStr;

use llzk_ir::field::{Felt, Field};

/// The primes that circom's `--prime` names and LLZK has not built in, in hexadecimal. Its other
/// names, `bn128`, `goldilocks` and `grumpkin`, mean the same in both.
const CIRCOM_ONLY: [(&str, &str); 5] = [
    ("bls12377", "12ab655e9a2ca55660b44d1e5c37b00159aa76fed00000010a11800000000001"),
    ("bls12381", "73eda753299d7d483339d80809a1d80553bda402fffe5bfeffffffff00000001"),
    ("pallas", "40000000000000000000000000000000224698fc094cf91b992d30ed00000001"),
    ("secq256r1", "ffffffff00000001000000000000000000000000ffffffffffffffffffffffff"),
    ("vesta", "40000000000000000000000000000000224698fc0994a8dd8c46eb2100000001"),
];

/// A field and what the IR calls it. Parse one from a name that LLZK or circom knows.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NamedField {
    pub name: String,
    pub field: Field,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("unknown field `{0}`; the fields are {names}", names = listed_names())]
pub struct UnknownField(pub String);

fn listed_names() -> String {
    NamedField::names().collect::<Vec<_>>().join(", ")
}

impl NamedField {
    pub fn names() -> impl Iterator<Item = &'static str> {
        Field::built_in_names().chain(CIRCOM_ONLY.map(|entry| entry.0))
    }
}

impl Default for NamedField {
    fn default() -> Self {
        Self { name: "bn128".into(), field: Field::BN254 }
    }
}

impl FromStr for NamedField {
    type Err = UnknownField;

    fn from_str(name: &str) -> Result<Self, UnknownField> {
        let field = Field::built_in(name).or_else(|| {
            let (_, prime) = CIRCOM_ONLY.iter().find(|entry| entry.0 == name)?;
            Felt::from_digits(prime, 16)?.try_into().ok()
        });
        Ok(Self { name: name.into(), field: field.ok_or_else(|| UnknownField(name.into()))? })
    }
}
