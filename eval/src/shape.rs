//! The names and nesting of an instance's signals and subcomponents.

use std::fmt::Write;
use std::ops::ControlFlow;
use std::sync::Arc;

use cranelift_entity::{EntityRef, entity_impl};

/// A struct within an instance, counted in declaration order from the instance itself.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct ComponentId(u32);
entity_impl!(ComponentId, "component");

impl ComponentId {
    pub const ITSELF: Self = Self(0);
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Shape {
    Signal,
    /// A subcomponent that is an instance of its own.
    Child,
    /// An integer, a string, or a subcomponent that was never made.
    Nothing,
    /// Elements can differ, since they can be different instances.
    Array(Vec<Run>),
    Pod(Vec<Entry>),
    Struct {
        name: Arc<str>,
        members: Vec<Entry>,
    },
}

/// Consecutive elements of one shape.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Run {
    pub count: u32,
    pub shape: Shape,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub name: Arc<str>,
    /// Always true in a pod.
    pub public: bool,
    pub shape: Shape,
}

impl Run {
    /// Adds an element at the end of an array's runs.
    pub(crate) fn push(runs: &mut Vec<Self>, shape: Shape) {
        match runs.last_mut() {
            Some(run) if run.shape == shape => run.count += 1,
            _ => runs.push(Self { count: 1, shape }),
        }
    }
}

impl Shape {
    /// The number of signals, not counting those inside children.
    pub fn signals(&self) -> usize {
        self.count(0)
    }

    /// The number of scalars and children, where an empty aggregate counts as one.
    pub fn leaves(&self) -> usize {
        self.count(1)
    }

    /// Counts signals, with every part counting as at least `least`.
    fn count(&self, least: usize) -> usize {
        let total = match self {
            Self::Signal => 1,
            Self::Array(runs) => runs
                .iter()
                .map(|run| run.shape.count(least).saturating_mul(run.count as usize))
                .fold(0, usize::saturating_add),
            _ => self
                .entries()
                .iter()
                .map(|entry| entry.shape.count(least))
                .fold(0, usize::saturating_add),
        };
        total.max(least)
    }

    /// The records of a pod or the members of a struct.
    pub fn entries(&self) -> &[Entry] {
        match self {
            Self::Pod(entries) | Self::Struct { members: entries, .. } => entries,
            _ => &[],
        }
    }

    /// The elements of an array.
    pub fn elements(&self) -> impl Iterator<Item = &Self> {
        let runs = match self {
            Self::Array(runs) => &runs[..],
            _ => &[],
        };
        runs.iter().flat_map(|run| std::iter::repeat_n(&run.shape, run.count as usize))
    }

    /// The array dimensions down to the first element that is not an array, and that element.
    pub fn dimensions(&self) -> (Vec<usize>, &Self) {
        let (mut dims, mut element) = (Vec::new(), self);
        while let Self::Array(runs) = element {
            dims.push(runs.iter().map(|run| run.count as usize).sum());
            element = runs.first().map_or(&Self::Signal, |run| &run.shape);
        }
        (dims, element)
    }

    /// The same shape without private members, at any depth.
    #[must_use]
    pub fn public(&self) -> Self {
        let entries = || {
            let public = self.entries().iter().filter(|entry| entry.public);
            public
                .map(|Entry { name, shape, .. }| Entry {
                    name: name.clone(),
                    public: true,
                    shape: shape.public(),
                })
                .collect()
        };
        match self {
            Self::Array(runs) => Self::Array(
                runs.iter()
                    .map(|run| Run { count: run.count, shape: run.shape.public() })
                    .collect(),
            ),
            Self::Pod(_) => Self::Pod(entries()),
            Self::Struct { name, .. } => Self::Struct { name: name.clone(), members: entries() },
            _ => self.clone(),
        }
    }

    /// Visits this shape and all inside it in declaration order, with `path` extended to name each.
    pub fn walk<B>(
        &self,
        path: &mut String,
        visit: &mut impl FnMut(&Self, &mut String) -> ControlFlow<B>,
    ) -> ControlFlow<B> {
        visit(self, path)?;
        let length = path.len();
        for (position, element) in self.elements().enumerate() {
            let _ = write!(path, "[{position}]");
            element.walk(path, visit)?;
            path.truncate(length);
        }
        for entry in self.entries() {
            path.extend([".", &entry.name]);
            entry.shape.walk(path, visit)?;
            path.truncate(length);
        }
        ControlFlow::Continue(())
    }

    /// Extends `path`, which names the instance, to name a component within it.
    pub fn name_component(&self, component: ComponentId, path: &mut String) {
        let mut remaining = component.index();
        let _ = self.walk(path, &mut |shape, _| {
            if matches!(shape, Self::Child | Self::Struct { .. }) {
                let Some(fewer) = remaining.checked_sub(1) else { return ControlFlow::Break(()) };
                remaining = fewer;
            }
            ControlFlow::Continue(())
        });
    }

    /// The name of the signal at `position` in a value that is called `name`.
    pub fn name_signal(&self, mut position: usize, name: &str) -> String {
        let (mut path, mut shape) = (name.to_owned(), self);
        while let Some(inner) = shape.enter(&mut position, &mut path) {
            shape = inner;
        }
        path
    }

    /// The element or entry that has a signal, whose position and path become relative to that.
    fn enter(&self, position: &mut usize, path: &mut String) -> Option<&Self> {
        let mut passes = |size| position.checked_sub(size).map(|rest| *position = rest).is_some();
        let Self::Array(runs) = self else {
            let entry = self.entries().iter().find(|entry| !passes(entry.shape.signals()))?;
            path.extend([".", &entry.name]);
            return Some(&entry.shape);
        };
        let at = runs.iter().position(|run| !passes(run.shape.signals() * run.count as usize))?;
        let before: usize = runs[..at].iter().map(|run| run.count as usize).sum();
        let size = runs[at].shape.signals();
        let _ = write!(path, "[{}]", before + *position / size);
        *position %= size;
        Some(&runs[at].shape)
    }
}
