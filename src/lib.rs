//! A compiler for LLZK, the IR for zero-knowledge circuits.
//!
//! Read a [`Source`], [`build`] it into a constraint system and a witness program, and run the
//! program on inputs:
//!
//! ```
//! use llzk::witness::{Checks, Runner};
//! use llzk::{BuildOptions, Source};
//!
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let options = BuildOptions::default();
//! let source = Source::load("examples/multiplier/multiplier.llzk".as_ref(), &options)?;
//! let mut built = llzk::build(source, &options)?;
//! assert_eq!(built.system.counts.constraints, 1);
//!
//! let program = built.program();
//! let inputs = program.read_inputs(r#"{"a": 3, "b": "11"}"#)?;
//! let witness = Runner::new(&program, Checks::On).run(&inputs)?;
//! assert_eq!(program.outputs(&witness)["product"], "33");
//!
//! let folder = tempfile::tempdir()?;
//! built.write_files(folder.path(), "multiplier".as_ref(), false, |_rows| ())?;
//! llzk::check(&folder.path().join("multiplier.r1cs"), &witness, |_rows, _total| ())?;
//! # Ok(()) }
//! ```
//!
//! Failures are [`ir::Report`]s, whose diagnostics print as plain lines or through `miette`. The
//! crates that do the work are re-exported, for finer control. This crate's functions make room
//! on the stack for the deepest nesting that the limits allow; to call those crates directly, use
//! [`ir::stack::with_room`]. Wherever a path is taken, `-` is standard input or output.
//!
//! `Display` and `Debug` show no witness value. An error that has some gives them in `with_values`.

pub mod batch;
mod build;
mod endpoint;
mod files;
pub mod input;
pub mod output;
mod profile;
mod source;
pub mod witness;

pub use build::{Build, BuildOptions, build};
pub use files::{
    check, check_files, check_program, parse_inputs, read_inputs, read_program, read_witness,
    write_witness,
};
pub use input::read_file;
pub use llzk_audit as audit;
pub use llzk_circom as circom;
pub use llzk_dialects as dialects;
pub use llzk_eval as eval;
pub use llzk_ir as ir;
#[cfg(feature = "mlir")]
pub use llzk_mlir as mlir;
pub use llzk_parser as parser;
pub use llzk_passes as passes;
pub use llzk_r1cs as r1cs;
pub use profile::{Cost, Profile};
pub use source::{Runnable, Source};
