//! Affine maps, which compute array sizes and template arguments from loop variables.

mod display;
mod simplify;

/// `(dims)[symbols] -> (results)`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct AffineMap {
    pub dims: u32,
    pub symbols: u32,
    pub results: Box<[AffineExpr]>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum AffineExpr {
    Constant(i64),
    Dim(u32),
    Symbol(u32),
    Binary(AffineOp, Box<[AffineExpr; 2]>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AffineOp {
    Add,
    Mul,
    Mod,
    FloorDiv,
    CeilDiv,
}

impl AffineOp {
    /// `None` on overflow, division by zero or a modulus that is not positive.
    pub fn apply(self, a: i64, b: i64) -> Option<i64> {
        let inexact_with_sign =
            |negative: bool| i64::from(a % b != 0 && ((a < 0) != (b < 0)) == negative);
        match self {
            Self::Add => a.checked_add(b),
            Self::Mul => a.checked_mul(b),
            Self::Mod => (b > 0).then(|| a.rem_euclid(b)),
            Self::FloorDiv => Some(a.checked_div(b)? - inexact_with_sign(true)),
            Self::CeilDiv => Some(a.checked_div(b)? + inexact_with_sign(false)),
        }
    }
}

impl AffineMap {
    /// The first result for `operands`, which are the dimensions and then the symbols.
    pub fn apply(&self, operands: &[i64]) -> Option<i64> {
        let (dims, symbols) = operands.split_at_checked(self.dims as usize)?;
        self.results.first()?.evaluate(dims, symbols)
    }
}

impl AffineExpr {
    pub fn evaluate(&self, dims: &[i64], symbols: &[i64]) -> Option<i64> {
        match self {
            Self::Constant(value) => Some(*value),
            Self::Dim(position) => dims.get(*position as usize).copied(),
            Self::Symbol(position) => symbols.get(*position as usize).copied(),
            Self::Binary(op, sides) => {
                op.apply(sides[0].evaluate(dims, symbols)?, sides[1].evaluate(dims, symbols)?)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::AffineOp::*;

    #[test]
    fn division_rounds_as_named() {
        assert_eq!([FloorDiv, CeilDiv, Mod].map(|op| op.apply(-7, 2)), [-4, -3, 1].map(Some));
        assert_eq!([FloorDiv, CeilDiv, Mod].map(|op| op.apply(7, 2)), [3, 4, 1].map(Some));
        assert_eq!([FloorDiv, CeilDiv, Mod].map(|op| op.apply(7, 0)), [None; 3]);
    }
}
