//! Finding, by search over a tiny field, everything that a constraint system lets a prover claim.

use std::collections::BTreeSet;

use llzk_ir::field::{Felt, Field};
use llzk_r1cs::System;

use crate::harness::{Built, Row, holds, tuples};

/// The outputs followed by the inputs, for every witness.
pub type Relation = BTreeSet<Vec<Felt>>;

pub fn relation(built: &Built) -> Relation {
    relation_of(&built.system, &built.rows)
}

/// For any rows over the system's wires.
pub fn relation_of(system: &System, rows: &[Row]) -> Relation {
    let (field, counts) = (system.field(), system.counts);
    let interface = (counts.public_outputs + counts.public_inputs + counts.private_inputs) as usize;
    let has_witness = |claim: &Vec<Felt>| {
        let mut wires = vec![None; counts.wires as usize];
        std::iter::once(&Felt::ONE)
            .chain(claim)
            .zip(&mut wires)
            .for_each(|(value, wire)| *wire = Some(*value));
        extend(&field, &rows.iter().collect::<Vec<_>>(), &mut wires)
    };
    tuples(&field, interface).filter(has_witness).collect()
}

fn unknowns(row: &Row, wires: &[Option<Felt>]) -> BTreeSet<usize> {
    row.iter()
        .flatten()
        .map(|term| term.0.as_u32() as usize)
        .filter(|&wire| wires[wire].is_none())
        .collect()
}

/// Whether the unknown wires can be chosen to satisfy the rows.
fn extend(field: &Field, rows: &[&Row], wires: &mut [Option<Felt>]) -> bool {
    let mut open = Vec::new();
    // The wire with the fewest values left, or failing that one from the shortest row.
    let mut best: Option<((usize, usize), usize, Vec<Felt>)> = None;
    for &row in rows {
        let unknown = unknowns(row, wires);
        let Some(&wire) = unknown.first() else {
            if holds(field, row, |wire| wires[wire].unwrap()) {
                continue;
            }
            return false;
        };
        let fits = |&value: &Felt| {
            unknown.len() > 1 || holds(field, row, |other| wires[other].unwrap_or(value))
        };
        let values: Vec<Felt> =
            (0..field.prime().low_word()).map(Felt::from).filter(fits).collect();
        // A wire that only this row mentions can take any value that fits, with no need to try each.
        let mentions =
            |row: &&&Row| row.iter().flatten().any(|term| term.0.as_u32() as usize == wire);
        if unknown.len() == 1 && values.len() > 1 && rows.iter().filter(mentions).count() == 1 {
            continue;
        }
        open.push(row);
        let cost = (values.len(), if unknown.len() == 1 { usize::MAX } else { unknown.len() });
        if best.as_ref().is_none_or(|best| cost < best.0) {
            best = Some((cost, wire, values));
        }
    }
    let Some((_, wire, values)) = best else { return true };
    let found = values.into_iter().any(|value| {
        wires[wire] = Some(value);
        extend(field, &open, wires)
    });
    wires[wire] = None;
    found
}
