//! Reading mutable storage, and choosing among objects.
//!
//! Aggregates are values, and almost every op copies them. Two things make a second name for one
//! object: a region that carries it, and reading a pod from an array.

use std::cell::RefCell;
use std::rc::Rc;

use llzk_dialects::scalar::ScalarOp;
use llzk_ir::{Diagnostic, Span};

use super::Builder;
use crate::error::{Error, Kind, Result};
use crate::graph::NodeId;
use crate::value::{Alternative, Object, Path, Storage, Subscript, Value, new_object};

impl Builder<'_, '_> {
    pub fn load_object(&mut self, object: &Object, path: &[Subscript]) -> Result<Value> {
        match &*object.borrow() {
            Storage::Own(owner) => return self.load(&owner.content, path),
            Storage::Element { array, path: prefix } => {
                return self
                    .load_object(array, &prefix.iter().chain(path).copied().collect::<Path>());
            }
            Storage::Lost(hint) => return Err(self.lost(*hint)),
            Storage::Either(_) => {}
        }
        let mut chosen = None;
        for Alternative { meant, object } in self.compact(object)? {
            let value = self.load_object(&object, path)?;
            chosen = Some(match chosen {
                Some(other) => self.select(meant, value, other)?,
                None => self.inherit(value, meant)?,
            });
        }
        Ok(chosen.unwrap_or(Value::EMPTY))
    }

    #[cold]
    pub fn lost(&self, hint: Span) -> Error {
        let error = Diagnostic::error(
            self.env.span,
            "this pod may no longer be its array's element; read it again",
        )
        .note(hint, "the array is written here, in a way that depends on signals");
        Error::new(Kind::Unsized, error)
    }

    /// Whether `pod` is the element of `array` at `path`.
    pub fn is_element_at(
        &mut self,
        pod: &Rc<Object>,
        array: &Rc<Object>,
        path: &[Subscript],
    ) -> NodeId {
        match &*pod.borrow() {
            Storage::Own(_) | Storage::Lost(_) => return NodeId::ZERO,
            Storage::Element { array: owner, path: own }
                if Rc::ptr_eq(owner, array) && own[..] == *path =>
            {
                return NodeId::ONE;
            }
            _ => {}
        }
        let (arrays, mut holds) = (self.alternatives(NodeId::ONE, array), NodeId::ZERO);
        for pod in self.alternatives(NodeId::ONE, pod) {
            let Storage::Element { array: owner, path: own } = &*pod.object.borrow() else {
                continue;
            };
            for array in arrays
                .iter()
                .filter(|array| Rc::ptr_eq(&array.object, owner) && own.len() == path.len())
            {
                let both = self.trace.graph.op(ScalarOp::AND, pod.meant, array.meant);
                let here = self.same_place(own, path, both);
                holds = self.trace.graph.op(ScalarOp::OR, holds, here);
            }
        }
        holds
    }

    /// One of two values, such that an aggregate stays the same object as the one chosen.
    pub fn join(&mut self, condition: NodeId, if_true: Value, if_false: Value) -> Result<Value> {
        match (if_true.is_empty(), if_false.is_empty()) {
            (true, false) => return self.inherit(if_false, condition),
            (false, true) => return self.inherit(if_true, condition),
            _ => {}
        }
        let is_object = |value: &Value| matches!(value, Value::Object(_));
        let is_decided = condition == NodeId::ONE || condition == NodeId::ZERO;
        if is_decided || !(is_object(&if_true) || is_object(&if_false)) {
            return self.select(condition, if_true, if_false);
        }
        if if_true.is_identical(&if_false) {
            return self.inherit(if_true, condition);
        }
        let [if_true, if_false] = [if_true, if_false].map(|value| match value {
            Value::Object(object) => object,
            content => new_object(content),
        });
        let opposite = self.trace.graph.not(condition);
        Ok(self.one_of([
            Alternative { meant: condition, object: if_true },
            Alternative { meant: opposite, object: if_false },
        ]))
    }

    /// The object whose condition holds, with nested choices flattened and repeats merged.
    pub fn one_of(&mut self, choices: impl IntoIterator<Item = Alternative>) -> Value {
        let mut merged = Vec::<Alternative>::new();
        for choice in choices {
            for Alternative { meant, object } in self.alternatives(choice.meant, &choice.object) {
                self.env.budget.spend(merged.len() as u64);
                match merged.iter_mut().find(|known| Rc::ptr_eq(&known.object, &object)) {
                    Some(known) => {
                        known.meant = self.trace.graph.op(ScalarOp::OR, known.meant, meant)
                    }
                    None => merged.push(Alternative { meant, object }),
                }
            }
        }
        if let [Alternative { meant: only, .. }] = &mut merged[..] {
            *only = self.trace.graph.inherit(NodeId::ONE, *only);
        }
        either(merged)
    }

    pub fn alternatives(&mut self, condition: NodeId, object: &Rc<Object>) -> Vec<Alternative> {
        let Storage::Either(choices) = &*object.borrow() else {
            return vec![Alternative { meant: condition, object: Rc::clone(object) }];
        };
        let nested = choices.iter().flat_map(|Alternative { meant, object }| {
            let condition = self.trace.graph.op(ScalarOp::AND, condition, *meant);
            self.alternatives(condition, object)
        });
        nested.collect()
    }

    /// The choices of an `Either`, after merging those that have no other name. Otherwise a loop
    /// that may replace an array on each turn would pile up one choice a turn.
    pub fn compact(&mut self, object: &Object) -> Result<Vec<Alternative>> {
        let Storage::Either(choices) = &mut *object.borrow_mut() else { return Ok(Vec::new()) };
        self.charge(choices.len() as u64)?;
        let is_sole = |Alternative { object, .. }: &Alternative| {
            Rc::strong_count(object) == 1 && matches!(*object.borrow(), Storage::Own(_))
        };
        if choices.iter().filter(|choice| is_sole(choice)).count() > 1 {
            let (mut any, mut content) = (NodeId::ZERO, Value::EMPTY);
            for Alternative { meant, object } in choices.iter().filter(|choice| is_sole(choice)) {
                let own = self.load_object(object, &[])?;
                content =
                    if any == NodeId::ZERO { own } else { self.select(*meant, own, content)? };
                any = self.trace.graph.op(ScalarOp::OR, any, *meant);
            }
            choices.retain(|choice| !is_sole(choice));
            let always = self.trace.graph.inherit(NodeId::ONE, any);
            let meant = if choices.is_empty() { always } else { any };
            choices.push(Alternative { meant, object: new_object(content) });
        }
        Ok(choices.clone())
    }

    /// Whether the two objects that are meant pass `test`.
    pub fn any_pair(
        &mut self,
        ours: &[Alternative],
        theirs: &[Alternative],
        test: impl Fn(&Rc<Object>, &Rc<Object>) -> bool,
    ) -> NodeId {
        let pairs = ours.iter().flat_map(|a| theirs.iter().map(move |b| (a, b)));
        pairs.filter(|(a, b)| test(&a.object, &b.object)).fold(NodeId::ZERO, |any, (a, b)| {
            let both = self.trace.graph.op(ScalarOp::AND, a.meant, b.meant);
            self.trace.graph.op(ScalarOp::OR, any, both)
        })
    }
}

pub fn either(mut choices: Vec<Alternative>) -> Value {
    Value::Object(match choices[..] {
        [Alternative { meant: NodeId::ONE, .. }] => choices.remove(0).object,
        _ => Rc::new(RefCell::new(Storage::Either(choices))),
    })
}

/// The one object for the element at `path`; `None` unless the array has its own storage.
pub fn element_of(array: &Rc<Object>, path: &Path) -> Option<Rc<Object>> {
    let Storage::Own(owner) = &mut *array.borrow_mut() else { return None };
    let elements = owner.elements.get_or_insert_default();
    elements.any_depend_on_signals |= path.iter().any(|step| matches!(step, Subscript::Signal(_)));
    let known = elements.by_path.entry(path.clone()).or_default();
    Some(known.upgrade().unwrap_or_else(|| {
        let element =
            Rc::new(RefCell::new(Storage::Element { array: Rc::clone(array), path: path.clone() }));
        *known = Rc::downgrade(&element);
        element
    }))
}
