//! Narrowing the range of each term until the facts give no more.
//!
//! Equal terms share one range. When it narrows, the terms that have it and those that use them are
//! looked at again, a bounded number of times, so the work is linear. Every step is sound by itself.
//!
//! A range stands for its integers modulo the prime. That of an integer, which may be wider than the
//! field, is either unknown or within `0..p`, and then holds the integer's bits as they are.

use std::collections::VecDeque;

use cranelift_entity::{EntityRef, EntitySet, SecondaryMap};
use dashu_int::IBig;
use llzk_dialects::scalar::{Sort, Width};
use llzk_facts::range::{Integers, Range, RangeId, unsigned};
use petgraph::unionfind::UnionFind;

use super::terms::{Fact, Term, TermId, Terms};

/// How often a range that narrows is passed on. `x < y` with `y < x` would take p rounds.
const ROUNDS: u8 = 16;

pub struct Solver<'a> {
    pub terms: &'a Terms,
    pub integers: &'a mut Integers,
    /// Then any interval is sound, and each stays as it was before it would have become empty.
    pub is_contradictory: bool,
    classes: Vec<u32>,
    /// For the term that stands for each class.
    ranges: SecondaryMap<TermId, RangeId>,
    rounds: SecondaryMap<TermId, u8>,
    /// Each class with each term to look at when it narrows, sorted.
    watchers: Vec<(TermId, TermId)>,
    queue: VecDeque<TermId>,
    queued: EntitySet<TermId>,
}

impl<'a> Solver<'a> {
    pub fn new(terms: &'a Terms, integers: &'a mut Integers) -> Self {
        let mut classes = UnionFind::new(terms.all.len());
        for fact in &terms.facts {
            // A constant would join terms that have nothing else to do with each other.
            if let Fact::Equal(sides @ [a, b]) = *fact
                && sides.iter().all(|&side| terms.value(side).is_none())
            {
                classes.union(a.as_u32(), b.as_u32());
            }
        }
        let (ranges, rounds, watchers, queue, queued) = Default::default();
        let classes = classes.into_labeling();
        Self {
            terms,
            integers,
            is_contradictory: false,
            classes,
            ranges,
            rounds,
            watchers,
            queue,
            queued,
        }
    }

    pub fn solve(&mut self) {
        let terms = self.terms;
        for term in terms.all.keys() {
            if let Some(value) = terms.value(term) {
                self.narrow_unsigned(term, Range::point(unsigned(value)));
            } else if terms.sort(term) == Sort::BOOL {
                self.narrow_to(term, RangeId::BIT);
            }
        }
        for &fact in &terms.facts {
            match fact {
                Fact::Within(term, range) => self.narrow_to(term, range),
                Fact::Equal([a, b]) => self.equate(a, b),
            }
        }
        let is_compound =
            |&term: &TermId| matches!(terms.all[term], Term::Apply { .. } | Term::Select { .. });
        for term in terms.all.keys().filter(is_compound) {
            let watched =
                terms.operands(term).filter(|&it| terms.value(it).is_none()).chain([term]);
            self.watchers
                .extend(watched.map(|it| (TermId::from_u32(self.classes[it.index()]), term)));
            self.queue.push_back(term);
            self.queued.insert(term);
        }
        self.watchers.sort_unstable();
        self.rounds.clear();
        while let Some(term) = self.queue.pop_front() {
            self.queued.remove(term);
            self.revise(term);
        }
    }

    pub fn class(&self, term: TermId) -> TermId {
        TermId::from_u32(self.classes[term.index()])
    }

    pub fn range(&self, term: TermId) -> RangeId {
        self.ranges[self.class(term)]
    }

    /// The integers that stand for a term, unless nothing is known.
    pub fn modular(&self, term: TermId) -> Option<&Range> {
        Some(self.range(term))
            .filter(|&range| range != RangeId::ANY)
            .map(|range| &self.integers[range])
    }

    /// The least and the greatest value of a term, as comparisons order them.
    pub fn unsigned(&self, term: TermId) -> Range {
        if let Some(value) = self.terms.value(term) {
            return Range::point(unsigned(value));
        }
        let unwrapped = self.modular(term).and_then(|range| self.unwrapped(range));
        unwrapped.unwrap_or_else(|| Range::new(0, self.modulus(term) - 1))
    }

    /// The same elements within `0..p`, unless they include both p - 1 and 0.
    pub fn unwrapped(&self, range: &Range) -> Option<Range> {
        let low = unsigned(self.integers.element(&range.low));
        let high = &low + range.width();
        (high < self.integers.prime).then_some(Range { low, high })
    }

    pub fn modulus(&self, term: TermId) -> IBig {
        match self.terms.sort(term) {
            Sort::Felt => self.integers.prime.clone(),
            Sort::Int(width) => IBig::ONE << u32::from(width) as usize,
        }
    }

    pub fn equate(&mut self, a: TermId, b: TermId) {
        self.narrow_to(a, self.range(b));
        self.narrow_to(b, self.range(a));
    }

    pub fn narrow_to(&mut self, term: TermId, range: RangeId) {
        match self.range(term) {
            old if range == RangeId::ANY || range == old => {}
            RangeId::ANY => self.set(term, range),
            _ => self.narrow(term, self.integers[range].clone()),
        }
    }

    /// The term is congruent to one of these integers.
    pub fn narrow(&mut self, term: TermId, range: Range) {
        if range.width() + 1 >= self.integers.prime {
            return;
        }
        match self.integers.meet(self.range(term), range) {
            Ok(narrower) => self.set(term, narrower),
            Err(_) => self.is_contradictory = true,
        }
    }

    /// The term's unsigned value is one of these integers.
    pub fn narrow_unsigned(&mut self, term: TermId, Range { low, high }: Range) {
        let old = self.unsigned(term);
        let new = Range::new(low.max(old.low), high.min(old.high));
        if new.low > new.high {
            self.is_contradictory = true;
        } else if new.high < self.integers.prime {
            self.narrow(term, new);
        }
    }

    /// Whether the term's range is one of integers, and not of their residues.
    pub fn is_wide_integer(&self, term: TermId) -> bool {
        matches!(self.terms.sort(term), Sort::Int(width) if width != Width::BOOL)
    }

    fn set(&mut self, term: TermId, range: RangeId) {
        let class = self.class(term);
        if std::mem::replace(&mut self.ranges[class], range) == range
            || self.rounds[class] == ROUNDS
        {
            return;
        }
        self.rounds[class] += 1;
        let start = self.watchers.partition_point(|&(watched, _)| watched < class);
        for &(_, watcher) in
            self.watchers[start..].iter().take_while(|(watched, _)| *watched == class)
        {
            if self.queued.insert(watcher) {
                self.queue.push_back(watcher);
            }
        }
    }
}
