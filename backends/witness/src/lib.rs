//! The witness compiler: from a lowered circuit to a [`Program`](llzk_runtime::Program).
//!
//! A program keeps the circuit's hierarchy: a straight-line procedure for each distinct instance,
//! with the smallest inlined, and one for each function or loop that the evaluator left whole. It
//! checks every constraint of the source, except those that hold by construction, and stores only
//! the values that are wires. Values that are provably small live in machine words.
//!
//! This crate runs nothing. It also converts stored programs of the earlier format.

mod compile;
mod foreign_order;
pub mod shapes;
mod version1;

pub use compile::{
    Parts, compile, compile_last, compile_parts, compile_remainder, compile_verbose,
};
pub use foreign_order::{Symbols, compile_in_order_of};
use llzk_runtime::{LoadError, Program};

/// Reads a `.wgen` file of any released version.
pub fn load(bytes: &[u8]) -> Result<Program, LoadError> {
    match Program::from_bytes(bytes) {
        Err(LoadError::Version(version1::VERSION)) => {
            llzk_ir::stack::with_room(|| version1::load(bytes))
        }
        outcome => outcome,
    }
}
