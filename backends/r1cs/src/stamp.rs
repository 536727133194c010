//! Streaming the rows of a system, with their final wire numbers.

use std::ops::Range;

use cranelift_entity::EntityRef;
use llzk_ir::field::Felt;
use llzk_rows::linear::{Coeff, Term};
use llzk_rows::unit::Unit;

use crate::Slot;
use crate::Wire;
use crate::iden3::Witness;
use crate::lower::System;

/// A wire and its coefficient, which is not 0.
pub type WireTerm = (Wire, Felt);

/// The sides of `A·B = C`, each sorted by wire.
pub type Row<'a> = [&'a [WireTerm]; 3];

/// The values of a row's sides in a witness, if the row does not hold there.
#[inline]
pub fn violation(row: Row<'_>, Witness { field, wires }: &Witness) -> Option<[Felt; 3]> {
    let sides @ [a, b, c] = row.map(|side| {
        let terms = side.iter().map(|&(wire, coeff)| field.mul(coeff, wires[wire.index()]));
        terms.fold(Felt::ZERO, |sum, term| field.add(sum, term))
    });
    (field.mul(a, b) != c).then_some(sides)
}

/// What a variable of a placed unit stands for.
#[derive(Clone)]
enum Meaning {
    Wire(Wire),
    /// A range of `Stamper::sums`.
    Sum(Range<u32>),
}

struct Stamper<'a> {
    system: &'a System,
    /// The meanings of the variables of the units being stamped, outermost first.
    meanings: Vec<Meaning>,
    sums: Vec<WireTerm>,
    sides: [Vec<WireTerm>; 3],
}

impl System {
    /// Visits every row, in the same order on every run.
    pub fn try_for_each_row<E>(
        &self,
        mut visit: impl FnMut(Row<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        let meanings = vec![Meaning::Wire(Wire::ONE)];
        let mut stamper =
            Stamper { system: self, meanings, sums: Vec::new(), sides: Default::default() };
        stamper.stamp(&self.library.units[self.main], Slot::FIRST, 0, &mut visit)
    }
}

impl<'a> Stamper<'a> {
    /// The meanings of the unit's ports are the last ones, from `first` on.
    fn stamp<E>(
        &mut self,
        unit: &'a Unit,
        base: Slot,
        first: usize,
        visit: &mut impl FnMut(Row<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        let wires = &self.system.wires;
        self.meanings.extend(
            unit.private_slots().iter().map(|&slot| Meaning::Wire(wires.next_wire(base + slot))),
        );
        for row in unit.rows.iter() {
            for (side, terms) in row.into_iter().enumerate() {
                self.translate(terms, first, side);
            }
            visit(self.sides.each_ref().map(Vec::as_slice))?;
        }

        let (meanings, sums) = (self.meanings.len(), self.sums.len());
        for child in &unit.children {
            let placed = &self.system.library.units[child.unit];
            if placed.total_rows == 0 {
                continue;
            }
            for port in 0..placed.ports.len() {
                let meaning = match unit.bindings[child.bindings + port] {
                    [Term { var, coeff: Coeff::ONE }] => self.meanings[first + var.index()].clone(),
                    ref terms => {
                        self.translate(terms, first, 0);
                        let start = self.sums.len() as u32;
                        self.sums.extend_from_slice(&self.sides[0]);
                        Meaning::Sum(start..self.sums.len() as u32)
                    }
                };
                self.meanings.push(meaning);
            }
            self.stamp(placed, base + child.base, meanings, visit)?;
            self.meanings.truncate(meanings);
            self.sums.truncate(sums);
        }
        Ok(())
    }

    #[inline]
    fn translate(&mut self, terms: &[Term], first: usize, side: usize) {
        let (coeffs, out) = (&self.system.library.coeffs, &mut self.sides[side]);
        let field = &coeffs.field;
        out.clear();
        for term in terms {
            let coeff = coeffs[term.coeff];
            match &self.meanings[first + term.var.index()] {
                Meaning::Wire(wire) => out.push((*wire, coeff)),
                Meaning::Sum(range) => {
                    let sum = &self.sums[range.start as usize..range.end as usize];
                    out.extend(sum.iter().map(|&(wire, inner)| (wire, field.mul(inner, coeff))));
                }
            }
        }
        if !out.is_sorted_by(|a, b| a.0 < b.0) {
            out.sort_by_key(|term| term.0);
            out.dedup_by(|later, earlier| {
                let is_same = later.0 == earlier.0;
                if is_same {
                    earlier.1 = field.add(earlier.1, later.1);
                }
                is_same
            });
            out.retain(|term| !term.1.is_zero());
        }
    }
}
