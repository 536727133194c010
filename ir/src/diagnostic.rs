//! Errors and warnings that point into source files.

use std::fmt;
use std::sync::Arc;

use miette::{LabeledSpan, NamedSource, SourceCode};

use crate::{LineColumn, Secret, SourceFile, Sources, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    Error,
    Warning,
    Note,
}

impl fmt::Display for Severity {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Error => "error",
            Self::Warning => "warning",
            Self::Note => "note",
        })
    }
}

/// A message about a place, with notes about related places.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    pub severity: Severity,
    pub span: Span,
    pub message: String,
    /// The stable name of a kind of warning.
    pub name: Option<&'static str>,
    pub notes: Vec<Diagnostic>,
}

impl Diagnostic {
    pub fn new(severity: Severity, span: Span, message: impl Into<String>) -> Self {
        Self { severity, span, message: message.into(), name: None, notes: Vec::new() }
    }

    pub fn error(span: Span, message: impl Into<String>) -> Self {
        Self::new(Severity::Error, span, message)
    }

    pub fn warning(span: Span, message: impl Into<String>) -> Self {
        Self::new(Severity::Warning, span, message)
    }

    #[must_use]
    pub fn named(self, name: &'static str) -> Self {
        Self { name: Some(name), ..self }
    }

    #[must_use]
    pub fn note(mut self, span: Span, message: impl Into<String>) -> Self {
        self.notes.push(Self::new(Severity::Note, span, message));
        self
    }

    /// Attaches the files that the spans point into, so that the result outlives the IR.
    pub fn locate(self, sources: &Sources) -> Located {
        Located {
            severity: self.severity,
            place: sources
                .file_of(self.span)
                .map(|file| Place { excerpt: Excerpt(Arc::clone(file)).named(), span: self.span }),
            position: sources
                .file_of(self.span)
                .map(|file| (file.name.clone(), file.line_column(self.span))),
            message: self.message,
            name: self.name,
            with_values: None,
            notes: self.notes.into_iter().map(|note| note.locate(sources)).collect(),
        }
    }
}

/// A [`Diagnostic`] with its source text. It is a [`miette::Diagnostic`] for terminals, and
/// [`Self::plain`] writes it for editors.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Located {
    pub severity: Severity,
    pub message: String,
    /// The stable name of a kind of warning.
    pub name: Option<&'static str>,
    /// The message with the witness values that it leaves out, if there are any.
    pub with_values: Option<Secret<String>>,
    /// The file's name and the position in it.
    pub position: Option<(String, LineColumn)>,
    place: Option<Place>,
    notes: Vec<Located>,
}

#[derive(Debug)]
struct Place {
    excerpt: NamedSource<Excerpt>,
    span: Span,
}

#[derive(Debug)]
struct Excerpt(Arc<SourceFile>);

impl Excerpt {
    fn named(self) -> NamedSource<Self> {
        NamedSource::new(self.0.name.clone(), self)
    }
}

impl SourceCode for Excerpt {
    fn read_span<'a>(
        &'a self,
        span: &miette::SourceSpan,
        lines_before: usize,
        lines_after: usize,
    ) -> Result<Box<dyn miette::SpanContents<'a> + 'a>, miette::MietteError> {
        self.0.text.read_span(span, lines_before, lines_after)
    }
}

impl Located {
    /// An error at a position in a file whose text is not at hand.
    pub fn unquoted(position: Option<(String, LineColumn)>, message: String) -> Self {
        let (severity, notes) = (Severity::Error, Vec::new());
        Self { severity, message, name: None, with_values: None, position, place: None, notes }
    }

    /// Adds a note at a position in a file whose text is not at hand.
    pub fn add_note(&mut self, position: Option<(String, LineColumn)>, message: String) {
        self.notes.push(Self { severity: Severity::Note, ..Self::unquoted(position, message) });
    }

    /// Shows the lines of this and its notes, in the files whose text `read` gives.
    pub fn quote(&mut self, read: &impl Fn(&str) -> Option<String>) {
        self.place = self.position.as_ref().and_then(|(name, at)| {
            let file = Sources::default().add(name.clone(), read(name)?)?;
            let lines = file.text.split_inclusive('\n').take((at.line as usize).checked_sub(1)?);
            let start = lines.map(str::len).sum::<usize>() + (at.column as usize).checked_sub(1)?;
            let line = file.text.get(start..)?.lines().next()?;
            let length = line.split(';').next().unwrap_or(line).trim_end().len();
            Some(Place { span: file.span(start..start + length), excerpt: Excerpt(file).named() })
        });
        self.notes.iter_mut().for_each(|note| note.quote(read));
    }

    pub fn notes(&self) -> &[Self] {
        &self.notes
    }

    /// The file that it points into, and where.
    pub fn source(&self) -> Option<(&SourceFile, Span)> {
        self.place.as_ref().map(|place| (&*place.excerpt.inner().0, place.span))
    }

    /// Adds words before and after both forms of the message.
    #[must_use]
    pub fn between(mut self, before: &str, after: &str) -> Self {
        for message in std::iter::once(&mut self.message).chain(self.with_values.as_deref_mut()) {
            *message = format!("{before}{message}{after}");
        }
        self
    }

    /// `file:line:column: error: message`, and a line of the same form for each note.
    pub fn plain(&self) -> impl fmt::Display {
        fmt::from_fn(move |out| {
            for (position, line) in std::iter::once(self).chain(&self.notes).enumerate() {
                if position > 0 {
                    writeln!(out)?;
                }
                if let Some((file, at)) = &line.position {
                    write!(out, "{file}:{}:{}: ", at.line, at.column)?;
                }
                write!(out, "{}: {}", line.severity, line.message)?;
                line.name.iter().try_for_each(|name| write!(out, " [{name}]"))?;
            }
            Ok(())
        })
    }
}

/// Lines longer than this are not quoted: generated files can hold megabytes on one line.
const LONGEST_QUOTED_LINE: usize = 2000;

impl miette::Diagnostic for Located {
    fn severity(&self) -> Option<miette::Severity> {
        Some(match self.severity {
            Severity::Error => miette::Severity::Error,
            Severity::Warning => miette::Severity::Warning,
            Severity::Note => miette::Severity::Advice,
        })
    }

    fn code<'a>(&'a self) -> Option<Box<dyn fmt::Display + 'a>> {
        Some(Box::new(self.name?))
    }

    /// Says where the diagnostic is, when no excerpt will.
    fn help<'a>(&'a self) -> Option<Box<dyn fmt::Display + 'a>> {
        let (file, at) = self.position.as_ref().filter(|_| self.labels().is_none())?;
        Some(Box::new(format!("see {file}:{}:{}", at.line, at.column)))
    }

    fn source_code(&self) -> Option<&dyn SourceCode> {
        Some(&self.place.as_ref()?.excerpt)
    }

    fn labels(&self) -> Option<Box<dyn Iterator<Item = LabeledSpan> + '_>> {
        let Place { excerpt, span } = self.place.as_ref()?;
        let file = &excerpt.inner().0;
        // Bytecode has places but no text.
        if file.text.trim_ascii_start().is_empty() {
            return None;
        }
        let bytes = file.bytes(*span);
        // An op with regions spans many lines; its first one identifies it.
        let rest_of_line = file.text.get(bytes.start..)?.lines().next().map_or(0, str::len);
        if file.line_column(*span).column as usize + rest_of_line > LONGEST_QUOTED_LINE {
            return None;
        }
        let label = LabeledSpan::underline((bytes.start, bytes.len().min(rest_of_line)));
        Some(Box::new(std::iter::once(label)))
    }

    fn related<'a>(&'a self) -> Option<Box<dyn Iterator<Item = &'a dyn miette::Diagnostic> + 'a>> {
        Some(Box::new(self.notes.iter().map(|note| note as _)))
    }
}

/// Why a job failed: at least one error, and any warnings that came with it.
#[derive(Debug, thiserror::Error)]
pub struct Report(pub Vec<Located>);

impl Report {
    pub fn new(diagnostics: impl IntoIterator<Item = Diagnostic>, sources: &Sources) -> Self {
        Self(diagnostics.into_iter().map(|diagnostic| diagnostic.locate(sources)).collect())
    }

    /// An error that has no place in a source file.
    pub fn message(message: impl fmt::Display) -> Self {
        Self::new([Diagnostic::error(Span::UNKNOWN, message.to_string())], &Sources::default())
    }
}

impl From<Located> for Report {
    fn from(error: Located) -> Self {
        Self(vec![error])
    }
}

impl fmt::Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|diagnostic| writeln!(out, "{}", diagnostic.plain()))
    }
}
