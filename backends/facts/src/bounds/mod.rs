//! The range of every variable of every unit, for what its parents know of its ports.
//!
//! A unit is analysed once with nothing given, which tells parents what it enforces, and once for
//! each distinct *context*. Ranges that a parent passes down are rounded outwards, more coarsely
//! as a unit gathers contexts, so there are few of them.

mod cases;
mod linear;
mod narrow;

use std::rc::Rc;

use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap, entity_impl};
use dashu_int::IBig;
use dashu_int::ops::{BitTest, UnsignedAbs};
use llzk_ir::stack;
use llzk_rows::linear::{Coeffs, Var};
use llzk_rows::unit::{UnitId, Units};
use rustc_hash::FxHashMap;

pub use self::narrow::{Indexed, Narrower};
use crate::range::{Integers, Range, RangeId};

/// What a later sibling proves of a shared value reaches an earlier one in the next round.
const MOST_ROUNDS: usize = 3;
/// The work on contexts, in terms: this much, and so many times the size of all units.
const FREE_WORK: usize = 1 << 22;
const WORK_PER_TERM: usize = 24;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct ContextId(u32);
entity_impl!(ContextId, "context");

/// A unit, for those of its solutions whose ports are in the given ranges.
pub struct Context {
    pub unit: UnitId,
    /// One for each port. An output has a range here only if the unit alone proves less.
    pub given: Rc<[RangeId]>,
    /// One for each variable.
    pub ranges: Box<[RangeId]>,
    /// One for each child.
    pub children: Box<[ContextId]>,
}

pub struct Bounds<'a> {
    pub units: &'a Units,
    pub integers: Integers,
    contexts: PrimaryMap<ContextId, Context>,
    by_key: FxHashMap<(UnitId, Rc<[RangeId]>), ContextId>,
    studies: SecondaryMap<UnitId, Study>,
    /// `None` once a context has been left out for lack of it.
    spare_work: Option<usize>,
}

#[derive(Clone, Default)]
struct Study {
    indexed: Option<Rc<Indexed>>,
    alone: Option<ContextId>,
    contexts: u32,
}

fn size(units: &Units, id: UnitId) -> usize {
    let unit = &units[id];
    unit.vars() + unit.rows.sides.terms().len() + unit.bindings.len()
}

impl<'a> Bounds<'a> {
    pub fn new(units: &'a Units, coeffs: Coeffs) -> Self {
        let terms: usize = units.keys().map(|id| size(units, id)).sum();
        Self {
            units,
            integers: Integers::new(coeffs),
            contexts: PrimaryMap::new(),
            by_key: FxHashMap::default(),
            studies: SecondaryMap::new(),
            spare_work: Some(FREE_WORK + WORK_PER_TERM * terms),
        }
    }

    /// The unit with nothing given, which for main is the whole circuit.
    pub fn alone(&mut self, unit: UnitId) -> ContextId {
        self.studies[unit].alone.unwrap_or_else(|| {
            let given = vec![RangeId::ANY; self.units[unit].ports.len()];
            let context = self.analyse(unit, given.into());
            *self.studies[unit].alone.insert(context)
        })
    }

    /// Whether every child was told what its parent knows. If not, ranges hold all the same, but a
    /// missing one may not mean that nothing bounds the variable.
    pub fn is_complete(&self) -> bool {
        self.spare_work.is_some()
    }

    fn context(&mut self, unit: UnitId, given: Vec<RangeId>) -> ContextId {
        if given.iter().all(|&range| range == RangeId::ANY) {
            return self.alone(unit);
        }
        let key = (unit, given.into());
        if let Some(&known) = self.by_key.get(&key) {
            return known;
        }
        self.spare_work = self.spare_work.and_then(|it| it.checked_sub(size(self.units, unit)));
        if !self.is_complete() {
            return self.alone(unit);
        }
        self.studies[unit].contexts += 1;
        let context = self.analyse(unit, Rc::clone(&key.1));
        self.by_key.insert(key, context);
        context
    }

    /// A contradiction is passed over: with no solution, any range holds.
    fn analyse(&mut self, id: UnitId, given: Rc<[RangeId]>) -> ContextId {
        let unit = &self.units[id];
        let index = || Rc::new(Indexed::new(&self.integers, &unit.rows, unit.vars()));
        let indexed = Rc::clone(self.studies[id].indexed.get_or_insert_with(index));
        let mut narrower = Narrower::new(&unit.rows, &indexed, unit.vars());
        for (port, &range) in given.iter().enumerate() {
            _ = narrower.assume(&mut self.integers, &[Var::new(port).into()], range);
        }
        let alone = unit.children.iter().map(|child| stack::grow(|| self.alone(child.unit)));
        let mut children: Box<[ContextId]> = alone.collect();
        for (child, &context) in children.iter().enumerate() {
            self.learn(&mut narrower, id, child, context);
        }
        for _ in 0..MOST_ROUNDS {
            while narrower.settle(&mut self.integers).is_err() {}
            let mut is_stable = true;
            for (child, context) in children.iter_mut().enumerate() {
                let Some(given) = self.news(&narrower, id, child, *context) else { continue };
                let told = stack::grow(|| self.context(unit.children[child].unit, given));
                if self.is_complete() && told != *context {
                    (*context, is_stable) = (told, false);
                    self.learn(&mut narrower, id, child, told);
                    while narrower.advance(&mut self.integers).is_err() {}
                }
            }
            if is_stable {
                break;
            }
        }
        while narrower.settle(&mut self.integers).is_err() {}
        let ranges = narrower.into_ranges().into();
        self.contexts.push(Context { unit: id, given, ranges, children })
    }

    /// Passes what a child proves of its ports to its parent. A range of an argument that reaches
    /// below zero is kept back: a comparison proves one of an operand that nothing else bounds.
    fn learn(&mut self, narrower: &mut Narrower, parent: UnitId, child: usize, context: ContextId) {
        let (units, parent) = (self.units, &self.units[parent]);
        let (child, ranges) = (&parent.children[child], &self.contexts[context].ranges);
        let placed = &units[child.unit];
        for (port, &range) in ranges[..placed.ports.len()].iter().enumerate().skip(1) {
            if let Some(binding) = parent.binding(child, port, units)
                && (port >= placed.bound_ports || self.integers[range].is_natural())
            {
                _ = narrower.assume(&mut self.integers, binding, range);
            }
        }
    }

    /// What to give a child, if its parent knows something that it has not been told.
    fn news(
        &mut self,
        narrower: &Narrower,
        parent: UnitId,
        child: usize,
        context: ContextId,
    ) -> Option<Vec<RangeId>> {
        let (units, parent) = (self.units, &self.units[parent]);
        let child = &parent.children[child];
        let (placed, rounding) = (&units[child.unit], self.rounding(child.unit));
        let Self { contexts, integers, .. } = self;
        let Context { given, ranges, .. } = &contexts[context];
        let mut newer: Option<Vec<RangeId>> = None;
        for port in 1..placed.ports.len() {
            let Some(binding) = parent.binding(child, port, units) else { continue };
            let known = integers.range_of(binding, |var| narrower.range(var));
            let is_arg = port < placed.bound_ports;
            // An argument is compared with what was given, since what the child proved is kept back.
            let held =
                if is_arg && !integers[ranges[port]].is_natural() { &**given } else { &**ranges };
            let held = held[port];
            if known == RangeId::ANY || known == held {
                continue;
            }
            let rounded = rounding.apply(integers, known, is_arg);
            if rounded != RangeId::ANY
                && !(held != RangeId::ANY && integers[held].is_within(&integers[rounded]))
            {
                newer.get_or_insert_with(|| given.to_vec())[port] = rounded;
            }
        }
        newer
    }

    fn rounding(&self, id: UnitId) -> Rounding {
        const MOST_ARGUMENTS: usize = 4;
        const MOST_ROWS: u64 = 1024;
        let unit = &self.units[id];
        let is_gadget = unit.bound_ports <= 1 + MOST_ARGUMENTS && unit.total_rows <= MOST_ROWS;
        match self.studies[id].contexts {
            0..64 if is_gadget => Rounding::Exact,
            0..16 => Rounding::Bits,
            0..128 if is_gadget => Rounding::Bits,
            _ => Rounding::Words,
        }
    }
}

impl std::ops::Index<ContextId> for Bounds<'_> {
    type Output = Context;

    fn index(&self, id: ContextId) -> &Context {
        &self.contexts[id]
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Rounding {
    Exact,
    /// To a number of bits.
    Bits,
    /// To one of a few numbers of bits.
    Words,
}

impl Rounding {
    /// An output that is 0 or 1 stays so, since that is how a parent demands a verdict.
    fn apply(self, integers: &mut Integers, id: RangeId, is_arg: bool) -> RangeId {
        const WORDS: [usize; 7] = [1, 8, 16, 32, 64, 128, 192];
        match id {
            _ if self == Self::Exact => return id,
            RangeId::ZERO | RangeId::ONE if !is_arg => return id,
            RangeId::ZERO | RangeId::ONE | RangeId::BIT => return RangeId::BIT,
            _ => {}
        }
        let range = &integers[id];
        let needed = [&range.low, &range.high].map(|end| end.unsigned_abs().bit_len());
        let needed = needed[0].max(needed[1]);
        let word = WORDS.into_iter().find(|&word| word >= needed && self == Self::Words);
        let high = (IBig::ONE << word.unwrap_or(needed)) - IBig::ONE;
        let rounded = Range::new(if range.is_natural() { IBig::ZERO } else { -&high }, high);
        if integers.is_narrow(&rounded) { integers.intern(rounded) } else { id }
    }
}
