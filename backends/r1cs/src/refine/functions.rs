//! The functions of at most three bits that chains of rows compute.

use std::cell::OnceCell;

use cranelift_entity::{PrimaryMap, entity_impl};
use llzk_ir::field::{Felt, Field};
use llzk_rows::linear::{Coeff, Coeffs, Term, Var};
use llzk_rows::rows::Sides;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::synthesis::{Cube, Recipe, is_affine};

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct FunctionId(u32);
entity_impl!(FunctionId);

pub struct Function {
    values: Cube,
    pub is_bit: bool,
    pub is_affine: bool,
    recipe: OnceCell<Option<Recipe>>,
}

impl Function {
    /// One row that fixes it, if there is any.
    pub fn recipe(&self, field: &Field) -> Option<&Recipe> {
        self.recipe.get_or_init(|| Recipe::find(field, self.values)).as_ref()
    }
}

/// A term of a chain, apart from the variables that the chain is over.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Shape {
    /// Counts the sides of all rows.
    side: u8,
    /// The constant, three bits, and then the variable of each row.
    variable: u8,
    coeff: Coeff,
}

const FIRST_RESULT: usize = 4;

#[derive(Default)]
pub struct Functions {
    all: PrimaryMap<FunctionId, Function>,
    by_values: FxHashMap<Cube, FunctionId>,
    by_shape: FxHashMap<Box<[Shape]>, FunctionId>,
    shape: Vec<Shape>,
}

impl Functions {
    /// What the last row fixes. Each row has its variable in `C` alone, and else only the bits and
    /// the variables of earlier rows.
    pub fn of_chain(
        &mut self,
        coeffs: &Coeffs,
        bits: &[Var],
        chain: &[(Var, Sides)],
    ) -> FunctionId {
        let number = |var: Var| match bits.iter().position(|&bit| bit == var) {
            Some(position) => 1 + position,
            None => chain.iter().position(|link| link.0 == var).map_or(0, |at| FIRST_RESULT + at),
        };
        self.shape.clear();
        for (side, terms) in chain.iter().flat_map(|link| link.1).enumerate() {
            let shape = |it: &Term| Shape {
                side: side as u8,
                variable: number(it.var) as u8,
                coeff: it.coeff,
            };
            self.shape.extend(terms.iter().map(shape));
        }
        if let Some(&known) = self.by_shape.get(&self.shape[..]) {
            return known;
        }
        let values = evaluate(coeffs, &self.shape, chain.len());
        let id = *self.by_values.entry(values).or_insert_with(|| {
            self.all.push(Function {
                values,
                is_bit: values.iter().all(|&value| value <= Felt::ONE),
                is_affine: is_affine(&coeffs.field, values),
                recipe: OnceCell::new(),
            })
        });
        self.by_shape.insert(self.shape[..].into(), id);
        id
    }
}

impl std::ops::Index<FunctionId> for Functions {
    type Output = Function;

    fn index(&self, id: FunctionId) -> &Function {
        &self.all[id]
    }
}

fn evaluate(coeffs: &Coeffs, shape: &[Shape], rows: usize) -> Cube {
    let field = &coeffs.field;
    let bit = |position: usize| std::array::from_fn(|at| Felt::from(at >> position & 1 == 1));
    let mut variables: SmallVec<[Cube; 8]> = [[Felt::ONE; 8], bit(0), bit(1), bit(2)][..].into();
    for row in 0..rows {
        let (mut sides, mut divisor) = ([[Felt::ZERO; 8]; 3], Felt::ONE);
        for term in shape.iter().filter(|term| usize::from(term.side) / 3 == row) {
            let Some(values) = variables.get(usize::from(term.variable)) else {
                divisor = coeffs[term.coeff];
                continue;
            };
            for (total, &value) in sides[usize::from(term.side) % 3].iter_mut().zip(values) {
                *total = field.add(*total, field.mul(coeffs[term.coeff], value));
            }
        }
        let ([a, b, rest], inverse) = (sides, field.inv(divisor));
        let result = |at| field.mul(field.sub(field.mul(a[at], b[at]), rest[at]), inverse);
        variables.push(std::array::from_fn(result));
    }
    variables[FIRST_RESULT + rows - 1]
}
