//! The rows that prove, with no assumption, that a variable is 0 or 1.

use std::rc::Rc;

use cranelift_entity::{EntityRef, EntitySet};
use llzk_facts::bits::{checked_bits, zero_tests};
use llzk_rows::linear::{Coeff, Coeffs, Term, Var};
use llzk_rows::unit::UnitId;

use super::Rewriter;
use crate::library::Library;

pub struct Proofs {
    pub bits: EntitySet<Var>,
    /// Whether each row is part of a proof, and so must stay as it is.
    pub rows: Vec<bool>,
    /// Whether any unit below proves a bit.
    pub any_below: bool,
}

/// `x`, if the combination is `x` or `1 - x`: then each is a bit if the other is.
pub fn literal(coeffs: &Coeffs, terms: &[Term]) -> Option<Var> {
    match *terms {
        [Term { var, coeff: Coeff::ONE }] if var != Var::ONE => Some(var),
        [Term { var: Var::ONE, coeff: Coeff::ONE }, Term { var, coeff }]
            if coeff == coeffs.minus_one =>
        {
            Some(var)
        }
        _ => None,
    }
}

impl Rewriter<'_> {
    pub(super) fn proofs(&mut self, id: UnitId) -> Rc<Proofs> {
        if let Some(known) = &self.proofs[id] {
            return Rc::clone(known);
        }
        let mut proofs = own_proofs(self.library, id);
        for position in 0..self.library.units[id].children.len() {
            let child = self.library.units[id].children[position];
            let below = self.proofs(child.unit);
            let Library { units, coeffs, .. } = &*self.library;
            let ports =
                below.bits.iter().take_while(|port| port.index() < units[child.unit].ports.len());
            proofs.bits.extend(ports.filter_map(|port| {
                literal(coeffs, &units[id].bindings[child.bindings + port.index()])
            }));
            proofs.any_below |= below.any_below || !below.bits.is_empty();
        }
        Rc::clone(self.proofs[id].insert(Rc::new(proofs)))
    }
}

fn own_proofs(library: &Library, id: UnitId) -> Proofs {
    let (coeffs, rows) = (&library.coeffs, &library.units[id].rows);
    let mut proofs =
        Proofs { bits: EntitySet::new(), rows: vec![false; rows.len()], any_below: false };
    for (bit, row) in checked_bits(coeffs, rows) {
        proofs.bits.insert(bit);
        proofs.rows[row] = true;
    }
    for test in zero_tests(coeffs, rows) {
        proofs.bits.insert(test.flag);
        (proofs.rows[test.inverting], proofs.rows[test.annihilating]) = (true, true);
    }
    proofs
}
