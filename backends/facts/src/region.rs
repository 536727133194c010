//! An unoptimised unit with the rows of chosen descendants copied into it.

use cranelift_entity::{EntityRef, PrimaryMap, entity_impl};
use llzk_rows::linear::{Coeff, Coeffs, Sum, Table, Term, Var};
use llzk_rows::rows::{Owner, Rows, Sides, constant_factor};
use llzk_rows::unit::{UnitId, Units};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// A parent comes before its children.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FrameId(u32);
entity_impl!(FrameId, "frame");

impl FrameId {
    pub const ROOT: Self = Self(0);
}

/// Which child of which frame.
#[derive(Clone, Copy)]
pub struct Seat {
    pub parent: FrameId,
    pub position: usize,
}

/// One placement of a unit. Only an open frame has rows, children and private variables.
#[derive(Clone, Copy)]
pub struct Frame {
    pub unit: UnitId,
    /// `None` for the root.
    pub seat: Option<Seat>,
    pub is_open: bool,
    meanings: u32,
    first_child: FrameId,
}

/// The root's variables keep their numbers.
pub struct Region {
    /// A linear row has empty factors.
    pub rows: Rows,
    pub vars: usize,
    pub frames: PrimaryMap<FrameId, Frame>,
    meanings: Table,
}

impl Region {
    /// `opens` is asked about each frame but the root, in the order of their ids.
    pub fn new(
        units: &Units,
        coeffs: &mut Coeffs,
        root: UnitId,
        mut opens: impl FnMut(Seat, UnitId) -> bool,
    ) -> Self {
        let (rows, frames, meanings) = Default::default();
        let (mut region, mut sum) = (Self { rows, vars: 0, frames, meanings }, Sum::default());
        region.add_frame(units, root, None, true, 0);
        let mut next = 0;
        while let Some(&frame) = region.frames.get(FrameId::new(next)) {
            let (parent, unit) = (FrameId::new(next), &units[frame.unit]);
            next += 1;
            if !frame.is_open {
                continue;
            }
            let first = frame.meanings as usize;
            for row in unit.rows.iter() {
                let meaning = |var: Var| &region.meanings[first + var.index()];
                push_row(&mut region.rows, coeffs, &mut sum, row, meaning);
            }
            region.frames[parent].first_child = region.frames.next_key();
            // An output that no row of the child mentions has no binding, and is a variable all the same.
            let by_slot = std::cell::LazyCell::new(|| {
                FxHashMap::from_iter(unit.slots.iter().copied().zip(unit.bound_ports..))
            });
            for (position, child) in unit.children.iter().enumerate() {
                let (placed, start) = (&units[child.unit], region.meanings.len());
                for port in 0..placed.ports.len() {
                    let output;
                    let binding = match unit.binding(child, port, units) {
                        Some(binding) => binding,
                        None if port < placed.bound_ports => &[],
                        None => {
                            let slot = child.base + placed.slots[port - placed.bound_ports];
                            output = [Var::new(by_slot[&slot]).into()];
                            &output
                        }
                    };
                    let meaning = |var: Var| &region.meanings[first + var.index()];
                    region.meanings.push(sum.substitute(coeffs, binding, meaning));
                }
                let seat = Seat { parent, position };
                region.add_frame(units, child.unit, Some(seat), opens(seat, child.unit), start);
            }
        }
        region
    }

    /// The meanings of its ports are the last ones, from `start` on.
    fn add_frame(
        &mut self,
        units: &Units,
        unit: UnitId,
        seat: Option<Seat>,
        is_open: bool,
        start: usize,
    ) {
        while is_open && self.meanings.len() - start < units[unit].vars() {
            self.meanings.push(&[Var::new(self.vars).into()]);
            self.vars += 1;
        }
        let (meanings, first_child) = (start as u32, FrameId::ROOT);
        self.frames.push(Frame { unit, seat, is_open, meanings, first_child });
    }

    /// What a variable of a frame's unit is here. An argument that no row mentions is empty, like 0.
    pub fn meaning(&self, frame: FrameId, var: Var) -> &[Term] {
        &self.meanings[self.frames[frame].meanings as usize + var.index()]
    }

    /// The same, if it is one variable.
    pub fn var(&self, frame: FrameId, var: Var) -> Option<Var> {
        match *self.meaning(frame, var) {
            [Term { var, coeff: Coeff::ONE }] => Some(var),
            _ => None,
        }
    }

    /// The parent must be open.
    pub fn child(&self, Seat { parent, position }: Seat) -> FrameId {
        FrameId::new(self.frames[parent].first_child.index() + position)
    }
}

/// Adds a row with each variable replaced, as a linear one if a factor becomes constant.
pub(crate) fn push_row<'a>(
    rows: &mut Rows,
    coeffs: &mut Coeffs,
    sum: &mut Sum,
    row: Sides<'_>,
    meaning: impl Fn(Var) -> &'a [Term],
) {
    let sides = row.map(|side| SmallVec::<[Term; 4]>::from(sum.substitute(coeffs, side, &meaning)));
    let sides = sides.each_ref().map(|side| &side[..]);
    let Some((scale, factor)) = constant_factor(sides) else {
        return rows.push(sides, Owner::ITSELF);
    };
    match residue(sum, coeffs, scale, factor, sides[2]) {
        [] => {}
        linear => rows.push([&[], &[], linear], Owner::ITSELF),
    }
}

/// `C - value·B`, which is 0 where `A` has that value.
pub(crate) fn residue<'a>(
    sum: &'a mut Sum,
    coeffs: &mut Coeffs,
    value: Coeff,
    b: &[Term],
    c: &[Term],
) -> &'a [Term] {
    let scale = coeffs.neg(value);
    sum.add_scaled(coeffs, c, Coeff::ONE);
    sum.add_scaled(coeffs, b, scale);
    sum.finish()
}
