//! Division by a constant over the whole field, where comparisons keep the quotient and the
//! remainder below bounds that are not powers of two.
//!
//! The equation is `d·Q + R`, with `Q` and `R` spelled in bits. It fixes them if `R` is below `d`
//! and the sum is below p. A smaller `Q` than the greatest leaves room for any such `R`, so only the
//! greatest is a case of its own.

use dashu_int::IBig;
use llzk_ir::field::Felt;
use llzk_rows::linear::{Term, Var};
use llzk_rows::rows::Sides;

use super::Prover;
use crate::Deadline;
use crate::algebra::lowest_weights;
use crate::bounds::Narrower;
use crate::polynomial::{Polynomial, Span};
use crate::range::{Integers, RangeId, unsigned};

/// For each bit of a remainder, this many rows are combined.
const MOST_ROWS: usize = 4000;

/// Bits, from the lowest.
type Numeral = Vec<Var>;

impl Prover<'_> {
    pub(super) fn is_mixed_radix(&mut self, rows: &[usize], equation: &[Term]) -> bool {
        let (coeffs, field) = (&self.integers.coeffs, self.integers.field());
        let numeral = |mut weight| -> Numeral {
            let next = || {
                let term = equation.iter().find(|term| coeffs[term.coeff] == weight)?;
                weight = field.add(weight, weight);
                Some(term.var)
            };
            std::iter::from_fn(next).take(field.bits()).collect()
        };
        let mut units = Vec::from_iter(lowest_weights(coeffs, equation));
        units.sort_unstable();
        units.dedup();
        let [first, second] = units[..] else { return false };
        let readings = [[first, second], [second, first]]
            .map(|[one, step]| (unsigned(field.div(step, one)), numeral(step), numeral(one)));
        let rows =
            Vec::from_iter(rows.iter().take(MOST_ROWS).map(|&row| self.problem.rows.get(row)));
        readings.into_iter().any(|(divisor, quotient, remainder)| {
            let mut bits = [&quotient[..], &remainder].concat();
            bits.sort_unstable();
            let (integers, deadline) = (&mut *self.integers, self.deadline);
            bits.iter().eq(equation.iter().map(|term| &term.var))
                && bits.iter().all(|&bit| self.narrower.range(bit) == RangeId::BIT)
                && self.narrower.supposing(|it| greatest(it, integers, &remainder, &[], deadline))
                    < divisor
                && self.narrower.supposing(|narrower| {
                    let multiple =
                        greatest(narrower, integers, &quotient, &[], deadline) * &divisor;
                    multiple < integers.prime
                        && multiple + greatest(narrower, integers, &remainder, &rows, deadline)
                            < integers.prime
                })
        })
    }
}

/// A number that the bits never exceed, which they are then assumed to spell. From the top, it has
/// each bit that neither ranges refute, nor a linear combination of `rows`.
fn greatest(
    narrower: &mut Narrower<'_>,
    integers: &mut Integers,
    bits: &[Var],
    rows: &[Sides<'_>],
    deadline: Deadline,
) -> IBig {
    let fix = |narrower: &mut Narrower<'_>, integers: &mut Integers, bit: Var, value| {
        narrower.assume(integers, &[bit.into()], value).and_then(|()| narrower.settle(integers))
    };
    bits.iter().rev().fold(IBig::ZERO, |higher, &bit| {
        if deadline.has_passed() {
            return higher * 2 + 1;
        }
        let is_set = narrower.supposing(|narrower| {
            fix(narrower, integers, bit, RangeId::ONE).is_ok()
                && !are_inconsistent(narrower, integers, rows)
        });
        // A contradiction means that the number is already too large, whatever follows.
        _ = fix(narrower, integers, bit, if is_set { RangeId::ONE } else { RangeId::ZERO });
        higher * 2 + u8::from(is_set)
    })
}

fn are_inconsistent(narrower: &Narrower<'_>, integers: &Integers, rows: &[Sides<'_>]) -> bool {
    let value = |var| {
        let range = &integers[narrower.range(var)];
        range.is_point().then(|| integers.element(&range.low))
    };
    let linear = rows.iter().filter_map(|&row| Polynomial::of_row(&integers.coeffs, row, value));
    let field = &integers.field();
    Span::new(field, linear).contains(field, Polynomial::constant(Felt::ONE))
}
