//! The names and nesting of a row of signals.

use std::fmt::Write;

use llzk_field::Felt;
use serde_json::Value;

use super::encoding::{Reader, Stored};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Shape {
    Signal,
    /// A member that holds no signal.
    Nothing,
    /// Elements can differ, since they can be different instances.
    Array(Vec<Run>),
    Record(Vec<Entry>),
}

/// Consecutive elements of one shape.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Run {
    pub count: u32,
    pub shape: Shape,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Entry {
    /// An empty name stands for the record itself.
    pub name: String,
    pub shape: Shape,
}

impl Shape {
    /// Leaves room for the deepest subcomponents, each inside an array of three dimensions.
    pub const MOST_DEPTH: u32 = 4096;

    /// The number of signals.
    pub fn signals(&self) -> usize {
        self.count(0)
    }

    /// Counts signals, with every part counting as at least `least`. It saturates.
    pub(crate) fn count(&self, least: usize) -> usize {
        let total = match self {
            Self::Signal => 1,
            Self::Nothing => 0,
            Self::Array(runs) => runs.iter().fold(0usize, |total, run| {
                total.saturating_add(run.shape.count(least).saturating_mul(run.count as usize))
            }),
            Self::Record(entries) => entries
                .iter()
                .fold(0usize, |total, entry| total.saturating_add(entry.shape.count(least))),
        };
        total.max(least)
    }

    pub fn entries(&self) -> &[Entry] {
        if let Self::Record(entries) = self { entries } else { &[] }
    }

    pub fn elements(&self) -> impl Iterator<Item = &Self> {
        let runs = if let Self::Array(runs) = self { &runs[..] } else { &[] };
        runs.iter().flat_map(|run| std::iter::repeat_n(&run.shape, run.count as usize))
    }

    /// The name of the signal at `position` in a value that is called `name`.
    pub fn name_signal(&self, mut position: usize, name: &str) -> String {
        let (mut path, mut shape) = (name.to_owned(), self);
        loop {
            let mut holds_it = |part: &Self| {
                position.checked_sub(part.signals()).map(|later| position = later).is_none()
            };
            if let Some((index, element)) = shape.elements().enumerate().find(|it| holds_it(it.1)) {
                let _ = write!(path, "[{index}]");
                shape = element;
            } else if let Some(entry) = shape.entries().iter().find(|it| holds_it(&it.shape)) {
                path.extend([".", &entry.name].into_iter().filter(|_| !entry.name.is_empty()));
                shape = &entry.shape;
            } else {
                return path;
            }
        }
    }

    /// A value of this shape, with its signals as decimal strings.
    pub fn to_json(&self, signals: &mut impl Iterator<Item = Felt>) -> Value {
        match self {
            Self::Signal => signals.next().map(|signal| signal.to_string()).into(),
            Self::Nothing => Value::Null,
            Self::Array(_) => self.elements().map(|element| element.to_json(signals)).collect(),
            Self::Record(entries) => {
                entries.iter().map(|it| (it.name.clone(), it.shape.to_json(signals))).collect()
            }
        }
    }

    /// Recursion is by hand, so that a file cannot choose how deep the stack grows.
    fn read_within(from: &mut Reader<'_>, depth: u32) -> Option<Self> {
        let (tag, depth) = (u8::read(from)?, depth.checked_sub(1)?);
        let (mut runs, mut entries) = (Vec::new(), Vec::new());
        for _ in 0..if tag < 2 { 0 } else { u32::read(from)? } {
            if tag == 2 {
                runs.push(Run { count: u32::read(from)?, shape: Self::read_within(from, depth)? });
            } else {
                let name = String::read(from)?;
                entries.push(Entry { name, shape: Self::read_within(from, depth)? });
            }
        }
        match tag {
            0 => Some(Self::Signal),
            1 => Some(Self::Nothing),
            2 => Some(Self::Array(runs)),
            3 => Some(Self::Record(entries)),
            _ => None,
        }
    }
}

impl Stored for Shape {
    fn write(&self, out: &mut Vec<u8>) {
        match self {
            Self::Signal => out.push(0),
            Self::Nothing => out.push(1),
            Self::Array(runs) => {
                out.push(2);
                (runs.len() as u32).write(out);
                for Run { count, shape } in runs {
                    count.write(out);
                    shape.write(out);
                }
            }
            Self::Record(entries) => {
                out.push(3);
                entries.write(out);
            }
        }
    }

    fn read(from: &mut Reader<'_>) -> Option<Self> {
        Self::read_within(from, Self::MOST_DEPTH)
    }
}

impl Stored for Entry {
    fn write(&self, out: &mut Vec<u8>) {
        self.name.write(out);
        self.shape.write(out);
    }

    fn read(from: &mut Reader<'_>) -> Option<Self> {
        Some(Self { name: String::read(from)?, shape: Shape::read(from)? })
    }
}
