//! Variables.

use std::rc::Rc;

use cranelift_entity::EntityRef;
use llzk_ir::Span;
use smallvec::SmallVec;

use super::Executor;
use crate::budget::CELL_STEPS;
use crate::layout::Shape;
use crate::record::known_cell;
use crate::syntax::{Binary, Effect, Entries, Expr, Variable};
use crate::value::{Scalar, Truth, Value};
use crate::{Result, layout, mistakes};

#[derive(Clone)]
pub struct Slot {
    pub value: Value,
    /// How many unknown conditions are around the declaration. A write under more is conditional.
    pub depth: usize,
}

pub type Indices = SmallVec<[Scalar; 3]>;

impl Executor<'_, '_> {
    #[inline]
    pub(super) fn slot(&self, variable: Variable) -> &Slot {
        &self.variables[self.base + variable.index()]
    }

    #[inline]
    pub(super) fn slot_mut(&mut self, variable: Variable) -> &mut Slot {
        &mut self.variables[self.base + variable.index()]
    }

    pub(super) fn declare_variable(
        &mut self,
        variable: Variable,
        sizes: &[Expr],
        span: Span,
    ) -> Result<()> {
        let mut value = Value::ZERO;
        if !sizes.is_empty() {
            let dims = self.dims(sizes)?;
            value = self.shared_zeros(&dims, span)?;
        }
        *self.slot_mut(variable) = Slot { value, depth: self.recorder.control.depth() };
        Ok(())
    }

    /// Zeros that cost nothing when a declaration runs again, so a table that is assigned to the
    /// variable as a whole is free. The first write to a part pays for a copy.
    fn shared_zeros(&mut self, dims: &[u32], declaration: Span) -> Result<Value> {
        /// A longer array is not worth holding twice.
        const LONGEST: usize = 1 << 22;
        if let Some(zeros) =
            self.recorder.elaborator.memory.zeros.get(&declaration).filter(|it| it.dims() == dims)
        {
            return Ok(zeros.clone());
        }
        let zeros = self.recorder.zeros(Shape::array(dims), declaration)?;
        if layout::count(dims) <= LONGEST {
            self.recorder.elaborator.memory.zeros.insert(declaration, zeros.clone());
        }
        Ok(zeros)
    }

    #[inline]
    pub(super) fn indices(&mut self, exprs: &[Expr]) -> Result<Indices> {
        let mut indices = Indices::new();
        for expr in exprs {
            indices.push(self.scalar(expr)?);
        }
        Ok(indices)
    }

    pub(super) fn read_variable(
        &mut self,
        variable: Variable,
        indices: &[Scalar],
        span: Span,
    ) -> Result<Value> {
        let whole = &self.slot(variable).value;
        if let (Some(cell), Some(cells)) = (known_cell(whole.dims(), indices), whole.each()) {
            return Ok(self.recorder.refined(&cells[cell]).into());
        }
        let whole = whole.clone();
        self.recorder.part_of(&whole, indices, span)
    }

    pub(super) fn update(
        &mut self,
        variable: Variable,
        indices: &[Expr],
        op: Binary,
        operand: &Expr,
        span: Span,
    ) -> Result<()> {
        let (operand, indices) = (self.scalar(operand)?, self.indices(indices)?);
        let old = match self.read_variable(variable, &indices, span)? {
            Value::Scalar(scalar) => scalar,
            aggregate => {
                return mistakes::not_scalar(self.recorder.elaborator.ir, aggregate.part(), span);
            }
        };
        let new = self.recorder.binary(op, &old, &operand, span)?;
        self.write_variable(variable, &indices, new.into(), span)
    }

    /// Entries that fill a table do so once, however often their function is called.
    pub(super) fn fill(&mut self, entries: &Entries) -> Result<()> {
        let Slot { value, depth } = self.slot(entries.variable);
        let is_unconditional = *depth == self.recorder.control.depth();
        if let Some(Effect { before, after }) = entries.effect.get()
            && is_unconditional
            && value.is_same_array(before)
        {
            self.slot_mut(entries.variable).value = after.clone();
            return Ok(());
        }
        // Holding an array that nothing else does would make the first write copy it.
        let before = matches!(value, Value::Aggregate(it) if Rc::strong_count(it) > 1)
            .then(|| value.clone());
        let (failures, mut count) = (self.recorder.deferred_failures, 0);
        for entry in entries.iter(self.arithmetic) {
            count += 1;
            self.recorder.spend(CELL_STEPS, entry.span)?;
            self.write_variable(
                entries.variable,
                &entry.indices,
                Scalar::Known(entry.value).into(),
                entry.span,
            )?;
        }
        if let Some(before) = before.filter(|it| count >= it.part().cells() / 4 && it.is_known())
            && is_unconditional
            && failures == self.recorder.deferred_failures
        {
            entries.effect.get_or_init(|| Effect {
                before,
                after: self.slot(entries.variable).value.clone(),
            });
        }
        Ok(())
    }

    pub(super) fn write_variable(
        &mut self,
        variable: Variable,
        indices: &[Scalar],
        value: Value,
        span: Span,
    ) -> Result<()> {
        let guard = match self.recorder.control.live {
            Truth::Unknown(live) if self.slot(variable).depth < self.recorder.control.depth() => {
                Some(live)
            }
            _ => None,
        };
        let whole = &mut self.slot_mut(variable).value;
        if guard.is_none()
            && matches!((&*whole, &value, indices), (Value::Scalar(_), Value::Scalar(_), []))
        {
            *whole = value;
            return Ok(());
        }
        // Taking the array out leaves it unshared, so that it is updated in place.
        let mut whole = std::mem::replace(whole, Value::ZERO);
        let value = self.recorder.fitted(&whole, indices, value, span)?;
        match (&mut whole, guard) {
            (Value::Aggregate(array), _) if !indices.is_empty() => {
                self.recorder.write_part(array, indices, &value, guard, span)?
            }
            (_, Some(guard)) => whole = self.recorder.either(guard, value, whole, span)?,
            (_, None) => whole = value,
        }
        self.slot_mut(variable).value = whole;
        Ok(())
    }
}
