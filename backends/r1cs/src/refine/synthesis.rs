//! One row that fixes a function of three bits.
//!
//! With `o` for the result and `L1`, `L2`, `L3` affine in the bits, the row is `L1·L2 = L3 + o` for a
//! function of degree two, and `(L1 + o)·L2 = L3` for one of degree three. In the second form `L2` is
//! chosen to cancel the cubic term of `o·L2` and never to be 0. In both, `L1` then takes care of the
//! three quadratic terms, and `L3` is what remains.

use llzk_ir::field::{Felt, Field};
use llzk_rows::linear::{Coeffs, Term, Var};

/// The constant, then the coefficient of each bit.
type Affine = [Felt; 4];

/// A value for each setting of the bits, or a coefficient for each product of them. Entry `n` is for
/// the bits that are set in `n`.
pub type Cube = [Felt; 8];

#[derive(Clone, Copy)]
pub struct Recipe {
    sides: [Affine; 3],
    /// The side that the result is added to: 0 or 2.
    result_side: usize,
}

impl Recipe {
    /// A row that has been checked, at all eight settings, to allow the table's value and no other.
    pub fn find(field: &Field, function: Cube) -> Option<Self> {
        let terms = coefficients(field, function);
        let candidates: Vec<Self> = if is_affine(field, function) {
            vec![Self::quadratic(field, function, [0, 0, 0])]
        } else if terms[7].is_zero() {
            let factors = [[1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 1]];
            factors.into_iter().map(|weights| Self::quadratic(field, function, weights)).collect()
        } else {
            let weights = [1, -1, 2, -2, 3, -4];
            let factors =
                weights.into_iter().flat_map(|second| weights.map(|third| [1, second, third]));
            factors.map(|weights| Self::cubic(field, function, weights)).collect()
        };
        let exact = candidates.into_iter().filter(|recipe| recipe.is_exact(field, function));
        exact.min_by_key(|recipe| {
            recipe.sides.as_flattened().iter().filter(|coeff| !coeff.is_zero()).count()
        })
    }

    fn quadratic(field: &Field, function: Cube, weights: [i64; 3]) -> Self {
        let second = affine(field, weights);
        let first = cofactor(field, coefficients(field, function), second);
        let rest = std::array::from_fn(|at| {
            field.sub(field.mul(value(field, first, at), value(field, second, at)), function[at])
        });
        Self { sides: [first, second, affine_part(field, rest)], result_side: 2 }
    }

    fn cubic(field: &Field, function: Cube, weights: [i64; 3]) -> Self {
        let times = |factor: Affine| -> Cube {
            std::array::from_fn(|at| field.mul(function[at], value(field, factor, at)))
        };
        let mut second = affine(field, weights);
        second[0] = field.neg(
            field.div(coefficients(field, times(second))[7], coefficients(field, function)[7]),
        );
        let first = cofactor(
            field,
            coefficients(field, times(second)).map(|coeff| field.neg(coeff)),
            second,
        );
        let rest = std::array::from_fn(|at| {
            field.mul(field.add(value(field, first, at), function[at]), value(field, second, at))
        });
        Self { sides: [first, second, affine_part(field, rest)], result_side: 0 }
    }

    /// The row is linear in the result, so it has one solution if the result's coefficient is not 0.
    fn is_exact(&self, field: &Field, function: Cube) -> bool {
        function.iter().enumerate().all(|(at, &result)| {
            let mut sides = self.sides.map(|side| value(field, side, at));
            sides[self.result_side] = field.add(sides[self.result_side], result);
            field.mul(sides[0], sides[1]) == sides[2]
                && (self.result_side == 2 || !sides[1].is_zero())
        })
    }

    /// A function of fewer than three bits does not depend on the others, so they can be 0.
    pub fn row(&self, coeffs: &mut Coeffs, bits: &[Var], result: Var) -> [Vec<Term>; 3] {
        std::array::from_fn(|side| {
            let given =
                [Var::ONE].iter().chain(bits).zip(self.sides[side]).filter(|it| !it.1.is_zero());
            let mut terms: Vec<Term> =
                given.map(|(&var, it)| Term { var, coeff: coeffs.intern(it) }).collect();
            terms.extend((side == self.result_side).then(|| Term::from(result)));
            terms.sort_unstable();
            terms
        })
    }
}

pub fn is_affine(field: &Field, function: Cube) -> bool {
    let terms = coefficients(field, function);
    [3, 5, 6, 7].iter().all(|&at| terms[at].is_zero())
}

fn affine(field: &Field, [a, b, c]: [i64; 3]) -> Affine {
    [0, a, b, c].map(|weight| field.small_element(weight))
}

fn value(field: &Field, form: Affine, at: usize) -> Felt {
    (0..3).filter(|bit| at >> bit & 1 == 1).fold(form[0], |sum, bit| field.add(sum, form[bit + 1]))
}

/// The multilinear polynomial with these values.
fn coefficients(field: &Field, mut cube: Cube) -> Cube {
    for bit in [1, 2, 4] {
        for at in (0..8).filter(|at| at & bit != 0) {
            cube[at] = field.sub(cube[at], cube[at ^ bit]);
        }
    }
    cube
}

fn affine_part(field: &Field, values: Cube) -> Affine {
    let terms = coefficients(field, values);
    [terms[0], terms[1], terms[2], terms[4]]
}

/// A form whose product with `factor` has the quadratic terms of `wanted`, if there is one. The
/// factor mentions all three bits, or just one with the coefficient 1.
fn cofactor(field: &Field, wanted: Cube, factor: Affine) -> Affine {
    let pair = |i: usize, j: usize| wanted[1 << i | 1 << j];
    let weight = |i: usize| factor[i + 1];
    let solve = |i: usize| {
        let (j, k) = ((i + 1) % 3, (i + 2) % 3);
        match (weight(j).is_zero(), weight(k).is_zero()) {
            (true, true) => Felt::ZERO,
            (false, true) => pair(i, j),
            (true, false) => pair(i, k),
            (false, false) => {
                let own =
                    field.add(field.mul(pair(i, j), weight(k)), field.mul(pair(i, k), weight(j)));
                let product = field.mul(weight(j), weight(k));
                field.div(
                    field.sub(own, field.mul(pair(j, k), weight(i))),
                    field.add(product, product),
                )
            }
        }
    };
    [Felt::ZERO, solve(0), solve(1), solve(2)]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quadratic_functions_xor_and_majority_take_one_row() {
        let field = Field::BN254;
        let table = |code: i64| std::array::from_fn(|entry| Felt::from(code >> entry & 1 == 1));
        let is_quadratic = |&code: &i64| coefficients(&field, table(code))[7].is_zero();
        for code in (0..256).filter(is_quadratic).chain([0b1001_0110, 0b1110_1000]) {
            assert!(Recipe::find(&field, table(code)).is_some(), "{code:08b}");
        }
        // Cancelling a conjunction's cubic term makes `L2` vanish where the result is 1.
        assert!(Recipe::find(&field, table(0b1000_0000)).is_none());
    }

    #[test]
    fn a_recipe_is_not_exact_for_another_function() {
        let field = Field::BN254;
        let recipe = Recipe::find(&field, [0u64, 1, 1, 0, 1, 0, 0, 1].map(Felt::from)).unwrap();
        assert!(
            !recipe
                .is_exact(&field, [0, 1, 1, 0, 1, 0, 0, 0].map(|value| field.small_element(value)))
        );
    }
}
