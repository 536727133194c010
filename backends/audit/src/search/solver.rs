//! Solving the rows forward, with a choice wherever they stop forcing a value.

use cranelift_entity::EntityRef;
use llzk_ir::BigUint;
use llzk_ir::field::{Felt, Field};
use llzk_rows::linear::{Term, Var, variables};
use llzk_rows::rows::Sides;

use super::flat::Flat;
use super::symbolic;
use crate::Deadline;
use crate::algebra::{Binary, roots};

/// Where and how to choose differently from the first witness.
#[derive(Clone, Copy)]
pub struct Deviation {
    /// The one wire to change, or else every suspect.
    pub only: Option<Var>,
    pub change: Change,
    /// Change a wire that shares a row with it instead, and let it absorb the difference.
    pub is_indirect: bool,
}

#[derive(Clone, Copy)]
pub enum Change {
    Flip,
    Increase,
    Decrease,
}

impl Deviation {
    pub fn all(only: Option<Var>) -> impl Iterator<Item = Self> {
        let changes = [Change::Flip, Change::Increase, Change::Decrease];
        [false, true]
            .into_iter()
            .flat_map(move |is_indirect| changes.map(|change| Self { only, change, is_indirect }))
    }

    fn change(self, field: &Field, value: Felt) -> Felt {
        match self.change {
            Change::Flip => field.sub(Felt::ONE, value),
            Change::Increase => field.add(value, Felt::ONE),
            Change::Decrease => field.sub(value, Felt::ONE),
        }
    }
}

pub struct Solution {
    pub wires: Vec<Felt>,
    /// The suspect wires that the rows left open, in order.
    pub choices: Vec<Var>,
}

pub struct Solver<'a> {
    pub flat: &'a Flat,
    field: Field,
    deadline: Deadline,
    pub values: Vec<Option<Felt>>,
    /// For each row, how many of its terms have no value.
    open_terms: Vec<u32>,
    queue: Vec<usize>,
    /// Combinations that must be zero, besides the rows.
    pub zeros: &'a [&'a [Term]],
    choices: Vec<Var>,
}

impl<'a> Solver<'a> {
    pub fn new(flat: &'a Flat, deadline: Deadline) -> Self {
        let open_terms: Vec<u32> = flat
            .rows
            .iter()
            .map(|row| row.into_iter().map(|side| variables(side).len() as u32).sum())
            .collect();
        let mut values = vec![None; flat.order.len() + 1];
        values[0] = Some(Felt::ONE);
        let queue = (0..open_terms.len()).filter(|&row| open_terms[row] <= 3).collect();
        Self {
            flat,
            field: flat.coeffs.field,
            deadline,
            values,
            open_terms,
            queue,
            zeros: &[],
            choices: Vec::new(),
        }
    }

    /// A witness with the first one's inputs, and its choices except where told otherwise.
    pub fn solve_again(mut self, first: &[Felt], deviation: Option<Deviation>) -> Option<Solution> {
        self.flat.inputs.clone().for_each(|wire| self.assign(Var::new(wire), first[wire]));
        self.solve(|this, wire| {
            let deviation = deviation.filter(|it| {
                it.only.map_or(this.flat.suspects.contains(wire), |only| only == wire)
            });
            if this.decompose(wire, deviation.is_some()) {
                return;
            }
            let is_indirect = deviation.is_some_and(|deviation| deviation.is_indirect);
            let other =
                is_indirect.then(|| this.open_beside(wire).find(|&other| other != wire)).flatten();
            let wire = other.unwrap_or(wire);
            // Left for last, a bit would have to absorb a change to a wire that can take any value.
            let is_bit = |var: &Var| this.flat.bits.contains(*var);
            let bits: Vec<Var> = if is_bit(&wire) || is_indirect {
                Vec::new()
            } else {
                this.open_beside(wire).filter(is_bit).collect()
            };
            for bit in bits {
                if this.values[bit.index()].is_none() {
                    this.assign(bit, first[bit.index()]);
                }
            }
            let usual = first[wire.index()];
            let changed = deviation.map_or(usual, |deviation| deviation.change(&this.field, usual));
            let allowed = symbolic::allowed_values(this, wire, 0).unwrap_or_else(|| vec![changed]);
            this.choose(
                wire,
                allowed
                    .iter()
                    .copied()
                    .find(|&value| (value != usual) == deviation.is_some())
                    .or(allowed.first().copied()),
            );
        })
    }

    /// A witness, for any inputs, in which the combinations are zero.
    pub fn solve_with_zeros(mut self, zeros: &'a [&'a [Term]], seed: u64) -> Option<Vec<Felt>> {
        const LOOKAHEAD: usize = 200;
        self.zeros = zeros;
        let mut random = fastrand::Rng::with_seed(seed);
        let solution = self.solve(|this, wire| {
            if this.flat.inputs.contains(&wire.index()) || !this.decompose(wire, false) {
                let any =
                    this.field.reduce(random.u64(if seed == 0 { 2..1 << 16 } else { 0..2 }).into());
                this.choose(
                    wire,
                    symbolic::allowed_values(this, wire, LOOKAHEAD)
                        .map_or(Some(any), |allowed| random.choice(allowed)),
                );
            }
        });
        Some(solution?.wires)
    }

    /// The open wires of the first few linear rows that mention this one.
    fn open_beside(&self, wire: Var) -> impl Iterator<Item = Var> {
        const MOST_ROWS: usize = 8;
        const MOST_TERMS: usize = 512;
        let rows =
            self.flat.occurrences.of_var(wire).take(MOST_ROWS).map(|row| self.flat.rows.get(row));
        let linear = rows.filter(|[a, b, _]| variables(a).is_empty() || variables(b).is_empty());
        let vars = linear.flatten().flatten().take(MOST_TERMS).map(|term| term.var);
        vars.filter(|var| self.values[var.index()].is_none())
    }

    /// With no value to choose, any will do: a row is about to fail.
    fn choose(&mut self, wire: Var, value: Option<Felt>) {
        self.choices.extend(self.flat.suspects.contains(wire).then_some(wire));
        self.assign(wire, value.unwrap_or_default());
    }

    fn solve(mut self, mut choose: impl FnMut(&mut Self, Var)) -> Option<Solution> {
        self.propagate()?;
        for (step, &wire) in self.flat.order.iter().enumerate() {
            while self.values[wire.index()].is_none() {
                (step % 256 != 0 || !self.deadline.has_passed())
                    .then(|| choose(&mut self, wire))?;
                self.propagate()?;
            }
        }
        Some(Solution {
            wires: self.values.into_iter().collect::<Option<_>>()?,
            choices: self.choices,
        })
    }

    fn assign(&mut self, wire: Var, value: Felt) {
        self.values[wire.index()] = Some(value);
        for row in self.flat.occurrences.of_var(wire) {
            self.open_terms[row] -= 1;
            // The last open wire can be on all three sides.
            if self.open_terms[row] <= 3 {
                self.queue.push(row);
            }
        }
    }

    /// `None` if a row fails.
    fn propagate(&mut self) -> Option<()> {
        loop {
            while let Some(row) = self.queue.pop() {
                self.solve_row(self.flat.rows.get(row))?;
            }
            self.zeros.iter().try_for_each(|&zero| self.solve_row([&[], &[], zero]))?;
            if self.queue.is_empty() {
                return Some(());
            }
        }
    }

    /// The sum of a side's terms that have values.
    fn known_part(&self, side: &[Term]) -> Felt {
        let known = side.iter().filter_map(|term| {
            Some(self.field.mul(self.flat.coeffs[term.coeff], self.values[term.var.index()]?))
        });
        known.fold(Felt::ZERO, |sum, term| self.field.add(sum, term))
    }

    fn open<'t>(&self, side: &'t [Term]) -> impl Iterator<Item = &'t Term> {
        side.iter().filter(|term| self.values[term.var.index()].is_none())
    }

    /// Gives a row's one open wire its value, if it has just one.
    fn solve_row(&mut self, [a, b, c]: Sides<'_>) -> Option<()> {
        let is_zero = |side| self.open(side).next().is_none() && self.known_part(side).is_zero();
        let sides =
            if self.open(a).chain(self.open(b)).next().is_some() && (is_zero(a) || is_zero(b)) {
                [&[], &[], c]
            } else {
                [a, b, c]
            };
        let mut open = sides.into_iter().flat_map(|side| self.open(side)).map(|term| term.var);
        let wire = open.next();
        if open.any(|other| Some(other) != wire) {
            return Some(());
        }
        drop(open);
        let field = &self.field;
        let slope =
            |side| self.open(side).next().map_or(Felt::ZERO, |term| self.flat.coeffs[term.coeff]);
        let ([a, b, c], [da, db, dc]) = (sides.map(|side| self.known_part(side)), sides.map(slope));
        let (constant, linear) = (
            field.sub(field.mul(a, b), c),
            field.sub(field.add(field.mul(a, db), field.mul(b, da)), dc),
        );
        match wire {
            Some(_) if !da.is_zero() && !db.is_zero() => {}
            Some(wire) if linear == Felt::ONE => self.assign(wire, field.neg(constant)),
            Some(wire) if field.neg(linear) == Felt::ONE => self.assign(wire, constant),
            Some(wire) if !linear.is_zero() => {
                self.assign(wire, roots(field, [constant, linear, Felt::ZERO])?[0])
            }
            _ => constant.is_zero().then_some(())?,
        }
        Some(())
    }

    /// Assigns all the bits of a binary sum that `wire` is in, if the rest of it is known. With
    /// `wraps`, they spell the value plus p where that fits.
    fn decompose(&mut self, wire: Var, wraps: bool) -> bool {
        let flat = self.flat;
        let rows = flat
            .occurrences
            .of_var(wire)
            .filter(|_| flat.bits.contains(wire))
            .map(|row| flat.rows.get(row));
        for [a, b, c] in rows {
            let bits: Vec<Term> = self.open(c).copied().collect();
            let is_sum_of_bits = bits.len() > 1
                && self.open(a).chain(self.open(b)).next().is_none()
                && bits.iter().all(|term| flat.bits.contains(term.var));
            let Some(binary) = is_sum_of_bits.then(|| Binary::of(&flat.coeffs, &bits)).flatten()
            else {
                continue;
            };

            let field = self.field;
            let total =
                field.sub(field.mul(self.known_part(a), self.known_part(b)), self.known_part(c));
            let (plain, mask) = (BigUint::from(field.div(total, binary.scale)), binary.mask());
            let wrapped = Some(&plain + BigUint::from(field.prime()))
                .filter(|wrapped| wrapped & &mask == *wrapped);
            // Adding p, which is odd, flips the lowest bit.
            let lowest = bits
                .iter()
                .zip(&binary.exponents)
                .min_by_key(|(_, exponent)| **exponent)
                .map(|(term, _)| term.var);
            self.choices
                .extend(lowest.filter(|_| wrapped.is_some() && flat.suspects.contains(wire)));
            let number = wrapped.filter(|_| wraps).unwrap_or(plain);
            bits.iter().zip(binary.exponents).for_each(|(term, exponent)| {
                self.assign(term.var, number.bit(exponent as u64).into())
            });
            return true;
        }
        false
    }
}
