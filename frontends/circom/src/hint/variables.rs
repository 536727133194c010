//! What the variables of a routine hold, and reading and writing them.

use std::rc::Rc;

use cranelift_entity::EntityRef;
use llzk_dialects::{array, cast};
use llzk_ir::{BlockId, Span, Value};

use super::arrays::{Array, Operand};
use super::code::{Code, Condition, Term};
use super::{Argument, Ragged, SignalArray, Translator};
use crate::Result;
use crate::layout::{self, Part};
use crate::mistakes;
use crate::operators::Operations;
use crate::syntax::{Action, Expr, Place, Statement, Target, Variable};
use crate::value::{self, Cells, Scalar, Truth, known_offset};

/// A scalar that may change in a branch or a loop.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Register {
    Variable(Variable),
    /// Whether no `return` has been reached.
    Running,
    Result,
}

#[derive(Clone)]
struct Binding {
    operand: Operand,
    /// Where it is declared. Only there can the name move to another array.
    home: BlockId,
}

pub struct Variables {
    bindings: Vec<Binding>,
    running: Term,
    scalar_result: Term,
    array_result: Option<Operand>,
}

impl Variables {
    /// Adds the arguments that are not built in to the entry block.
    pub fn new(
        code: &mut Code<'_>,
        count: usize,
        parameters: &[Variable],
        arguments: &[Argument],
    ) -> Self {
        let home = code.entry;
        let mut bindings = vec![Binding { operand: Operand::ZERO, home }; count];
        for (parameter, argument) in parameters.iter().zip(arguments) {
            bindings[parameter.index()].operand = match argument {
                Argument::Known(value) => Operand::known(value.clone()),
                Argument::Unknown(dims) => {
                    let ty = code.ty(dims);
                    Operand::fresh(code.ir().add_argument(home, ty), dims)
                }
            };
        }
        let running = Truth::Known(true).into();
        Self { bindings, running, scalar_result: Term::ZERO, array_result: None }
    }

    pub fn result(&self) -> Operand {
        self.array_result.clone().unwrap_or_else(|| Operand::Scalar(self.scalar_result.clone()))
    }

    pub fn dims(&self, variable: Variable) -> &[u32] {
        self.bindings[variable.index()].operand.dims()
    }

    pub fn register(&mut self, register: Register) -> &mut Term {
        match register {
            Register::Running => &mut self.running,
            Register::Result => &mut self.scalar_result,
            Register::Variable(variable) => match &mut self.bindings[variable.index()].operand {
                Operand::Scalar(term) => term,
                _ => unreachable!("a variable keeps its rank"),
            },
        }
    }

    pub fn get(&mut self, registers: &[Register]) -> Vec<Term> {
        registers.iter().map(|&register| self.register(register).clone()).collect()
    }

    pub fn set(&mut self, registers: &[Register], terms: impl IntoIterator<Item = Term>) {
        registers.iter().zip(terms).for_each(|(&register, term)| *self.register(register) = term);
    }

    pub fn set_running(&mut self, running: bool) {
        self.running = Truth::Known(running).into();
    }

    /// Gives a variable an object of its own, if it holds a table.
    fn array(&mut self, code: &mut Code<'_>, variable: Variable, span: Span) -> Option<Array> {
        let operand = &mut self.bindings[variable.index()].operand;
        if let Operand::Table(table) = operand {
            let dims = table.shape.dims.clone();
            *operand = Operand::fresh(code.value(operand, span), &dims);
        }
        if let Operand::Array(array) = operand { Some(array.clone()) } else { None }
    }
}

impl Translator<'_, '_> {
    pub(super) fn running(&mut self, span: Span) -> Condition {
        self.code.truth(&self.variables.running, span)
    }

    /// Gets ready for statements that will be in a region, and gives the scalars that they change.
    pub(super) fn prepare<'s>(
        &mut self,
        statements: impl IntoIterator<Item = &'s Statement>,
        span: Span,
    ) -> Result<Vec<Register>> {
        let (mut assigned, mut hinted, mut may_return, mut size) =
            (Vec::new(), Vec::new(), false, 0);
        // Variables are numbered in the order of their declarations.
        let mut first_local = self.variables.bindings.len();
        let mut visit = |statement: &Statement| {
            size += 1;
            match statement.action {
                Action::DeclareVariable(local, _) => first_local = first_local.min(local.index()),

                Action::Assign(Target::Signal(ref place, _), _) => {
                    hinted.push(self.signals[&SignalArray::of(place)])
                }
                Action::Return(_) => may_return = true,
                _ => assigned.extend(statement.assigned()),
            }
        };
        statements.into_iter().for_each(|statement| statement.walk(&mut visit));
        self.code.spend(size, span)?;
        assigned.retain(|variable| variable.index() < first_local);
        assigned.extend(hinted);
        assigned.sort_unstable();
        assigned.dedup();
        assigned.retain(|&it| self.variables.array(&mut self.code, it, span).is_none());
        let returning = [Register::Running, Register::Result].into_iter().filter(|_| may_return);
        Ok(assigned.into_iter().map(Register::Variable).chain(returning).collect())
    }

    pub(super) fn declare(&mut self, variable: Variable, sizes: &[Expr], span: Span) -> Result<()> {
        let arithmetic = self.routines.arithmetic;
        let size = |size: &Expr| mistakes::size(arithmetic, &self.scalar(size)?, size.span);
        let dims = sizes.iter().map(size).collect::<Result<Vec<_>>>()?;
        let operand = self.code.zeros(&dims, span)?;
        self.variables.bindings[variable.index()] = Binding { operand, home: self.code.block };
        Ok(())
    }

    /// `None` if one is known to be out of range, and the routine has been made to fail.
    fn index_values(&mut self, indices: &[Term], dims: &[u32], span: Span) -> Option<Vec<Value>> {
        let index = |(index, &size): (&Term, &u32)| match index {
            Scalar::Known(number) => match known_offset(&[size], std::slice::from_ref(index)) {
                Some(index) => Some(self.code.index(index as u32, span)),
                None => {
                    self.fail(
                        &mistakes::out_of_range(self.routines.arithmetic, number, size),
                        span,
                    );
                    None
                }
            },
            Scalar::Unknown(_) => {
                let felt = self.code.as_felt(index, span);
                Some(self.code.op(span, |at| cast::ToIndex::build(at, felt, None)))
            }
        };
        indices.iter().zip(dims).map(index).collect()
    }

    pub(super) fn read(&mut self, name: Variable, indices: &[Term], span: Span) -> Result<Operand> {
        let whole = self.variables.bindings[name.index()].operand.clone();
        let Some(dims) = whole.dims().get(indices.len()..) else {
            return mistakes::too_many_indices(span);
        };
        match &whole {
            Operand::Array(array) if indices.is_empty() => {
                return Ok(Operand::Array(Array { is_variable: true, ..array.clone() }));
            }
            _ if indices.is_empty() => return Ok(whole),
            Operand::Table(table)
                if let Cells::Each(cells) = &table.cells
                    && let Some(start) = known_offset(whole.dims(), indices) =>
            {
                self.code.spend(layout::count(dims) as u64, span)?;
                let cells = cells[start..][..layout::count(dims)].to_vec();
                return Ok(Operand::known(value::Value::new(layout::Shape::array(dims), cells)));
            }
            _ => {}
        }
        let Some(indices) = self.index_values(indices, whole.dims(), span) else {
            return self.code.zeros(dims, span);
        };
        let array = self.code.value(&whole, span);
        Ok(Operand::fresh(self.code.part(array, &indices, dims, span), dims))
    }

    pub(super) fn write(
        &mut self,
        variable: Variable,
        indices: &[Term],
        source: Operand,
        span: Span,
    ) -> Result<()> {
        let Binding { operand: whole, home } = &mut self.variables.bindings[variable.index()];
        let Some(dims) = whole.dims().get(indices.len()..) else {
            return mistakes::too_many_indices(span);
        };
        if dims.len() != source.dims().len() {
            return mistakes::mismatch(
                self.code.ir(),
                Part::of(dims),
                Part::of(source.dims()),
                span,
            );
        }
        let fits = dims == source.dims();
        if fits && indices.is_empty() && (dims.is_empty() || *home == self.code.block) {
            *whole = match source {
                Operand::Array(Array { value, dims, is_variable: true }) => {
                    Operand::fresh(self.code.part(value, &[], &dims, span), &dims)
                }
                unshared => unshared,
            };
            return Ok(());
        }
        if let (Operand::Table(table), true) = (whole, fits)
            && let Some(start) = known_offset(&table.shape.dims, indices)
            && let Some(known) = source.to_known()
        {
            let copied = if Rc::strong_count(table) > 1 { table.shape.cells() } else { 0 };
            let new = known.each().unwrap_or_default();
            if let Cells::Each(cells) = &mut Rc::make_mut(table).cells {
                cells[start..][..new.len()].clone_from_slice(new);
            }
            return self.code.spend((copied + new.len()) as u64, span);
        }
        let target = self.variables.array(&mut self.code, variable, span).expect("it has indices");
        if let Some(indices) = self.index_values(indices, &target.dims, span) {
            self.code.store(&target, &indices, &source, span);
        }
        Ok(())
    }

    /// Unlike a variable, a signal takes only a value of its own size.
    pub(super) fn write_signal(&mut self, place: &Place, source: &Expr, span: Span) -> Result<()> {
        let (source, indices) = (self.operand(source, None)?, self.scalars(place.indices())?);
        let variable = self.signals[&SignalArray::of(place)];
        match self.variables.dims(variable).get(indices.len()..) {
            Some(dims) if dims != source.dims() => {
                mistakes::mismatch(self.code.ir(), Part::of(dims), Part::of(source.dims()), span)
            }
            _ => self.write(variable, &indices, source, span),
        }
    }

    pub(super) fn write_result(&mut self, result: Operand, span: Span) -> Result<()> {
        let (ragged, own) = (self.ragged, self.own());
        let dims = own.result.get_or_insert_with(|| result.dims().into()).clone();
        let wanted = layout::common_dims(&dims, result.dims()).filter(|_| ragged == Ragged::Padded);
        let wanted = wanted.unwrap_or_else(|| result.dims().into());
        if wanted != dims {
            own.resized = Some(wanted);
            return mistakes::mismatch(
                self.code.ir(),
                Part::of(&dims),
                Part::of(result.dims()),
                span,
            );
        }
        let variables = &mut self.variables;
        variables.set_running(false);
        match (result, &variables.array_result) {
            (Operand::Scalar(term), _) => variables.scalar_result = term,
            (only, None) if self.code.depth == 0 && *dims == *only.dims() => {
                variables.array_result = Some(only);
            }
            (result, Some(Operand::Array(target))) => self.code.store_padded(target, &result, span),
            (result, _) => {
                let ty = self.code.ty(&dims);
                let at = &mut self.code.at_start(span);
                let value = array::New::of(at, &[], ty).result(at.ir);
                let target = Array { value, dims, is_variable: true };
                self.code.store_padded(&target, &result, span);
                variables.array_result = Some(Operand::Array(target));
            }
        }
        Ok(())
    }
}
