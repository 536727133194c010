//! Evaluating expressions.

use llzk_ir::Span;

use super::Executor;
use crate::layout::{Dims, Shape};
use crate::operators::Operations;
use crate::record::{Step, Steps, Unassigned};
use crate::syntax::{Access, Binary, Elements, Expr, Form, Place, Table};
use crate::value::{Scalar, Truth, Value};
use crate::{Result, mistakes};

impl Executor<'_, '_> {
    /// The commonest operands take no call.
    #[inline(always)]
    pub(super) fn scalar(&mut self, expr: &Expr) -> Result<Scalar> {
        self.recorder.count(1);
        match &expr.form {
            Form::Number(number) => Ok(Scalar::Known(number.clone())),
            Form::Variable(variable)
                if let Value::Scalar(known @ Scalar::Known(_)) = &self.slot(*variable).value =>
            {
                Ok(known.clone())
            }
            Form::Chain(first, links) => self.chain(first, links, expr.span),
            _ => match self.value(expr)? {
                Value::Scalar(scalar) => Ok(scalar),
                aggregate => {
                    mistakes::not_scalar(self.recorder.elaborator.ir, aggregate.part(), expr.span)
                }
            },
        }
    }

    pub(super) fn value(&mut self, expr: &Expr) -> Result<Value> {
        let span = expr.span;
        self.recorder.count(1);
        match &expr.form {
            Form::Number(number) => Ok(Scalar::Known(number.clone()).into()),
            Form::Table(table) => self.table(table, span),
            Form::Variable(variable) => Ok(match &self.slot(*variable).value {
                Value::Scalar(scalar) => self.recorder.refined(scalar).into(),
                aggregate => aggregate.clone(),
            }),
            Form::Element(variable, indices) => {
                let indices = self.indices(indices)?;
                self.read_variable(*variable, &indices, span)
            }
            Form::Place(place) => self.read_place(place, span),
            Form::Unary(op, operand) => {
                let operand = self.scalar(operand)?;
                Ok(self.recorder.speller(span).unary(*op, &operand).into())
            }
            Form::Chain(first, links) => self.chain(first, links, span).map(Value::from),
            Form::Choice(parts) => self.choice(parts, span),
            Form::Array(elements) => {
                let elements = self.values(elements)?;
                self.recorder.array(&elements, span)
            }
            Form::Call(call) => self.call(call, None),
            Form::Anonymous(anonymous) => self.sole_output(anonymous),
        }
    }

    pub(super) fn values(&mut self, exprs: &[Expr]) -> Result<Vec<Value>> {
        exprs.iter().map(|expr| self.value(expr)).collect()
    }

    #[inline]
    pub(super) fn condition(&mut self, expr: &Expr) -> Result<Truth> {
        Ok(match self.scalar(expr)? {
            Scalar::Known(number) => Truth::Known(!number.is_zero()),
            unknown => self.recorder.tape().truth(&unknown, expr.span),
        })
    }

    /// The dimensions in a declaration.
    pub(super) fn dims(&mut self, sizes: &[Expr]) -> Result<Dims> {
        let size = |size: &Expr| mistakes::size(self.arithmetic, &self.scalar(size)?, size.span);
        sizes.iter().map(size).collect()
    }

    pub(super) fn chain(
        &mut self,
        first: &Expr,
        links: &[(Binary, Expr)],
        span: Span,
    ) -> Result<Scalar> {
        let mut result = self.scalar(first)?;
        for (op, operand) in links {
            result = if matches!(op, Binary::And | Binary::Or) {
                self.connective(*op == Binary::Or, &result, operand, span)?
            } else {
                let operand = self.scalar(operand)?;
                self.recorder.binary(*op, &result, &operand, span)?
            };
        }
        Ok(result)
    }

    /// `lhs || rhs` or `lhs && rhs`. Nothing in `rhs` fails when `lhs` decides the result.
    fn connective(
        &mut self,
        decisive: bool,
        lhs: &Scalar,
        rhs: &Expr,
        span: Span,
    ) -> Result<Scalar> {
        let result = match self.recorder.tape().truth(lhs, span) {
            Truth::Known(known) if known == decisive => Truth::Known(known),
            Truth::Known(_) => self.condition(rhs)?,
            lhs if decisive => {
                let undecided = self.recorder.tape().not(lhs, span);
                let rhs = self.provided(undecided, span, |this| this.condition(rhs))?;
                self.recorder.tape().or(lhs, rhs, span)
            }
            lhs => {
                let rhs = self.provided(lhs, span, |this| this.condition(rhs))?;
                self.recorder.tape().and(lhs, rhs, span)
            }
        };
        Ok(self.recorder.tape().indicator(result, span))
    }

    fn choice(&mut self, [test, yes, no]: &[Expr; 3], span: Span) -> Result<Value> {
        match self.condition(test)? {
            Truth::Known(known) => self.value(if known { yes } else { no }),
            Truth::Unknown(condition) => {
                let (yes, no) =
                    self.fork(condition, test.span, |it| it.value(yes), |it| it.value(no))?;
                self.recorder.either(condition, yes, no, span)
            }
        }
    }

    pub fn table(&mut self, table: &Table, span: Span) -> Result<Value> {
        if let Some(value) = table.value.get() {
            return Ok(value.clone());
        }
        let value = match &table.elements {
            Elements::Text(file) => {
                let literals = file.text[file.bytes(span)].trim_matches(['[', ']']).split(',');
                let cells: Vec<_> = literals
                    .map(|text| Scalar::Known(self.arithmetic.literal(text.trim())))
                    .collect();
                Value::new(Shape::array(&[cells.len() as u32]), cells)
            }
            Elements::Constants(elements) => {
                let elements = self.values(elements)?;
                self.recorder.array(&elements, span)?
            }
        };
        Ok(table.value.get_or_init(|| value).clone())
    }

    #[inline]
    pub(super) fn evaluate_path(&mut self, place: &Place, steps: &mut Steps) -> Result<()> {
        for access in &place.path {
            steps.push(match access {
                Access::Index(index) => Step::Index(self.scalar(index)?),
                Access::Field(name) => Step::Field(*name),
            });
        }
        Ok(())
    }

    fn read_place(&mut self, place: &Place, span: Span) -> Result<Value> {
        let mut steps = Steps::new();
        self.evaluate_path(place, &mut steps)?;
        self.recorder.read_steps(place.root, &mut steps, Unassigned::Refused, span)
    }
}
