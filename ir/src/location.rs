//! The `loc(...)` annotations that front ends attach. Diagnostics use [`crate::Span`]s instead.

use crate::{Attr, Ir, LineColumn, Name, OpId, Value};

/// A place in the program that the IR was made from. Nested locations are attributes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Location {
    Unknown,
    File { file: Name, start: LineColumn, end: LineColumn },
    Named { name: Name, inner: Option<Attr> },
    CallSite { callee: Attr, caller: Attr },
    Fused { metadata: Option<Attr>, parts: Box<[Attr]> },
}

/// What can carry a location.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Subject {
    Op(OpId),
    Argument(Value),
}

impl Ir {
    pub fn location(&self, subject: Subject) -> Option<Attr> {
        self.locations.get(&subject).copied()
    }

    pub fn set_location(&mut self, subject: Subject, location: Attr) {
        self.locations.insert(subject, location);
    }

    pub fn remove_location(&mut self, subject: Subject) {
        self.locations.remove(&subject);
    }
}
