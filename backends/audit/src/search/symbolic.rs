//! Looking ahead from a wire that is about to be chosen, with its value as an unknown `t`.

use std::collections::VecDeque;

use cranelift_entity::EntityRef;
use llzk_facts::algebra::roots;
use llzk_facts::polynomial::{Polynomial, Span};
use llzk_ir::field::Felt;
use llzk_rows::linear::{Term, Var};
use llzk_rows::rows::Sides;
use rustc_hash::FxHashMap;

use super::solver::Solver;

/// Of those that mention one wire.
const MOST_ROWS: usize = 64;

/// The coefficients of 1, `t` and `t²`.
type Quadratic = [Felt; 3];

/// The value that the wire's linear rows force together.
pub fn forced_value(solver: &Solver<'_, '_>, wire: Var) -> Option<Felt> {
    let (stage, field) = (solver.stage, &solver.player.coeffs.field);
    (stage.occurrences.of_var(wire).len() > 1 && !stage.bits.contains(wire)).then_some(())?;
    let rows = stage.occurrences.of_var(wire).take(MOST_ROWS).map(|row| stage.region.rows.get(row));
    let linear = rows.filter_map(|row| {
        Polynomial::of_row(&solver.player.coeffs, row, |var| solver.values[var.index()])
    });
    Span::new(field, linear).value_of(field, wire)
}

/// The values that some row leaves the wire, if one restricts it. Up to `lookahead` other wires are
/// expressed in `t` on the way.
pub fn allowed_values(solver: &Solver<'_, '_>, wire: Var, lookahead: usize) -> Option<Vec<Felt>> {
    let (stage, field) = (solver.stage, &solver.player.coeffs.field);
    if stage.bits.contains(wire) && lookahead == 0 {
        return Some(vec![Felt::ZERO, Felt::ONE]);
    }
    let mut forms = FxHashMap::from_iter([(wire, [Felt::ZERO, Felt::ONE, Felt::ZERO])]);
    let mut pending = VecDeque::from([wire]);
    while let Some(var) = pending.pop_front() {
        let zeros = solver.cheat.zeros.iter().map(|zero| [&[][..], &[], zero]);
        for sides in zeros.chain(
            stage.occurrences.of_var(var).take(MOST_ROWS).map(|row| stage.region.rows.get(row)),
        ) {
            match excess(solver, &forms, sides) {
                Some((excess, None)) => {
                    if let Some(roots) = roots(field, excess) {
                        return Some(roots);
                    }
                }
                Some((excess, Some(term))) if forms.len() <= lookahead => {
                    let inverse = field.inv(solver.player.coeffs[term.coeff]);
                    forms.insert(term.var, excess.map(|coeff| field.mul(coeff, inverse)));
                    pending.push_back(term.var);
                }
                _ => {}
            }
        }
    }
    None
}

/// `A·B - C` in terms of `t`, leaving out at most one term of `C` that has no form.
fn excess(
    solver: &Solver<'_, '_>,
    forms: &FxHashMap<Var, Quadratic>,
    sides: Sides<'_>,
) -> Option<(Quadratic, Option<Term>)> {
    let (coeffs, field) = (&solver.player.coeffs, &solver.player.coeffs.field);
    let (mut totals, mut open) = ([[Felt::ZERO; 3]; 3], None);
    for (side, total) in totals.iter_mut().enumerate() {
        for term in sides[side] {
            let constant =
                solver.values[term.var.index()].map(|value| [value, Felt::ZERO, Felt::ZERO]);
            match constant.or_else(|| forms.get(&term.var).copied()) {
                Some(form) => (0..3).for_each(|power| {
                    total[power] =
                        field.add(total[power], field.mul(form[power], coeffs[term.coeff]))
                }),
                None => (side == 2 && open.replace(*term).is_none()).then_some(())?,
            }
        }
    }
    let [a, b, c] = totals;
    let mut product = [Felt::ZERO; 5];
    for (i, j) in (0..3).flat_map(|i| (0..3).map(move |j| (i, j))) {
        product[i + j] = field.add(product[i + j], field.mul(a[i], b[j]));
    }
    (product[3].is_zero() && product[4].is_zero())
        .then(|| ([0, 1, 2].map(|power| field.sub(product[power], c[power])), open))
}
