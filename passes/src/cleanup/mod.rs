//! Passes that make a module smaller without changing its form.

mod canonicalize;
mod dead_values;
mod declarations;
mod duplicates;
mod invariants;
mod locations;
mod memory;
mod symbols;

pub(crate) use canonicalize::simplify;
pub use canonicalize::{Canonicalize, Sccp};
pub use dead_values::{RemoveDeadValues, RemoveUnusedAllocations};
pub use declarations::UnusedDeclarationElim;
pub use duplicates::{Cse, DuplicateOpElim};
pub use invariants::LoopInvariantCodeMotion;
use llzk_ir::{Ir, OpId, Rewriter, Symbols};
pub use locations::StripDebugInfo;
pub(crate) use memory::forward;
pub use memory::{DuplicateReadWriteElim, Mem2Reg};
pub use symbols::SymbolDce;

use crate::support::fold::Folder;

/// What a larger pass runs around its own work: folding, and merging equal ops and reads.
pub(crate) fn tidy(ir: &mut Ir, root: OpId, folder: &Folder, symbols: &Symbols) {
    let rewriter = &mut Rewriter::default();
    simplify(ir, root, folder, Canonicalize::default().max_iterations);
    duplicates::merge_pure(ir, root, rewriter);
    forward(ir, root, symbols, rewriter);
}
