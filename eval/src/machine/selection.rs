//! Choosing between values by a condition or an index that depends on signals.

use std::rc::Rc;

use llzk_dialects::scalar::Sort;

use super::{Machine, Phase};
use crate::error::Result;
use crate::graph::NodeId;
use crate::types::Ty;
use crate::value::{Aggregate, Identity, Value, Values};

/// How a signal chooses among values.
#[derive(Clone, Copy)]
pub enum Choice {
    /// The first of two if this holds.
    If(NodeId),
    Index(NodeId),
}

impl Machine<'_> {
    /// One of two values, neither of which is an object.
    pub(super) fn select(
        &mut self,
        condition: NodeId,
        if_true: Value,
        if_false: Value,
    ) -> Result<Value> {
        match condition {
            NodeId::ONE => Ok(if_true),
            NodeId::ZERO => Ok(if_false),
            _ => self.choose(Choice::If(condition), &[if_true, if_false]),
        }
    }

    /// Whether the choice constrains an index to be in bounds, even if every element is the same.
    fn binds_index(&self, choice: Choice) -> bool {
        matches!(choice, Choice::Index(_)) && self.trace.phase == Phase::Constrain
    }

    pub(super) fn choose(&mut self, choice: Choice, values: &[Value]) -> Result<Value> {
        self.charge(values.len() as u64)?;
        let is_blank = |value: &&Value| matches!(value, Value::Blank(..));
        let binds_index = self.binds_index(choice);
        let Some(model) = values.iter().find(|value| !is_blank(value)) else {
            return match binds_index.then(|| self.as_written(&values[0])).flatten() {
                Some(written) => self.choose(choice, &vec![written; values.len()]),
                None => Ok(values[0].clone()),
            };
        };
        if !binds_index && values.iter().all(|value| value.is_identical(model)) {
            return Ok(model.clone());
        }
        if let Some(sort) = model.sort() {
            let nodes: smallvec::SmallVec<[NodeId; 2]> =
                values.iter().map(|v| self.node(v)).collect::<Result<_>>()?;
            let node = self.choose_node(choice, &nodes);
            return Ok(self.value(sort, node));
        }
        if let Some(&Value::Kept(ty, _)) = values.iter().find(|it| matches!(it, Value::Kept(..)))
            && values.iter().all(|value| self.type_of(value) == ty)
        {
            let handles = values.iter().map(|value| self.handle_node(value, ty));
            let handles = handles.collect::<Result<Vec<_>>>()?;
            return Ok(Value::Kept(ty, self.choose_node(choice, &handles)));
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
            if aggregate.items.len() != merged.items.len() || !self.fits(aggregate.ty, merged.ty) {
                return Err(self.refuse(
                    "a signal chooses between values of different sizes or template arguments",
                ));
            }
            merged.items.unshared(&aggregate.items, &mut positions);
            opened.push(aggregate);
        }
        if binds_index {
            positions.extend(0..merged.items.len());
        }
        positions.sort_unstable();
        positions.dedup();
        for position in positions {
            let items: Values =
                opened.iter().filter_map(|a| a.items.get(position)).cloned().collect();
            let chosen = self.choose(choice, &items)?;
            if let Some(item) =
                merged.items.get_mut(position).filter(|item| !item.is_identical(&chosen))
            {
                *item = chosen;
            }
        }
        Ok(Value::Aggregate(Rc::new(merged)))
    }

    /// An unwritten flag is false, so a constraint can depend on it, and on an index that leads to it.
    fn as_written(&mut self, blank: &Value) -> Option<Value> {
        let ty = self.type_of(blank);
        match self.types[ty] {
            Ty::Scalar(Sort::BOOL) => Some(Value::Small(Sort::BOOL, 0)),
            Ty::Array(..) | Ty::Pod(_) => self.open(blank).ok().map(Value::Aggregate),
            _ => None,
        }
    }

    pub(super) fn choose_node(&mut self, choice: Choice, nodes: &[NodeId]) -> NodeId {
        let node = match choice {
            Choice::If(condition) => self.trace.graph.select(condition, nodes[0], nodes[1]),
            Choice::Index(index) => self.trace.graph.pick(index, nodes),
        };
        if self.binds_index(choice) {
            self.trace.graph.mark_partial(node);
        }
        self.locate(node)
    }
}
