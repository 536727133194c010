//! The witness runtime: loads a [`Program`], reads inputs, runs it, and writes a `.wtns` file.
//!
//! It owns the [`schema`] of `.wgen` files, their validation and their one executor. It knows field
//! arithmetic and nothing else of the compiler: no IR, no evaluator, no rows and no terminal. With
//! the feature `threads`, independent subcomponents run in parallel.

mod estimates;
mod failure;
mod file;
pub mod iden3;
mod inputs;
pub mod native;
mod program;
mod run;
pub mod schema;
mod validate;

pub use failure::{Cause, Failure, Note, SourcePlace};
pub use file::{LoadError, VERSION, open_envelope};
pub use iden3::Witness;
pub use inputs::{InputError, Inputs, parse_number, read_inputs};
pub use program::Program;
pub use run::{Checks, Keep, Runner, Window};
