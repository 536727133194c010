//! Choosing the children whose rows may bear on a doubt.

use std::collections::VecDeque;

use cranelift_entity::{EntityRef, EntitySet};
use llzk_rows::linear::{Var, variables};
use llzk_rows::occurrences::Occurrences;
use llzk_rows::unit::{Unit, Units};

/// The rows of one child, and of all together.
const LARGEST: u64 = 4000;
const MOST_ROWS: u64 = 50_000;

/// For each child, whether it is among the small ones that are nearest to the variables and to the
/// children at `positions`.
pub fn nearby_children(
    units: &Units,
    unit: &Unit,
    vars: impl Iterator<Item = Var>,
    positions: impl Iterator<Item = usize>,
) -> Vec<bool> {
    let ports = |position: usize| {
        let child = &unit.children[position];
        let bindings =
            (1..units[child.unit].ports.len()).map(|port| &unit.bindings[child.bindings + port]);
        bindings.flat_map(variables).map(|term| term.var)
    };
    let children = || (0..unit.children.len()).flat_map(|at| ports(at).map(move |var| (var, at)));
    let (in_children, in_rows) =
        (Occurrences::of(unit.vars(), children), Occurrences::new(&unit.rows, unit.vars()));
    let (mut seen, mut is_read) = (EntitySet::new(), vec![false; unit.rows.len()]);
    let mut is_new = |var: &Var| var.index() > 0 && seen.insert(*var);
    let mut pending: VecDeque<Var> =
        vars.chain(positions.flat_map(ports)).filter(&mut is_new).collect();
    let (mut is_near, mut spare) = (vec![false; unit.children.len()], MOST_ROWS);
    while let Some(var) = pending.pop_front().filter(|_| spare > 0) {
        for position in in_children.of_var(var) {
            let rows = units[unit.children[position].unit].total_rows;
            if !is_near[position] && rows <= LARGEST && spare > 0 {
                (is_near[position], spare) = (true, spare.saturating_sub(rows));
                pending.extend(ports(position).filter(&mut is_new));
            }
        }
        for row in in_rows.of_var(var).filter(|&row| !std::mem::replace(&mut is_read[row], true)) {
            let terms = unit.rows.get(row).into_iter().flatten();
            pending.extend(terms.map(|term| term.var).filter(&mut is_new));
        }
    }
    is_near
}
