//! Looking through the signals that are only short sums of others.

use cranelift_entity::SecondaryMap;
use llzk_rows::linear::{Coeff, Coeffs, Sum, Table, Term, Var, variables};
use smallvec::SmallVec;

use crate::flow::{Flow, Role};

/// A longer sum stands for itself, so that a chain of them costs no more than its length.
const LONGEST: usize = 8;

pub type Terms = SmallVec<[Term; LONGEST]>;

/// The short sums of one instance, over the variables that are not such sums: its *atoms*.
#[derive(Default)]
pub struct Sums {
    table: Table,
    positions: SecondaryMap<Var, Option<u32>>,
}

/// What it takes to add up terms.
pub struct Adder<'a> {
    pub coeffs: &'a mut Coeffs,
    pub sum: &'a mut Sum,
}

impl Sums {
    pub fn new(flow: &Flow, adder: &mut Adder) -> Self {
        let mut sums = Self::default();
        for &var in &flow.order {
            let Role::Defined { row } = flow.roles[var] else { continue };
            let [a, _, c] = flow.unit.rows.get(row as usize);
            if a.is_empty() && c.len() <= 1 + LONGEST {
                let (_, terms) = sums.solve(adder, c, var);
                if terms.len() <= LONGEST {
                    sums.positions[var] = Some(sums.table.push(&terms) as u32);
                }
            }
        }
        sums
    }

    /// A combination, times a scale, over atoms.
    pub fn expand(&self, adder: &mut Adder, terms: &[Term], scale: Coeff) -> Terms {
        self.add(adder, terms.iter().copied(), scale)
    }

    /// For a row `A·B = C` that defines `subject`, the `k` and `R` in `subject = k·A·B + R`.
    pub fn solve(&self, adder: &mut Adder, c: &[Term], subject: Var) -> (Coeff, Terms) {
        let own = c.iter().find(|term| term.var == subject).expect("a row has what it defines");
        let scale = adder.coeffs.inv(own.coeff);
        let negated = adder.coeffs.neg(scale);
        (scale, self.add(adder, c.iter().copied().filter(|term| term.var != subject), negated))
    }

    fn add(&self, adder: &mut Adder, terms: impl Iterator<Item = Term>, scale: Coeff) -> Terms {
        for Term { var, coeff } in terms {
            let coeff = adder.coeffs.mul(coeff, scale);
            match self.get(var) {
                Some(terms) => adder.sum.add_scaled(adder.coeffs, terms, coeff),
                None => adder.sum.add(adder.coeffs, Term { var, coeff }),
            }
        }
        adder.sum.finish().into()
    }

    fn get(&self, var: Var) -> Option<&[Term]> {
        self.positions[var].map(|position| &self.table[position as usize])
    }

    /// The atom that a combination is a copy of.
    pub fn original(&self, terms: &[Term]) -> Option<Var> {
        let alone = |terms: &[Term]| match *terms {
            [Term { var, coeff: Coeff::ONE }] if var != Var::ONE => Some(var),
            _ => None,
        };
        let var = alone(terms)?;
        self.get(var).map_or(Some(var), alone)
    }
}

pub fn atoms(terms: &[Term]) -> impl Iterator<Item = Var> {
    variables(terms).iter().map(|term| term.var)
}
