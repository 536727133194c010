//! Why an input has no witness, and where in the source that shows.

use indexmap::IndexSet;
use llzk_eval::Limits;
use llzk_ir::{LineColumn, Located, Report, Secret, Sources, Span};
use serde::{Deserialize, Serialize};

/// A constraint or an assertion that does not hold, or witness code that fails.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("in `{component}`: {message}")]
pub struct Failure {
    /// The source file and the position in it.
    pub place: Option<(String, LineColumn)>,
    /// Such as `main.hashers[2]`.
    pub component: String,
    /// Holds no witness value.
    pub message: String,
    /// The message with the values that it leaves out, if there are any.
    pub with_values: Option<Secret<String>>,
}

impl From<Failure> for Located {
    fn from(Failure { place, component, message, with_values }: Failure) -> Self {
        let mut error = Self::unquoted(place, message);
        error.with_values = with_values;
        error.between(&format!("in `{component}`: "), "")
    }
}

impl From<Failure> for Report {
    fn from(failure: Failure) -> Self {
        Located::from(failure).into()
    }
}

/// Takes the numbers out of a message that the evaluator made while it ran witness code, since any
/// of them may be a witness value. Returns the whole message if it had any.
pub fn conceal_values(message: &mut String) -> Option<Secret<String>> {
    let is_numeric = |c: char| c.is_ascii_digit();
    if message.ends_with(Limits::ADVICE) || !message.contains(is_numeric) {
        return None;
    }
    let words = message.split(' ').map(|word| if word.contains(is_numeric) { "..." } else { word });
    let concealed = words.collect::<Vec<_>>().join(" ");
    Some(std::mem::replace(message, concealed).into())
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
