//! Choosing the warnings to show: one for each line, and none that a comment allows.

use llzk_ir::{SourceFile, Sources, Span};
use rustc_hash::{FxHashMap, FxHashSet};

const ALLOW: &str = "llzk-allow:";

/// Lines, each by the offset at which it starts.
pub struct Lines<'a> {
    sources: &'a Sources,
    taken: FxHashSet<u32>,
    allowed: FxHashMap<u32, Vec<&'a str>>,
}

impl<'a> Lines<'a> {
    pub fn new(sources: &'a Sources) -> Self {
        Self { sources, taken: FxHashSet::default(), allowed: FxHashMap::default() }
    }

    /// Whether a warning of this name is to be shown here. If so, the line is taken.
    pub fn claim(&mut self, span: Span, name: &str) -> bool {
        !self.allows(span, name)
            && self.line(span).is_none_or(|(_, start)| self.taken.insert(start))
    }

    pub fn allows(&mut self, span: Span, name: &str) -> bool {
        self.line(span).is_some_and(|(file, start)| {
            self.allowed
                .entry(start)
                .or_insert_with(|| allowed(file, start).collect())
                .contains(&name)
        })
    }

    fn line(&self, span: Span) -> Option<(&'a SourceFile, u32)> {
        let file = self.sources.file_of(span)?;
        Some((file, span.start + 1 - file.line_column(span).column))
    }
}

/// The names in a comment at the end of the line, or in the comment lines right above it.
fn allowed(file: &SourceFile, start: u32) -> impl Iterator<Item = &str> {
    let start = file.bytes(Span { start, end: start }).start;
    let (before, rest) = file.text.split_at_checked(start).unwrap_or_default();
    let above = before.lines().rev().take_while(|line| line.trim_start().starts_with("//"));
    let comments = rest.lines().take(1).chain(above).filter_map(|line| line.split_once("//"));
    let lists = comments.flat_map(|(_, comment)| comment.split(ALLOW).skip(1));
    // Whatever follows a name, such as a reason, is free text.
    lists.flat_map(|list| list.split(',')).filter_map(|entry| {
        entry.trim_start().split(|it: char| !it.is_ascii_lowercase() && it != '-').next()
    })
}
