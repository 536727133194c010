//! The language server, for LLZK and Circom.
//!
//! It compiles nothing itself, so it always answers at once.
//!
//! | Tier | Gives | Modules |
//! |---|---|---|
//! | An outline of each file, which any text has | Navigation, hover, completion | `file`, `workspace`, `names`, `navigation`, `hover`, `completion` |
//! | A child process for each [`job::Job`], which the next edit kills | Errors, warnings, costs, ranges | `compilers`, `findings` |
//!
//! `server` owns the protocol, and ties the two together.

mod compilers;
mod completion;
mod file;
mod findings;
mod hover;
pub mod job;
mod names;
mod navigation;
mod server;
mod uri;
mod workspace;

pub use compilers::Compiler;
pub use server::serve;
