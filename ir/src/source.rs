//! Source files and positions in them.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

/// A range of bytes in [`Sources`], where all files share one space of offsets.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    /// Belongs to no file.
    pub const UNKNOWN: Self = Self { start: 0, end: 0 };
}

/// A position as editors count it: both numbers start at 1, and columns count bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LineColumn {
    pub line: u32,
    pub column: u32,
}

#[derive(Debug)]
pub struct SourceFile {
    pub name: String,
    pub text: String,
    start: u32,
    line_starts: OnceLock<Vec<u32>>,
}

impl SourceFile {
    /// The span of a range of this file's bytes.
    pub fn span(&self, bytes: Range<usize>) -> Span {
        Span { start: self.start + bytes.start as u32, end: self.start + bytes.end as u32 }
    }

    /// The inverse of [`Self::span`].
    pub fn bytes(&self, span: Span) -> Range<usize> {
        (span.start - self.start) as usize..(span.end - self.start) as usize
    }

    pub fn line_column(&self, span: Span) -> LineColumn {
        let starts = self.line_starts.get_or_init(|| {
            let after_newlines = self.text.match_indices('\n').map(|(at, _)| at as u32 + 1);
            std::iter::once(0).chain(after_newlines).collect()
        });
        let offset = span.start - self.start;
        let line = starts.partition_point(|&start| start <= offset);
        LineColumn { line: line as u32, column: offset - starts[line - 1] + 1 }
    }
}

/// Every file that was read to make an IR.
#[derive(Clone, Debug, Default)]
pub struct Sources {
    files: Vec<Arc<SourceFile>>,
    /// Where each file starts that is a library's, in order.
    libraries: Vec<u32>,
}

impl Sources {
    /// Registers a file. `None` if all files together would pass 4 GiB.
    pub fn add(&mut self, name: String, text: String) -> Option<Arc<SourceFile>> {
        // Offset 0 is `Span::UNKNOWN`, and each file owns the offset just past its end.
        let start = self.files.last().map_or(0, |last| last.start + last.text.len() as u32) + 1;
        u32::try_from(start as usize + text.len() + 1).ok()?;
        let file = Arc::new(SourceFile { name, text, start, line_starts: OnceLock::new() });
        self.files.push(Arc::clone(&file));
        Some(file)
    }

    /// Notes that the file which was added last is a library's, and not the author's to change.
    pub fn mark_library(&mut self) {
        self.libraries.extend(self.files.last().map(|file| file.start));
    }

    pub fn is_library(&self, span: Span) -> bool {
        self.file_of(span).is_some_and(|file| self.libraries.binary_search(&file.start).is_ok())
    }

    /// The files, in the order in which they were added.
    pub fn files(&self) -> &[Arc<SourceFile>] {
        &self.files
    }

    pub fn file_of(&self, span: Span) -> Option<&Arc<SourceFile>> {
        let after = self.files.partition_point(|file| file.start <= span.start);
        self.files.get(after.checked_sub(1)?)
    }
}
