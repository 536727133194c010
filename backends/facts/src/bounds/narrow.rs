//! Narrowing the ranges of variables, row by row, until nothing changes.

use std::collections::VecDeque;

use cranelift_entity::{EntityRef, SecondaryMap};
use dashu_int::IBig;
use llzk_rows::linear::{Coeff, Sum, Term, Var, variables};
use llzk_rows::occurrences::Occurrences;
use llzk_rows::rows::{Rows, Sides};
use smallvec::SmallVec;

use super::cases::{Cases, LONGEST_ROW};
use super::linear::{Findings, deduce};
use crate::bits::{checked_bits, zero_tests};
use crate::range::{Contradiction, Integers, Range, RangeId};
use crate::region;

/// Rows can narrow each other by one at a time, so each term is read only about this often.
const FUEL_PER_TERM: usize = 24;
const DEEPEST_DEFINITION: u32 = 2;

/// Rows, with what is known of them before any assumption.
pub struct Indexed {
    pub occurrences: Occurrences,
    bits: Vec<Var>,
    /// The rows that say more than those bits do.
    telling: Vec<bool>,
}

impl Indexed {
    pub fn new(integers: &Integers, rows: &Rows, vars: usize) -> Self {
        let (mut bits, mut telling) = (Vec::new(), vec![true; rows.len()]);
        for (bit, row) in checked_bits(&integers.coeffs, rows) {
            bits.push(bit);
            telling[row] = false;
        }
        bits.extend(zero_tests(&integers.coeffs, rows).iter().map(|test| test.flag));
        Self { occurrences: Occurrences::new(rows, vars), bits, telling }
    }
}

/// Every solution within the ranges that were assumed is within the present ones.
pub struct Narrower<'a> {
    rows: &'a Rows,
    indexed: &'a Indexed,
    ranges: Vec<RangeId>,
    /// The earlier ranges, while something is only supposed.
    trail: Option<Vec<(Var, RangeId)>>,
    definitions: SecondaryMap<Var, Option<u32>>,
    /// For each row, how many of its terms have no range.
    unbounded: Vec<u32>,
    soon: VecDeque<usize>,
    /// Long rows wait, or each of their variables would have them read again.
    later: VecDeque<usize>,
    waits: Vec<Wait>,
    fuel: usize,
    sum: Sum,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Wait {
    No,
    Later,
    Soon,
}

fn length(sides: Sides<'_>) -> usize {
    sides.iter().map(|side| side.len()).sum()
}

impl<'a> Narrower<'a> {
    pub fn new(rows: &'a Rows, indexed: &'a Indexed, vars: usize) -> Self {
        let mut ranges = vec![RangeId::ANY; vars];
        indexed.bits.iter().for_each(|bit| ranges[bit.index()] = RangeId::BIT);
        ranges[Var::ONE.index()] = RangeId::ONE;
        let is_open = |term: &&Term| ranges[term.var.index()] == RangeId::ANY;
        let open = |sides: Sides<'_>| sides.into_iter().flatten().filter(is_open).count() as u32;
        let mut narrower = Self {
            rows,
            indexed,
            unbounded: rows.iter().map(open).collect(),
            ranges,
            trail: None,
            definitions: SecondaryMap::new(),
            soon: VecDeque::new(),
            later: VecDeque::new(),
            waits: vec![Wait::No; rows.len()],
            fuel: FUEL_PER_TERM * rows.sides.terms().len(),
            sum: Sum::default(),
        };
        (0..rows.len()).for_each(|row| narrower.wake(row, true));
        narrower
    }

    pub fn range(&self, var: Var) -> RangeId {
        self.ranges[var.index()]
    }

    pub fn into_ranges(self) -> Vec<RangeId> {
        self.ranges
    }

    /// Takes it as given that a combination is in a range.
    pub fn assume(
        &mut self,
        integers: &mut Integers,
        terms: &[Term],
        range: RangeId,
    ) -> Result<(), Contradiction> {
        if self.trail.is_some() {
            self.fuel = FUEL_PER_TERM * self.rows.sides.terms().len();
        }
        match *terms {
            _ if range == RangeId::ANY => Ok(()),
            [Term { var, coeff: Coeff::ONE }] if self.range(var) == range => Ok(()),
            [Term { var, coeff: Coeff::ONE }] if self.range(var) == RangeId::ANY => {
                self.set(var, range);
                Ok(())
            }
            _ => {
                let total = integers[range].clone();
                let findings = deduce(integers, |var| self.range(var), terms, &total)?;
                self.accept(integers, findings)
            }
        }
    }

    /// Runs `inquiry`, which may assume things and call this again, and then forgets all of it.
    pub fn supposing<T>(&mut self, inquiry: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.trail.replace(Vec::new());
        let fuel = self.fuel;
        let answer = inquiry(self);
        self.fuel = fuel;
        for row in self.soon.drain(..).chain(self.later.drain(..)) {
            self.waits[row] = Wait::No;
        }
        let trail = std::mem::replace(&mut self.trail, outer).unwrap_or_default();
        for (var, range) in trail.into_iter().rev() {
            self.ranges[var.index()] = range;
            if range == RangeId::ANY {
                self.indexed.occurrences.of_var(var).for_each(|row| self.unbounded[row] += 1);
            }
        }
        answer
    }

    /// Follows the short rows, and those that can give a variable its first range.
    pub fn advance(&mut self, integers: &mut Integers) -> Result<(), Contradiction> {
        while let Some(row) = self.soon.pop_front() {
            self.visit(integers, row)?;
        }
        Ok(())
    }

    /// Follows every row.
    pub fn settle(&mut self, integers: &mut Integers) -> Result<(), Contradiction> {
        while let Some(row) = self.soon.pop_front().or_else(|| self.later.pop_front()) {
            self.visit(integers, row)?;
        }
        Ok(())
    }

    fn wake(&mut self, row: usize, is_news: bool) {
        let sides @ [a, ..] = self.rows.get(row);
        let wait = match self.unbounded[row] {
            _ if !self.indexed.telling[row] => Wait::No,
            // A product may still tell something, since a factor can be 0.
            2.. if a.is_empty() => Wait::No,
            0..2 if is_news => Wait::Soon,
            _ if length(sides) <= LONGEST_ROW => Wait::Soon,
            _ => Wait::Later,
        };
        if wait > self.waits[row] {
            self.waits[row] = wait;
            if wait == Wait::Soon { &mut self.soon } else { &mut self.later }.push_back(row);
        }
    }

    fn set(&mut self, var: Var, range: RangeId) {
        let old = std::mem::replace(&mut self.ranges[var.index()], range);
        if old == range {
            return;
        }
        self.trail.iter_mut().for_each(|trail| trail.push((var, old)));
        for row in self.indexed.occurrences.of_var(var) {
            self.unbounded[row] -= u32::from(old == RangeId::ANY);
            self.wake(row, old == RangeId::ANY);
        }
    }

    fn accept(&mut self, integers: &mut Integers, findings: Findings) -> Result<(), Contradiction> {
        for (var, range) in findings {
            let narrower = integers.meet(self.range(var), range)?;
            self.set(var, narrower);
        }
        Ok(())
    }

    fn visit(&mut self, integers: &mut Integers, row: usize) -> Result<(), Contradiction> {
        let sides = self.rows.get(row);
        let is_due = std::mem::replace(&mut self.waits[row], Wait::No) != Wait::No;
        let Some(fuel) = self.fuel.checked_sub(length(sides)).filter(|_| is_due) else {
            return Ok(());
        };
        self.fuel = fuel;
        let subject = self.subject(row);
        if self.copy(integers, sides) {
            return Ok(());
        }
        let findings = self.deduce_from(integers, sides)?;
        self.accept(integers, findings)?;
        subject.map_or(Ok(()), |subject| self.refine(integers, subject, row))
    }

    /// Most rows at `-O0` say that two variables are equal. Returns whether this is one, and needs
    /// no arithmetic.
    fn copy(&mut self, integers: &Integers, sides: Sides<'_>) -> bool {
        let [[], _, &[first, second]] = sides else { return false };
        let signs = [first.coeff.min(second.coeff), first.coeff.max(second.coeff)];
        if signs != [Coeff::ONE, integers.coeffs.minus_one] {
            return false;
        }
        match [first.var, second.var].map(|var| self.range(var)) {
            [RangeId::ANY, known] => self.set(first.var, known),
            [known, RangeId::ANY] => self.set(second.var, known),
            [ours, theirs] => return ours == theirs,
        }
        true
    }

    /// The variable that a short row gives as a polynomial in others that have ranges.
    fn subject(&mut self, row: usize) -> Option<Var> {
        let sides @ [.., c] = self.rows.get(row);
        (self.unbounded[row] <= 1 && length(sides) <= LONGEST_ROW && self.trail.is_none())
            .then_some(())?;
        let is_subject = |var: &Var| match self.unbounded[row] {
            0 => self.definitions[*var] == Some(row as u32),
            _ => self.range(*var) == RangeId::ANY,
        };
        let subject = variables(c).iter().map(|term| term.var).find(is_subject)?;
        self.definitions[subject] = Some(row as u32);
        Some(subject)
    }

    /// Looks through the definitions of a row's other variables, if intervals gave a poor range.
    fn refine(
        &mut self,
        integers: &mut Integers,
        subject: Var,
        row: usize,
    ) -> Result<(), Contradiction> {
        let is_poor = !matches!(self.range(subject), RangeId::ZERO | RangeId::ONE | RangeId::BIT);
        let has_product = |row: u32| !self.rows.get(row as usize)[0].is_empty();
        let others = || self.rows.get(row).into_iter().flatten().filter(|term| term.var != subject);
        // A selection among values of one range cannot do better than that range.
        let is_kept = || others().any(|term| self.range(term.var) == self.range(subject));
        if !is_poor
            || is_kept()
            || !others().any(|term| self.definitions[term.var].is_some_and(has_product))
        {
            return Ok(());
        }
        let Self { rows, ranges, definitions, sum, .. } = self;
        let mut cases = Cases { integers, rows, ranges, definitions, sum, fixed: SmallVec::new() };
        let range = cases.range(subject, row, DEEPEST_DEFINITION);
        self.accept(integers, range.map(|range| (subject, range)).into_iter().collect())
    }

    fn deduce_from(
        &mut self,
        integers: &mut Integers,
        [a, b, c]: Sides<'_>,
    ) -> Result<Findings, Contradiction> {
        let (zero, ranges) = (Range::point(IBig::ZERO), &self.ranges);
        let range_of = |var: Var| ranges[var.index()];
        if a.is_empty() {
            return deduce(integers, range_of, c, &zero);
        }
        let factors = [(a, b, integers.sum(a, range_of)), (b, a, integers.sum(b, range_of))];
        let is_zero = integers.sum(c, range_of).is_some_and(|product| product == zero);
        for (_, other, range) in &factors {
            match range {
                Some(range) if range.is_point() => {
                    let residue = residue(&mut self.sum, integers, &range.low, other, c);
                    return deduce(integers, range_of, residue, &zero);
                }
                Some(range) if is_zero && integers.excludes_zero(range) => {
                    return deduce(integers, range_of, other, &zero);
                }
                _ => {}
            }
        }
        for (own, other, _) in &factors {
            let mut open = own.iter().filter(|term| !integers[range_of(term.var)].is_point());
            if let (Some(only), None) = (open.next(), open.next())
                && range_of(only.var) == RangeId::BIT
            {
                return self.split(integers, only.var, [own, other, c]);
            }
        }
        match factors {
            [(.., Some(left)), (.., Some(right))] => {
                deduce(integers, range_of, c, &left.times(&right))
            }
            _ => Ok(Findings::new()),
        }
    }

    /// What holds for both values of the one bit that the first factor depends on.
    fn split(
        &mut self,
        integers: &mut Integers,
        bit: Var,
        [a, b, c]: Sides<'_>,
    ) -> Result<Findings, Contradiction> {
        let Self { ranges, sum, .. } = self;
        let cases = [RangeId::ZERO, RangeId::ONE].map(|value| {
            let range_of = |var: Var| if var == bit { value } else { ranges[var.index()] };
            let factor = integers.sum(a, range_of).expect("the factor has a range").low;
            let residue = residue(sum, integers, &factor, b, c);
            let mut findings = deduce(integers, range_of, residue, &Range::point(IBig::ZERO))?;
            findings.push((bit, integers[value].clone()));
            Ok(findings)
        });
        let [Ok(clear), Ok(set)] = cases else {
            let [clear, set] = cases;
            return clear.or(set);
        };
        let common = clear.into_iter().filter(|(var, _)| *var != bit).filter_map(|(var, ours)| {
            let theirs = set.iter().find(|finding| finding.0 == var)?.1.clone();
            Some((var, integers.centred(ours).hull(integers.centred(theirs))))
        });
        Ok(common.collect())
    }
}

/// [`region::residue`], for an integer.
fn residue<'a>(
    sum: &'a mut Sum,
    integers: &mut Integers,
    value: &IBig,
    b: &[Term],
    c: &[Term],
) -> &'a [Term] {
    let value = integers.element(value);
    let value = integers.coeffs.intern(value);
    region::residue(sum, &mut integers.coeffs, value, b, c)
}
