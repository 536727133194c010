//! The rows that prove, with no assumption, that a variable is 0 or 1.

use std::rc::Rc;

use cranelift_entity::{EntityRef, EntitySet};
use rustc_hash::FxHashMap;

use super::Rewriter;
use crate::linear::{Coeff, Coeffs, Term, Var};
use crate::rows::checked_bit;
use crate::unit::{Library, UnitId};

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
    // The rows `X·x = 0`, by `x` and `X`.
    let mut annihilators = FxHashMap::<(Var, &[Term]), usize>::default();
    for (row, sides @ [a, b, c]) in rows.iter().enumerate() {
        if let Some(var) = checked_bit(coeffs, sides) {
            proofs.bits.insert(var);
            proofs.rows[row] = true;
        }
        for (factor, other) in [(a, b), (b, a)] {
            if let ([only], []) = (factor, c) {
                annihilators.insert((only.var, other), row);
            }
        }
    }

    // With `X·y = k(1 - x)` as well, `x` is 1 if `X` is 0, and otherwise `x` is 0.
    for (row, [a, b, c]) in rows.iter().enumerate().filter(|_| !annihilators.is_empty()) {
        let [Term { var: Var::ONE, coeff: constant }, Term { var, coeff }] = *c else { continue };
        if !coeffs.field.add(coeffs[constant], coeffs[coeff]).is_zero() {
            continue;
        }
        let negated = |factor: &[Term]| -> Option<Vec<Term>> {
            factor
                .iter()
                .map(|term| {
                    Some(Term {
                        coeff: coeffs.find(coeffs.field.neg(coeffs[term.coeff]))?,
                        ..*term
                    })
                })
                .collect()
        };
        let partner = |factor: &[Term]| annihilators.get(&(var, factor)).copied();
        if let Some(other) = [a, b]
            .into_iter()
            .find_map(|factor| partner(factor).or_else(|| partner(&negated(factor)?)))
        {
            proofs.bits.insert(var);
            (proofs.rows[row], proofs.rows[other]) = (true, true);
        }
    }
    proofs
}
