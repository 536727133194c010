//! Completing a name. The statement around it is seldom whole, so the text before it decides.

use std::rc::Rc;

use llzk_ir::outline::Kind;
use lsp_types::{CompletionItem, CompletionItemKind, Documentation, TextEdit};
use rustc_hash::FxHashSet;

use crate::file::{File, Language};
use crate::hover::{comment, markdown, op_doc, signature};
use crate::names::{Names, Symbol, locals};

const MOST_ITEMS: usize = 2000;
const LONGEST_PATH: usize = 16;

pub fn complete(names: &mut Names<'_>, file: &Rc<File>, offset: usize) -> Vec<CompletionItem> {
    let typed = file.word_at(offset).start..offset;
    let sigil = file[&typed].chars().next().filter(|first| !first.is_ascii_alphanumeric());
    let line = file.text[..typed.start].rsplit('\n').next().unwrap_or_default();
    let mut items = match (&owners(file, typed.start)[..], file.language, sigil) {
        _ if line.contains("//") => Vec::new(),
        (owners @ [_, ..], ..) => members(names, file, offset, owners).unwrap_or_default(),
        (_, Language::Llzk, None) => ops(),
        (_, language, _) => {
            let globals = names.globals(file);
            let all = locals(file, offset).chain(globals.iter().flat_map(|it| it.all()));
            items(
                all.filter(|it| language == Language::Circom || it.name().chars().next() == sigil),
            )
        }
    };
    let range = file.range(&typed);
    for item in &mut items {
        item.text_edit = Some(TextEdit::new(range, item.label.clone()).into());
    }
    items
}

fn members(
    names: &mut Names<'_>,
    file: &Rc<File>,
    offset: usize,
    owners: &[&str],
) -> Option<Vec<CompletionItem>> {
    let (first, rest) = owners.split_first()?;
    let first = names.visible(file, offset, first)?;
    let inside =
        rest.iter().try_fold(names.inside(first)?, |outer, name| names.inside(outer.get(name)?))?;
    // After a value only its members can follow, and not the struct's functions.
    let is_value = owners[0].starts_with('%');
    Some(items(inside.all().filter(|it| !is_value || it.declaration().kind == Kind::Field)))
}

/// The names that lead to the one at `start`, as in `a[i].b.`, `@A::@B::` or `%a[`.
fn owners(file: &File, start: usize) -> Vec<&str> {
    let (mut owners, mut before) = (Vec::new(), &file.text[..start]);
    while owners.len() < LONGEST_PATH {
        let owner = match file.language {
            Language::Circom => before.strip_suffix('.').and_then(without_indices),
            Language::Llzk if file.text[before.len()..].starts_with('%') => None,
            Language::Llzk => before.strip_suffix("::").or_else(|| before.strip_suffix('[')),
        };
        let Some(word) = owner.map(|owner| file.word_at(owner.len()).start..owner.len()) else {
            break;
        };
        if word.is_empty() && file.language == Language::Llzk {
            break;
        }
        owners.insert(0, &file[&word]);
        before = &file.text[..word.start];
    }
    owners
}

fn without_indices(text: &str) -> Option<&str> {
    let mut depth = 0;
    let last = text.rfind(|c| {
        let is_outside = depth == 0 && c != ']';
        depth += i32::from(c == ']') - i32::from(c == '[');
        is_outside
    })?;
    text.get(..=last)
}

/// Of two with one name, the first hides the second.
fn items(symbols: impl Iterator<Item = Symbol>) -> Vec<CompletionItem> {
    let mut seen = FxHashSet::default();
    let item = |symbol: Symbol| {
        let (file, declaration) = (&symbol.file, symbol.declaration());
        CompletionItem {
            label: symbol.name().to_owned(),
            detail: Some(signature(file, declaration)),
            documentation: comment(file, declaration)
                .map(markdown)
                .map(Documentation::MarkupContent),
            kind: Some(match declaration.kind {
                Kind::Module => CompletionItemKind::MODULE,
                Kind::Template => CompletionItemKind::CLASS,
                Kind::Struct => CompletionItemKind::STRUCT,
                Kind::Function => CompletionItemKind::FUNCTION,
                Kind::Constant | Kind::Parameter => CompletionItemKind::CONSTANT,
                Kind::Variable | Kind::Component => CompletionItemKind::VARIABLE,
                Kind::Input | Kind::Output | Kind::Signal | Kind::Field => {
                    CompletionItemKind::FIELD
                }
            }),
            ..CompletionItem::default()
        }
    };
    symbols.filter(|it| seen.insert(it.name().to_owned())).take(MOST_ITEMS).map(item).collect()
}

fn ops() -> Vec<CompletionItem> {
    let item = |op: &llzk_ir::OpDef| CompletionItem {
        label: op.name.to_owned(),
        kind: Some(CompletionItemKind::OPERATOR),
        documentation: Some(Documentation::MarkupContent(markdown(op_doc(op.doc)))),
        ..CompletionItem::default()
    };
    llzk_dialects::all_ops().map(item).collect()
}
