//! One version of one file: its text, its positions and its outline.

use std::cell::OnceCell;
use std::ops::Range;
use std::path::{Path, PathBuf};

use line_index::{LineIndex, TextSize, WideEncoding, WideLineCol};
use llzk_ir::outline::{DeclarationId, Kind, Outline};
use lsp_types::{Location, Position, Uri};
use rustc_hash::FxHashMap;

/// A larger file has no outline, since making one would keep the editor waiting.
const MOST_OUTLINED: usize = 32 << 20;
const BYTE_ORDER_MARK: &str = "\u{feff}";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Language {
    Circom,
    Llzk,
}

impl Language {
    pub fn of(path: &Path) -> Option<Self> {
        Self::named(&path.extension()?.to_str()?.to_ascii_lowercase())
    }

    pub fn named(name: &str) -> Option<Self> {
        [Self::Circom, Self::Llzk].into_iter().find(|language| language.name() == name)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Circom => "circom",
            Self::Llzk => "llzk",
        }
    }
}

pub struct File {
    pub path: PathBuf,
    pub uri: Uri,
    pub language: Language,
    /// A byte order mark has become spaces, so that the compiler's offsets are the editor's.
    pub text: String,
    lines: LineIndex,
    outline: OnceCell<Outline>,
    children: OnceCell<FxHashMap<Option<DeclarationId>, Children>>,
}

type Children = FxHashMap<Box<str>, DeclarationId>;

impl File {
    pub fn new(path: PathBuf, uri: Uri, language: Language, mut text: String) -> Self {
        // The protocol also ends a line at a bare carriage return.
        let lines = match text.contains('\r') {
            true => LineIndex::new(&text.replace("\r\n", " \n").replace('\r', "\n")),
            false => LineIndex::new(&text),
        };
        if text.starts_with(BYTE_ORDER_MARK) {
            text.replace_range(..BYTE_ORDER_MARK.len(), "   ");
        }
        Self {
            path,
            uri,
            language,
            text,
            lines,
            outline: OnceCell::new(),
            children: OnceCell::new(),
        }
    }

    pub fn outline(&self) -> &Outline {
        self.outline.get_or_init(|| match self.language {
            _ if self.text.len() > MOST_OUTLINED => Outline::default(),
            Language::Circom => llzk_circom::outline(&self.text),
            Language::Llzk => llzk_parser::outline(&self.text),
        })
    }

    pub fn has_main(&self) -> bool {
        self.text.contains("main") && self.outline().main.is_some()
    }

    /// What can be named from outside `parent`, or else at the top level.
    pub fn members(&self, parent: Option<DeclarationId>) -> Option<&Children> {
        let all = self.children.get_or_init(|| {
            let mut all = FxHashMap::<_, Children>::default();
            for (id, it) in &self.outline().declarations {
                if !matches!(
                    it.kind,
                    Kind::Parameter | Kind::Variable | Kind::Signal | Kind::Component
                ) {
                    all.entry(it.parent).or_default().entry(self[&it.name].into()).or_insert(id);
                }
            }
            all
        });
        all.get(&parent)
    }

    /// A position past the end of its line, or of the text, means that end.
    pub fn offset(&self, Position { line, character }: Position) -> usize {
        let Some(bytes) = self.lines.line(line) else { return self.text.len() };
        let wide = WideLineCol { line, col: character.min(bytes.len().into()) };
        let column = self.lines.to_utf8(WideEncoding::Utf16, wide).map_or(0, |it| it.col as usize);
        let start = usize::from(bytes.start());
        self.text.floor_char_boundary((start + column).min(self.line_end(start)))
    }

    pub fn position(&self, offset: usize) -> Position {
        // Only the inside of a byte order mark is no boundary in the editor's text and is one here.
        let offset = TextSize::new(self.text.floor_char_boundary(offset) as u32);
        let wide = self
            .lines
            .try_line_col(offset)
            .and_then(|it| self.lines.to_wide(WideEncoding::Utf16, it));
        wide.map_or_else(Position::default, |it| Position::new(it.line, it.col))
    }

    pub fn range(&self, bytes: &Range<usize>) -> lsp_types::Range {
        lsp_types::Range::new(self.position(bytes.start), self.position(bytes.end))
    }

    pub fn location(&self, bytes: &Range<usize>) -> Location {
        Location::new(self.uri.clone(), self.range(bytes))
    }

    /// Before the line break.
    pub fn line_end(&self, offset: usize) -> usize {
        let line = self.lines.line(self.position(offset).line).map_or(0..0, Range::<usize>::from);
        line.start + self.text[line].trim_end_matches(['\r', '\n']).len()
    }

    /// The run of a name's characters around an offset, with its sigil.
    pub fn word_at(&self, offset: usize) -> Range<usize> {
        let is_llzk = self.language == Language::Llzk;
        let is_letter =
            |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '$') || is_llzk && c == '.';
        let before = self.text[..offset].trim_end_matches(is_letter);
        let before =
            before.strip_suffix(['%', '@', '!', '#']).filter(|_| is_llzk).unwrap_or(before);
        before.len()..self.text.len() - self.text[offset..].trim_start_matches(is_letter).len()
    }
}

impl std::ops::Index<&Range<usize>> for File {
    type Output = str;

    fn index(&self, bytes: &Range<usize>) -> &str {
        &self.text[bytes.clone()]
    }
}
