//! Passes that print what they find out about a module, and change nothing.

mod dependencies;
mod graphviz;
mod intervals;
mod predecessors;
mod references;
mod symbol_tree;
mod symbol_uses;

pub use dependencies::PrintConstraintDependencies;
pub use intervals::PrintIntervals;
pub use predecessors::PrintPredecessors;
pub use symbol_tree::PrintSymbolDefTree;
pub use symbol_uses::PrintSymbolUseGraph;
