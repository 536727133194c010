//! Passes that change nothing.

mod call_graph;
mod member_writes;

pub use call_graph::{PrintCallGraph, PrintCallGraphSccs};
pub use member_writes::{EnforceNoOverwrite, ValidateMemberWrites};
