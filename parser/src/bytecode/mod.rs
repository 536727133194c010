//! MLIR bytecode, as upstream LLZK reads and writes it.
//!
//! A file is a list of sections. All but one are tables, of strings, op names, attributes and
//! types, and property lists; the last holds the ops, which name everything by its row.

mod codes;
mod layout;
mod read;
mod upgrade;
mod wire;
mod write;

use std::fmt;

use llzk_ir::syntax::Parsed;
use llzk_ir::{Attr, Ir, Sources};

pub(crate) use self::read::read;
pub use self::write::write_bytecode;
use crate::cursor::Cursor;
use crate::terms::{Reading, Terms};

pub(crate) const MAGIC: &[u8] = b"ML\xEFR";

/// The release of LLZK that wrote a dialect: major, minor and patch.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Release([u64; 3]);

impl Release {
    /// Structs gave their parameters to templates, and calls gained template arguments.
    const V2: Self = Self([2, 0, 0]);
    /// The names of records became strings.
    const V3: Self = Self([3, 0, 0]);
    const CURRENT: Self = Self::V3;

    fn is_recorded_for(dialect: &str) -> bool {
        let is_known = llzk_dialects::DIALECTS.iter().any(|known| known.name == dialect);
        is_known && !["arith", "builtin", "cf", "r1cs", "scf"].contains(&dialect)
    }
}

impl fmt::Display for Release {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [major, minor, patch] = self.0;
        write!(out, "{major}.{minor}.{patch}")
    }
}

/// Reads an attribute or a type from its text, which bytecode holds for whatever has no encoding
/// of its own. Also tells how deeply it nests.
fn from_text(ir: &mut Ir, text: &str, reading: Reading) -> Parsed<(Attr, usize)> {
    let file = Sources::default().add(String::new(), text.into());
    let file = file.ok_or_else(|| wire::refusal("an attribute is larger than 4 GiB"))?;
    let mut cursor = Cursor::new(&file);
    let term = cursor.attribute_term(true)?;
    if cursor.peek().is_some() {
        return Err(cursor.expected("nothing more"));
    }
    Ok((Terms::new(0).attribute(ir, term, reading)?, term.depth))
}
