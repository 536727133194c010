//! From files to a [`Program`].

mod declaration;
mod entries;
mod expression;
mod grammar;
mod ownership;
mod scope;
mod statement;
mod tree;
mod walk;

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use llzk_ir::{Diagnostic, Ir, Name, SourceFile, Span};
use rustc_hash::{FxHashMap, FxHashSet};

pub use self::entries::{Effect, Entries};
use self::ownership::Ownership;
pub use self::statement::require_equal_tuples;
pub use self::tree::*;
pub use self::walk::walk;
use self::{grammar::Pair, grammar::Parts, grammar::Rule, scope::Reader, scope::Use};
use crate::arithmetic::Arithmetic;
use crate::{Options, Result, refuse, refuse_with_note};

/// The newest major and minor version of the language that this front end reads.
const VERSION: [u64; 3] = [2, 2, 3];

const SIGNAL_NEEDS_ARROW: &str = "a signal is assigned with `<==` or `<--`";
const COMPONENT_NEEDS_CALL: &str = "a component takes a template and its arguments";

/// Reads the `text` of the file at `path` and all that it includes, each file once.
pub fn load(
    ir: &mut Ir,
    path: &Path,
    text: String,
    Options { libraries, unsaved, .. }: &Options,
    arithmetic: &Arithmetic,
) -> Result<Program> {
    let mut loader = Loader::default();
    let mut waiting = VecDeque::from([(path.to_owned(), Span::UNKNOWN)]);
    let ownership = Ownership::new(path, libraries);
    let mut seen = FxHashSet::default();
    let (mut first, mut main_text) = (None, Some(text));
    while let Some((path, wanted_at)) = waiting.pop_front() {
        let unreadable = |why| {
            Box::new(Diagnostic::error(wanted_at, format!("cannot read {}: {why}", path.display())))
        };
        // A pipe has no real path.
        let real_path = path.canonicalize().unwrap_or_else(|_| path.clone());
        if !seen.insert(real_path.clone()) {
            continue;
        }
        let given = main_text.take().or_else(|| unsaved.get(&real_path).cloned());
        let text = given.map_or_else(|| std::fs::read_to_string(&path), Ok);
        let file = register(ir, &path, text.map_err(unreadable)?)?;
        check_line_ends(&file)?;
        if ownership.is_library(&real_path) {
            ir.sources.mark_library();
        }
        first.get_or_insert(file.span(0..0));
        for item in grammar::parse(&file)? {
            let mut reader = Reader::new(ir, &file, arithmetic);
            if item.as_rule() == Rule::include {
                let span = reader.span(&item);
                let name = unquote(&Parts::of(item).required());
                waiting.push_back((find(name, span, &path, &real_path, libraries)?, span));
            } else {
                loader.item(&mut reader, item)?;
            }
        }
    }
    loader.finish(ir, first.unwrap_or_default())
}

fn register(ir: &mut Ir, path: &Path, mut text: String) -> Result<Arc<SourceFile>> {
    if text.starts_with('\u{feff}') {
        text.remove(0);
    }
    let file = ir.sources.add(path.display().to_string(), text);
    file.map_or_else(|| refuse(Span::UNKNOWN, "the source files are larger than 4 GiB"), Ok)
}

/// Editors show a bare carriage return as a line break, but a `//` comment runs on past it and
/// would hide the code that follows.
fn check_line_ends(file: &SourceFile) -> Result<()> {
    if !file.text.contains('\r') {
        return Ok(());
    }
    let mut start = 0;
    for line in file.text.split_inclusive('\n') {
        if let Some(at) = line.trim_end().rfind('\r').filter(|&at| line[..at].contains("//")) {
            let span = file.span(start + at..start + at);
            return refuse(span, "a comment runs past a bare carriage return; use LF or CRLF");
        }
        start += line.len();
    }
    Ok(())
}

/// The file that an include names: beside the including file, or else in a library.
///
/// A link gives way to its target, so that its own includes are found beside that, as in circom.
/// Only the main file can still be a link. circom looks beside the link itself, so its target's
/// folder comes last.
fn find(
    name: &str,
    span: Span,
    from: &Path,
    real: &Path,
    libraries: &[PathBuf],
) -> Result<PathBuf> {
    let libraries = libraries.iter().map(PathBuf::as_path);
    let folders = from.parent().into_iter().chain(libraries).chain(real.parent());
    match folders.map(|folder| folder.join(name)).find(|path| path.is_file()) {
        Some(link) if link.is_symlink() => {
            link.canonicalize().or_else(|why| refuse(span, format!("cannot read `{name}`: {why}")))
        }
        Some(path) => Ok(path.components().collect()),
        None => refuse(span, format!("cannot find `{name}`; name the folder that has it with -l")),
    }
}

fn unquote<'a>(string: &Pair<'a>) -> &'a str {
    string.as_str().trim_matches('"')
}

#[derive(Default)]
struct Loader {
    definitions: FxHashMap<Name, Definition>,
    main: Option<Main>,
    has_tags: bool,
    /// Each mention of a definition, and the definition that it is in.
    uses: Vec<(Option<Name>, Use)>,
}

impl Loader {
    fn item(&mut self, reader: &mut Reader<'_>, item: Pair<'_>) -> Result<()> {
        let span = reader.span(&item);
        let kind = match item.as_rule() {
            Rule::template => Kind::Template,
            Rule::function => Kind::Function,
            Rule::bus => Kind::Bus,
            Rule::main => return self.main(reader, item),
            Rule::pragma => return Parts::of(item).try_for_each(|it| check_version(&it, span)),
            _ => return Ok(()),
        };
        let definition = reader.definition(kind, item)?;
        self.has_tags |= reader.has_tags;
        let (name, span) = (definition.name, definition.span);
        self.uses.extend(reader.uses.drain(..).map(|mention| (Some(name), mention)));
        let Some(earlier) = self.definitions.insert(name, definition) else { return Ok(()) };
        let message = format!("`{}` is defined twice", &reader.ir[name]);
        refuse_with_note(span, message, earlier.span, "the other definition is here")
    }

    fn main(&mut self, reader: &mut Reader<'_>, item: Pair<'_>) -> Result<()> {
        let mut parts = Parts::of(item);
        let names = parts.optional(Rule::public).into_iter().flat_map(Parts::of);
        let public = names.map(|name| (reader.name(&name), reader.span(&name))).collect();
        let call = reader.instantiation(parts.required())?;
        if let Some(mistake) = reader.mistake.take() {
            return Err(mistake.into());
        }
        self.uses.extend(reader.uses.drain(..).map(|mention| (None, mention)));
        let span = call.span;
        let Some(earlier) = self.main.replace(Main { call, public }) else { return Ok(()) };
        refuse_with_note(span, "a second main component", earlier.call.span, "the first is here")
    }

    /// Checks each mention against its definition, now that all are known.
    fn finish(mut self, ir: &Ir, start: Span) -> Result<Program> {
        for (user, Use { span, name, kind, arguments }) in self.uses {
            let (word, text) = (kind.word(), &ir[name]);
            let Some(definition) = self.definitions.get(&name) else {
                return refuse(span, format!("there is no {word} named `{text}`"));
            };
            let message = if definition.kind != kind {
                format!("`{text}` is a {}, where a {word} is needed", definition.kind.word())
            } else if definition.parameters != arguments {
                format!("`{text}` takes {} arguments, not {arguments}", definition.parameters)
            } else {
                continue;
            };
            let mistake = Diagnostic::error(span, message).note(definition.span, "defined here");
            match user.and_then(|user| self.definitions.get_mut(&user)) {
                Some(user) if user.body.is_ok() => user.body = Err(mistake),
                Some(_) => {}
                None => return Err(mistake.into()),
            }
        }
        let Some(main) = self.main else {
            return refuse(start, "there is no main component, such as `component main = T();`");
        };
        Ok(Program { definitions: self.definitions, main, has_tags: self.has_tags })
    }
}

fn check_version(version: &Pair<'_>, span: Span) -> Result<()> {
    let text = version.as_str();
    let numbers = text.split('.').map(|number| number.parse().unwrap_or(u64::MAX));
    if numbers.le(VERSION) {
        return Ok(());
    }
    let [major, minor, patch] = VERSION;
    refuse(
        span,
        format!(
            "the file needs Circom {text}, and {major}.{minor}.{patch} is the newest supported"
        ),
    )
}
