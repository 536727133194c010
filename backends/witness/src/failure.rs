//! Why an input has no witness, and where in the source that shows.

use indexmap::IndexSet;
use llzk_ir::{LineColumn, Located, Report, Sources, Span};
use serde::{Deserialize, Serialize};

/// A constraint or an assertion that does not hold, or witness code that fails.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("in `{component}`: {message}")]
pub struct Failure {
    /// The source file and the position in it.
    pub place: Option<(String, LineColumn)>,
    /// Such as `main.hashers[2]`.
    pub component: String,
    pub message: String,
}

impl From<Failure> for Report {
    fn from(failure: Failure) -> Self {
        let message = failure.to_string();
        Self(vec![Located::unquoted(failure.place, message)])
    }
}

/// The file, line and column of each span that a program can fail at.
#[derive(Serialize, Deserialize)]
pub struct Places {
    files: Vec<String>,
    /// Sorted by the start of the span.
    places: Vec<(u32, u32, LineColumn)>,
}

impl Places {
    pub fn new(spans: impl Iterator<Item = Span>, sources: &Sources) -> Self {
        let mut spans: Vec<Span> = spans.collect();
        spans.sort_unstable();
        spans.dedup_by_key(|span| span.start);
        let mut files = IndexSet::new();
        let places = spans.into_iter().filter_map(|span| {
            let file = sources.file_of(span)?;
            Some((span.start, files.insert_full(&file.name).0 as u32, file.line_column(span)))
        });
        Self { places: places.collect(), files: files.into_iter().cloned().collect() }
    }

    pub fn find(&self, span: Span) -> Option<(String, LineColumn)> {
        let (_, file, at) =
            self.places[self.places.binary_search_by_key(&span.start, |place| place.0).ok()?];
        Some((self.files.get(file as usize)?.clone(), at))
    }
}
