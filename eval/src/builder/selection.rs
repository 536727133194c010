//! Choosing between values by a condition or an index that depends on signals.

use std::rc::Rc;

use llzk_dialects::scalar::{ScalarOp, Sort};

use super::Builder;
use crate::error::{Kind, Result};
use crate::graph::NodeId;
use crate::types::Ty;
use crate::value::{Aggregate, Alternative, Identity, Value, Values};

/// How a signal chooses among values.
#[derive(Clone, Copy)]
pub enum Choice {
    /// The first of two if this holds.
    If(NodeId),
    Index(NodeId),
}

impl Builder<'_, '_> {
    /// One of two values, neither of which is an object.
    pub fn select(&mut self, condition: NodeId, if_true: Value, if_false: Value) -> Result<Value> {
        match self.trace.graph.bare(condition) {
            NodeId::ONE => self.inherit(if_true, condition),
            NodeId::ZERO => self.inherit(if_false, condition),
            _ => self.choose(Choice::If(condition), &[if_true, if_false]),
        }
    }

    /// Every part of the result depends on the chooser, also one that is the same in all the values.
    pub fn choose(&mut self, mut choice: Choice, values: &[Value]) -> Result<Value> {
        let (Choice::If(node) | Choice::Index(node)) = &mut choice;
        let chooser = std::mem::replace(node, self.trace.graph.bare(*node));
        let merged = self.merge(choice, values)?;
        self.inherit(merged, chooser)
    }

    /// `value`, with the side conditions of `source` on each of its scalars.
    pub fn inherit(&mut self, value: Value, source: NodeId) -> Result<Value> {
        if !self.trace.graph.has_conditions(source) {
            return Ok(value);
        }
        let ty = self.env.type_of(&value);
        // An unwritten flag is false. A constraint on any other unwritten scalar is refused.
        if let Some(sort) = value.sort().or(self.env.is_flag(ty).then_some(Sort::BOOL)) {
            let node = self.node(&value)?;
            return Ok(Value::Node(sort, self.trace.graph.inherit(node, source)));
        }
        if let Value::Object(object) = value {
            let always = self.trace.graph.inherit(NodeId::ONE, source);
            return Ok(self.one_of([Alternative { meant: always, object }]));
        }
        let is_unwritten_struct =
            matches!((&value, &self.env.types[ty]), (Value::Blank(..), Ty::Struct(..)));
        let Some(aggregate) = self.open(&value).ok().filter(|_| !is_unwritten_struct) else {
            return Ok(value);
        };
        self.charge(aggregate.items.len() as u64)?;
        let items = aggregate.items.iter().map(|item| self.inherit(item.clone(), source));
        Ok(Value::aggregate(aggregate.ty, items.collect::<Result<Vec<_>>>()?))
    }

    /// Chooses by a node that has no conditions, and so may skip what all the values share.
    fn merge(&mut self, choice: Choice, values: &[Value]) -> Result<Value> {
        self.charge(values.len() as u64)?;
        let is_blank = |value: &&Value| matches!(value, Value::Blank(..));
        let Some(model) = values.iter().find(|value| !is_blank(value)) else {
            return Ok(values[0].clone());
        };
        if values.iter().all(|value| value.is_identical(model)) {
            return Ok(model.clone());
        }
        if let Some(sort) = model.sort() {
            let nodes: smallvec::SmallVec<[NodeId; 2]> =
                values.iter().map(|v| self.node(v)).collect::<Result<_>>()?;
            let node = self.choose_node(choice, &nodes);
            return Ok(self.value(sort, node));
        }
        if let Some(&Value::Kept(ty, _)) = values.iter().find(|it| matches!(it, Value::Kept(..)))
            && values.iter().all(|value| self.env.type_of(value) == ty)
        {
            let arrays = values.iter().map(|value| self.pack(value, ty));
            let arrays = arrays.collect::<Result<Vec<_>>>()?;
            return Ok(Value::Kept(ty, self.choose_array(choice, &arrays)));
        }
        if values.iter().all(|value| matches!(value, Value::Hidden(_))) {
            return Ok(model.clone());
        }

        let mut merged =
            Aggregate { identity: Identity::None, ..Rc::unwrap_or_clone(self.open(model)?) };
        let (mut opened, mut positions) = (Vec::new(), Vec::new());
        for value in values {
            let aggregate = match value {
                Value::Blank(_, made) => self.open(&Value::Blank(merged.ty, *made))?,
                _ => self.open(value)?,
            };
            if aggregate.items.len() != merged.items.len()
                || !self.env.fits(aggregate.ty, merged.ty)
            {
                return Err(self.env.error(
                    Kind::Unsized,
                    "a signal chooses between values of different sizes or template arguments",
                ));
            }
            merged.items.unshared(&aggregate.items, &mut positions);
            opened.push(aggregate);
        }
        positions.sort_unstable();
        positions.dedup();
        for position in positions {
            let items: Values =
                opened.iter().filter_map(|a| a.items.get(position)).cloned().collect();
            let chosen = self.merge(choice, &items)?;
            if let Some(item) =
                merged.items.get_mut(position).filter(|item| !item.is_identical(&chosen))
            {
                *item = chosen;
            }
        }
        Ok(Value::Aggregate(Rc::new(merged)))
    }

    fn choose_array(&mut self, choice: Choice, arrays: &[NodeId]) -> NodeId {
        let Choice::Index(index) = choice else { return self.choose_node(choice, arrays) };
        let graph = &mut self.trace.graph;
        (0u64..).zip(arrays).fold(arrays[0], |otherwise, (position, &array)| {
            let position = graph.constant(position.into());
            let is_here = graph.op(ScalarOp::Eq, index, position);
            graph.select(is_here, array, otherwise)
        })
    }

    fn choose_node(&mut self, choice: Choice, nodes: &[NodeId]) -> NodeId {
        let node = match choice {
            Choice::If(condition) => self.trace.graph.select(condition, nodes[0], nodes[1]),
            Choice::Index(index) => self.trace.graph.pick(index, nodes),
        };
        self.locate(node)
    }
}
