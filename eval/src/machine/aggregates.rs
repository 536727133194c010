//! Arrays, pods and structs as values: making, reading and updating them.

use std::rc::Rc;

use llzk_dialects::scalar::{ScalarOp, Sort};

use super::kept::Spread;
use super::selection::Choice;
use super::{Frame, Machine, Phase};
use crate::code::Reg;
use crate::error::{Error, Kind, Result};
use crate::graph::{Demand, NodeId};
use crate::types::{Arg, Ty, TyId};
use crate::value::{Aggregate, Identity, Path, Step, Value, Values};
use crate::vector::Vector;

impl Machine<'_> {
    #[cold]
    pub(super) fn unexpected(&self, value: &Value, wanted: &str) -> Error {
        match value {
            Value::Hidden(def) => self.error(Kind::Inline(*def), "this uses a private member"),
            _ => self.refuse(format!(
                "with these template arguments, this needs {wanted} and gets something else"
            )),
        }
    }

    #[inline]
    pub(super) fn path(&mut self, frame: &Frame, indices: &[Reg]) -> Result<Path> {
        let mut path = Path::new();
        for &index in indices {
            path.push(self.step(&frame[index])?);
        }
        Ok(path)
    }

    #[inline]
    fn step(&mut self, index: &Value) -> Result<Step> {
        if let Some(position) = self.word(index)? {
            return Ok(Step::At(position));
        }
        let index = self.node(index)?;
        let (graph, guard) = (&mut self.trace.graph, self.trace.guard);
        // The guard's conditions reach all that leaves an arm, so an index need not bring them again.
        Ok(match graph.bare_word(index) {
            Some(position) if graph.inherit(guard, index) == guard => Step::At(position),
            _ => Step::Signal(index),
        })
    }

    /// The type of a value that is not an object.
    pub(super) fn type_of(&mut self, value: &Value) -> TyId {
        match (value, value.sort()) {
            (Value::Aggregate(aggregate), _) => aggregate.ty,
            (Value::Blank(ty, _) | Value::Kept(ty, _), _) => *ty,
            (_, Some(Sort::Felt)) => TyId::FELT,
            (_, Some(sort)) => self.types.intern(Ty::Scalar(sort)),
            (_, None) => TyId::UNKNOWN,
        }
    }

    pub(super) fn is_aggregate(&self, ty: TyId) -> bool {
        matches!(self.types[ty], Ty::Array(..) | Ty::Pod(_) | Ty::Struct(..))
    }

    /// The top level of an aggregate that is not an object, whether or not it has been written.
    pub(super) fn open(&mut self, value: &Value) -> Result<Rc<Aggregate>> {
        let (ty, made) = match value {
            Value::Aggregate(aggregate) => return Ok(Rc::clone(aggregate)),
            Value::Kept(ty, array) => return self.unpack(*ty, *array),
            Value::Blank(ty, made) => (*ty, *made),
            _ => return Err(self.unexpected(value, "an array, a pod or a struct")),
        };
        let items = match self.types[ty] {
            Ty::Array(_, element) => Vector::filled(self.length(ty)?, Value::Blank(element, made)),
            _ => self
                .entry_types(ty)?
                .iter()
                .map(|&ty| Value::Blank(ty, made))
                .collect::<Vec<_>>()
                .into(),
        };
        Ok(Rc::new(Aggregate { ty, identity: Identity::None, items }))
    }

    pub(super) fn length(&self, array: TyId) -> Result<usize> {
        match self.types[array] {
            Ty::Array(Arg::Int(len @ 0..), _) if len as u64 <= self.budget.limits.size() => {
                Ok(len as usize)
            }
            Ty::Array(Arg::Int(len), _) => {
                Err(self.refuse(format!("an array cannot have {len} elements")))
            }
            _ => Err(self.refuse("the size of this array is not known")),
        }
    }

    #[cold]
    pub(super) fn out_of_bounds(&self, position: u64, len: usize) -> Error {
        self.error(
            Kind::Trap,
            format!("index {} is out of bounds for a dimension of {len}", position as i64),
        )
    }

    /// An index that depends on signals, once it is known or required to be in bounds.
    pub(super) fn bounded(&mut self, index: NodeId, len: usize) -> Result<NodeId> {
        let graph = &mut self.trace.graph;
        if len == 0 {
            return Err(self.error(Kind::Trap, "this indexes an empty array"));
        }
        if self.trace.phase == Phase::Constrain {
            return Ok(graph.restrict(
                index,
                Demand::Below(len as u32),
                self.trace.guard,
                self.span,
            ));
        }
        let bound = graph.constant((len as u64).into());
        let inside = graph.op(ScalarOp::Lt, index, bound);
        self.require(inside, &format!("an index is out of bounds for a dimension of {len}"))?;
        Ok(index)
    }

    /// A path that has just been read, with each index bounded here and 0 where this code does not
    /// run. An element can then be used under any other condition.
    pub(super) fn pinned(&mut self, array: &Value, mut path: Path) -> Result<Path> {
        if path.iter().all(|step| matches!(step, Step::At(_))) {
            return Ok(path);
        }
        let array = self.load(array, &[])?;
        let mut ty = self.type_of(&array);
        for step in &mut path {
            if let Step::Signal(index) = step {
                let len = self.length(ty)?;
                if self.trace.graph.bare_word(*index).is_none_or(|at| at >= len as u64) {
                    let bounded = self.bounded(*index, len)?;
                    *index = self.trace.graph.select(self.trace.guard, bounded, NodeId::ZERO);
                }
            }
            ty = self.types[ty].items().next().unwrap_or(TyId::UNKNOWN);
        }
        Ok(path)
    }

    /// A copy of the part of `value` at `path`.
    #[inline]
    pub(super) fn load(&mut self, mut value: &Value, mut path: &[Step]) -> Result<Value> {
        while let (Value::Aggregate(aggregate), [Step::At(position), rest @ ..]) = (value, path) {
            let item = aggregate.items.at(*position);
            (value, path) =
                (item.ok_or_else(|| self.out_of_bounds(*position, aggregate.items.len()))?, rest);
        }
        match (value, path) {
            (Value::Object(object), _) => self.load_object(object, path),
            (Value::Hidden(_), _) => Err(self.unexpected(value, "a value")),
            (_, []) => Ok(value.clone()),
            _ => self.load_slowly(value, path),
        }
    }

    fn load_slowly(&mut self, value: &Value, path: &[Step]) -> Result<Value> {
        if self.is_kept_at(value, path[0], Spread::Read) {
            return self.read_kept(value, path);
        }
        let aggregate = self.open(value)?;
        let [Step::Signal(index), rest @ ..] = path else {
            return self.load(&Value::Aggregate(aggregate), path);
        };
        if let Some(item) = self.trace.graph.bare_word(*index).and_then(|at| aggregate.items.at(at))
        {
            let item = self.load(item, rest)?;
            return self.inherit(item, *index);
        }
        let index = self.bounded(*index, aggregate.items.len())?;
        self.charge(aggregate.items.len() as u64)?;
        let candidates: Values =
            aggregate.items.iter().map(|item| self.load(item, rest)).collect::<Result<_>>()?;
        self.choose(Choice::Index(index), &candidates)
    }

    /// Replaces the part of `target` at `path`, when `condition` holds.
    pub(super) fn update(
        &mut self,
        target: &mut Value,
        path: &[Step],
        value: &Value,
        condition: NodeId,
    ) -> Result<()> {
        let [step, rest @ ..] = path else {
            *target = match condition {
                NodeId::ONE => value.clone(),
                _ => self.select(condition, value.clone(), target.clone())?,
            };
            return Ok(());
        };
        if self.is_kept_at(target, *step, Spread::Write) {
            *target = self.write_kept(target, path, value, condition)?;
            return Ok(());
        }
        let Value::Aggregate(aggregate) = target else {
            *target = Value::Aggregate(self.open(target)?);
            return self.update(target, path, value, condition);
        };
        let Aggregate { items, identity, .. } = Rc::make_mut(aggregate);
        *identity = Identity::None;
        let len = items.len();
        match *step {
            Step::At(position) => {
                let item = items
                    .get_mut(position.try_into().unwrap_or(usize::MAX))
                    .ok_or_else(|| self.out_of_bounds(position, len))?;
                self.update(item, rest, value, condition)
            }
            Step::Signal(index) => {
                let index = self.bounded(index, len)?;
                (0..len).try_for_each(|position| {
                    self.charge(8)?;
                    let here = self.same_place(
                        &[Step::Signal(index)],
                        &[Step::At(position as u64)],
                        condition,
                    );
                    items
                        .get_mut(position)
                        .map_or(Ok(()), |item| self.update(item, rest, value, here))
                })
            }
        }
    }

    /// Whether `condition` holds and the shorter path leads to the longer.
    pub(super) fn same_place(&mut self, a: &[Step], b: &[Step], condition: NodeId) -> NodeId {
        a.iter().zip(b).filter(|(a, b)| a != b).fold(condition, |condition, (a, b)| {
            let [a, b] = [a, b].map(|&step| self.step_node(step));
            let equal = self.trace.graph.op(ScalarOp::Eq, a, b);
            let equal = self.locate(equal);
            self.trace.graph.op(ScalarOp::AND, condition, equal)
        })
    }

    pub(super) fn step_node(&mut self, step: Step) -> NodeId {
        match step {
            Step::At(position) => self.trace.graph.constant(position.into()),
            Step::Signal(node) => node,
        }
    }

    /// An array of `ty` from its innermost elements, in row-major order.
    pub(super) fn new_array(&mut self, ty: TyId, elements: &[Value]) -> Result<Value> {
        let Ty::Array(ref len, element) = self.types[ty] else {
            return Err(self.refuse("expected an array type"));
        };
        let holds_rows = matches!(self.types[element], Ty::Array(..));
        let len =
            if *len == Arg::Unknown && !holds_rows { elements.len() } else { self.length(ty)? };
        let ty = self.types.intern(Ty::Array(Arg::Int(len as i64), element));
        if holds_rows && len > 0 && elements.len() >= len && elements.len().is_multiple_of(len) {
            let rows =
                elements.chunks(elements.len() / len).map(|row| self.new_array(element, row));
            return Ok(Value::aggregate(ty, rows.collect::<Result<Vec<_>>>()?));
        }
        if elements.len() != len {
            return Err(self.refuse("the number of elements does not match the array's size"));
        }
        self.charge(len as u64)?;
        Ok(Value::aggregate(ty, elements.to_vec()))
    }

    pub(super) fn dimension(&mut self, array: &Value, dim: &Value) -> Result<Value> {
        let array = self.load(array, &[])?;
        let levels =
            std::iter::successors(Some(self.type_of(&array)), |&ty| match self.types[ty] {
                Ty::Array(_, element) if matches!(self.types[element], Ty::Array(..)) => {
                    Some(element)
                }
                _ => None,
            });
        let sizes = levels.map(|level| Ok(Value::Small(Sort::INDEX, self.length(level)? as u64)));
        let sizes = Value::aggregate(TyId::UNKNOWN, sizes.collect::<Result<Vec<_>>>()?);
        let step = self.step(dim)?;
        self.load(&sizes, &[step])
    }
}
