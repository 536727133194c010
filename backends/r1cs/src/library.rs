//! The units of one circuit, with what they share.

use llzk_rows::linear::{Coeff, Coeffs, Var};
use llzk_rows::rows::{Owners, Rows};
use llzk_rows::unit::{UnitId, Units};
use rustc_hash::FxHashMap;

use crate::lower::OptLevel;

/// The ports of a placement that are bound to constants.
pub(crate) type Constants = Vec<(Var, Coeff)>;

/// Every unit of a circuit.
pub struct Library {
    pub level: OptLevel,
    pub coeffs: Coeffs,
    pub owners: Owners,
    pub units: Units,
    pub(crate) specialised: FxHashMap<(UnitId, Constants), UnitId>,
}

impl Library {
    /// The rows of a unit that has these of its own, and these children.
    pub fn total_rows(&self, own: &Rows, children: impl Iterator<Item = UnitId>) -> u64 {
        children
            .map(|child| self.units[child].total_rows)
            .fold(own.len() as u64, u64::saturating_add)
    }
}

/// Some linear combination of the constraints says that 0 is 1.
pub(crate) struct Unsatisfiable;
