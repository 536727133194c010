//! Spreading determinedness through rows.
//!
//! A row yields an *equation*: a combination of undetermined variables whose value is determined.
//! It does when both factors are determined, and when one is determined and either has a known
//! value or cannot vanish. An equation determines a lone variable, and bits that it cannot confuse.

use std::collections::VecDeque;

use cranelift_entity::{EntitySet, SecondaryMap};
use llzk_rows::linear::{Coeff, Coeffs, Sum, Term, Var, constant_term, variables};
use rustc_hash::FxHashMap;

use super::problem::Problem;
use super::{alias, gauss, nonzero};
use crate::Deadline;
use crate::algebra::bits_are_unique;
use llzk_rows::occurrences::Occurrences;

/// A row and which of its factors, 0 or 1.
type Factor = (usize, usize);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Assumption {
    Is(Coeff),
    IsNot(Coeff),
}

/// How far one case of a split is followed.
const MOST_ROWS_IN_A_CASE: usize = 5000;

pub struct Prover<'a> {
    problem: &'a Problem,
    coeffs: &'a mut Coeffs,
    deadline: Deadline,
    in_rows: Occurrences,
    in_rules: Occurrences,
    determined: EntitySet<Var>,
    /// The determined variables in order, so that a case can be undone.
    trail: Vec<Var>,
    /// For each row, how many of its terms are undetermined and not bits.
    open_terms: Vec<u32>,
    /// For each rule, how many of its needs are undetermined.
    open_needs: Vec<usize>,
    queue: VecDeque<usize>,
    is_queued: Vec<bool>,
    ready_rules: Vec<usize>,
    /// What holds in the case being followed.
    assumptions: FxHashMap<Factor, Assumption>,
    /// The row that gives a variable as a polynomial in earlier ones.
    definitions: SecondaryMap<Var, Option<usize>>,
    sum: Sum,
}

impl<'a> Prover<'a> {
    pub fn new(problem: &'a Problem, coeffs: &'a mut Coeffs, deadline: Deadline) -> Self {
        let needs = || {
            problem
                .rules
                .iter()
                .enumerate()
                .flat_map(|(at, rule)| rule.needs.iter().map(move |&var| (var, at)))
        };
        let open = |row: [&[Term]; 3]| {
            row.into_iter()
                .flat_map(variables)
                .filter(|term| !problem.bits.contains(term.var))
                .count() as u32
        };
        Self {
            problem,
            coeffs,
            deadline,
            in_rows: Occurrences::new(&problem.rows, problem.vars()),
            in_rules: Occurrences::of(problem.vars(), needs),
            determined: EntitySet::new(),
            trail: Vec::new(),
            open_terms: problem.rows.iter().map(open).collect(),
            open_needs: problem.rules.iter().map(|rule| rule.needs.len()).collect(),
            queue: (0..problem.rows.len()).collect(),
            is_queued: vec![true; problem.rows.len()],
            ready_rules: (0..problem.rules.len())
                .filter(|&rule| problem.rules[rule].needs.is_empty())
                .collect(),
            assumptions: FxHashMap::default(),
            definitions: SecondaryMap::new(),
            sum: Sum::default(),
        }
    }

    pub fn is_determined(&self, var: Var) -> bool {
        self.determined.contains(var)
    }

    /// Uses dearer reasoning only when the cheaper kinds stall.
    pub fn prove(&mut self, known: impl Iterator<Item = Var>, goals: &[Var]) {
        known.chain([Var::ONE]).for_each(|var| self.determine(var));
        loop {
            self.propagate(usize::MAX);
            let is_done = goals.iter().all(|&goal| self.is_determined(goal));
            if is_done
                || self.deadline.has_passed()
                || !(self.split_cases() || self.solve_systems())
            {
                return;
            }
        }
    }

    fn determine(&mut self, var: Var) {
        if !self.determined.insert(var) {
            return;
        }
        self.trail.push(var);
        for row in self.in_rows.of_var(var) {
            self.open_terms[row] -= u32::from(!self.problem.bits.contains(var));
            // The last open variable can be on two sides.
            if self.open_terms[row] <= 2 && !std::mem::replace(&mut self.is_queued[row], true) {
                self.queue.push_back(row);
            }
        }
        for rule in self.in_rules.of_var(var) {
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
            self.in_rows.of_var(var).for_each(|row| {
                self.open_terms[row] += u32::from(!self.problem.bits.contains(var))
            });
            self.in_rules.of_var(var).for_each(|rule| self.open_needs[rule] += 1);
        }
        undone
    }

    fn propagate(&mut self, budget: usize) {
        for step in 1..=budget {
            if let Some(rule) = self.ready_rules.pop() {
                self.problem.rules[rule].gives.iter().for_each(|&var| self.determine(var));
                continue;
            }
            let Some(row) =
                self.queue.pop_front().filter(|_| step % 1024 != 0 || !self.deadline.has_passed())
            else {
                return;
            };
            self.is_queued[row] = false;
            let Some(equation) = self.equation(row) else { continue };
            let [a, b, _] = self.problem.rows.get(row);
            if let ([only], true) = (&equation[..], self.is_settled(a) && self.is_settled(b)) {
                self.definitions[only.var] = Some(row);
            }
            self.conclude(&equation);
        }
    }

    fn conclude(&mut self, equation: &[Term]) {
        let are_bits = || equation.iter().all(|term| self.problem.bits.contains(term.var));
        if equation.len() <= 1 || (are_bits() && bits_are_unique(self.coeffs, equation)) {
            equation.iter().for_each(|term| self.determine(term.var));
        }
    }

    fn is_settled(&self, terms: &[Term]) -> bool {
        terms.iter().all(|term| self.is_determined(term.var))
    }

    fn open(&self, terms: &[Term]) -> Vec<Term> {
        terms.iter().copied().filter(|term| !self.is_determined(term.var)).collect()
    }

    /// The one determined factor of a row, if the other is not.
    fn settled_factor(&self, row: usize) -> Option<usize> {
        let [a, b, _] = self.problem.rows.get(row);
        let (first, second) = (self.is_settled(a), self.is_settled(b));
        (first != second).then_some(usize::from(second))
    }

    /// `C - value·other`, which is zero when the factor has that value.
    fn residue(&mut self, (row, side): Factor, value: Coeff) -> Vec<Term> {
        let (sides, scale) = (self.problem.rows.get(row), self.coeffs.neg(value));
        self.sum.add_scaled(self.coeffs, sides[2], Coeff::ONE);
        self.sum.add_scaled(self.coeffs, sides[1 - side], scale);
        self.sum.finish().to_vec()
    }

    /// The value `s` of a determined factor `F` at which the row says nothing about the other, `G`:
    /// the row is `(F - s)·G = C - s·G`, and that right side is determined.
    fn singular_value(&mut self, factor @ (row, side): Factor) -> Option<Coeff> {
        let sides = self.problem.rows.get(row);
        let (other, product) = (self.open(sides[1 - side]), self.open(sides[2]));
        let value =
            product.first().map_or(Coeff::ZERO, |term| self.coeffs.div(term.coeff, other[0].coeff));
        let residue = self.residue(factor, value);
        self.is_settled(&residue).then_some(value)
    }

    fn equation(&mut self, row: usize) -> Option<Vec<Term>> {
        let sides = self.problem.rows.get(row);
        let Some(side) = self.settled_factor(row) else {
            return self.is_settled(sides[0]).then(|| self.open(sides[2]));
        };
        match *self.assumptions.get(&(row, side))? {
            Assumption::Is(value) => {
                let residue = self.residue((row, side), value);
                Some(self.open(&residue))
            }
            Assumption::IsNot(value) => (self.singular_value((row, side)) == Some(value))
                .then(|| self.open(sides[1 - side])),
        }
    }

    /// A determined factor is singular in both solutions or in neither, so whatever is determined in
    /// each of the two cases is determined. Returns whether anything was.
    fn split_cases(&mut self) -> bool {
        let start = self.trail.len();
        for row in 0..self.problem.rows.len() {
            let Some(factor) = self.settled_factor(row).map(|side| (row, side)) else { continue };
            let Some(value) = self.singular_value(factor).filter(|_| !self.deadline.has_passed())
            else {
                continue;
            };
            let related = self.related_factors(factor, value);
            let mut regular = self.follow(&related, Assumption::IsNot);
            if !regular.is_empty() && !self.is_impossible(factor, value, &related) {
                let mut singular = EntitySet::new();
                singular.extend(self.follow(&related, Assumption::Is));
                regular.retain(|&var| singular.contains(var));
            }
            regular.into_iter().for_each(|var| self.determine(var));
            self.propagate(usize::MAX);
        }
        self.trail.len() > start
    }

    /// The factors that are affine functions of this one, with their values when it has `value`.
    fn related_factors(&mut self, (row, side): Factor, value: Coeff) -> Vec<(Factor, Coeff)> {
        let own = self.problem.rows.get(row)[side];
        let Some(rarest) =
            variables(own).iter().min_by_key(|term| self.in_rows.of_var(term.var).len())
        else {
            return Vec::new();
        };
        let offset = self.coeffs.neg(constant_term(own));
        let variable_part = self.coeffs.add(value, offset);
        let mut related = Vec::new();
        for factor @ (row, side) in
            self.in_rows.of_var(rarest.var).flat_map(|row| [(row, 0), (row, 1)])
        {
            let other = self.problem.rows.get(row)[side];
            if self.coeffs.are_proportional(own, other) {
                let ratio = self.coeffs.div(variables(other)[0].coeff, variables(own)[0].coeff);
                let scaled = self.coeffs.mul(ratio, variable_part);
                related.push((factor, self.coeffs.add(scaled, constant_term(other))));
            }
        }
        related
    }

    /// What is determined in one case.
    fn follow(&mut self, related: &[(Factor, Coeff)], assume: fn(Coeff) -> Assumption) -> Vec<Var> {
        let start = self.trail.len();
        for &(factor, value) in related {
            self.assumptions.insert(factor, assume(value));
            self.queue.push_back(factor.0);
        }
        self.propagate(related.len() + MOST_ROWS_IN_A_CASE);
        self.undo(start)
    }

    /// Whether the rows contradict the factor having this value.
    fn is_impossible(
        &mut self,
        (row, side): Factor,
        value: Coeff,
        related: &[(Factor, Coeff)],
    ) -> bool {
        const MOST_RESIDUES: usize = 8;
        let shift = Term { var: Var::ONE, coeff: self.coeffs.neg(value) };
        self.sum.add_scaled(self.coeffs, self.problem.rows.get(row)[side], Coeff::ONE);
        self.sum.add(self.coeffs, shift);
        let shifted = self.sum.finish().to_vec();
        let mut residues: Vec<_> =
            related.iter().map(|&(factor, value)| self.residue(factor, value)).collect();
        residues.retain(|residue| self.is_settled(residue));
        residues.sort_by_key(|residue| variables(residue).len());
        residues.truncate(MOST_RESIDUES);
        let definition = |var| self.definitions[var].map(|row| self.problem.rows.get(row));
        residues.iter().any(|residue| {
            nonzero::cannot_both_vanish(self.coeffs, &definition, [&shifted, residue])
        })
    }

    /// Combines the equations that say nothing alone. Returns whether anything was determined.
    fn solve_systems(&mut self) -> bool {
        let start = self.trail.len();
        let equations: Vec<_> =
            (0..self.problem.rows.len()).filter_map(|row| self.equation(row)).collect();
        let bits = &self.problem.bits;
        let reduced =
            gauss::reduce(self.coeffs, equations, |var| !bits.contains(var), self.deadline);
        reduced
            .solved
            .iter()
            .chain(&reduced.remaining)
            .for_each(|equation| self.conclude(equation));
        if self.trail.len() == start {
            let independent =
                gauss::reduce(self.coeffs, reduced.remaining.clone(), |_| true, self.deadline);
            independent.solved.iter().for_each(|equation| self.conclude(equation));
        }
        for equation in &reduced.remaining {
            if self.trail.len() == start
                && alias::is_canonical(
                    self.problem,
                    self.coeffs,
                    &self.in_rows,
                    equation,
                    self.deadline,
                )
            {
                equation.iter().for_each(|term| self.determine(term.var));
            }
        }
        self.trail.len() > start
    }
}
