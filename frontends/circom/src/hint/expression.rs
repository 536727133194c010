//! Expressions in a routine.

use llzk_dialects::function;
use llzk_ir::{Span, Value};

use super::arrays::Operand;
use super::code::{Condition, Term};
use super::{Ragged, Request, SignalArray, Translator};
use crate::layout::{self, Dims, Part, Shape};
use crate::operators::{DIVISION_BY_ZERO, Operations, Speller};
use crate::syntax::{Binary, Call, Expr, Form};
use crate::value::{self, Truth};
use crate::{Result, mistakes};

/// The steps that an operand counts as, for the memory that its ops take.
const OPERAND_STEPS: u64 = 32;

impl Translator<'_, '_> {
    /// `destination` is the dimensions of the variable that takes the value.
    pub(super) fn operand(&mut self, expr: &Expr, destination: Option<&[u32]>) -> Result<Operand> {
        let span = expr.span;
        self.code.spend(OPERAND_STEPS, span)?;
        match &expr.form {
            Form::Number(number) => Ok(Operand::Scalar(Term::Known(number.clone()))),
            Form::Table(table) => self.code.host.table(table, span).map(Operand::known),
            Form::Variable(variable) => self.read(*variable, &[], span),
            Form::Element(variable, indices) => {
                let indices = self.scalars(indices)?;
                self.read(*variable, &indices, span)
            }
            Form::Unary(op, operand) => {
                let (operand, arithmetic) = (self.scalar(operand)?, self.routines.arithmetic);
                let mut speller = Speller { out: &mut self.code, arithmetic, span };
                Ok(Operand::Scalar(speller.unary(*op, &operand)))
            }
            Form::Chain(first, links) => self.chain(first, links, span).map(Operand::Scalar),
            Form::Choice(parts) => self.choice(parts, destination, span),
            Form::Array(elements) => self.array(elements, span),
            Form::Call(call) => self.call(call, destination),
            Form::Place(place) => {
                let indices = self.scalars(place.indices())?;
                self.read(self.signals[&SignalArray::of(place)], &indices, span)
            }
            Form::Anonymous(_) => unreachable!("a component is part of the circuit"),
        }
    }

    fn operands(&mut self, exprs: &[Expr]) -> Result<Vec<Operand>> {
        exprs.iter().map(|expr| self.operand(expr, None)).collect()
    }

    pub(super) fn require_scalar(&mut self, operand: Operand, span: Span) -> Result<Term> {
        match operand {
            Operand::Scalar(term) => Ok(term),
            array => mistakes::not_scalar(self.code.ir(), Part::of(array.dims()), span),
        }
    }

    pub(super) fn scalar(&mut self, expr: &Expr) -> Result<Term> {
        let operand = self.operand(expr, Some(&[]))?;
        self.require_scalar(operand, expr.span)
    }

    pub(super) fn scalars<'e>(
        &mut self,
        exprs: impl IntoIterator<Item = &'e Expr>,
    ) -> Result<Vec<Term>> {
        exprs.into_iter().map(|expr| self.scalar(expr)).collect()
    }

    pub(super) fn condition(&mut self, expr: &Expr) -> Result<Condition> {
        let term = self.scalar(expr)?;
        Ok(self.code.truth(&term, expr.span))
    }

    pub(super) fn binary(&mut self, op: Binary, a: &Term, b: &Term, span: Span) -> Term {
        if op.divides() && *b == Term::ZERO {
            self.fail(DIVISION_BY_ZERO, span);
            return Term::ZERO;
        }
        let arithmetic = self.routines.arithmetic;
        Speller { out: &mut self.code, arithmetic, span }.binary(op, a, b)
    }

    fn chain(&mut self, first: &Expr, links: &[(Binary, Expr)], span: Span) -> Result<Term> {
        let mut result = self.scalar(first)?;
        for (op, operand) in links {
            result = if matches!(op, Binary::And | Binary::Or) {
                let lhs = self.code.truth(&result, span);
                self.connective(*op == Binary::Or, lhs, operand, span)?.into()
            } else {
                let operand = self.scalar(operand)?;
                self.binary(*op, &result, &operand, span)
            };
        }
        Ok(result)
    }

    /// `lhs || rhs` or `lhs && rhs`, in which `rhs` counts only if `lhs` is not `decisive`.
    pub(super) fn connective(
        &mut self,
        decisive: bool,
        lhs: Condition,
        rhs: &Expr,
        span: Span,
    ) -> Result<Condition> {
        match lhs {
            Truth::Known(known) if known == decisive => Ok(lhs),
            Truth::Unknown(lhs) if !rhs.is_harmless() => {
                let mut side = |taken: bool| {
                    let mut arm = self.arm(&[], span, |this| {
                        if taken == decisive {
                            Ok(Truth::Known(taken))
                        } else {
                            this.condition(rhs)
                        }
                    })?;
                    arm.leaves.push(arm.outcome.into());
                    Result::<_>::Ok(arm)
                };
                let arms = [side(true)?, side(false)?];
                let joined = self.join(lhs, arms, span);
                Ok(self.code.truth(&joined[0], span))
            }
            _ => {
                let rhs = self.condition(rhs)?;
                Ok(if decisive {
                    self.code.or(lhs, rhs, span)
                } else {
                    self.code.and(lhs, rhs, span)
                })
            }
        }
    }

    fn choice(
        &mut self,
        [test, yes, no]: &[Expr; 3],
        destination: Option<&[u32]>,
        span: Span,
    ) -> Result<Operand> {
        let holds = match self.condition(test)? {
            Truth::Known(known) => return self.operand(if known { yes } else { no }, destination),
            Truth::Unknown(holds) => holds,
        };
        let mut side = |expr| self.arm(&[], span, |this| this.operand(expr, destination));
        let mut arms = [side(yes)?, side(no)?];
        let dims = self.common_dims(arms.iter().map(|arm| &arm.outcome), self.ragged, span)?;
        let array = (!dims.is_empty()).then(|| self.code.blank(&dims, span));
        for arm in &mut arms {
            match (&arm.outcome, &array) {
                (source, Some(array)) => {
                    self.code.inside(arm.block, |code| code.store(array, &[], source, span));
                }
                (scalar, None) => arm.leaves.push(self.require_scalar(scalar.clone(), span)?),
            }
        }
        let mut joined = self.join(holds, arms, span);
        Ok(array.map_or_else(|| Operand::Scalar(joined.remove(0)), Operand::Array))
    }

    /// The dimensions that have room for each of some operands.
    fn common_dims<'o>(
        &mut self,
        operands: impl IntoIterator<Item = &'o Operand>,
        ragged: Ragged,
        span: Span,
    ) -> Result<Dims> {
        let mut all = operands.into_iter().map(Operand::dims);
        let first = Dims::from(all.next().unwrap_or_default());
        all.try_fold(first, |dims, other| match layout::common_dims(&dims, other) {
            Some(common) if ragged == Ragged::Padded || *dims == *other => Ok(common),
            _ => mistakes::mismatch(self.code.ir(), Part::of(&dims), Part::of(other), span),
        })
    }

    fn array(&mut self, elements: &[Expr], span: Span) -> Result<Operand> {
        let elements = self.operands(elements)?;
        let inner = self.common_dims(&elements, Ragged::Padded, span)?;
        let dims = [&[elements.len() as u32], &inner[..]].concat();
        self.code.host.budget().allocate(Shape::array(&dims).extent(), span)?;
        let known = |it: &Operand| it.to_known().filter(|value| *value.dims() == *inner);
        if let Some(rows) = elements.iter().map(known).collect::<Option<Vec<_>>>() {
            let cells = rows.iter().flat_map(|row| row.each().unwrap_or_default()).cloned();
            return Ok(Operand::known(value::Value::new(Shape::array(&dims), cells.collect())));
        }
        if inner.is_empty() {
            let terms = elements.into_iter().map(|element| self.require_scalar(element, span));
            let terms = terms.collect::<Result<Vec<_>>>()?;
            return Ok(Operand::fresh(self.code.list(&terms, &dims, span), &dims));
        }
        let array = self.code.blank(&dims, span);
        for (position, row) in (0..).zip(&elements) {
            let index = self.code.index(position, span);
            self.code.store(&array, &[index], row, span);
        }
        Ok(Operand::Array(array))
    }

    fn call(&mut self, call: &Call, destination: Option<&[u32]>) -> Result<Operand> {
        let (operands, span) = (self.operands(&call.arguments)?, call.span);
        if let Some(known) = operands.iter().map(Operand::to_known).collect()
            && let Some(result) = self.code.host.evaluate(call.callee, known)
        {
            return Ok(Operand::known(result));
        }
        let arguments: Vec<_> = operands.iter().map(Operand::to_argument).collect();
        let is_conditional = self.code.depth > 0;
        let (function, ragged) = (call.callee, self.ragged);
        let request =
            Request { function, arguments: &arguments, ragged, destination, is_conditional };
        let callee = self.routines.of_call(self.code.host, &request);
        let callee = callee.map_err(|reason| mistakes::in_call(self.code.ir(), reason, call))?;
        self.callees.push(callee.id);
        self.fails |= callee.fails && !is_conditional;
        let passed = callee.passed.iter().map(|&at| self.code.value(&operands[at], span));
        let (passed, ty): (Vec<Value>, _) = (passed.collect(), self.code.ty(&callee.results[0]));
        let call = |at: &mut llzk_ir::Builder<'_>| {
            function::Call::to_symbol(at, callee.path, &passed, &[], &[], &[ty])
        };
        Ok(Operand::fresh(self.code.op(span, call), &callee.results[0]))
    }
}
