//! Which subcomponents the constraints come from.

use cranelift_entity::SecondaryMap;
use indexmap::IndexMap;
use llzk_eval::InstanceId;
use llzk_rows::rows::Owner;
use llzk_rows::unit::UnitId;
use rustc_hash::FxBuildHasher;

use crate::lower::System;

/// The number of rows that each chain of subcomponents states itself.
type Costs = IndexMap<Vec<InstanceId>, u64, FxBuildHasher>;

impl System {
    /// Each chain of instances below main, with the rows that its last one states after
    /// simplification, over all its occurrences. The empty chain is main itself.
    pub fn costs(&self) -> impl Iterator<Item = (Vec<InstanceId>, u64)> + use<> {
        let mut known = SecondaryMap::new();
        self.add_costs(self.main, &mut known);
        known[self.main].take().into_iter().flatten()
    }

    fn add_costs(&self, id: UnitId, known: &mut SecondaryMap<UnitId, Option<Costs>>) {
        if known[id].is_some() {
            return;
        }
        let (unit, owners) = (&self.library.units[id], &self.library.owners);
        // With no unit, these are rows; with one, they are placements of it.
        let mut counts = IndexMap::<(Owner, Option<UnitId>), u64, FxBuildHasher>::default();
        let rows = unit.rows.owners.iter().map(|&owner| (owner, None));
        rows.chain(unit.children.iter().map(|child| (child.owner, Some(child.unit))))
            .for_each(|key| *counts.entry(key).or_default() += 1);

        let mut costs = Costs::default();
        for ((owner, child), count) in counts {
            let mut add = |below: &[InstanceId], rows: u64| {
                *costs.entry([owners.chain(owner), below].concat()).or_default() += count * rows
            };
            match child {
                None => add(&[], 1),
                Some(child) => {
                    self.add_costs(child, known);
                    known[child].iter().flatten().for_each(|(below, &rows)| add(below, rows));
                }
            }
        }
        known[id] = Some(costs);
    }
}
