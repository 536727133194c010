//! Proving that some variables *determine* others: that any two solutions which agree on the first
//! agree on the second.
//!
//! A row yields an *equation*: a combination of undetermined variables whose value is determined.
//! It does when both factors are determined, and when one is determined and either has a known
//! value or cannot vanish. An equation determines a lone variable. The other rules cost more, and
//! are tried near the goals when that stalls.

mod alias;
mod cases;
mod extent;
mod gauss;
mod maxima;
mod nonzero;
mod problem;
mod radix;
mod systems;

use std::collections::VecDeque;

use cranelift_entity::{EntityRef, EntitySet, SecondaryMap};
use llzk_rows::linear::{Coeff, Sum, Term, Var, variables};
use rustc_hash::{FxHashMap, FxHashSet};

pub use self::problem::Problem;
use crate::Deadline;
use crate::bounds::Narrower;
use crate::range::Integers;

const FEW_ROWS: usize = 16;
/// Of those that one question adds. Elimination makes many that are never seen again.
const MOST_KEPT_COEFFS: usize = 1000;

/// A row and which of its factors, 0 or 1.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Factor {
    row: usize,
    side: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Assumption {
    Is(Coeff),
    IsNot(Coeff),
}

/// Its variables are a region's.
pub struct Question<'a> {
    pub given: &'a [Var],
    pub goals: &'a [Var],
    /// Only solutions in which none of these is 0 count.
    pub nonzero: &'a [Vec<Term>],
    /// How far from the given variables and the goals to look, in rows.
    pub reach: usize,
    pub rules: Rules,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rules {
    /// Only equations and their linear combinations, so that what is determined is a polynomial.
    Algebra,
    All,
}

pub struct Prover<'a> {
    problem: &'a Problem,
    integers: &'a mut Integers,
    narrower: Narrower<'a>,
    deadline: Deadline,
    determined: EntitySet<Var>,
    /// The determined variables in order, so that a case or a question can be undone.
    trail: Vec<Var>,
    /// For each row, how many of its terms are undetermined.
    open_terms: Vec<u32>,
    /// For each rule, how many of its needs are undetermined.
    open_needs: Vec<usize>,
    queue: VecDeque<usize>,
    is_queued: Vec<bool>,
    ready_rules: Vec<usize>,
    /// What holds in the case being followed.
    assumptions: FxHashMap<Factor, Assumption>,
    nonzero: Vec<Vec<Term>>,
    reach: usize,
    rules: Rules,
    /// The row that gives a variable as a polynomial in earlier ones.
    definitions: SecondaryMap<Var, Option<usize>>,
    sum: Sum,
}

impl<'a> Prover<'a> {
    pub fn new(problem: &'a Problem, integers: &'a mut Integers, deadline: Deadline) -> Self {
        // A contradiction is passed over: with no solution, anything holds.
        let mut narrower = Narrower::new(&problem.rows, &problem.indexed, problem.vars());
        for &(var, range) in &problem.ranges {
            _ = narrower.assume(integers, &[var.into()], range);
        }
        while narrower.settle(integers).is_err() {}
        let length = |row: [&[Term]; 3]| row.into_iter().flat_map(variables).count() as u32;
        let rules = || problem.rules.iter().map(|rule| rule.needs.len());
        let mut prover = Self {
            problem,
            integers,
            narrower,
            deadline: Deadline::default(),
            determined: EntitySet::new(),
            trail: Vec::new(),
            open_terms: problem.rows.iter().map(length).collect(),
            open_needs: rules().collect(),
            queue: (0..problem.rows.len()).collect(),
            is_queued: vec![true; problem.rows.len()],
            ready_rules: (0..).zip(rules()).filter(|rule| rule.1 == 0).map(|rule| rule.0).collect(),
            assumptions: FxHashMap::default(),
            nonzero: Vec::new(),
            reach: usize::MAX,
            rules: Rules::All,
            definitions: SecondaryMap::new(),
            sum: Sum::default(),
        };
        for var in (0..problem.vars()).map(Var::new) {
            if prover.integers[prover.narrower.range(var)].is_point() {
                prover.determine(var);
            }
        }
        prover.propagate(usize::MAX);
        Self { deadline, ..prover }
    }

    pub fn integers(&mut self) -> &mut Integers {
        self.integers
    }

    /// Which of the goals are proved to be determined.
    pub fn answer(&mut self, question: &Question<'_>) -> Vec<bool> {
        let (problem, start) = (self.problem, self.trail.len());
        let goals = Vec::from_iter(question.goals.iter().map(|&var| problem.representative(var)));
        let coeffs = self.integers.coeffs.count();
        self.nonzero = question.nonzero.iter().map(|terms| self.translate(terms)).collect();
        (self.reach, self.rules) = (question.reach, question.rules);
        for &var in question.given {
            self.determine(problem.representative(var));
            // One that follows from earlier ones then has its definition.
            self.propagate(FEW_ROWS);
        }
        loop {
            self.propagate(self.reach);
            let (rows, known) = (self.rows_near(&goals), self.trail.len());
            let rules: &[fn(&mut Self, &[usize])] = match self.rules {
                Rules::Algebra => &[Self::solve_systems],
                Rules::All => {
                    &[Self::read_sums, Self::split_cases, Self::divide, Self::solve_systems]
                }
            };
            let is_progress = rules.iter().any(|rule| {
                if !rows.is_empty() && !self.deadline.has_passed() {
                    rule(self, &rows);
                }
                self.trail.len() > known
            });
            if !is_progress {
                break;
            }
        }
        let answers = goals.iter().map(|&goal| self.is_determined(goal)).collect();
        self.undo(start);
        if self.integers.coeffs.count() > coeffs + MOST_KEPT_COEFFS {
            self.integers.coeffs.truncate(coeffs);
        }
        answers
    }

    fn translate(&mut self, terms: &[Term]) -> Vec<Term> {
        self.problem.translate(&mut self.integers.coeffs, &mut self.sum, terms)
    }

    /// The rows that undetermined variables link to the goals, in order.
    fn rows_near(&self, goals: &[Var]) -> Vec<usize> {
        let (problem, mut rows) = (self.problem, FxHashSet::default());
        let mut seen = FxHashSet::default();
        let mut is_new = |var: &Var| !self.is_determined(*var) && seen.insert(*var);
        let mut pending: VecDeque<Var> = goals.iter().copied().filter(&mut is_new).collect();
        let mut rules = FxHashSet::default();
        while let Some(var) = pending.pop_front().filter(|_| rows.len() < self.reach) {
            for row in problem.rows_of(var).take(self.reach).filter(|&row| rows.insert(row)) {
                let vars = problem.rows.get(row).into_iter().flatten().map(|term| term.var);
                pending.extend(vars.filter(&mut is_new));
            }
            for rule in problem.given_by.of_var(var).filter(|&rule| rules.insert(rule)) {
                pending.extend(problem.rules[rule].needs.iter().copied().filter(&mut is_new));
            }
        }
        let mut rows = Vec::from_iter(rows);
        rows.sort_unstable();
        rows
    }

    fn is_determined(&self, var: Var) -> bool {
        self.determined.contains(var)
    }

    fn determine(&mut self, var: Var) {
        if !self.determined.insert(var) {
            return;
        }
        self.trail.push(var);
        for row in self.problem.rows_of(var) {
            self.open_terms[row] -= 1;
            // The last open variable can be on two sides.
            if self.open_terms[row] <= 2 && !std::mem::replace(&mut self.is_queued[row], true) {
                self.queue.push_back(row);
            }
        }
        for rule in self.problem.needed_by.of_var(var) {
            self.open_needs[rule] -= 1;
            self.ready_rules.extend((self.open_needs[rule] == 0).then_some(rule));
        }
    }

    /// Forgets all that was determined since the trail had this length, and returns it.
    fn undo(&mut self, length: usize) -> Vec<Var> {
        self.assumptions.clear();
        self.ready_rules.clear();
        self.queue.drain(..).for_each(|row| self.is_queued[row] = false);
        let undone = self.trail.split_off(length);
        for &var in &undone {
            self.determined.remove(var);
            self.definitions[var] = None;
            self.problem.rows_of(var).for_each(|row| self.open_terms[row] += 1);
            self.problem.needed_by.of_var(var).for_each(|rule| self.open_needs[rule] += 1);
        }
        undone
    }

    fn propagate(&mut self, budget: usize) {
        for step in 1..=budget {
            if let Some(rule) = self.ready_rules.pop_if(|_| self.rules == Rules::All) {
                self.problem.rules[rule].gives.iter().for_each(|&var| self.determine(var));
                continue;
            }
            if step % 1024 == 0 && self.deadline.has_passed() {
                return;
            }
            let Some(row) = self.queue.pop_front() else { return };
            self.is_queued[row] = false;
            let Some(&[only]) = self.equation(row).as_deref() else { continue };
            let [a, b, _] = self.problem.rows.get(row);
            if self.is_settled(a) && self.is_settled(b) {
                self.definitions[only.var] = Some(row);
            }
            self.determine(only.var);
        }
    }

    fn is_settled(&self, terms: &[Term]) -> bool {
        terms.iter().all(|term| self.is_determined(term.var))
    }

    fn open(&self, terms: &[Term]) -> Vec<Term> {
        terms.iter().copied().filter(|term| !self.is_determined(term.var)).collect()
    }

    /// The one determined factor of a row, if the other is not.
    fn settled_factor(&self, row: usize) -> Option<Factor> {
        let [a, b, _] = self.problem.rows.get(row);
        let (first, second) = (self.is_settled(a), self.is_settled(b));
        (first != second).then_some(Factor { row, side: usize::from(second) })
    }

    fn equation(&mut self, row: usize) -> Option<Vec<Term>> {
        let sides = self.problem.rows.get(row);
        let Some(factor) = self.settled_factor(row) else {
            return self.is_settled(sides[0]).then(|| self.open(sides[2]));
        };
        match self.assumptions.get(&factor).copied().or_else(|| self.value_of(factor))? {
            Assumption::Is(value) => {
                let residue = self.residue(factor, value);
                Some(self.open(&residue))
            }
            Assumption::IsNot(value) => (self.singular_value(factor) == Some(value))
                .then(|| self.open(sides[1 - factor.side])),
        }
    }

    fn value_of(&mut self, Factor { row, side }: Factor) -> Option<Assumption> {
        let (terms, range_of) = (self.problem.rows.get(row)[side], |var| self.narrower.range(var));
        terms.iter().all(|term| self.integers[range_of(term.var)].is_point()).then_some(())?;
        let value = self.integers.element(&self.integers.sum(terms, range_of)?.low);
        Some(Assumption::Is(self.integers.coeffs.intern(value)))
    }
}
