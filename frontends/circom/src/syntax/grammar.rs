//! The parser that pest generates, and its errors in a programmer's words.

use llzk_ir::{Diagnostic, SourceFile};
use pest::Parser;
use pest::error::{Error, ErrorVariant, InputLocation};

use crate::{Result, refuse};

#[derive(pest_derive::Parser)]
#[grammar = "syntax/circom.pest"]
struct Grammar;

pub type Pair<'a> = pest::iterators::Pair<'a, Rule>;

const TOO_DEEP: &str = "the text nests too deeply";

/// The top-level items of a file. The grammar takes any text, if the stack is large enough.
pub fn parse(file: &SourceFile) -> Result<impl Iterator<Item = Pair<'_>>> {
    Grammar::parse(Rule::file, &file.text).or_else(|error| {
        let at = position(&error);
        refuse(file.span(at..at), TOO_DEEP)
    })
}

fn position(error: &Error<Rule>) -> usize {
    let (InputLocation::Pos(at) | InputLocation::Span((at, _))) = error.location;
    at
}

/// Why the grammar skipped a piece of text, which reading it again by the strict rule shows.
pub fn explain(file: &SourceFile, skipped: &Pair<'_>) -> Diagnostic {
    let rule =
        if skipped.as_rule() == Rule::stray { Rule::sound_item } else { Rule::sound_statement };
    let start = skipped.as_span().start();
    let error = Grammar::parse(rule, &file.text[start..]).err();
    let at = start + error.as_ref().map_or(0, position);
    let Some(ErrorVariant::ParsingError { positives, .. }) = error.map(|error| error.variant)
    else {
        return Diagnostic::error(file.span(at..at), TOO_DEEP);
    };
    let rest = &file.text[at..];
    if let Some(string) = rest.strip_prefix('"')
        && !string.lines().next().is_some_and(|line| line.contains('"'))
    {
        return Diagnostic::error(file.span(at..at + 1), "this string does not end on its line");
    }
    let found = match rest.chars().next() {
        _ if rest.starts_with("/*") => "a comment that never ends".into(),
        None => "the end of the file".into(),
        Some(first) if first.is_ascii_alphanumeric() => {
            let word = rest.chars().take_while(char::is_ascii_alphanumeric).take(40);
            format!("`{}`", word.collect::<String>())
        }
        Some(first) => format!("`{}`", first.escape_debug()),
    };
    // A missing `;` belongs to the line that lacks it, not to the next statement.
    let lacks_semicolon = positives.contains(&Rule::semicolon);
    let at = if lacks_semicolon { file.text[..at].trim_end().len() } else { at };
    Diagnostic::error(
        file.span(at..at),
        format!("expected {}, found {found}", expectation(&positives)),
    )
}

pub fn unquote<'a>(string: &Pair<'a>) -> &'a str {
    string.as_str().trim_matches('"')
}

/// The most helpful of the things that could have come next.
fn expectation(possible: &[Rule]) -> &'static str {
    const BY_PRIORITY: [(Rule, &str); 11] = [
        (Rule::EOI, "a pragma, an include, a definition or the main component"),
        (Rule::variables, "a statement"),
        (Rule::expression, "an expression"),
        (Rule::number, "an expression"),
        (Rule::semicolon, "`;`"),
        (Rule::paren, "`)`"),
        (Rule::bracket, "`]`"),
        (Rule::brace, "`}`"),
        (Rule::colon, "`:`"),
        (Rule::block, "`{`"),
        (Rule::string, "a quoted file name"),
    ];
    let known = BY_PRIORITY.iter().find(|(rule, _)| possible.contains(rule));
    known.map_or_else(
        || match possible.first() {
            Some(Rule::name | Rule::single | Rule::group | Rule::declared) => "a name",
            Some(Rule::version) => "a version such as 2.1.6",
            Some(Rule::parameters) => "`(`",
            _ => "other text",
        },
        |entry| entry.1,
    )
}

/// The children of a pair, without punctuation.
pub struct Parts<'a>(std::iter::Peekable<pest::iterators::Pairs<'a, Rule>>);

impl<'a> Parts<'a> {
    pub fn of(pair: Pair<'a>) -> Self {
        Self(pair.into_inner().peekable())
    }

    pub fn peek(&mut self) -> Option<&Pair<'a>> {
        use Rule::{brace, bracket, colon, parallel, paren, semicolon};
        let is_noise = |pair: &Pair<'_>| {
            matches!(pair.as_rule(), semicolon | colon | paren | bracket | brace | parallel)
        };
        while self.0.next_if(is_noise).is_some() {}
        self.0.peek()
    }

    /// The next child, if it is of this rule.
    pub fn optional(&mut self, rule: Rule) -> Option<Pair<'a>> {
        (self.peek()?.as_rule() == rule).then(|| self.required())
    }

    pub fn required(&mut self) -> Pair<'a> {
        self.next().expect("the grammar requires it")
    }
}

impl<'a> Iterator for Parts<'a> {
    type Item = Pair<'a>;

    fn next(&mut self) -> Option<Pair<'a>> {
        self.peek()?;
        self.0.next()
    }
}
