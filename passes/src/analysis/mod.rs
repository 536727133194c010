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
use llzk_ir::{Diagnostic, Ir, OpId, Symbols};
pub use predecessors::PrintPredecessors;
pub use symbol_tree::PrintSymbolDefTree;
pub use symbol_uses::PrintSymbolUseGraph;

/// What the analyses of constraints look at: the IR with each lone `@product` taken apart.
struct Subject<'a> {
    ir: Cow<'a, Ir>,
    symbols: Symbols,
    warnings: Vec<Diagnostic>,
}

impl<'a> Subject<'a> {
    fn new(ir: &'a Ir, module: OpId) -> Self {
        let (ir, refusals) = crate::lower::separated_where_possible(ir, module);
        let symbols = Symbols::new(&ir, ir.ancestors(module).last().unwrap_or(module));
        let warn = |refusal: Diagnostic| {
            Diagnostic::warning(
                refusal.span,
                format!("this struct is not analysed: {}", refusal.message),
            )
        };
        Self { ir, symbols, warnings: refusals.into_iter().map(warn).collect() }
    }
}
