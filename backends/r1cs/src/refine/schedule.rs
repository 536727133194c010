//! An order for a region's rows, in which each fixes new variables given the earlier ones.
//!
//! When no row can go next, some variable is taken as free. A bad choice there, or anywhere here,
//! only turns a definition into a check and so loses rewrites.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, EntitySet, PrimaryMap, SecondaryMap, entity_impl};
use llzk_rows::linear::{Coeffs, Term, Var, variables};
use llzk_rows::occurrences::Occurrences;
use llzk_rows::rows::checked_bit;
use smallvec::SmallVec;

use super::region::Region;
use super::splits::{self, Weighted};
use super::zero_tests::{self, Found};
use crate::library::Library;

/// An item that waits for more variables than this frees them together, so as to scan them once.
const MOST_FREED_SINGLY: usize = 16;

pub enum Task {
    /// The variable is the only new one, and is in `C` alone.
    Row {
        row: usize,
        fixes: Option<Var>,
    },
    Split {
        row: usize,
        digits: Weighted,
    },
    Test(Found),
    Child(usize),
    Free(Vec<Var>),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct ItemId(u32);
entity_impl!(ItemId);

#[derive(Clone, Copy)]
enum Subject {
    Row(u32),
    Test(u32),
    Child(u32),
}

struct Item {
    subject: Subject,
    /// How many of its operands are not yet known: the factors, a test's subject, or the arguments.
    operands: u32,
    /// The same for a row's `C`, and for those there that cannot be digits.
    results: u32,
    non_digits: u32,
    is_done: bool,
    is_queued_as_split: bool,
    is_chased: bool,
}

pub struct Schedule<'a> {
    region: &'a Region,
    tests: Vec<Found>,
    /// For each child, the positions of its arguments' bindings.
    arguments: Vec<std::ops::Range<usize>>,
    items: PrimaryMap<ItemId, Item>,
    as_operand: Occurrences,
    as_result: Occurrences,
    known: EntitySet<Var>,
    /// The variables that a row keeps to 0 and 1. That row is no item.
    pub checked: SecondaryMap<Var, Option<u32>>,
    /// The test or the child that a variable is left to.
    producers: SecondaryMap<Var, PackedOption<ItemId>>,
    ready: Vec<ItemId>,
    /// The narrowest split of a value goes first, since it may imply the others.
    splits: BinaryHeap<Reverse<(u32, ItemId)>>,
    /// Where to look for a variable to free, from the last.
    stuck: Vec<ItemId>,
}

impl<'a> Schedule<'a> {
    pub fn new(library: &mut Library, region: &'a Region) -> Self {
        let nothing = || Occurrences::of(0, std::iter::empty);
        let arguments = region.children.iter().map(|child| {
            let inputs = &library.inputs[child.unit];
            child.bindings + inputs.start..child.bindings + inputs.end
        });
        let mut this = Self {
            region,
            arguments: arguments.collect(),
            tests: zero_tests::find(&mut library.coeffs, region),
            items: PrimaryMap::with_capacity(region.rows.len()),
            as_operand: nothing(),
            as_result: nothing(),
            known: EntitySet::new(),
            checked: SecondaryMap::new(),
            producers: SecondaryMap::new(),
            ready: Vec::new(),
            splits: BinaryHeap::new(),
            stuck: Vec::new(),
        };
        this.list_items(library);
        this.count();
        this
    }

    fn list_items(&mut self, library: &Library) {
        let region = self.region;
        let mut subjects =
            Vec::from_iter((0..region.rows.len() as u32).map(|it| Some(Subject::Row(it))));
        for (position, test) in self.tests.iter().enumerate() {
            subjects[test.inverting] = Some(Subject::Test(position as u32));
            subjects[test.annihilating] = None;
        }
        let mut children = region.children.iter().enumerate().peekable();
        for row in 0..=region.rows.len() {
            while let Some((at, child)) = children.next_if(|it| region.rows_before[it.0] == row) {
                let item = self.add(Subject::Child(at as u32));
                let end = child.bindings + library.units[child.unit].ports.len();
                for term in (self.arguments[at].end..end).flat_map(|port| &region.bindings[port]) {
                    self.producers[term.var] =
                        self.producers[term.var].expand().or(Some(item)).into();
                }
            }
            let Some(&Some(subject)) = subjects.get(row) else { continue };
            if let Some(bit) = checked_bit(&library.coeffs, region.rows.get(row)) {
                self.checked[bit].get_or_insert(row as u32);
                continue;
            }
            let item = self.add(subject);
            if let Subject::Test(test) = subject {
                self.producers[self.tests[test as usize].flag.var] = item.into();
            }
        }
    }

    fn add(&mut self, subject: Subject) -> ItemId {
        self.items.push(Item {
            subject,
            operands: 0,
            results: 0,
            non_digits: 0,
            is_done: false,
            is_queued_as_split: false,
            is_chased: false,
        })
    }

    fn count(&mut self) {
        let [mut operands, mut results] =
            [(); 2].map(|()| Vec::with_capacity(2 * self.items.len()));
        for id in self.items.keys() {
            let before = operands.len();
            self.for_each_operand(id, |var| operands.push((var, id)));
            let own = self.results(id);
            results.extend(own.iter().map(|term| (term.var, id)));
            let non_digits = own.iter().filter(|term| !self.may_be_digit(term.var)).count() as u32;
            let item = &mut self.items[id];
            item.operands = (operands.len() - before) as u32;
            (item.results, item.non_digits) = (own.len() as u32, non_digits);
        }
        [self.as_operand, self.as_result] = [operands, results].map(|pairs| {
            Occurrences::of(self.region.vars, || pairs.iter().map(|it| (it.0, it.1.index())))
        });
        self.stuck = self.items.keys().rev().collect();
        self.items.keys().rev().for_each(|id| self.enqueue(id));
    }

    fn for_each_operand(&self, id: ItemId, mut visit: impl FnMut(Var)) {
        let mut all = |terms: &[Term]| variables(terms).iter().for_each(|term| visit(term.var));
        match self.items[id].subject {
            Subject::Row(row) => {
                self.region.rows.get(row as usize)[..2].iter().for_each(|it| all(it))
            }
            Subject::Test(test) => all(self.tests[test as usize].subject(&self.region.rows)),
            Subject::Child(child) => {
                self.arguments[child as usize]
                    .clone()
                    .for_each(|it| all(&self.region.bindings[it]));
            }
        }
    }

    fn results(&self, id: ItemId) -> &'a [Term] {
        match self.items[id].subject {
            Subject::Row(row) => variables(self.region.rows.get(row as usize)[2]),
            Subject::Test(_) | Subject::Child(_) => &[],
        }
    }

    fn may_be_digit(&self, var: Var) -> bool {
        self.checked[var].is_some() && self.producers[var].is_none()
    }

    pub fn is_known(&self, var: Var) -> bool {
        var == Var::ONE || self.known.contains(var)
    }

    /// The variable must not be known yet.
    pub fn know(&mut self, var: Var) {
        self.known.insert(var);
        let touched = self.ready.len();
        for id in self.as_operand.of_var(var).map(ItemId::new) {
            self.items[id].operands -= 1;
            self.ready.push(id);
        }
        let is_non_digit = !self.may_be_digit(var);
        for id in self.as_result.of_var(var).map(ItemId::new) {
            self.items[id].results -= 1;
            self.items[id].non_digits -= u32::from(is_non_digit);
            self.ready.push(id);
        }
        let touched: SmallVec<[ItemId; 16]> = self.ready.drain(touched..).collect();
        touched.into_iter().rev().for_each(|id| self.enqueue(id));
    }

    fn enqueue(&mut self, id: ItemId) {
        let item = &mut self.items[id];
        if item.is_done || item.operands > 0 {
        } else if item.results <= 1 {
            self.ready.push(id);
        } else if item.non_digits == 0 && !std::mem::replace(&mut item.is_queued_as_split, true) {
            self.splits.push(Reverse((item.results, id)));
        }
    }

    /// The caller must make known each variable that the task gives a value.
    pub fn next(&mut self, coeffs: &Coeffs) -> Option<Task> {
        loop {
            let (id, task) = if let Some(id) = self.ready.pop() {
                (id, self.ordinary(id))
            } else if let Some(Reverse((_, id))) = self.splits.pop() {
                self.items[id].is_queued_as_split = false;
                (id, self.split(coeffs, id))
            } else {
                return self.free().map(Task::Free);
            };
            if task.is_some() {
                self.items[id].is_done = true;
                return task;
            }
        }
    }

    fn unknown_results(&self, id: ItemId) -> impl Iterator<Item = Term> {
        self.results(id).iter().copied().filter(|term| !self.is_known(term.var))
    }

    fn ordinary(&self, id: ItemId) -> Option<Task> {
        (!self.items[id].is_done).then_some(())?;
        match self.items[id].subject {
            Subject::Test(test) => Some(Task::Test(self.tests[test as usize])),
            Subject::Child(child) => Some(Task::Child(child as usize)),
            Subject::Row(row) => {
                let fixes = self.unknown_results(id).next().map(|term| term.var);
                let is_free_to = fixes.is_none_or(|var| self.producers[var].is_none());
                is_free_to.then_some(Task::Row { row: row as usize, fixes })
            }
        }
    }

    fn split(&self, coeffs: &Coeffs, id: ItemId) -> Option<Task> {
        let Item { subject: Subject::Row(row), is_done: false, results, .. } = self.items[id]
        else {
            return None;
        };
        let is_linear = self.region.rows.get(row as usize)[0].is_empty();
        // With more digits than that, two settings of them could have the same sum.
        (is_linear && (results as usize) < coeffs.field.bits()).then_some(())?;
        let digits = splits::weigh(coeffs, self.unknown_results(id).collect())?;
        Some(Task::Split { row: row as usize, digits })
    }

    /// What the first unfinished item waits for, unless a test or a child is to give it.
    fn free(&mut self) -> Option<Vec<Var>> {
        loop {
            let id = *self.stuck.last()?;
            if self.items[id].is_done {
                self.stuck.pop();
                continue;
            }
            self.items[id].is_chased = true;
            let mut wanted = Vec::new();
            self.for_each_operand(id, |var| wanted.extend((!self.is_known(var)).then_some(var)));
            if wanted.is_empty() {
                wanted.extend(self.unknown_results(id).map(|term| term.var));
            }
            let producers = wanted.iter().rev().filter_map(|&var| self.producers[var].expand());
            let depth = self.stuck.len();
            self.stuck.extend(producers.filter(|&it| !self.items[it].is_chased));
            if self.stuck.len() > depth {
                continue;
            }
            if wanted.iter().any(|&var| !self.may_be_digit(var)) {
                wanted.retain(|&var| !self.may_be_digit(var));
            }
            if wanted.len() <= MOST_FREED_SINGLY {
                wanted.truncate(1);
            }
            return Some(wanted);
        }
    }
}
