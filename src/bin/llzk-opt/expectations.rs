//! `-verify-diagnostics`: comparing diagnostics with the comments that announce them.
//!
//! A comment is `expected-error {{text}}`, or `-warning` or `-note`. `@+1`, `@-1`, `@above` or
//! `@below` before the text moves it to another line. After `-re`, a `{{...}}` inside the text is a
//! regular expression. Every error and warning must be announced; a note may be.

use llzk_ir::{Diagnostic, Severity, SourceFile, Sources, Span};
use regex_lite::Regex;

struct Expectation {
    comment: Span,
    severity: String,
    line: usize,
    pattern: Regex,
    met: bool,
}

/// The diagnostics that were not announced, and an error for each that failed to come.
pub fn discrepancies(sources: &Sources, diagnostics: Vec<Diagnostic>) -> Vec<Diagnostic> {
    let mut wrong = Vec::new();
    let mut expected: Vec<_> =
        sources.files().iter().flat_map(|file| scan(file, &mut wrong)).collect();
    let place = |span| sources.file_of(span).map(|file| (file.span(0..0), file));
    for diagnostic in diagnostics.iter().flat_map(|main| [main].into_iter().chain(&main.notes)) {
        let Diagnostic { severity, span, message, .. } = diagnostic;
        let at = place(*span).map(|(start, file)| (start, file.line_column(*span).line as usize));
        let announcing = expected.iter_mut().filter(|expectation| {
            place(expectation.comment).map(|(start, _)| (start, expectation.line)) == at
                && expectation.severity == severity.to_string()
                && expectation.pattern.is_match(message)
        });
        if announcing.map(|expectation| expectation.met = true).count() == 0
            && *severity != Severity::Note
        {
            wrong.push(Diagnostic::error(*span, format!("unexpected {severity}: {message}")));
        }
    }
    wrong.extend(expected.iter().filter(|expectation| !expectation.met).map(|missed| {
        Diagnostic::error(
            missed.comment,
            format!("this {} was expected, but did not come", missed.severity),
        )
    }));
    wrong
}

fn scan(file: &SourceFile, wrong: &mut Vec<Diagnostic>) -> Vec<Expectation> {
    let syntax =
        r"expected-(error|warning|note|remark)(-re)? *(?:@([+-]\d+|above|below))? *\{\{(.*)\}\}";
    let syntax = Regex::new(syntax).expect("the pattern is valid");
    let lines: Vec<&str> = file.text.lines().collect();
    let is_code = |number: &usize| !syntax.is_match(lines[number - 1]);
    let expectation = |found: regex_lite::Captures<'_>| {
        let comment = file.span(found.get(0)?.range());
        let own = file.line_column(comment).line as usize;
        let line = match found.get(3).map_or("0", |shift| shift.as_str()) {
            "above" => (1..own).rfind(is_code),
            "below" => (own..=lines.len()).find(is_code),
            shift => shift.parse().ok().and_then(|shift| own.checked_add_signed(shift)),
        };
        let pattern = Regex::new(&pattern(&found[4], found.get(2).is_some())).ok();
        let Some((line, pattern)) = line.zip(pattern) else {
            wrong.push(Diagnostic::error(
                comment,
                "this expectation names no line, or no valid pattern",
            ));
            return None;
        };
        Some(Expectation { comment, severity: found[1].into(), line, pattern, met: false })
    };
    syntax.captures_iter(&file.text).filter_map(expectation).collect()
}

fn pattern(mut text: &str, has_patterns: bool) -> String {
    let mut pattern = String::new();
    while let Some((literal, rest)) = text.split_once("{{").filter(|_| has_patterns)
        && let Some((inner, rest)) = rest.split_once("}}")
    {
        pattern += &format!("{}(?:{inner})", regex_lite::escape(literal));
        text = rest;
    }
    pattern + &regex_lite::escape(text)
}
