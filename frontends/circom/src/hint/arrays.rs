//! The values of expressions in a routine, and the ops that move arrays.

use std::rc::Rc;

use llzk_dialects::{array, global, scf};
use llzk_ir::{Span, Value};

use super::Argument;
use super::code::{Code, Term};
use crate::Result;
use crate::layout::{self, Dims, Shape};
use crate::value::{self, Aggregate, Scalar};

/// A known array with more elements than this is a global.
const MOST_LISTED: usize = 8;
/// A copy of more rows or elements than this is a loop.
const MOST_COPIED: u32 = 8;

#[derive(Clone)]
pub enum Operand {
    Scalar(Term),
    /// An array whose elements are all known. It takes no op until it is used as a whole.
    Table(Rc<Aggregate>),
    Array(Array),
}

#[derive(Clone)]
pub struct Array {
    pub value: Value,
    pub dims: Dims,
    /// Whether it is a variable's own object, which others may only read or copy.
    pub is_variable: bool,
}

impl Operand {
    pub const ZERO: Self = Self::Scalar(Term::ZERO);

    pub fn known(value: value::Value) -> Self {
        match value {
            value::Value::Scalar(Scalar::Known(number)) => Self::Scalar(Scalar::Known(number)),
            value::Value::Scalar(Scalar::Unknown(_)) => unreachable!("the value is known"),
            value::Value::Aggregate(table) => Self::Table(table),
        }
    }

    /// The result of an op.
    pub fn fresh(value: Value, dims: &[u32]) -> Self {
        match dims {
            [] => Self::Scalar(Scalar::Unknown(value)),
            _ => Self::Array(Array { value, dims: dims.into(), is_variable: false }),
        }
    }

    pub fn dims(&self) -> &[u32] {
        match self {
            Self::Scalar(_) => &[],
            Self::Table(table) => &table.shape.dims,
            Self::Array(array) => &array.dims,
        }
    }

    pub fn to_known(&self) -> Option<value::Value> {
        match self {
            Self::Scalar(Scalar::Known(number)) => Some(Scalar::Known(number.clone()).into()),
            Self::Table(table) => Some(value::Value::Aggregate(Rc::clone(table))),
            _ => None,
        }
    }

    pub fn to_argument(&self) -> Argument {
        self.to_known().map_or_else(|| Argument::Unknown(self.dims().into()), Argument::Known)
    }
}

impl Code<'_> {
    /// Zeros that are known, and take no op yet.
    pub fn zeros(&mut self, dims: &[u32], span: Span) -> Result<Operand> {
        let shape = Shape::array(dims);
        self.host.budget().allocate(shape.extent(), span)?;
        Ok(Operand::known(value::Value::zeros(shape)))
    }

    /// An array of zeros.
    pub fn blank(&mut self, dims: &[u32], span: Span) -> Array {
        let ty = self.ty(dims);
        let value = self.op(span, |at| array::New::of(at, &[], ty));
        Array { value, dims: dims.into(), is_variable: false }
    }

    /// A felt, or an array that may belong to a variable.
    pub fn value(&mut self, operand: &Operand, span: Span) -> Value {
        match operand {
            Operand::Scalar(term) => self.as_felt(term, span),
            Operand::Table(table) => self.table(table, span),
            Operand::Array(array) => array.value,
        }
    }

    fn table(&mut self, table: &Rc<Aggregate>, span: Span) -> Value {
        let (dims, numbers) = (&table.shape.dims, table.numbers());
        if numbers.clone().all(|number| number.is_zero()) {
            return self.blank(dims, span).value;
        }
        if layout::count(dims) <= MOST_LISTED {
            let terms: Vec<Term> = numbers.cloned().map(Scalar::Known).collect();
            return self.list(&terms, dims, span);
        }
        let (ty, (ir, writer)) = (self.ty(dims), self.host.output());
        let global = writer.global(ir, table, span);
        self.op(span, |at| global::Read::build(at, global, true, ty))
    }

    pub fn list(&mut self, terms: &[Term], dims: &[u32], span: Span) -> Value {
        let elements: Vec<Value> = terms.iter().map(|term| self.as_felt(term, span)).collect();
        let ty = self.ty(dims);
        self.op(span, |at| array::New::of(at, &elements, ty))
    }

    /// A copy of the element or sub-array that some leading indices select.
    pub fn part(&mut self, array: Value, indices: &[Value], dims: &[u32], span: Span) -> Value {
        let ty = self.ty(dims);
        array::build_part(&mut self.at(span), array, indices, ty)
    }

    /// Assigns the part of `target` that the indices select, whose rank is the source's. Where the
    /// sizes differ, only the elements that both have are copied.
    pub fn store(&mut self, target: &Array, indices: &[Value], source: &Operand, span: Span) {
        let (value, dims) = (self.value(source, span), source.dims());
        let room = &target.dims[indices.len()..];
        if dims.is_empty() {
            array::Write::build(&mut self.at(span), target.value, indices, value);
            return;
        }
        if room == dims {
            array::Insert::build(&mut self.at(span), target.value, indices, value);
            return;
        }
        let copy_row = |code: &mut Self, index: Value| {
            let row = Operand::fresh(code.part(value, &[index], &dims[1..], span), &dims[1..]);
            code.store(target, &[indices, &[index]].concat(), &row, span);
        };
        let rows = room[0].min(dims[0]);
        // Nested lists would multiply.
        if rows <= MOST_COPIED && room[1..] == dims[1..] {
            return (0..rows).for_each(|row| {
                let index = self.index(row, span);
                copy_row(self, index);
            });
        }
        let [lower, upper, step] = [0, rows, 1].map(|bound| self.index(bound, span));
        let op = scf::For::build(&mut self.at(span), lower, upper, step, &[], &[]);
        let ir = self.ir();
        let body = ir.add_block(op.body(ir), &[ir.type_of(lower)]);
        let counter = ir.arguments(body)[0];
        self.inside(body, |code| {
            copy_row(code, counter);
            scf::Yield::build(&mut code.at(span), &[]);
        });
    }

    /// Overwrites a whole array with one that is no larger, padded with zeros.
    pub fn store_padded(&mut self, target: &Array, source: &Operand, span: Span) {
        if *target.dims != *source.dims() {
            let zeros = Operand::Array(self.blank(&target.dims, span));
            self.store(target, &[], &zeros, span);
        }
        self.store(target, &[], source, span);
    }
}
