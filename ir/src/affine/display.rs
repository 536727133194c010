//! Affine maps as text.

use std::fmt::{self, Display, Formatter};

use super::{AffineExpr, AffineMap, AffineOp};

impl Display for AffineMap {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        write!(out, "({})", list((0..self.dims).map(AffineExpr::Dim)))?;
        if self.symbols > 0 {
            write!(out, "[{}]", list((0..self.symbols).map(AffineExpr::Symbol)))?;
        }
        write!(out, " -> ({})", list(self.results.iter()))
    }
}

fn list(items: impl Iterator<Item = impl Display>) -> String {
    items.map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

impl Display for AffineExpr {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let (op, [lhs, rhs]) = match self {
            Self::Constant(value) => return write!(out, "{value}"),
            Self::Dim(position) => return write!(out, "d{position}"),
            Self::Symbol(position) => return write!(out, "s{position}"),
            Self::Binary(op, sides) => (op, &**sides),
        };
        let operator = match op {
            AffineOp::Add => return write!(out, "{lhs} {}", term(rhs)),
            AffineOp::Mul if *rhs == Self::Constant(-1) => return write!(out, "-{}", tight(lhs)),
            AffineOp::Mul => "*",
            AffineOp::Mod => "mod",
            AffineOp::FloorDiv => "floordiv",
            AffineOp::CeilDiv => "ceildiv",
        };
        write!(out, "{} {operator} {}", tight(lhs), tight(rhs))
    }
}

/// The right side of a sum, with its sign.
fn term(expr: &AffineExpr) -> impl Display {
    fmt::from_fn(move |out| match (expr, expr.split_constant(AffineOp::Mul)) {
        (AffineExpr::Constant(value @ ..0), _) => write!(out, "- {}", value.unsigned_abs()),
        (_, Some((rest, -1))) if rest.sides(AffineOp::Add).is_some() => write!(out, "- ({rest})"),
        (_, Some((rest, -1))) => write!(out, "- {rest}"),
        (_, Some((rest, by @ ..0))) => write!(out, "- {} * {}", tight(rest), by.unsigned_abs()),
        _ => write!(out, "+ {expr}"),
    })
}

fn tight(expr: &AffineExpr) -> impl Display {
    fmt::from_fn(move |out| match expr {
        AffineExpr::Binary(..) => write!(out, "({expr})"),
        _ => write!(out, "{expr}"),
    })
}
