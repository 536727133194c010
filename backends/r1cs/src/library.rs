//! The units of one circuit, with what they share.

use std::ops::Range;

use cranelift_entity::SecondaryMap;
use llzk_ir::field::Field;
use llzk_rows::linear::{Coeff, Coeffs, Term, Var, variables};
use llzk_rows::rows::{Owners, Rows};
use llzk_rows::unit::{UnitId, Units};
use rustc_hash::FxHashMap;

use crate::eliminate::SHORT;
use crate::journal::Journal;
use crate::lower::{OptLevel, Options, ProofSystem};

/// The ports of a placement that are bound to constants.
pub(crate) type Constants = Vec<(Var, Coeff)>;

/// Every unit of a circuit.
pub struct Library {
    pub level: OptLevel,
    pub prover: ProofSystem,
    pub coeffs: Coeffs,
    pub owners: Owners,
    pub units: Units,
    /// Whether [`refine`](crate::refine) has begun. Until then sums stay, since they show what the
    /// rows compute.
    pub(crate) is_refining: bool,
    /// The variables that a unit computes the others from. This only guides the order of rewrites.
    pub(crate) inputs: SecondaryMap<UnitId, Range<usize>>,
    pub(crate) specialised: FxHashMap<(UnitId, Constants), UnitId>,
    /// If a certificate is wanted.
    pub(crate) journals: Option<SecondaryMap<UnitId, Journal>>,
}

impl Library {
    pub(crate) fn new(field: Field, options: Options) -> Self {
        Self {
            level: options.level,
            prover: options.prover,
            coeffs: Coeffs::new(field),
            owners: Owners::default(),
            units: Units::new(),
            is_refining: false,
            inputs: SecondaryMap::new(),
            specialised: FxHashMap::default(),
            journals: options.record.then(SecondaryMap::new),
        }
    }

    /// PLONK pays a gate for each term, so there a substituted sum never gains.
    pub(crate) fn eliminates_sums(&self) -> bool {
        self.is_refining && self.prover == ProofSystem::Groth16
    }

    /// Whether a linear row is of a kind that is being eliminated.
    pub(crate) fn eliminates(&self, row: &[Term]) -> bool {
        self.eliminates_sums() || self.level.is_copy(row, &self.coeffs)
    }

    /// The rows of a unit that has these of its own, and these children.
    pub fn total_rows(&self, own: &Rows, children: impl Iterator<Item = UnitId>) -> u64 {
        children
            .map(|child| self.units[child].total_rows)
            .fold(own.len() as u64, u64::saturating_add)
    }
}

impl OptLevel {
    /// Whether the level takes a linear row for a copy or a constant.
    pub(crate) fn is_copy(self, row: &[Term], coeffs: &Coeffs) -> bool {
        match (self, row) {
            (Self::O0, _) => false,
            (Self::O1, [a, b]) if coeffs.field.add(coeffs[a.coeff], coeffs[b.coeff]).is_zero() => {
                true
            }
            (Self::O1, _) => variables(row).len() <= 1,
            (Self::O2, _) => variables(row).len() <= SHORT,
        }
    }
}

/// Some linear combination of the constraints says that 0 is 1.
pub(crate) struct Unsatisfiable;
