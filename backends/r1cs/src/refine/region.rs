//! A unit with its children flattened into it, except those that are kept whole.

use cranelift_entity::{EntityRef, SecondaryMap};
use llzk_ir::stack;
use llzk_rows::linear::{Coeff, Table, Var};
use llzk_rows::rows::{Owner, Rows, constant_factor};
use llzk_rows::unit::{Placement, UnitId};

use super::boundaries::{Boundaries, Opened};
use crate::draft::{Draft, Origin, Place};
use crate::library::Library;

type IsWhole<'a> = &'a dyn Fn(&Placement<Place>) -> bool;

#[derive(Default)]
pub struct Region {
    pub vars: usize,
    /// This many variables come first and must stay.
    pub pinned: usize,
    /// A linear row has only `C`.
    pub rows: Rows,
    pub children: Vec<Placement<Place>>,
    /// For each child, how many rows came before it.
    pub rows_before: Vec<usize>,
    pub bindings: Table,
}

impl Region {
    /// Also gives a draft that has the region's variables and nothing else.
    pub fn of(library: &mut Library, boundaries: &mut Boundaries, id: UnitId) -> (Draft, Self) {
        const MOST_LEVELS_OPENED: usize = 4;
        let (mut opened, mut levels) = (Opened::default(), 0);
        loop {
            let (draft, region) =
                Self::with(library, &|it| boundaries.keeps_whole(&opened, it), id);
            let more =
                (levels < MOST_LEVELS_OPENED).then(|| boundaries.worth_opening(library, &region));
            let Some(more) = more.filter(|more| !more.is_empty()) else { return (draft, region) };
            opened.extend(more);
            levels += 1;
        }
    }

    /// How many terms have each variable, saturating.
    pub fn mentions(&self) -> SecondaryMap<Var, u8> {
        let mut mentions = SecondaryMap::<Var, u8>::with_capacity(self.vars);
        for term in self.rows.sides.terms().iter().chain(self.bindings.terms()) {
            mentions[term.var] = mentions[term.var].saturating_add(1);
        }
        mentions
    }

    fn with(library: &mut Library, is_whole: IsWhole, id: UnitId) -> (Draft, Self) {
        let (mut draft, mut ports, unit) =
            (Draft::new(library), Table::default(), &library.units[id]);
        ports.push(&[Var::ONE.into()]);
        for var in 1..unit.pinned {
            let slot = || Place::ITSELF.offset(unit.slots[var - unit.bound_ports]);
            let origin = if var < unit.ports.len() { Origin::Bound } else { Origin::Below(slot()) };
            ports.push(&[draft.pin(origin).into()]);
        }
        let mut region = Self { pinned: draft.pinned, ..Self::default() };
        let root = Placement { unit: id, base: Place::ITSELF, owner: Owner::ITSELF, bindings: 0 };
        region.flatten(library, is_whole, &mut draft, root, &mut ports);
        region.vars = draft.vars.len();
        (draft, region)
    }

    /// `meanings` has those of the unit's first variables, and gets the rest.
    fn flatten(
        &mut self,
        library: &mut Library,
        is_whole: IsWhole,
        draft: &mut Draft,
        Placement { unit: id, base, owner, .. }: Placement<Place>,
        meanings: &mut Table,
    ) {
        let unit = &library.units[id];
        draft.adopt(&unit.slots[meanings.len() - unit.bound_ports..], base, meanings);
        let meaning = |var: Var| &meanings[var.index()];

        let mut ports = Table::default();
        for position in 0..library.units[id].children.len() {
            let Library { units, coeffs, owners, .. } = &mut *library;
            let child = units[id].children[position];
            let placed = Placement {
                unit: child.unit,
                base: base.offset(child.base),
                owner: owners.join(owner, child.owner),
                bindings: self.bindings.len(),
            };
            ports.clear();
            let table = if is_whole(&placed) { &mut self.bindings } else { &mut ports };
            for port in 0..units[child.unit].ports.len() {
                let binding = &units[id].bindings[child.bindings + port];
                table.push(draft.sum.substitute(coeffs, binding, meaning));
            }
            if is_whole(&placed) {
                self.children.push(placed);
                self.rows_before.push(self.rows.len());
            } else if units[child.unit].total_rows > 0 {
                stack::grow(|| self.flatten(library, is_whole, draft, placed, &mut ports));
            }
        }

        let Library { units, coeffs, owners, .. } = library;
        let mut sides = [const { Vec::new() }; 3];
        for (row, inner) in units[id].rows.with_owners() {
            for (side, terms) in sides.iter_mut().zip(row) {
                draft.sum.substitute(coeffs, terms, meaning).clone_into(side);
            }
            let (row, owner) = (sides.each_ref().map(Vec::as_slice), owners.join(owner, inner));
            match constant_factor(row).filter(|_| !(row[0].is_empty() && row[1].is_empty())) {
                None => self.rows.push(row, owner),
                Some((scale, factor)) => {
                    let scale = coeffs.neg(scale);
                    draft.sum.add_scaled(coeffs, row[2], Coeff::ONE);
                    draft.sum.add_scaled(coeffs, factor, scale);
                    self.rows.push([&[], &[], draft.sum.finish()], owner);
                }
            }
        }
    }
}
