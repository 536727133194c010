//! The normal form of affine expressions. It is MLIR's, because maps are compared and printed as
//! they are stored.

use super::AffineExpr::{self, Binary, Constant, Dim, Symbol};
use super::AffineOp::{self, Add, CeilDiv, FloorDiv, Mod, Mul};

impl AffineExpr {
    /// `lhs op rhs`, with constants folded and moved to the right.
    pub fn binary(op: AffineOp, lhs: Self, rhs: Self) -> Self {
        let simpler = match (op, &lhs, &rhs) {
            (_, &Constant(a), &Constant(b)) => op.apply(a, b).map(Constant),
            (Add | Mul, ..) if lhs.rank() < rhs.rank() => return Self::binary(op, rhs, lhs),
            (Add, ..) => sum(&lhs, &rhs),
            (Mul, _, Constant(0)) => Some(Constant(0)),
            (Mul | FloorDiv | CeilDiv, _, Constant(1)) => Some(lhs.clone()),
            (Mul, ..) => constant_last(Mul, &lhs, &rhs),
            (FloorDiv | CeilDiv, _, &Constant(divisor)) => quotient(op, &lhs, divisor),
            (Mod, _, &Constant(modulus @ 1..)) => remainder(&lhs, modulus),
            _ => None,
        };
        simpler.unwrap_or_else(|| Binary(op, Box::new([lhs, rhs])))
    }

    pub fn negated(self) -> Self {
        self.with(Mul, -1)
    }

    /// Whether it depends on a dimension, and not only on symbols and constants.
    pub fn uses_dims(&self) -> bool {
        match self {
            Dim(_) => true,
            Constant(_) | Symbol(_) => false,
            Binary(_, sides) => sides.iter().any(Self::uses_dims),
        }
    }

    /// `(x, c)` if this is `x op c`.
    pub(super) fn split_constant(&self, op: AffineOp) -> Option<(&Self, i64)> {
        match self.sides(op)? {
            [rest, Constant(constant)] => Some((rest, *constant)),
            _ => None,
        }
    }

    pub(super) fn sides(&self, wanted: AffineOp) -> Option<&[Self; 2]> {
        match self {
            Binary(op, sides) if *op == wanted => Some(sides),
            _ => None,
        }
    }

    fn with(self, op: AffineOp, constant: i64) -> Self {
        Self::binary(op, self, Constant(constant))
    }

    /// The side of higher rank stands on the left.
    fn rank(&self) -> u8 {
        if matches!(self, Constant(_)) { 0 } else { 1 + u8::from(self.uses_dims()) }
    }

    /// A number that is known to divide every value.
    fn factor(&self) -> u64 {
        match self {
            Constant(value) => value.unsigned_abs(),
            Dim(_) | Symbol(_) => 1,
            Binary(op, sides) => {
                let [a, b] = [sides[0].factor(), sides[1].factor()];
                match (op, &sides[1]) {
                    (Mul, _) => a.checked_mul(b).unwrap_or(1),
                    (Add | Mod, _) => gcd(a, b),
                    (_, Constant(_)) if b != 0 && a % b == 0 => a / b,
                    _ => 1,
                }
            }
        }
    }

    fn is_multiple_of(&self, divisor: i64) -> bool {
        divisor != 0 && self.factor().is_multiple_of(divisor.unsigned_abs())
    }
}

fn gcd(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { gcd(b, a % b) }
}

fn sum(lhs: &AffineExpr, rhs: &AffineExpr) -> Option<AffineExpr> {
    if *rhs == Constant(0) {
        return Some(lhs.clone());
    }
    let [(x, a), (y, b)] = [lhs, rhs].map(|side| side.split_constant(Mul).unwrap_or((side, 1)));
    if x == y {
        return Some(x.clone().with(Mul, a.checked_add(b)?));
    }
    constant_last(Add, lhs, rhs).or_else(|| {
        // x - (x floordiv q) * q is x mod q.
        let (quotient, q) = match y.sides(Mul) {
            Some([quotient, q]) if b == -1 => (quotient, q.clone()),
            _ if b < 0 => (y, Constant(b.checked_neg()?)),
            _ => return None,
        };
        let [dividend, divisor] = quotient.sides(FloorDiv)?;
        (dividend == lhs && *divisor == q).then(|| AffineExpr::binary(Mod, lhs.clone(), q))
    })
}

/// `(x op c) op y` as `(x op y) op c`.
fn constant_last(op: AffineOp, lhs: &AffineExpr, rhs: &AffineExpr) -> Option<AffineExpr> {
    let (rest, constant) = lhs.split_constant(op)?;
    Some(match *rhs {
        Constant(other) => rest.clone().with(op, op.apply(constant, other)?),
        _ => AffineExpr::binary(op, rest.clone(), rhs.clone()).with(op, constant),
    })
}

fn quotient(op: AffineOp, lhs: &AffineExpr, divisor: i64) -> Option<AffineExpr> {
    if let Some((rest, factor)) = lhs.split_constant(Mul) {
        return (factor.checked_rem(divisor)? == 0)
            .then(|| rest.clone().with(Mul, factor / divisor));
    }
    let terms = lhs.sides(Add).filter(|_| op == FloorDiv)?;
    terms.iter().any(|term| term.is_multiple_of(divisor)).then(|| {
        let [a, b] = terms.clone().map(|term| term.with(op, divisor));
        AffineExpr::binary(Add, a, b)
    })
}

fn remainder(lhs: &AffineExpr, modulus: i64) -> Option<AffineExpr> {
    if lhs.is_multiple_of(modulus) {
        return Some(Constant(0));
    }
    let rest = match lhs.sides(Add) {
        Some([a, b]) if a.is_multiple_of(modulus) => b,
        Some([a, b]) if b.is_multiple_of(modulus) => a,
        _ => lhs.split_constant(Mod).filter(|&(_, inner)| inner > 0 && inner % modulus == 0)?.0,
    };
    Some(rest.clone().with(Mod, modulus))
}
