//! Names for objects, as plain values that can go round a loop.
//!
//! Which names stand for one object can change on every turn. So a name is spelt as a flag for each
//! earlier name, which is set for the first that is the same object, and then as its content. Nearly
//! always the flags are known, and cost nothing.

use std::rc::Rc;

use llzk_dialects::scalar::{ScalarOp, Sort};

use super::Need;
use crate::error::{Kind, Result};
use crate::graph::NodeId;
use crate::machine::Machine;
use crate::machine::objects::Alternatives;
use crate::value::{Object, Storage, Value, Values, new_object};

/// What stays the same about a name from turn to turn.
#[derive(Clone, Copy)]
pub struct Name {
    /// Whether it may be an object.
    pub is_object: bool,
    /// Whether the loop may write through it.
    pub is_shared: bool,
}

/// Each name's flags and content among the `spelt` values.
pub fn spellings<'a, T>(names: &[Name], mut spelt: &'a [T]) -> Vec<(&'a [T], &'a T)> {
    let mut objects = 0;
    let spelling = |name: &Name| {
        let (flags, rest) = spelt.split_at(if name.is_object { objects } else { 0 });
        (spelt, objects) = (&rest[1..], objects + usize::from(name.is_object));
        (flags, &rest[0])
    };
    names.iter().map(spelling).collect()
}

impl Machine<'_> {
    pub(super) fn spell(&mut self, names: &[Name], values: &[Value], need: Need) -> Result<Values> {
        let (mut spelt, mut objects) = (Values::new(), Vec::<(Name, Alternatives)>::new());
        for (&name, value) in names.iter().zip(values) {
            let mut is_first = NodeId::ONE;
            if name.is_object {
                let own = match value {
                    Value::Object(object) => self.alternatives(NodeId::ONE, object),
                    _ => Vec::new(),
                };
                self.charge(objects.len() as u64)?;
                for (other, theirs) in &objects {
                    let is_same = self.any_pair(&own, theirs, Rc::ptr_eq);
                    let flag = self.trace.graph.op(ScalarOp::AND, is_first, is_same);
                    let differs = self.trace.graph.not(is_same);
                    is_first = self.trace.graph.op(ScalarOp::AND, is_first, differs);
                    spelt.push(self.value(Sort::BOOL, flag));
                    if name.is_shared || other.is_shared {
                        self.require_apart(&own, theirs, need)?;
                    }
                }
                objects.push((name, own));
            }
            spelt.push(if is_first == NodeId::ZERO {
                Value::EMPTY
            } else {
                self.load(value, &[])?
            });
        }
        Ok(spelt)
    }

    /// A pod and its array are spelt apart, so a write to one would not reach the other.
    fn require_apart(
        &mut self,
        ours: &Alternatives,
        theirs: &Alternatives,
        need: Need,
    ) -> Result<()> {
        const WHY: &str =
            "a loop that depends on signals cannot keep a pod that it read from an array";
        let owner = |object: &Rc<Object>| match &*object.borrow() {
            Storage::Element { array, .. } => Rc::as_ptr(array),
            _ => Rc::as_ptr(object),
        };
        let overlap = self.any_pair(ours, theirs, |a, b| !Rc::ptr_eq(a, b) && owner(a) == owner(b));
        if need == Need::May && overlap != NodeId::ZERO {
            return Err(self.error(Kind::Unsized, WHY));
        }
        let apart = self.trace.graph.not(overlap);
        self.require(apart, WHY)
    }

    /// Whether the two objects that are meant pass `test`.
    pub(super) fn any_pair(
        &mut self,
        ours: &Alternatives,
        theirs: &Alternatives,
        test: impl Fn(&Rc<Object>, &Rc<Object>) -> bool,
    ) -> NodeId {
        let pairs = ours.iter().flat_map(|a| theirs.iter().map(move |b| (a, b)));
        pairs.filter(|(a, b)| test(&a.1, &b.1)).fold(NodeId::ZERO, |any, (a, b)| {
            let both = self.trace.graph.op(ScalarOp::AND, a.0, b.0);
            self.trace.graph.op(ScalarOp::OR, any, both)
        })
    }

    /// Whether no earlier name is the same object. One that never is has no content, even where its
    /// flags are not known.
    pub(super) fn is_first(&mut self, flags: &[Value], content: &Value) -> Result<NodeId> {
        if content.is_empty() {
            return Ok(NodeId::ZERO);
        }
        flags.iter().try_fold(NodeId::ONE, |is_first, flag| {
            let flag = self.stored_node(flag)?;
            let differs = self.trace.graph.not(flag);
            Ok(self.trace.graph.op(ScalarOp::AND, is_first, differs))
        })
    }

    /// The inverse of [`Self::spell`]. The first names keep the values that they have in `values`.
    pub(super) fn unspell(
        &mut self,
        names: &[Name],
        spelt: &[Value],
        mut values: Values,
    ) -> Result<Values> {
        for (name, (flags, content)) in names.iter().zip(spellings(names, spelt)).skip(values.len())
        {
            if !name.is_object {
                values.push(content.clone());
                continue;
            }
            let earlier = names.iter().zip(&values).filter(|(name, _)| name.is_object);
            let mut choices = Vec::new();
            for (flag, (_, other)) in flags.iter().zip(earlier) {
                if let Value::Object(other) = other {
                    choices.push((self.stored_node(flag)?, Rc::clone(other)));
                }
            }
            choices.retain(|choice| choice.0 != NodeId::ZERO);
            let (is_first, ty) = (self.is_first(flags, content)?, self.type_of(content));
            if choices.is_empty() && !self.is_aggregate(ty) {
                values.push(content.clone());
                continue;
            }
            if is_first != NodeId::ZERO {
                choices.push((is_first, new_object(content.clone())));
            }
            values.push(self.one_of(choices));
        }
        Ok(values)
    }
}
