//! Passes that print what they find out about a module, and change nothing.

mod dependencies;
mod graphviz;
mod intervals;
mod predecessors;
mod references;
mod symbol_tree;
mod symbol_uses;

use std::borrow::Cow;

pub use dependencies::PrintConstraintDependencies;
pub use intervals::PrintIntervals;
use llzk_ir::{Ir, OpId, Symbols, Verdict};
pub use predecessors::PrintPredecessors;
pub use symbol_tree::PrintSymbolDefTree;
pub use symbol_uses::PrintSymbolUseGraph;

/// What the analyses of constraints look at: the IR with each lone `@product` taken apart.
fn subject(ir: &Ir, module: OpId) -> Verdict<(Cow<'_, Ir>, Symbols)> {
    let ir = crate::lower::separated(ir, module)?;
    let symbols = Symbols::new(&ir, ir.ancestors(module).last().unwrap_or(module));
    Ok((ir, symbols))
}
