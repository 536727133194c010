//! Why evaluation stopped.

use llzk_ir::{Diagnostic, Span};

use crate::code::StructId;

pub type Result<T> = std::result::Result<T, Error>;

/// Boxed, so that results stay small on the hot path.
pub struct Error(Box<Details>);

struct Details {
    kind: Kind,
    diagnostic: Diagnostic,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// The program fails if it gets here, as with an index out of bounds.
    Trap,
    /// The program is malformed, or asks for something that cannot be compiled.
    Refusal,
    /// A refusal, because a size must be known and is not. With more inlined, it may be.
    Unsized,
    Limit,
    /// Children of this struct are used in a way that needs them inlined.
    Inline(StructId),
}

/// More callers than this are not listed, since endless recursion has thousands.
const MAX_CALLERS: usize = 8;

impl Error {
    #[cold]
    pub fn new(kind: Kind, diagnostic: Diagnostic) -> Self {
        Self(Box::new(Details { kind, diagnostic }))
    }

    pub fn kind(&self) -> Kind {
        self.0.kind
    }

    pub fn diagnostic(self) -> Diagnostic {
        self.0.diagnostic
    }

    #[cold]
    pub fn in_call(mut self, callee: &str, span: Span) -> Self {
        let notes = &self.0.diagnostic.notes;
        if notes.len() < MAX_CALLERS && notes.last().is_none_or(|note| note.span != span) {
            self.0.diagnostic = self.0.diagnostic.note(span, format!("in this call to `{callee}`"));
        }
        self
    }
}
