//! Which placements are kept whole, so that their unit is refined once for all of them.
//!
//! This trades the time of a build against the rewrites that would cross a boundary. No choice here
//! can change what the rows allow.

use cranelift_entity::{EntityRef, EntitySet, SecondaryMap};
use llzk_ir::stack;
use llzk_rows::linear::{Term, Var, variables};
use llzk_rows::rows::checked_bit;
use llzk_rows::unit::{Placement, UnitId};
use rustc_hash::{FxHashMap, FxHashSet};

use super::region::Region;
use crate::Slot;
use crate::draft::Place;
use crate::library::Library;

/// The rows that flattening may repeat in all, which bounds the memory of a build.
const MOST_REPEATED_ROWS: u64 = 1 << 22;

/// The rows of all placements that are opened because they look redundant.
const MOST_OPENED_ROWS: u64 = 1 << 20;

pub struct Boundaries {
    whole: EntitySet<UnitId>,
    spare_rows: u64,
    split_arguments: SecondaryMap<UnitId, Option<Vec<usize>>>,
}

/// Placements of a region that are flattened although their units are kept whole elsewhere.
pub type Opened = FxHashSet<(UnitId, Slot)>;

impl Boundaries {
    /// Keeps whole the large units that have many copies.
    pub fn new(library: &Library, main: UnitId) -> Self {
        let mut this = Self {
            whole: EntitySet::new(),
            spare_rows: MOST_OPENED_ROWS,
            split_arguments: SecondaryMap::new(),
        };
        let (mut copies, mut repeated) = (SecondaryMap::<UnitId, u64>::new(), 0);
        copies[main] = 1;
        // A child is older than its parent.
        for (id, unit) in library.units.iter().rev() {
            let spared = copies[id].saturating_sub(1).saturating_mul(unit.total_rows);
            let own = copies[id].saturating_sub(1).saturating_mul(unit.rows.len() as u64);
            if own > MOST_REPEATED_ROWS - repeated || this.is_worth_a_boundary(library, id, spared)
            {
                this.whole.insert(id);
                copies[id] = 1;
            } else {
                repeated += own;
            }
            for child in &unit.children {
                copies[child.unit] = copies[child.unit].saturating_add(copies[id]);
            }
        }
        this
    }

    /// The more a boundary may lose, the more rows it must spare the optimiser. Most is lost where a
    /// unit has few rows for each port, and where it splits words that its parent has as bits.
    fn is_worth_a_boundary(&mut self, library: &Library, id: UnitId, spared_rows: u64) -> bool {
        let unit = &library.units[id];
        let rows_per_port = unit.total_rows / unit.ports.len() as u64;
        match spared_rows.checked_ilog2() {
            None | Some(..17) => false,
            Some(21..) => true,
            _ if unit.total_rows < 64 || rows_per_port == 0 => false,
            Some(19..) if rows_per_port >= 8 => true,
            _ => rows_per_port >= 64 || self.split_arguments(library, id).is_empty(),
        }
    }

    pub fn keeps_whole(&self, opened: &Opened, child: &Placement<Place>) -> bool {
        self.whole.contains(child.unit) && !opened.contains(&(child.unit, child.base.slot))
    }

    /// The region's children that may repeat another's work, or whose results nothing reads.
    pub fn worth_opening(&mut self, library: &Library, region: &Region) -> Opened {
        let mut wanted = unread(library, region);
        let mut first_with = FxHashMap::<(UnitId, Vec<&[Term]>), usize>::default();
        for (position, child) in region.children.iter().enumerate() {
            let all = Vec::from_iter(library.inputs[child.unit].clone());
            // Work on some of the arguments alone, such as a key schedule, starts by splitting them.
            let split = self.split_arguments(library, child.unit);
            let halves = split.chunks(split.len().div_ceil(2).max(1));
            for ports in halves.filter(|half| 4 * half.len() >= all.len()).chain([&all[..]]) {
                let bindings = Vec::from_iter(
                    ports.iter().map(|port| &region.bindings[child.bindings + port]),
                );
                if bindings.iter().any(|binding| !variables(binding).is_empty()) {
                    let first = *first_with.entry((child.unit, bindings)).or_insert(position);
                    wanted.extend([first, position].into_iter().filter(|_| first != position));
                }
            }
        }
        let mut opened = Opened::default();
        for child in wanted.into_iter().map(|position| region.children[position]) {
            if let Some(rest) = self.spare_rows.checked_sub(library.units[child.unit].total_rows)
                && opened.insert((child.unit, child.base.slot))
            {
                self.spare_rows = rest;
            }
        }
        opened
    }

    /// The arguments that a unit, or one below it, splits into bits as they are.
    fn split_arguments(&mut self, library: &Library, id: UnitId) -> Vec<usize> {
        if let Some(known) = &self.split_arguments[id] {
            return known.clone();
        }
        let (unit, mut bits, mut split) = (&library.units[id], EntitySet::<Var>::new(), Vec::new());
        bits.extend(unit.rows.iter().filter_map(|row| checked_bit(&library.coeffs, row)));
        for [_, _, terms] in unit.rows.iter().filter(|row| row[0].is_empty()) {
            let mut others = variables(terms).iter().filter(|term| !bits.contains(term.var));
            split
                .extend(others.next().filter(|_| others.next().is_none()).map(|it| it.var.index()));
        }
        for child in &unit.children {
            for port in stack::grow(|| self.split_arguments(library, child.unit)) {
                if let [only] = variables(&unit.bindings[child.bindings + port]) {
                    split.push(only.var.index());
                }
            }
        }
        split.retain(|var| library.inputs[id].contains(var));
        split.sort_unstable();
        split.dedup();
        self.split_arguments[id].insert(split).clone()
    }
}

/// The positions of the children that have results, none of which anything else mentions.
fn unread(library: &Library, region: &Region) -> Vec<usize> {
    if region.children.is_empty() {
        return Vec::new();
    }
    let mentions = region.mentions();
    let is_unread = |&position: &usize| {
        let child = &region.children[position];
        let results = library.inputs[child.unit].end..library.units[child.unit].ports.len();
        let is_lone = |port| match variables(&region.bindings[child.bindings + port]) {
            [only] => only.var.index() >= region.pinned && mentions[only.var] == 1,
            _ => false,
        };
        !results.is_empty() && results.into_iter().all(is_lone)
    };
    (0..region.children.len()).filter(is_unread).collect()
}
