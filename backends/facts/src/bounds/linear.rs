//! What one linear equation says of the ranges of its variables.

use dashu_int::IBig;
use dashu_int::ops::Abs;
use llzk_rows::linear::{Term, Var};
use smallvec::SmallVec;

use crate::range::{Contradiction, Integers, Multiples, Range, RangeId};

/// Further ranges that variables are in.
pub type Findings = SmallVec<[(Var, Range); 2]>;

/// From the sum of `terms` being in `total`.
pub fn deduce(
    integers: &mut Integers,
    range_of: impl Fn(Var) -> RangeId,
    terms: &[Term],
    total: &Range,
) -> Result<Findings, Contradiction> {
    let mut unbounded = terms.iter().filter(|term| range_of(term.var) == RangeId::ANY);
    match (unbounded.next(), unbounded.next()) {
        (Some(_), Some(_)) => return Ok(Findings::new()),
        (Some(&only), None) => return Ok(solve_for(integers, &range_of, terms, total, only)),
        _ => {}
    }
    let mut excess = integers.sum(terms, &range_of).expect("every variable has a range");
    excess.add_scaled(total, &IBig::NEG_ONE);
    let weight = |term: &Term| integers.signed(integers.coeffs[term.coeff]);
    match integers.multiples(&excess) {
        Multiples::None => Err(Contradiction),
        // The sum cannot wrap, so the equation holds in the integers.
        Multiples::One(target) => {
            let (rise, fall) = (&target - &excess.low, &excess.high - &target);
            let narrowed = terms.iter().filter_map(|term| {
                let (range, weight) = (&integers[range_of(term.var)], weight(term));
                let (up, down) = if weight > IBig::ZERO { (&rise, &fall) } else { (&fall, &rise) };
                let step = weight.abs();
                (range.width() * &step > *up.min(down)).then(|| {
                    (term.var, Range::new(&range.high - down / &step, &range.low + up / &step))
                })
            });
            let findings: Findings = narrowed.collect();
            let is_possible = findings.iter().all(|(_, range)| range.low <= range.high);
            is_possible.then_some(findings).ok_or(Contradiction)
        }
        Multiples::Several => {
            let spread = |term: &&Term| integers[range_of(term.var)].width() * weight(term).abs();
            let widest = terms.iter().max_by_key(spread).filter(|term| term.var != Var::ONE);
            Ok(widest.map_or_else(Findings::new, |&widest| {
                solve_for(integers, &range_of, terms, total, widest)
            }))
        }
    }
}

/// Dividing in the field also undoes a scale that makes the other coefficients look huge.
fn solve_for(
    integers: &mut Integers,
    range_of: &impl Fn(Var) -> RangeId,
    terms: &[Term],
    total: &Range,
    target: Term,
) -> Findings {
    let inverse = integers.coeffs.inv(target.coeff);
    let (field, inverse) = (integers.field(), integers.coeffs[inverse]);
    let mut range = Range::point(IBig::ZERO);
    range.add_scaled(total, &integers.signed(inverse));
    for term in terms.iter().filter(|term| term.var != target.var) {
        let scale = field.neg(field.mul(integers.coeffs[term.coeff], inverse));
        range.add_scaled(&integers[range_of(term.var)], &integers.signed(scale));
    }
    integers.is_narrow(&range).then_some((target.var, range)).into_iter().collect()
}
