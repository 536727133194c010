//! Describing a declaration or an op.

use std::rc::Rc;

use llzk_ir::outline::{Declaration, Kind};
use lsp_types::{Hover, HoverContents, MarkupContent, MarkupKind};

use crate::file::{File, Language};
use crate::findings::Findings;
use crate::names::{Names, Symbol};

const LONGEST_SIGNATURE: usize = 400;
const MOST_PORTS: usize = 32;
const MOST_COMMENT_LINES: usize = 60;

pub fn hover(
    names: &mut Names<'_>,
    findings: &Findings,
    file: &Rc<File>,
    offset: usize,
) -> Option<Hover> {
    let (bytes, text) = match names.at(file, offset) {
        Some((bytes, symbol)) => (bytes, describe(names, findings, &symbol)),
        None if file.language == Language::Llzk => {
            let word = file.word_at(offset);
            let op = llzk_dialects::all_ops().find(|op| *op.name == file[&word])?;
            (word, format!("`{}`\n\n{}", op.name, op_doc(op.doc)))
        }
        None => return None,
    };
    Some(Hover { contents: HoverContents::Markup(markdown(text)), range: Some(file.range(&bytes)) })
}

pub fn markdown(value: String) -> MarkupContent {
    MarkupContent { kind: MarkupKind::Markdown, value }
}

/// A doc comment has a space at the start of each line.
pub fn op_doc(doc: &str) -> String {
    Vec::from_iter(doc.lines().map(|line| line.strip_prefix(' ').unwrap_or(line))).join("\n")
}

fn describe(names: &mut Names<'_>, findings: &Findings, symbol: &Symbol) -> String {
    let (file, declaration) = (&*symbol.file, symbol.declaration());
    let mut code = vec![signature(file, declaration)];
    if let Some(inside) = names.inside(symbol.clone()).filter(|_| file.language == Language::Circom)
    {
        let ports = inside.all().take(MOST_PORTS);
        let ports = ports.map(|it| format!("    {}", signature(&it.file, it.declaration())));
        code.extend(ports);
    }
    // A longer fence than any in the code keeps the code inside it.
    let code = code.join("\n");
    let fence = "`".repeat(code.split(|c| c != '`').map(str::len).max().unwrap_or(0).max(2) + 1);
    let mut parts = vec![format!("{fence}{}\n{code}\n{fence}", file.language.name())];
    parts.extend(comment(file, declaration));
    parts.extend(findings.about(&file.path, declaration));
    parts.join("\n\n")
}

/// On one line.
pub fn signature(file: &File, declaration: &Declaration) -> String {
    let Declaration { signature, name, kind, .. } = declaration;
    let mut text = &file[signature];
    let own;
    // Of `signal input a, b`, the signature of `b` leaves out `a`.
    if file.language == Language::Circom
        && !matches!(kind, Kind::Template | Kind::Function | Kind::Struct)
    {
        let first = file.outline().declarations.values().as_slice();
        let first = first[first.partition_point(|it| it.name.start < signature.start)].name.start;
        own = [&file.text[signature.start..first], &file.text[name.start..signature.end]].concat();
        text = &own;
    }
    let shown = &text[..text.floor_char_boundary(LONGEST_SIGNATURE)];
    let words = Vec::from_iter(shown.split_whitespace()).join(" ");
    if shown.len() < text.len() { words + "..." } else { words }
}

/// The comment just above a declaration that starts its line, or else at the end of that line.
pub fn comment(file: &File, declaration: &Declaration) -> Option<String> {
    let before = file.text[..declaration.signature.start].trim_end_matches([' ', '\t']);
    let starts_line = before.ends_with('\n');
    let mut above = before.lines().rev().map(str::trim).take(MOST_COMMENT_LINES).peekable();
    let mut lines = Vec::new();
    if starts_line && above.peek().is_some_and(|line| line.ends_with("*/")) {
        let opening = above.clone().position(|line| line.contains("/*"))?;
        lines.extend(above.take(opening + 1));
        lines[opening].starts_with("/*").then_some(())?;
    } else if starts_line {
        lines.extend(above.take_while(|line| line.starts_with("//")));
    }
    if lines.is_empty() && declaration.kind != Kind::Parameter {
        let end = declaration.signature.end;
        lines.extend(file.text[end..file.line_end(end).max(end)].split_once("//").map(|it| it.1));
    }
    let bare = lines
        .iter()
        .rev()
        .map(|it| it.trim_end_matches("*/").trim_start_matches(['/', '*']).trim());
    // Each tag, as in `@param`, starts a line of its own.
    let text = Vec::from_iter(bare).join("\n").replace("\n@", "  \n@");
    Some(text.trim().to_owned()).filter(|text| !text.is_empty())
}
