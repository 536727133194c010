//! Passes that change nothing.

mod call_graph;
mod member_writes;
mod op_stats;

pub use call_graph::{PrintCallGraph, PrintCallGraphSccs};
pub use member_writes::{EnforceNoOverwrite, ValidateMemberWrites};
pub use op_stats::{PrintIr, PrintOpStats};
