//! The witness back end: compiles a lowered circuit to a [`Program`], and runs it on inputs.
//!
//! A program keeps the circuit's hierarchy: a straight-line procedure for each distinct instance,
//! with the smallest inlined. It checks every constraint of the source, except those that hold by
//! construction, and stores only the values that are wires. Values that are provably small live in
//! machine words.

pub mod code;
mod compile;
mod failure;
mod file;
mod inputs;
pub mod native;
mod outputs;
mod program;
mod run;
mod validate;

pub use failure::{Failure, conceal_values};
pub use file::LoadError;
pub use inputs::{InputError, Inputs, read_inputs};
pub use outputs::to_json;
pub use program::Program;
pub use run::{Checks, Runner};
