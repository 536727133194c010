//! What a substitution may cost.
//!
//! A system costs `terms + ROW_COST × rows`, and a substitution must lower that. Many steps that
//! each do so can still multiply the terms, so their total is bounded too. Terms are
//! counted as the file will have them: a child's once for each placement, and those of a port's
//! binding once for each use of the port. Constant terms are not counted, since a side has at most
//! one.

use cranelift_entity::SecondaryMap;
use llzk_rows::linear::Var;
use llzk_rows::unit::Size;

use crate::draft::Draft;
use crate::library::Library;

/// A row and the wire that goes with it, in terms. A Groth16 prover spends one multiplication on a
/// term, and some thousands on a row and a wire, in multi-scalar multiplications and FFTs. This errs
/// high, since the terms that one step adds often merge with those of the next.
pub const ROW_COST: i64 = 1 << 14;

/// The most terms that a unit and all below it may have, for each 100 that they would have with only
/// copies eliminated. Poseidon needs up to 200.
const GROWTH_PERCENT: i64 = 350;

impl Draft {
    /// `uses` is from [`Self::count_uses`].
    pub fn size(
        &self,
        library: &Library,
        uses: &SecondaryMap<Var, u32>,
        is_port: impl Fn(Var) -> bool,
    ) -> Size {
        let own = uses.iter().filter(|&(var, _)| !is_port(var)).map(|(_, &uses)| uses.into());
        let below = self.children.iter().map(|child| library.units[child.unit].size.private_terms);
        let private_terms = own.chain(below).fold(0, i64::saturating_add);
        Size { private_terms, added_terms: self.added_terms }
    }

    /// How many terms may still be added.
    pub(super) fn spare_terms(&self, library: &Library) -> i64 {
        let size = self.size(library, &self.count_uses(library), |var| var == Var::ONE);
        let original = size.private_terms.saturating_sub(size.added_terms);
        (original.saturating_mul(GROWTH_PERCENT) / 100).saturating_sub(size.private_terms)
    }
}
