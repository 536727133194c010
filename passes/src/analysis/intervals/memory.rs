//! Arrays, pods and structs while a function is traced.
//!
//! Contents are sparse, so an array costs only what is touched of it and needs no known length.
//! They are persistent too, since nearly every op on an aggregate copies it.

use std::rc::Rc;

use cranelift_entity::{EntityRef, PrimaryMap, entity_impl};
use llzk_dialects::scalar::Sort;
use rpds::HashTrieMap;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::shapes::{Shape, ShapeId, Shapes};
use super::terms::{TermId, Terms};
use crate::analysis::references::{Reference, Selector};

/// The most scalars that a choice among aggregates is followed through. Past that nothing is known.
const WIDEST_CHOICE: u64 = 1024;

#[derive(Clone)]
pub enum Content {
    Scalar(TermId),
    /// Whatever the reference stands for.
    Source(Reference),
    Elements(Rc<[Content]>),
    Patched(Rc<Patch>),
}

#[derive(Clone)]
pub struct Patch {
    base: Content,
    parts: HashTrieMap<Selector, Content>,
}

/// An index, if it is known.
pub type Subscript = Option<Selector>;

impl Content {
    pub fn unknown(terms: &mut Terms) -> Self {
        Self::Source(terms.references.anonymous())
    }

    pub fn scalar(&self, sort: Sort, terms: &mut Terms) -> TermId {
        match *self {
            Self::Scalar(term) => term,
            Self::Source(reference) => terms.signal(reference, sort),
            _ => terms.unknown(sort),
        }
    }

    pub fn part(&self, selector: Selector, terms: &mut Terms) -> Self {
        match (self, selector) {
            (Self::Source(whole), _) => Self::Source(terms.references.part(*whole, selector)),
            (Self::Patched(patch), _) => patch
                .parts
                .get(&selector)
                .cloned()
                .unwrap_or_else(|| patch.base.part(selector, terms)),
            (Self::Elements(all), Selector::Index(index)) if index < all.len() as u64 => {
                all[index as usize].clone()
            }
            _ => Self::unknown(terms),
        }
    }

    fn at(&self, path: &[Selector], terms: &mut Terms) -> Self {
        path.iter().fold(self.clone(), |whole, &selector| whole.part(selector, terms))
    }

    pub fn set(&mut self, path: &[Selector], new: Self, terms: &mut Terms) {
        let Some((&first, rest)) = path.split_first() else { return *self = new };
        let mut part = self.part(first, terms);
        part.set(rest, new, terms);
        match self {
            Self::Patched(patch) => Rc::make_mut(patch).parts.insert_mut(first, part),
            _ => {
                let parts = HashTrieMap::new().insert(first, part);
                *self = Self::Patched(Rc::new(Patch { base: self.clone(), parts }));
            }
        }
    }

    fn is(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Scalar(a), Self::Scalar(b)) => a == b,
            (Self::Source(a), Self::Source(b)) => a == b,
            (Self::Elements(a), Self::Elements(b)) => Rc::ptr_eq(a, b),
            (Self::Patched(a), Self::Patched(b)) => Rc::ptr_eq(a, b),
            _ => false,
        }
    }
}

/// Choices among contents, which need to know their shape.
pub struct Chooser<'a, 'ir> {
    pub terms: &'a mut Terms,
    pub shapes: &'a Shapes<'ir>,
}

impl Chooser<'_, '_> {
    fn parts(&self, shape: ShapeId) -> Option<Vec<(Selector, ShapeId)>> {
        self.size(shape, WIDEST_CHOICE)?;
        self.shapes.parts(shape, WIDEST_CHOICE)
    }

    /// The number of scalars, if it is known and at most `most`.
    fn size(&self, shape: ShapeId, most: u64) -> Option<u64> {
        let size = match self.shapes[shape] {
            Shape::Array { length, element } => length?.checked_mul(self.size(element, most)?)?,
            Shape::Pod(ref records) => records
                .iter()
                .try_fold(0, |sum, &(_, it)| Some(sum + self.size(it, most.checked_sub(sum)?)?))?,
            _ => 1,
        };
        (size <= most).then_some(size.max(1))
    }

    /// The first if the condition holds. Without a condition, either.
    pub fn choose(
        &mut self,
        condition: Option<TermId>,
        arms: [Content; 2],
        shape: ShapeId,
    ) -> Content {
        let [first, second] = &arms;
        if first.is(second) {
            return first.clone();
        }
        let condition = condition.unwrap_or_else(|| self.terms.unknown(Sort::BOOL));
        if let Shape::Scalar(sort) = self.shapes[shape] {
            let arms = arms.map(|arm| arm.scalar(sort, self.terms));
            return Content::Scalar(self.terms.select(condition, arms, sort));
        }
        let mut chosen = Content::unknown(self.terms);
        for (selector, shape) in self.parts(shape).unwrap_or_default() {
            let arms = [first, second].map(|arm| arm.part(selector, self.terms));
            let part = self.choose(Some(condition), arms, shape);
            chosen.set(&[selector], part, self.terms);
        }
        chosen
    }

    /// `shape` is that of `whole`, and matters only to an index that is not known.
    pub fn read(&mut self, whole: Content, shape: ShapeId, path: &[Subscript]) -> Content {
        let Some((&first, rest)) = path.split_first() else { return whole };
        let element = self.shapes.element(shape);
        if let Some(selector) = first {
            let part = whole.part(selector, self.terms);
            return self.read(part, element, rest);
        }
        let selected = rest.iter().fold(element, |shape, _| self.shapes.element(shape));
        let mut any = None;
        for (selector, _) in self.parts(shape).unwrap_or_default() {
            let part = whole.part(selector, self.terms);
            let next = self.read(part, element, rest);
            any = Some(match any {
                Some(earlier) => self.choose(None, [next, earlier], selected),
                None => next,
            });
        }
        any.unwrap_or_else(|| Content::unknown(self.terms))
    }

    /// `whole` after a write to some indices, not all of which are known.
    fn written(
        &mut self,
        mut whole: Content,
        shape: ShapeId,
        path: &[Subscript],
        new: &Content,
    ) -> Content {
        let Some((&first, rest)) = path.split_first() else { return new.clone() };
        let known = first.map(|selector| vec![(selector, self.shapes.element(shape))]);
        let Some(candidates) = known.or_else(|| self.parts(shape)) else {
            return Content::unknown(self.terms);
        };
        for (selector, shape) in candidates {
            let old = whole.part(selector, self.terms);
            let mut part = self.written(old.clone(), shape, rest, new);
            if first.is_none() {
                part = self.choose(None, [part, old], shape);
            }
            whole.set(&[selector], part, self.terms);
        }
        whole
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Object(u32);
entity_impl!(Object, "object");

/// An object, or a part of one.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Cell {
    object: Object,
    path: SmallVec<[Selector; 1]>,
}

impl Cell {
    fn extended(&self, path: impl IntoIterator<Item = Selector>) -> Self {
        Self { object: self.object, path: self.path.iter().copied().chain(path).collect() }
    }
}

/// Counts the writes that may have replaced an array's elements.
type Time = u64;

/// What a value of an aggregate type names.
#[derive(Clone)]
pub enum Handle {
    Object(Object),
    /// Storing a pod in an array cuts loose the one that was read from there, so this has a date.
    OneOf {
        cells: Rc<[Cell]>,
        since: Time,
    },
    /// Anything inside one of these, or an object that nothing else names.
    Within(Rc<[Cell]>),
}

impl Handle {
    pub fn cells(&self) -> SmallVec<[Cell; 1]> {
        match self {
            &Self::Object(object) => [Cell { object, path: SmallVec::new() }].into(),
            Self::OneOf { cells, .. } | Self::Within(cells) => cells[..].into(),
        }
    }

    fn cells_of<'a>(handles: impl IntoIterator<Item = &'a Self>) -> Rc<[Cell]> {
        let cells: indexmap::IndexSet<Cell> = handles.into_iter().flat_map(Self::cells).collect();
        cells.into_iter().collect()
    }

    pub fn within<'a>(handles: impl IntoIterator<Item = &'a Self>) -> Self {
        Self::Within(Self::cells_of(handles))
    }

    pub fn or(&self, other: &Self) -> Self {
        match (self, other) {
            (Self::Within(_), _) | (_, Self::Within(_)) => Self::within([self, other]),
            _ => Self::OneOf {
                cells: Self::cells_of([self, other]),
                since: self.since().min(other.since()),
            },
        }
    }

    fn since(&self) -> Time {
        if let Self::OneOf { since, .. } = self { *since } else { Time::MAX }
    }

    /// Another name for a part.
    pub fn part(&self, path: &[Subscript], memory: &Memory) -> Self {
        let known = path.iter().map_while(|&subscript| subscript);
        let cells = self.cells().iter().map(|cell| cell.extended(known.clone())).collect();
        match self {
            Self::Within(_) => self.clone(),
            _ if path.contains(&None) => Self::Within(cells),
            _ => Self::OneOf { cells, since: self.since().min(memory.now) },
        }
    }
}

/// A write, with what the cell held on the other side of it.
struct Change {
    cell: Cell,
    shape: ShapeId,
    other: Content,
}

/// The writes of one arm of a branch, to objects that are older than the arm.
pub struct Arm {
    first_own: usize,
    changes: Vec<Change>,
}

#[derive(Default)]
pub struct Memory {
    objects: PrimaryMap<Object, Content>,
    arms: Vec<Arm>,
    now: Time,
    replaced_at: FxHashMap<Object, Time>,
}

impl Memory {
    pub fn allocate(&mut self, content: Content) -> Handle {
        Handle::Object(self.objects.push(content))
    }

    fn is_vague(&self, handle: &Handle) -> bool {
        match handle {
            Handle::Object(_) => false,
            Handle::OneOf { cells, since } => cells
                .iter()
                .any(|it| !it.path.is_empty() && self.replaced_at.get(&it.object) > Some(since)),
            Handle::Within(_) => true,
        }
    }

    /// From now on, the pods that have been read from this array may no longer be its own.
    pub fn cut_loose(&mut self, array: &Handle) {
        self.now += 1;
        self.replaced_at.extend(array.cells().iter().map(|cell| (cell.object, self.now)));
    }

    fn get(&self, cell: &Cell, terms: &mut Terms) -> Content {
        self.objects[cell.object].at(&cell.path, terms)
    }

    fn put(&mut self, cell: Cell, shape: ShapeId, new: Content, terms: &mut Terms) {
        let Some(object) = self.objects.get_mut(cell.object) else { return };
        let arm = self.arms.last_mut().filter(|arm| cell.object.index() < arm.first_own);
        let old = arm.is_some().then(|| object.at(&cell.path, terms));
        object.set(&cell.path, new, terms);
        arm.into_iter()
            .zip(old)
            .for_each(|(arm, other)| arm.changes.push(Change { cell: cell.clone(), shape, other }));
    }

    /// The part at `path`, whose shape is `part`, of an aggregate whose shape is `whole`.
    pub fn read(
        &self,
        handle: &Handle,
        path: &[Subscript],
        shapes: Selection,
        chooser: &mut Chooser<'_, '_>,
    ) -> Content {
        if self.is_vague(handle) {
            return Content::unknown(chooser.terms);
        }
        let mut any = None;
        for cell in handle.cells() {
            let content = self.get(&cell, chooser.terms);
            let next = chooser.read(content, shapes.whole, path);
            any = Some(match any {
                Some(earlier) => chooser.choose(None, [next, earlier], shapes.part),
                None => next,
            });
        }
        any.unwrap_or_else(|| Content::unknown(chooser.terms))
    }

    pub fn write(
        &mut self,
        handle: &Handle,
        path: &[Subscript],
        shapes: Selection,
        new: &Content,
        chooser: &mut Chooser<'_, '_>,
    ) {
        if self.is_vague(handle) {
            return self.forget(handle, chooser.terms);
        }
        let (known, rest) = path.split_at(path.iter().take_while(|it| it.is_some()).count());
        let shape = match rest {
            [] => shapes.part,
            _ => known.iter().fold(shapes.whole, |shape, _| chooser.shapes.element(shape)),
        };
        let cells = handle.cells();
        for cell in &cells {
            let cell = cell.extended(known.iter().flatten().copied());
            let mut content = new.clone();
            if cells.len() > 1 || !rest.is_empty() {
                let old = self.get(&cell, chooser.terms);
                content = chooser.written(old.clone(), shape, rest, new);
                if cells.len() > 1 {
                    content = chooser.choose(None, [content, old], shape);
                }
            }
            self.put(cell, shape, content, chooser.terms);
        }
    }

    pub fn forget(&mut self, handle: &Handle, terms: &mut Terms) {
        for cell in handle.cells() {
            self.put(cell, ShapeId::OPAQUE, Content::unknown(terms), terms);
        }
    }

    pub fn begin_arm(&mut self) {
        self.arms.push(Arm { first_own: self.objects.len(), changes: Vec::new() });
    }

    /// Undoes the arm's writes.
    pub fn end_arm(&mut self, terms: &mut Terms) -> Arm {
        let mut arm = self.arms.pop().expect("an arm has begun");
        self.toggle(&mut arm, terms);
        arm
    }

    /// Undoes writes that are in place, and redoes those that are not.
    fn toggle(&mut self, arm: &mut Arm, terms: &mut Terms) {
        arm.changes.reverse();
        for Change { cell, other, .. } in &mut arm.changes {
            let content = std::mem::replace(other, self.get(cell, terms));
            self.objects[cell.object].set(&cell.path, content, terms);
        }
    }

    /// Makes each cell that either arm wrote a choice between what the two left in it.
    pub fn join(&mut self, condition: TermId, mut arms: [Arm; 2], chooser: &mut Chooser<'_, '_>) {
        let changes = arms.iter().flat_map(|arm| &arm.changes);
        let cells: indexmap::IndexMap<Cell, ShapeId> =
            changes.map(|it| (it.cell.clone(), it.shape)).collect();
        let [first, second] = arms.each_mut().map(|arm| {
            self.toggle(arm, chooser.terms);
            let left: Vec<_> = cells.keys().map(|cell| self.get(cell, chooser.terms)).collect();
            self.toggle(arm, chooser.terms);
            left
        });
        for ((cell, shape), arms) in cells.into_iter().zip(first.into_iter().zip(second)) {
            let content = chooser.choose(Some(condition), arms.into(), shape);
            self.put(cell, shape, content, chooser.terms);
        }
    }
}

/// The shapes of an aggregate and of the part that is read or written.
#[derive(Clone, Copy)]
pub struct Selection {
    pub whole: ShapeId,
    pub part: ShapeId,
}
