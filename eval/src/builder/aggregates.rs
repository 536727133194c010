//! Arrays, pods and structs as values: making, reading and updating them.

use std::rc::Rc;

use llzk_dialects::scalar::{ScalarOp, Sort};

use super::Builder;
use super::kept::Spread;
use super::selection::Choice;
use super::trace::Phase;
use crate::circuit::RequiredBy;
use crate::error::{Kind, Result};
use crate::graph::{Demand, NodeId};
use crate::types::{Arg, Ty, TyId};
use crate::value::{Aggregate, Identity, Path, Subscript, Value, Values};
use crate::vector::Vector;

impl Builder<'_, '_> {
    #[inline]
    pub fn step(&mut self, index: &Value) -> Result<Subscript> {
        if let Some(position) = self.word(index)? {
            return Ok(Subscript::At(position));
        }
        let index = self.node(index)?;
        let (graph, guard) = (&mut self.trace.graph, self.trace.guard);
        // The guard's conditions reach all that leaves an arm, so an index need not bring them again.
        Ok(match graph.bare_word(index) {
            Some(position) if graph.inherit(guard, index) == guard => Subscript::At(position),
            _ => Subscript::Signal(index),
        })
    }

    /// The top level of an aggregate that is not an object, whether or not it has been written.
    pub fn open(&mut self, value: &Value) -> Result<Rc<Aggregate>> {
        let (ty, made) = match value {
            Value::Aggregate(aggregate) => return Ok(Rc::clone(aggregate)),
            Value::Kept(ty, array) => return self.unpack(*ty, *array),
            Value::Blank(ty, made) => (*ty, *made),
            _ => return Err(self.env.unexpected(value, "an array, a pod or a struct")),
        };
        let items = match self.env.types[ty] {
            Ty::Array(_, element) => {
                Vector::filled(self.env.length(ty)?, Value::Blank(element, made))
            }
            _ => self
                .env
                .entry_types(ty)?
                .iter()
                .map(|&ty| Value::Blank(ty, made))
                .collect::<Vec<_>>()
                .into(),
        };
        Ok(Rc::new(Aggregate { ty, identity: Identity::None, items }))
    }

    /// An index that depends on signals, once it is known or required to be in bounds.
    pub fn bounded(&mut self, index: NodeId, len: usize) -> Result<NodeId> {
        let graph = &mut self.trace.graph;
        if len == 0 {
            return Err(self.env.error(Kind::Trap, "this indexes an empty array"));
        }
        if self.trace.phase == Phase::Constrain {
            return Ok(graph.restrict(
                index,
                Demand::Below(len as u32),
                self.trace.guard,
                self.env.span,
            ));
        }
        let bound = graph.constant((len as u64).into());
        let inside = graph.op(ScalarOp::Lt, index, bound);
        self.require(
            inside,
            RequiredBy::Operation,
            &format!("an index is out of bounds for a dimension of {len}"),
        )?;
        Ok(index)
    }

    /// A path that has just been read, with each index bounded here and 0 where this code does not
    /// run. An element can then be used under any other condition.
    pub fn pinned(&mut self, array: &Value, mut path: Path) -> Result<Path> {
        if path.iter().all(|step| matches!(step, Subscript::At(_))) {
            return Ok(path);
        }
        let array = self.load(array, &[])?;
        let mut ty = self.env.type_of(&array);
        for step in &mut path {
            if let Subscript::Signal(index) = step {
                let len = self.env.length(ty)?;
                if self.trace.graph.bare_word(*index).is_none_or(|at| at >= len as u64) {
                    let bounded = self.bounded(*index, len)?;
                    *index = self.trace.graph.select(self.trace.guard, bounded, NodeId::ZERO);
                }
            }
            ty = self.env.types[ty].items().next().unwrap_or(TyId::UNKNOWN);
        }
        Ok(path)
    }

    /// A copy of the part of `value` at `path`.
    #[inline]
    pub fn load(&mut self, mut value: &Value, mut path: &[Subscript]) -> Result<Value> {
        while let (Value::Aggregate(aggregate), [Subscript::At(position), rest @ ..]) =
            (value, path)
        {
            let item = aggregate.items.at(*position);
            (value, path) = (
                item.ok_or_else(|| self.env.out_of_bounds(*position, aggregate.items.len()))?,
                rest,
            );
        }
        match (value, path) {
            (Value::Object(object), _) => self.load_object(object, path),
            (Value::Hidden(_), _) => Err(self.env.unexpected(value, "a value")),
            (_, []) => Ok(value.clone()),
            _ => self.load_slowly(value, path),
        }
    }

    fn load_slowly(&mut self, value: &Value, path: &[Subscript]) -> Result<Value> {
        if self.is_kept_at(value, path[0], Spread::Read) {
            return self.read_kept(value, path);
        }
        let aggregate = self.open(value)?;
        let [Subscript::Signal(index), rest @ ..] = path else {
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
    pub fn update(
        &mut self,
        target: &mut Value,
        path: &[Subscript],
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
            Subscript::At(position) => {
                let item = items
                    .get_mut(position.try_into().unwrap_or(usize::MAX))
                    .ok_or_else(|| self.env.out_of_bounds(position, len))?;
                self.update(item, rest, value, condition)
            }
            Subscript::Signal(index) => {
                let index = self.bounded(index, len)?;
                (0..len).try_for_each(|position| {
                    self.charge(8)?;
                    let here = self.same_place(
                        &[Subscript::Signal(index)],
                        &[Subscript::At(position as u64)],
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
    pub fn same_place(&mut self, a: &[Subscript], b: &[Subscript], condition: NodeId) -> NodeId {
        a.iter().zip(b).filter(|(a, b)| a != b).fold(condition, |condition, (a, b)| {
            let [a, b] = [a, b].map(|&step| self.step_node(step));
            let equal = self.trace.graph.op(ScalarOp::Eq, a, b);
            let equal = self.locate(equal);
            self.trace.graph.op(ScalarOp::AND, condition, equal)
        })
    }

    fn step_node(&mut self, step: Subscript) -> NodeId {
        match step {
            Subscript::At(position) => self.trace.graph.constant(position.into()),
            Subscript::Signal(node) => node,
        }
    }

    /// An array of `ty` from its innermost elements, in row-major order.
    pub fn new_array(&mut self, ty: TyId, elements: &[Value]) -> Result<Value> {
        let Ty::Array(ref len, element) = self.env.types[ty] else {
            return Err(self.env.refuse("expected an array type"));
        };
        let holds_rows = matches!(self.env.types[element], Ty::Array(..));
        let len = if *len == Arg::Unknown && !holds_rows {
            elements.len()
        } else {
            self.env.length(ty)?
        };
        let ty = self.env.types.intern(Ty::Array(Arg::Int(len as i64), element));
        if holds_rows && len > 0 && elements.len() >= len && elements.len().is_multiple_of(len) {
            let rows =
                elements.chunks(elements.len() / len).map(|row| self.new_array(element, row));
            return Ok(Value::aggregate(ty, rows.collect::<Result<Vec<_>>>()?));
        }
        if elements.len() != len {
            return Err(self.env.refuse("the number of elements does not match the array's size"));
        }
        self.charge(len as u64)?;
        Ok(Value::aggregate(ty, elements.to_vec()))
    }

    pub fn dimension(&mut self, array: &Value, dim: &Value) -> Result<Value> {
        let array = self.load(array, &[])?;
        let levels =
            std::iter::successors(Some(self.env.type_of(&array)), |&ty| match self.env.types[ty] {
                Ty::Array(_, element) if matches!(self.env.types[element], Ty::Array(..)) => {
                    Some(element)
                }
                _ => None,
            });
        let sizes =
            levels.map(|level| Ok(Value::Small(Sort::INDEX, self.env.length(level)? as u64)));
        let sizes = Value::aggregate(TyId::UNKNOWN, sizes.collect::<Result<Vec<_>>>()?);
        let step = self.step(dim)?;
        self.load(&sizes, &[step])
    }
}
