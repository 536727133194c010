//! A variable or its complement.

use llzk_rows::linear::{Coeff, Coeffs, Term, Var};
use smallvec::{SmallVec, smallvec};

/// `x` or `1 − x`. Each is a bit if the other is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Literal {
    pub var: Var,
    pub is_negated: bool,
}

impl Literal {
    pub fn of(coeffs: &Coeffs, terms: &[Term]) -> Option<Self> {
        match *terms {
            [Term { var, coeff: Coeff::ONE }] if var != Var::ONE => {
                Some(Self { var, is_negated: false })
            }
            [Term { var: Var::ONE, coeff: Coeff::ONE }, Term { var, coeff }] => {
                (coeff == coeffs.minus_one).then_some(Self { var, is_negated: true })
            }
            _ => None,
        }
    }

    pub fn terms(self, coeffs: &Coeffs) -> SmallVec<[Term; 2]> {
        match self.is_negated {
            false => smallvec![self.var.into()],
            true => smallvec![Var::ONE.into(), Term { var: self.var, coeff: coeffs.minus_one }],
        }
    }

    pub fn negated_if(self, condition: bool) -> Self {
        Self { is_negated: self.is_negated != condition, ..self }
    }
}

impl std::ops::Not for Literal {
    type Output = Self;

    fn not(self) -> Self {
        self.negated_if(true)
    }
}
