//! Moving values in and out of registers, and which registers name the same object.

use std::rc::Rc;

use cranelift_entity::EntityRef;
use smallvec::SmallVec;

use super::Executor;
use super::frame::Frame;
use crate::builder::{either, element_of};
use crate::code::{Reg, Regs};
use crate::env::MapOperands;
use crate::error::Result;
use crate::graph::NodeId;
use crate::types::{Ty, TyId};
use crate::value::{Alternative, Object, Path, Subscript, Value, Values, new_object};

impl Executor<'_, '_> {
    #[inline]
    pub fn path(&mut self, frame: &Frame, indices: &[Reg]) -> Result<Path> {
        let mut path = Path::new();
        for &index in indices {
            path.push(self.builder.step(&frame[index])?);
        }
        Ok(path)
    }

    /// Every register's value, such that aggregates stay the same objects.
    pub fn share_all(&mut self, frame: &mut Frame) -> Result<Vec<Value>> {
        self.builder.charge(frame.registers.len() as u64)?;
        Ok((0..frame.registers.len()).map(|reg| self.share(frame, Reg::new(reg))).collect())
    }

    #[inline]
    pub fn pass(&mut self, frame: &mut Frame, regs: &[Reg], values: &mut Values) {
        for &reg in regs {
            match frame[reg] {
                Value::Small(sort, word) => values.push(Value::Small(sort, word)),
                _ => values.push(self.share(frame, reg)),
            }
        }
    }

    /// The register's value, such that an aggregate stays the same object.
    #[inline]
    pub fn share(&mut self, frame: &mut Frame, reg: Reg) -> Value {
        let value = &mut frame[reg];
        match *value {
            Value::Aggregate(_) | Value::Kept(..) => {}
            Value::Blank(ty, _) if self.builder.env.is_aggregate(ty) => {}
            _ => return value.clone(),
        }
        *value = Value::Object(new_object(std::mem::replace(value, Value::EMPTY)));
        value.clone()
    }

    #[inline]
    fn object(&mut self, frame: &mut Frame, reg: Reg) -> Result<Rc<Object>> {
        match self.share(frame, reg) {
            Value::Object(object) => Ok(object),
            other => Err(self.builder.env.unexpected(&other, "an array, a pod or a struct")),
        }
    }

    /// Copies of the registers' values.
    #[inline]
    pub fn contents(&mut self, frame: &Frame, regs: &[Reg]) -> Result<Values> {
        let mut values = Values::with_capacity(regs.len());
        for &reg in regs {
            values.push(self.builder.load(&frame[reg], &[])?);
        }
        Ok(values)
    }

    /// Stores a copy of the value in `source` at `path` inside `target`.
    #[inline]
    pub fn assign(
        &mut self,
        frame: &mut Frame,
        target: Reg,
        path: &[Subscript],
        source: Reg,
    ) -> Result<()> {
        let object = self.object(frame, target)?;
        let changes = match &frame[source] {
            Value::Object(source) => {
                let is_written_back = self.builder.is_element_at(source, &object, path);
                self.builder.trace.graph.not(is_written_back)
            }
            _ => NodeId::ONE,
        };
        let changes = self.builder.trace.graph.inherit(changes, self.builder.trace.guard);
        if changes == NodeId::ZERO {
            return Ok(());
        }
        let value = self.builder.load(&frame[source], &[])?;
        self.journal.store(&mut self.builder, &object, path, &value, changes, true)
    }

    /// Reads an array's element, which stays the array's own if it is a pod.
    pub fn borrow(&mut self, frame: &mut Frame, array: Reg, path: Path) -> Result<Value> {
        let value = self.builder.load(&frame[array], &path)?;
        let ty = self.builder.env.type_of(&value);
        if !matches!(self.builder.env.types[ty], Ty::Pod(_)) {
            return Ok(value);
        }
        let path = self.builder.pinned(&frame[array], path)?;
        let array = self.object(frame, array)?;
        if let Some(element) = element_of(&array, &path) {
            return Ok(Value::Object(element));
        }
        let arrays = self.builder.alternatives(NodeId::ONE, &array).into_iter();
        let element = |Alternative { meant, object }| {
            Some(Alternative { meant, object: element_of(&object, &path)? })
        };
        Ok(either(arrays.filter_map(element).collect()))
    }

    /// The type in the frame's scope, with its affine maps applied to the registers in `maps`.
    pub fn instantiate(&mut self, frame: &Frame, ty: TyId, maps: &[Regs]) -> Result<TyId> {
        if maps.is_empty() {
            return self.builder.env.resolve(frame.scope, ty);
        }
        let groups = maps.iter().map(|group| self.map_operands(frame, group));
        let groups: SmallVec<[_; 2]> = groups.collect::<Result<_>>()?;
        self.builder.env.resolve_with(frame.scope, ty, &groups)
    }

    /// `None` if an operand depends on signals.
    pub fn map_operands(&mut self, frame: &Frame, operands: &[Reg]) -> Result<Option<MapOperands>> {
        operands
            .iter()
            .map(|&reg| Ok(self.builder.word(&frame[reg])?.map(|bits| bits as i64)))
            .collect()
    }
}
