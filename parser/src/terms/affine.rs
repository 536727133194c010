use llzk_ir::syntax::{Parsed, fail};
use llzk_ir::{AffineExpr, AffineMap, AffineOp};
use rustc_hash::FxHashMap;

use super::{Builder, Pair, Rule, next};
use crate::MAX_NESTING;
use crate::cursor::excerpt;

type Variables<'t> = FxHashMap<&'t str, AffineExpr>;

impl<'t> Builder<'_, 't> {
    pub(super) fn affine_map(&mut self, pair: Pair<'t>) -> Parsed<AffineMap> {
        let (mut parts, mut variables) = (pair.into_inner(), Variables::default());
        let dims = self.declare(next(&mut parts), AffineExpr::Dim, &mut variables)?;
        let symbols = self.declare(next(&mut parts), AffineExpr::Symbol, &mut variables)?;
        let is_operator =
            |part: &Pair| matches!(part.as_rule(), Rule::sign | Rule::operator | Rule::minus);
        let result = |result: Pair<'t>| {
            if result.clone().into_inner().flatten().filter(is_operator).count() > MAX_NESTING {
                let message =
                    format!("an affine expression may have {MAX_NESTING} operators at most");
                return fail(self.span(&result), message);
            }
            self.expression(result, &variables)
        };
        Ok(AffineMap { dims, symbols, results: parts.map(result).collect::<Parsed<_>>()? })
    }

    fn declare(
        &self,
        list: Pair<'t>,
        variable: fn(u32) -> AffineExpr,
        variables: &mut Variables<'t>,
    ) -> Parsed<u32> {
        list.into_inner().try_fold(0, |position, name| {
            match variables.insert(name.as_str(), variable(position)) {
                Some(_) => fail(self.span(&name), "the affine map has two variables of this name"),
                None => Ok(position + 1),
            }
        })
    }

    fn expression(&self, pair: Pair<'t>, variables: &Variables<'t>) -> Parsed<AffineExpr> {
        let (span, text, mut parts) = (self.span(&pair), pair.as_str(), pair.clone().into_inner());
        match pair.as_rule() {
            Rule::digits => self.small(&pair).map(AffineExpr::Constant),
            Rule::identifier => variables.get(text).cloned().map_or_else(
                || fail(span, format!("the affine map has no variable `{}`", excerpt(text))),
                Ok,
            ),
            Rule::factor => {
                let operand = self.expression(next(&mut parts.by_ref().rev()), variables)?;
                Ok(parts.fold(operand, |operand, _minus| operand.negated()))
            }
            _ => {
                let mut lhs = self.expression(next(&mut parts), variables)?;
                while let Some(operator) = parts.next() {
                    let rhs = self.expression(next(&mut parts), variables)?;
                    let (op, rhs) = match operator.as_str() {
                        "+" => (AffineOp::Add, rhs),
                        "-" => (AffineOp::Add, rhs.negated()),
                        "*" => (AffineOp::Mul, rhs),
                        "mod" => (AffineOp::Mod, rhs),
                        "floordiv" => (AffineOp::FloorDiv, rhs),
                        _ => (AffineOp::CeilDiv, rhs),
                    };
                    let commutes = op == AffineOp::Mul && !lhs.uses_dims();
                    if op != AffineOp::Add && rhs.uses_dims() && !commutes {
                        let message =
                            "not affine: this factor or divisor must be free of dimensions";
                        return fail(self.span(&operator), message);
                    }
                    lhs = AffineExpr::binary(op, lhs, rhs);
                }
                Ok(lhs)
            }
        }
    }
}
