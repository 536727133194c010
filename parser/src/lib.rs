//! The formats of a module: [`read`] takes text or MLIR bytecode, which [`print`] and
//! [`write_bytecode`] give.
//!
//! This crate knows the structure that all ops share: results, regions, blocks, the generic form,
//! aliases and includes. An op's custom form comes from its declaration, whose template
//! (`format`) the parser and the printer both interpret. Types, attributes and locations have a
//! pest grammar (`terms`), which sees each distinct spelling once. Whether a module makes sense is
//! for `llzk_dialects::verify` to say.

mod bytecode;
mod cursor;
mod format;
mod include;
mod outline;
mod printer;
mod reader;
mod terms;

pub use bytecode::write_bytecode;
pub use include::{Includes, find_include, parse, read, read_with};
pub use outline::outline;
pub use printer::{Excerpts, PrintOptions, print};

/// How deeply regions may nest, and how deeply types and attributes may, aliases included. It is
/// also the most operators in one affine expression, and the longest chain of includes.
pub const MAX_NESTING: usize = 256;
/// The most digits in one number.
pub const MAX_DIGITS: usize = 2000;
