//! Equations that hold in the integers: bits, limbs with carries, and division with remainder.

use dashu_int::IBig;
use dashu_int::ops::{Abs, Gcd, UnsignedAbs};
use llzk_rows::linear::{Coeff, Term, variables};

use super::{Factor, Prover, Rules};
use crate::algebra::{Binary, lowest_weights};
use crate::range::RangeId;
use crate::region::residue;

/// Longer sums are not read as numbers.
const MOST_DIGITS: usize = 1024;

/// A term, whose value differs between two solutions by a multiple of `weight`, up to `spread`.
struct Digit {
    term: Term,
    weight: IBig,
    spread: IBig,
}

impl Prover<'_> {
    pub(super) fn read_sums(&mut self, rows: &[usize]) {
        let deadline = self.deadline;
        for &row in rows.iter().take_while(|_| !deadline.has_passed()) {
            if let Some(equation) = self.equation(row) {
                self.conclude(&equation);
                self.propagate(self.reach);
            }
        }
    }

    /// Determines what an equation alone does.
    pub(super) fn conclude(&mut self, equation: &[Term]) {
        let equation = self.open(equation);
        if equation.len() > 1 && self.rules == Rules::Algebra {
            return;
        }
        if equation.len() <= 1 || self.is_one_hot(&equation) {
            return equation.iter().for_each(|term| self.determine(term.var));
        }
        let is_ranged = |term: &Term| self.narrower.range(term.var) != RangeId::ANY;
        if equation.len() > MOST_DIGITS || !equation.iter().all(is_ranged) {
            return;
        }
        let coeffs = &self.integers.coeffs;
        let lowest = Binary::of(coeffs, &equation).map(|binary| binary.scale);
        let scales = Vec::from_iter(lowest.into_iter().chain(lowest_weights(coeffs, &equation)));
        let known = self.trail.len();
        self.separate(&equation, Coeff::ONE);
        for scale in scales {
            let scale = self.integers.coeffs.intern(scale);
            if self.trail.len() == known && !self.integers.coeffs.is_sign(scale) {
                self.separate(&equation, scale);
            }
        }
    }

    /// If the sum cannot wrap, the differences of its terms add up to 0 in the integers. Where the
    /// heavier ones can only make multiples of more than the lighter ones can make, each part is 0.
    fn separate(&mut self, equation: &[Term], scale: Coeff) {
        let inverse = self.integers.coeffs.inv(scale);
        let (integers, field) = (&*self.integers, self.integers.field());
        let mut digits = Vec::from_iter(equation.iter().map(|&term| {
            let coeff = field.mul(integers.coeffs[term.coeff], integers.coeffs[inverse]);
            let weight = integers.signed(coeff).abs();
            Digit {
                term,
                spread: integers[self.narrower.range(term.var)].width() * &weight,
                weight,
            }
        }));
        if digits.iter().map(|digit| &digit.spread).sum::<IBig>() >= integers.prime {
            return;
        }
        digits.sort_by(|a, b| a.weight.cmp(&b.weight));
        let mut parts = vec![&digits[..]];
        while let Some(part) = parts.pop() {
            if let [only] = part {
                self.determine(only.term.var);
                continue;
            }
            let mut lighter: IBig = part.iter().map(|digit| &digit.spread).sum();
            let mut step = (&part[part.len() - 1].weight).unsigned_abs();
            let cut = (1..part.len()).rev().find(|&cut| {
                lighter -= &part[cut].spread;
                step = (&step).gcd((&part[cut].weight).unsigned_abs());
                IBig::from(step.clone()) > lighter
            });
            parts.extend(cut.into_iter().flat_map(|cut| [&part[..cut], &part[cut..]]));
        }
    }

    /// Whether each variable is 0 unless one determined value has a setting of its own. Then the
    /// same one, at most, is left in both solutions.
    fn is_one_hot(&mut self, equation: &[Term]) -> bool {
        let (problem, mut index, mut settings) = (self.problem, None, Vec::new());
        for term in equation {
            let setting = problem.rows_of(term.var).find_map(|row| {
                let (sides, side) = (problem.rows.get(row), self.settled_factor(row)?.side);
                (sides[2].is_empty() && sides[1 - side].len() == 1).then_some(())?;
                self.value_when(index.get_or_insert(sides[side]), sides[side], Coeff::ZERO)
            });
            let Some(setting) = setting else { return false };
            settings.push(setting);
        }
        settings.sort_unstable();
        settings.windows(2).all(|pair| pair[0] != pair[1])
    }

    /// With `D·Q = C` and `D` determined, the undetermined part of `C` differs by a multiple of `D`,
    /// unless that wraps. If it is a remainder below `D`, it does not differ, and nor does `Q`.
    pub(super) fn divide(&mut self, rows: &[usize]) {
        let deadline = self.deadline;
        for &row in rows.iter().take_while(|_| !deadline.has_passed()) {
            let Some(Factor { side, .. }) = self.settled_factor(row) else { continue };
            let sides = self.problem.rows.get(row);
            let [quotient, rest] = [sides[1 - side], sides[2]].map(|it| self.open(it));
            let signs = [Coeff::ONE, self.integers.coeffs.minus_one];
            let mut readings = signs.into_iter().flat_map(|sign| signs.map(|other| [sign, other]));
            if !rest.is_empty()
                && readings.any(|[divisor_sign, remainder_sign]| {
                    let divisor = self.scaled(sides[side], divisor_sign);
                    let remainder = self.scaled(&rest, remainder_sign);
                    self.is_division(&divisor, &quotient, &remainder) == Some(true)
                })
            {
                self.conclude(&quotient);
                self.conclude(&rest);
                self.propagate(self.reach);
            }
        }
    }

    fn scaled(&mut self, terms: &[Term], scale: Coeff) -> Vec<Term> {
        self.sum.add_scaled(&mut self.integers.coeffs, terms, scale);
        self.sum.finish().to_vec()
    }

    fn is_division(&mut self, divisor: &[Term], quotient: &[Term], rest: &[Term]) -> Option<bool> {
        let [d, q, r] = [divisor, quotient, rest].map(|terms| self.plain_range(terms));
        let (q, r) = (q?, r?);
        (r.is_natural() && !variables(divisor).is_empty()).then_some(())?;
        let slack = residue(&mut self.sum, &mut self.integers.coeffs, Coeff::ONE, rest, divisor);
        let slack = slack.to_vec();
        let mut slack = self.extent(&slack)?;
        // The divisor is the remainder and the slack together, which bounds it if nothing else does.
        if let Some(mut direct) = d {
            direct.add_scaled(&r, &IBig::NEG_ONE);
            slack = self.integers.overlap(&direct, &slack).ok()?.unwrap_or(slack);
        }
        let slack = self.integers.centred(slack);
        let (total, prime) = (&slack.high + &r.high, &self.integers.prime);
        let is_below = slack.low >= IBig::ONE && total < *prime;
        Some(is_below && total.min(self.largest(divisor)) * q.width() + r.width() < *prime)
    }

    /// An upper bound on the least natural number that a combination is congruent to.
    fn largest(&self, terms: &[Term]) -> IBig {
        let natural = self.plain_range(terms).filter(|range| range.is_natural());
        natural.map_or_else(|| self.integers.prime.clone(), |range| range.high)
    }
}
