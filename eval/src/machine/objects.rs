//! Mutable storage, and which registers name the same.
//!
//! Aggregates are values, and almost every op copies them. Two things make a second name for one
//! object: a region that carries it, and reading a pod from an array.

use std::cell::RefCell;
use std::rc::Rc;

use indexmap::IndexMap;
use llzk_dialects::scalar::ScalarOp;
use llzk_ir::{Diagnostic, Span};
use rustc_hash::FxBuildHasher;

use super::trace::Saved;
use super::{Frame, Machine, Phase};
use crate::code::Reg;
use crate::error::{Error, Kind, Result};
use crate::graph::NodeId;
use crate::types::{Ty, TyId};
use crate::value::{ArmId, Object, Owner, Path, Step, Storage, Value, Values, new_object};

/// Objects with the conditions under which each is meant.
pub type Alternatives = Vec<(NodeId, Rc<Object>)>;

impl Machine<'_> {
    /// The register's value, such that an aggregate stays the same object.
    #[inline]
    pub(super) fn share(&mut self, frame: &mut Frame, reg: Reg) -> Value {
        let value = &mut frame[reg];
        match *value {
            Value::Aggregate(_) | Value::Kept(..) => {}
            Value::Blank(ty, _) if self.is_aggregate(ty) => {}
            _ => return value.clone(),
        }
        *value = Value::Object(new_object(std::mem::replace(value, Value::EMPTY)));
        value.clone()
    }

    fn object(&mut self, frame: &mut Frame, reg: Reg) -> Result<Rc<Object>> {
        match self.share(frame, reg) {
            Value::Object(object) => Ok(object),
            other => Err(self.unexpected(&other, "an array, a pod or a struct")),
        }
    }

    /// Copies of the registers' values.
    pub(super) fn contents(&mut self, frame: &Frame, regs: &[Reg]) -> Result<Values> {
        let mut values = Values::with_capacity(regs.len());
        for &reg in regs {
            values.push(self.load(&frame[reg], &[])?);
        }
        Ok(values)
    }

    pub(super) fn load_object(&mut self, object: &Object, path: &[Step]) -> Result<Value> {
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
        for (condition, object) in self.compact(object)? {
            let value = self.load_object(&object, path)?;
            chosen = Some(match chosen {
                Some(other) => self.select(condition, value, other)?,
                None => self.inherit(value, condition)?,
            });
        }
        Ok(chosen.unwrap_or(Value::EMPTY))
    }

    #[cold]
    fn lost(&self, hint: Span) -> Error {
        let error = Diagnostic::error(
            self.span,
            "this pod may no longer be its array's element; read it again",
        )
        .note(hint, "the array is written here, in a way that depends on signals");
        Error::new(Kind::Unsized, error)
    }

    /// Stores a copy of the value in `source` at `path` inside `target`.
    pub(super) fn assign(
        &mut self,
        frame: &mut Frame,
        target: Reg,
        path: &[Step],
        source: Reg,
    ) -> Result<()> {
        let object = self.object(frame, target)?;
        let changes = match &frame[source] {
            Value::Object(source) => {
                let is_written_back = self.is_element_at(source, &object, path);
                self.trace.graph.not(is_written_back)
            }
            _ => NodeId::ONE,
        };
        let changes = self.trace.graph.inherit(changes, self.trace.guard);
        if changes == NodeId::ZERO {
            return Ok(());
        }
        let value = self.load(&frame[source], &[])?;
        self.store(&object, path, &value, changes, true)
    }

    /// Whether `pod` is the element of `array` at `path`.
    fn is_element_at(&mut self, pod: &Rc<Object>, array: &Rc<Object>, path: &[Step]) -> NodeId {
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
        for (is_pod, pod) in self.alternatives(NodeId::ONE, pod) {
            let Storage::Element { array: owner, path: own } = &*pod.borrow() else { continue };
            for (is_array, _) in
                arrays.iter().filter(|array| Rc::ptr_eq(&array.1, owner) && own.len() == path.len())
            {
                let both = self.trace.graph.op(ScalarOp::AND, is_pod, *is_array);
                let here = self.same_place(own, path, both);
                holds = self.trace.graph.op(ScalarOp::OR, holds, here);
            }
        }
        holds
    }

    /// With `replaces`, pods that were read from the overwritten place stop being its elements.
    pub(super) fn store(
        &mut self,
        object: &Rc<Object>,
        path: &[Step],
        value: &Value,
        condition: NodeId,
        replaces: bool,
    ) -> Result<()> {
        match &mut *object.borrow_mut() {
            Storage::Own(owner) => {
                if owner.saved_in != self.trace.arm && self.trace.arm != ArmId::default() {
                    let saved_in = std::mem::replace(&mut owner.saved_in, self.trace.arm);
                    self.trace.journal.push(Saved {
                        object: Rc::clone(object),
                        content: owner.content.clone(),
                        saved_in,
                    });
                }
                if replaces && owner.elements.is_some() {
                    self.release_elements(owner, path, condition)?;
                }
                return self.update(&mut owner.content, path, value, condition);
            }
            Storage::Element { array, path: prefix } => {
                let path: Path = prefix.iter().chain(path).copied().collect();
                return self.store(array, &path, value, condition, false);
            }
            Storage::Lost(hint) => return Err(self.lost(*hint)),
            Storage::Either(_) => {}
        }
        self.compact(object)?.iter().try_for_each(|(meant, object)| {
            let condition = self.trace.graph.op(ScalarOp::AND, condition, *meant);
            self.store(object, path, value, condition, replaces)
        })
    }

    /// Reads an array's element, which stays the array's own if it is a pod.
    pub(super) fn borrow(&mut self, frame: &mut Frame, array: Reg, path: Path) -> Result<Value> {
        let value = self.load(&frame[array], &path)?;
        let ty = self.type_of(&value);
        if !matches!(self.types[ty], Ty::Pod(_)) {
            return Ok(value);
        }
        let path = self.pinned(&frame[array], path)?;
        let array = self.object(frame, array)?;
        if let Some(element) = element_of(&array, &path) {
            return Ok(Value::Object(element));
        }
        let arrays = self.alternatives(NodeId::ONE, &array).into_iter();
        Ok(either(
            arrays.filter_map(|(meant, array)| Some((meant, element_of(&array, &path)?))).collect(),
        ))
    }

    /// Gives each pod that was read from under `path` its own copy, when it is overwritten.
    fn release_elements(
        &mut self,
        owner: &mut Owner,
        path: &[Step],
        condition: NodeId,
    ) -> Result<()> {
        let Some(elements) = &mut owner.elements else { return Ok(()) };
        let is_exact = !elements.any_depend_on_signals
            && path.iter().all(|step| matches!(step, Step::At(_)))
            && elements.by_path.keys().next().is_none_or(|any| any.len() == path.len());
        let affected: Vec<_> = if is_exact {
            elements.by_path.remove_entry(path).into_iter().collect()
        } else {
            self.charge(elements.by_path.len() as u64)?;
            elements.by_path.drain().collect()
        };
        let happens = self.trace.graph.op(ScalarOp::AND, self.trace.guard, condition);
        // A copy that two pods share must not hold the side conditions of either's index. So in
        // `@constrain` each copy is of one known element, and an index only chooses among copies.
        let is_by_element = self.trace.phase == Phase::Constrain;
        let copies_may_coincide = elements.any_depend_on_signals && !is_by_element;
        let mut copies = IndexMap::<Path, Rc<Object>, FxBuildHasher>::default();
        for (own_path, weak) in affected {
            let Some(element) = weak.upgrade() else { continue };
            let released = self.same_place(path, &own_path, happens);
            if self.trace.graph.bare(released) == NodeId::ZERO {
                elements.by_path.insert(own_path, weak);
                continue;
            }
            let attached = Rc::new(RefCell::new(element.replace(Storage::Either(Vec::new()))));
            let mut choices = vec![(self.trace.graph.not(released), Rc::clone(&attached))];
            let sources = match is_by_element {
                true => self.common_elements(&owner.content, &own_path, path)?,
                false => vec![own_path.clone()],
            };
            for source in sources {
                let mut is_first = self.same_place(&source, &own_path, released);
                for (other_path, copy) in copies.iter().filter(|_| copies_may_coincide) {
                    self.charge(8)?;
                    let is_same = self.same_place(other_path, &source, is_first);
                    let differs = self.trace.graph.not(is_same);
                    is_first = self.trace.graph.op(ScalarOp::AND, is_first, differs);
                    choices.push((is_same, Rc::clone(copy)));
                }
                let content = self.load(&owner.content, &source)?;
                let copy = copies.entry(source).or_insert_with(|| new_object(content));
                choices.push((is_first, Rc::clone(copy)));
            }
            choices.retain(|choice| choice.0 != NodeId::ZERO);
            element.replace(Storage::Either(choices));
            elements.by_path.insert(own_path, Rc::downgrade(&attached));
        }
        Ok(())
    }

    /// The known paths in `array` that `read` may stand for and that may lie under `written`.
    fn common_elements(
        &mut self,
        array: &Value,
        read: &[Step],
        written: &[Step],
    ) -> Result<Vec<Path>> {
        let (mut ty, mut paths) = (self.type_of(array), vec![Path::new()]);
        for (level, step) in read.iter().enumerate() {
            let positions = match (*step, written.get(level)) {
                (Step::At(at), _) | (_, Some(&Step::At(at))) => at..at.saturating_add(1),
                _ => 0..self.length(ty)? as u64,
            };
            self.charge((positions.end - positions.start).saturating_mul(8 * paths.len() as u64))?;
            let longer = |path: &Path, at| path.iter().copied().chain([Step::At(at)]).collect();
            paths = positions.flat_map(|at| paths.iter().map(move |it| longer(it, at))).collect();
            ty = self.types[ty].items().next().unwrap_or(TyId::UNKNOWN);
        }
        Ok(paths)
    }

    /// Stores what witness code has made of an object, if `condition` holds.
    pub(super) fn overwrite(
        &mut self,
        object: &Rc<Object>,
        content: &Value,
        condition: NodeId,
    ) -> Result<()> {
        self.store(object, &[], content, condition, false)?;
        self.alternatives(NodeId::ONE, object).iter().for_each(|it| self.lose_elements(&it.1));
        Ok(())
    }

    /// Gives up on the pods read from an array that witness code may have overwritten.
    fn lose_elements(&mut self, object: &Object) {
        if let Storage::Own(owner) = &mut *object.borrow_mut() {
            let elements = owner
                .elements
                .take()
                .into_iter()
                .flat_map(|elements| elements.by_path.into_values());
            for element in elements.filter_map(|element| element.upgrade()) {
                element.replace(Storage::Lost(self.span));
            }
        }
    }

    /// One of two values, such that an aggregate stays the same object as the one chosen.
    pub(super) fn join(
        &mut self,
        condition: NodeId,
        if_true: Value,
        if_false: Value,
    ) -> Result<Value> {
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
        Ok(self.one_of([(condition, if_true), (opposite, if_false)]))
    }

    /// The object whose condition holds, with nested choices flattened and repeats merged.
    pub(super) fn one_of(
        &mut self,
        choices: impl IntoIterator<Item = (NodeId, Rc<Object>)>,
    ) -> Value {
        let mut merged = Alternatives::new();
        for (condition, object) in choices {
            for (condition, object) in self.alternatives(condition, &object) {
                self.budget.steps += merged.len() as u64;
                match merged.iter_mut().find(|known| Rc::ptr_eq(&known.1, &object)) {
                    Some(known) => known.0 = self.trace.graph.op(ScalarOp::OR, known.0, condition),
                    None => merged.push((condition, object)),
                }
            }
        }
        if let [(only, _)] = &mut merged[..] {
            *only = self.trace.graph.inherit(NodeId::ONE, *only);
        }
        either(merged)
    }

    pub(super) fn alternatives(&mut self, condition: NodeId, object: &Rc<Object>) -> Alternatives {
        let Storage::Either(choices) = &*object.borrow() else {
            return vec![(condition, Rc::clone(object))];
        };
        let nested = choices.iter().flat_map(|(meant, object)| {
            let condition = self.trace.graph.op(ScalarOp::AND, condition, *meant);
            self.alternatives(condition, object)
        });
        nested.collect()
    }

    /// The choices of an `Either`, after merging those that have no other name. Otherwise a loop
    /// that may replace an array on each turn would pile up one choice a turn.
    fn compact(&mut self, object: &Object) -> Result<Alternatives> {
        let Storage::Either(choices) = &mut *object.borrow_mut() else { return Ok(Vec::new()) };
        self.charge(choices.len() as u64)?;
        let is_sole = |(_, object): &(NodeId, Rc<Object>)| {
            Rc::strong_count(object) == 1 && matches!(*object.borrow(), Storage::Own(_))
        };
        if choices.iter().filter(|choice| is_sole(choice)).count() > 1 {
            let (mut any, mut content) = (NodeId::ZERO, Value::EMPTY);
            for (meant, object) in choices.iter().filter(|choice| is_sole(choice)) {
                let own = self.load_object(object, &[])?;
                content =
                    if any == NodeId::ZERO { own } else { self.select(*meant, own, content)? };
                any = self.trace.graph.op(ScalarOp::OR, any, *meant);
            }
            choices.retain(|choice| !is_sole(choice));
            let always = self.trace.graph.inherit(NodeId::ONE, any);
            choices.push((if choices.is_empty() { always } else { any }, new_object(content)));
        }
        Ok(choices.clone())
    }
}

fn either(mut choices: Alternatives) -> Value {
    Value::Object(match choices[..] {
        [(NodeId::ONE, _)] => choices.remove(0).1,
        _ => Rc::new(RefCell::new(Storage::Either(choices))),
    })
}

/// The one object for the element at `path`; `None` unless the array has its own storage.
fn element_of(array: &Rc<Object>, path: &Path) -> Option<Rc<Object>> {
    let Storage::Own(owner) = &mut *array.borrow_mut() else { return None };
    let elements = owner.elements.get_or_insert_default();
    elements.any_depend_on_signals |= path.iter().any(|step| matches!(step, Step::Signal(_)));
    let known = elements.by_path.entry(path.clone()).or_default();
    Some(known.upgrade().unwrap_or_else(|| {
        let element =
            Rc::new(RefCell::new(Storage::Element { array: Rc::clone(array), path: path.clone() }));
        *known = Rc::downgrade(&element);
        element
    }))
}
