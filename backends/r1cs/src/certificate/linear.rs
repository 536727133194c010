//! Solving the linear rows of the optimised file, each for one wire.
//!
//! A row with a wire that no other row has is set aside, to be solved for that wire after the rest.
//! That leaves few rows or none, and those are brought into echelon form.

use std::collections::BTreeMap;

use llzk_checker::r1cs::{R1cs, Side};
use llzk_ir::field::{Felt, Field};
use rustc_hash::FxHashMap;

use super::prover::{Prover, Register};

/// Dense rows take cubic time. One that is left over is still a proved zero, but no identity.
const MOST_WORK: usize = 1 << 25;

/// A proved zero, and the coefficient of each wire in it.
struct Equation {
    zero: Register,
    terms: BTreeMap<usize, Felt>,
}

impl Equation {
    fn add(&mut self, field: &Field, scale: Felt, terms: impl Iterator<Item = (usize, Felt)>) {
        for (wire, coeff) in terms.filter(|term| term.0 != 0) {
            let total = self.terms.entry(wire).or_default();
            *total = field.add(*total, field.mul(scale, coeff));
            if total.is_zero() {
                self.terms.remove(&wire);
            }
        }
    }
}

pub fn solve(prover: &mut Prover, file: &R1cs) {
    let field = prover.field;
    let equations = (0..file.rows()).filter_map(|row| equation(prover, file, row)).collect();
    let (mut solved, tangled) = set_aside(equations, file.wires);
    solved.extend(echelon(prover, tangled).into_iter().rev());

    // What was added to each wire. The equations were stated before that, so it is added to them.
    let mut changes = FxHashMap::<usize, Register>::default();
    for (pivot, Equation { zero, terms }) in solved.into_iter().rev() {
        let scale = field.neg(field.inv(terms[&pivot]));
        let changed = terms.iter().filter_map(|(wire, &coeff)| Some((coeff, *changes.get(wire)?)));
        let current = changed.chain([(Felt::ONE, zero)]);
        let change = prover.sum(&Vec::from_iter(current.map(|it| (field.mul(it.0, scale), it.1))));
        prover.rebind(pivot, change);
        changes.insert(pivot, change);
    }
}

fn equation(prover: &mut Prover, file: &R1cs, row: usize) -> Option<Equation> {
    let (field, [a, b, c]) = (prover.field, file.row(row));
    let constant = |side: Side| {
        side.terms().try_fold(Felt::ZERO, |sum, (wire, it)| (wire == 0).then(|| field.add(sum, it)))
    };
    let (scale, factor) = constant(a).zip(Some(b)).or_else(|| constant(b).zip(Some(a)))?;
    let mut equation = Equation { zero: prover.state_row(file, row), terms: BTreeMap::new() };
    equation.add(&field, scale, factor.terms());
    equation.add(&field, field.neg(Felt::ONE), c.terms());
    Some(equation)
}

/// Equations with pivots that no later one has, and the rest.
fn set_aside(equations: Vec<Equation>, wires: usize) -> (Vec<(usize, Equation)>, Vec<Equation>) {
    /// The equations that have a wire. When one is left, the exclusive or of their positions is its.
    #[derive(Clone, Copy, Default)]
    struct Column {
        count: usize,
        positions: usize,
    }
    let mut columns = vec![Column::default(); wires];
    for (position, equation) in equations.iter().enumerate() {
        for &wire in equation.terms.keys() {
            columns[wire].count += 1;
            columns[wire].positions ^= position;
        }
    }
    let mut left: Vec<Option<Equation>> = equations.into_iter().map(Some).collect();
    let mut lone: Vec<usize> = (0..wires).filter(|&wire| columns[wire].count == 1).collect();
    let mut solved = Vec::new();
    while let Some(pivot) = lone.pop() {
        let Column { count: 1, positions: position } = columns[pivot] else { continue };
        let equation = left[position].take().expect("it still counts");
        for &wire in equation.terms.keys() {
            columns[wire].count -= 1;
            columns[wire].positions ^= position;
            lone.extend((columns[wire].count == 1).then_some(wire));
        }
        solved.push((pivot, equation));
    }
    (solved, left.into_iter().flatten().collect())
}

/// Equations by their highest wires, which all differ.
fn echelon(prover: &mut Prover, equations: Vec<Equation>) -> BTreeMap<usize, Equation> {
    let (field, mut work, mut by_pivot) = (prover.field, 0, BTreeMap::<usize, Equation>::new());
    for mut equation in equations {
        let mut zeros = vec![(Felt::ONE, equation.zero)];
        while let Some((&wire, &coeff)) =
            equation.terms.last_key_value().filter(|_| work < MOST_WORK)
        {
            let Some(other) = by_pivot.get(&wire) else { break };
            let scale = field.neg(field.div(coeff, other.terms[&wire]));
            equation.add(&field, scale, other.terms.iter().map(|(&wire, &coeff)| (wire, coeff)));
            zeros.push((scale, other.zero));
            work += 16 + other.terms.len();
        }
        // What is left of a row with no wires may say that 0 is 1.
        equation.zero = prover.conclude(&zeros);
        if let Some(&highest) = equation.terms.keys().last() {
            by_pivot.entry(highest).or_insert(equation);
        }
    }
    by_pivot
}
