//! The witness back end: compiles a lowered circuit to a [`Program`], and runs it on inputs.
//!
//! A program keeps the circuit's hierarchy: one straight-line procedure for each distinct instance.
//! It checks every constraint of the source, except those whose two sides are the same expression
//! for an honest prover. It stores only the values that are wires.

mod compile;
mod failure;
mod file;
mod inputs;
mod outputs;
mod program;
mod run;
mod validate;

pub use failure::Failure;
pub use file::LoadError;
pub use inputs::{InputError, read_inputs};
pub use program::Program;
pub use run::{Checks, Runner};
