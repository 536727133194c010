//! A position in the text, and the tokens that can be taken from there.

use std::borrow::Cow;
use std::ops::Range;

use llzk_ir::syntax::{Parsed, fail};
use llzk_ir::{Diagnostic, SourceFile, Span};

#[derive(Clone, Copy)]
pub struct Cursor<'t> {
    file: &'t SourceFile,
    /// Where the next token starts: blanks and comments are skipped as soon as they are reached.
    next: usize,
    /// Where the last token ended.
    last_end: usize,
}

/// The text of a type or an attribute, found by matching brackets and not yet understood.
#[derive(Clone, Copy)]
pub struct Term<'t> {
    pub text: &'t str,
    pub span: Span,
    /// How deeply its brackets nest.
    pub depth: usize,
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | b'.')
}

impl<'t> Cursor<'t> {
    pub fn new(file: &'t SourceFile) -> Self {
        let mut cursor = Self { file, next: 0, last_end: 0 };
        cursor.advance_to(0);
        cursor
    }

    fn bytes(&self) -> &'t [u8] {
        self.file.text.as_bytes()
    }

    /// The first position from `start` on whose byte fails the test.
    fn scan(&self, start: usize, test: impl Fn(u8) -> bool) -> usize {
        let rest = &self.bytes()[start..];
        start + rest.iter().position(|&byte| !test(byte)).unwrap_or(rest.len())
    }

    fn line_end(&self, start: usize) -> usize {
        self.scan(start, |byte| byte != b'\n' && byte != b'\r')
    }

    /// Takes the text up to `end` as a token.
    fn advance_to(&mut self, end: usize) -> &'t str {
        let token = &self.file.text[self.next..end];
        self.last_end = end;
        self.next = self.scan(end, |byte| byte.is_ascii_whitespace());
        while self.bytes()[self.next..].starts_with(b"//") {
            self.next = self.scan(self.line_end(self.next), |byte| byte.is_ascii_whitespace());
        }
        token
    }

    pub fn peek(&self) -> Option<u8> {
        self.bytes().get(self.next).copied()
    }

    /// The word, or else the one character, that comes next.
    pub fn here(&self) -> Span {
        let after_first = self.file.text.ceil_char_boundary(self.next + 1);
        let is_word =
            self.peek().is_some_and(|byte| is_word_byte(byte) || b"%@#!^".contains(&byte));
        self.file.span(
            self.next..if is_word { self.scan(after_first, is_word_byte) } else { after_first },
        )
    }

    /// An empty span where the next token starts.
    pub fn mark(&self) -> Span {
        self.file.span(self.next..self.next)
    }

    /// From `start` to the end of the last token.
    pub fn since(&self, start: Span) -> Span {
        Span { start: start.start, end: self.file.span(0..self.last_end).end.max(start.start) }
    }

    pub fn text(&self, span: Span) -> &'t str {
        &self.file.text[self.file.bytes(span)]
    }

    pub fn at(&self, token: &str) -> bool {
        let (rest, token) = (&self.bytes()[self.next..], token.as_bytes());
        let runs_on = || rest.get(token.len()).is_some_and(|&byte| is_word_byte(byte));
        rest.first() == token.first()
            && (token.len() == 1 || rest.starts_with(token))
            && !(token[0].is_ascii_alphabetic() && runs_on())
    }

    pub fn eat(&mut self, token: &str) -> bool {
        self.at(token).then(|| self.advance_to(self.next + token.len())).is_some()
    }

    #[cold]
    pub fn expected(&self, what: &str) -> Box<Diagnostic> {
        let here = self.here();
        let found = match self.text(here) {
            "" => "the end of the file".into(),
            text => format!("`{}`", excerpt(text)),
        };
        let error = Diagnostic::error(here, format!("expected {what}, found {found}"));
        // What is missing often belongs at the end of an earlier line.
        Box::new(match self.last_end > 0 && self.line_end(self.last_end) < self.next {
            true => error.note(self.file.span(self.last_end..self.last_end), "after this"),
            false => error,
        })
    }

    /// Takes any token, and gives its bytes: a string, a name with its sigil, or one character.
    pub fn token(&mut self) -> Range<usize> {
        let start = self.next;
        let end = match self.bytes()[start..] {
            [b'"', ..] => self.string_end(start),
            [b'@', b'"', ..] => self.string_end(start + 1),
            [b'%' | b'^', ..] => self.scan(start + 1, |byte| is_word_byte(byte) || byte == b'-'),
            _ => self.file.bytes(self.here()).end,
        };
        self.advance_to(end);
        start..end
    }

    /// Where the type that comes next ends, if that is soon. Else where it starts.
    pub fn short_type_end(mut self) -> usize {
        const MOST_TOKENS: usize = 64;
        let (start, mut depth) = (self.token(), 0);
        for _ in 0..MOST_TOKENS {
            match self.peek() {
                Some(b'<') => depth += 1,
                _ if depth == 0 => return self.last_end,
                Some(b'>') => depth -= 1,
                _ => _ = self.eat("-"),
            }
            self.token();
        }
        start.end
    }

    /// A bare identifier, which may be empty.
    pub fn word(&mut self) -> &'t str {
        self.advance_to(self.scan(self.next, is_word_byte))
    }

    /// A name with its sigil, such as `%0` or `^bb1`.
    pub fn name(&mut self, sigil: u8, what: &str) -> Parsed<&'t str> {
        if self.peek() == Some(sigil) {
            let end = self.scan(self.next + 1, |byte| is_word_byte(byte) || byte == b'-');
            if end > self.next + 1 {
                return Ok(self.advance_to(end));
            }
        }
        Err(self.expected(what))
    }

    pub fn number(&mut self) -> Parsed<u32> {
        let before = *self;
        self.word().parse().map_err(|_| before.expected("a number"))
    }

    /// A string literal, or else a bare identifier.
    pub fn identifier(&mut self, what: &str) -> Parsed<Cow<'t, str>> {
        let start = self.mark();
        match self.peek() {
            Some(b'"') => unquote(self.advance_to(self.string_end(self.next)), self.since(start)),
            Some(b'a'..=b'z' | b'A'..=b'Z' | b'_') => Ok(self.word().into()),
            _ => Err(self.expected(what)),
        }
    }

    /// The end of the string literal at `start`, or of its line if it is not closed.
    fn string_end(&self, start: usize) -> usize {
        let mut at = start + 1;
        loop {
            at = self.scan(at, |byte| !matches!(byte, b'"' | b'\\' | b'\n'));
            match self.bytes()[at..] {
                [b'"', ..] => return at + 1,
                [b'\\', b'"' | b'\\', ..] => at += 2,
                [b'\\', ..] => at += 1,
                _ => return at,
            }
        }
    }

    /// Skips from an opening bracket to its partner, and returns how deeply brackets nest there.
    /// Brackets of the wrong kind are left for the grammar to find.
    fn group(&mut self) -> usize {
        const MATTERS: [bool; 256] = {
            let (mut table, mut bytes) = ([false; 256], b"<([{>)]}\"/-".as_slice());
            while let [byte, rest @ ..] = bytes {
                (table[*byte as usize], bytes) = (true, rest);
            }
            table
        };
        let (mut at, mut depth, mut deepest) = (self.next + 1, 1, 1);
        while depth > 0 {
            at = self.scan(at, |byte| !MATTERS[usize::from(byte)]);
            (at, depth) = match self.bytes()[at..] {
                [] => break,
                [b'<' | b'(' | b'[' | b'{', ..] => (at + 1, depth + 1),
                [b'>' | b')' | b']' | b'}', ..] => (at + 1, depth - 1),
                [b'"', ..] => (self.string_end(at), depth),
                [b'/', b'/', ..] => (self.line_end(at), depth),
                [b'-', b'>', ..] => (at + 2, depth),
                _ => (at + 1, depth),
            };
            deepest = deepest.max(depth);
        }
        self.advance_to(at);
        deepest
    }

    /// Skips to the first line that ends by closing all braces, or to a brace that closes none.
    pub fn skip_op(&mut self) {
        let (mut at, mut depth, mut has_closed) = (self.next, 0usize, false);
        loop {
            at = match self.bytes()[at..] {
                [] => break,
                [b'\n', ..] if depth == 0 && has_closed => break,
                [b'}', ..] if depth == 0 => break,
                [b'"', ..] => self.string_end(at),
                [b'/', b'/', ..] => self.line_end(at),
                [byte, ..] => {
                    depth = depth + usize::from(byte == b'{') - usize::from(byte == b'}');
                    has_closed = byte == b'}' || has_closed && byte.is_ascii_whitespace();
                    at + 1
                }
            };
        }
        self.advance_to(at);
    }

    fn group_if(&mut self, opening: &[u8]) -> usize {
        if self.peek().is_some_and(|byte| opening.contains(&byte)) { self.group() } else { 0 }
    }

    /// A word with its sigil, if any, and the `<...>` after it.
    fn skip_named(&mut self) -> usize {
        let sigil = usize::from(matches!(self.peek(), Some(b'!' | b'#')));
        self.advance_to(self.scan(self.next + sigil, is_word_byte));
        self.group_if(b"<")
    }

    fn skip_type(&mut self) -> usize {
        match self.group_if(b"(") {
            0 => self.skip_named(),
            inputs if !self.eat("->") => inputs,
            inputs if self.at("(") => inputs.max(self.group()),
            inputs => inputs.max(self.skip_named()),
        }
    }

    fn skip_attribute(&mut self, number_has_type: bool) -> usize {
        let (depth, has_type) = match self.peek() {
            Some(b'[' | b'{') => (self.group(), false),
            Some(b'"') => (self.identifier("").map_or(0, |_| 0), true),
            Some(b'-' | b'0'..=b'9') => {
                self.eat("-");
                (self.skip_named(), number_has_type)
            }
            Some(b'@') => {
                while self.eat("@") && self.identifier("").is_ok() && self.eat("::") {}
                (0, false)
            }
            Some(b'#') => {
                let has_type = ["#felt<", "#felt.const", "#smt.bv"].iter().any(|it| self.at(it));
                (self.skip_named(), has_type)
            }
            _ if self.eat("loc") => (self.group_if(b"("), false),
            _ => (self.skip_type(), false),
        };
        if has_type && self.eat(":") { depth.max(self.skip_type()) } else { depth }
    }

    fn term(&mut self, what: &str, skip: impl FnOnce(&mut Self) -> usize) -> Parsed<Term<'t>> {
        let before = *self;
        let depth = skip(self);
        if self.next == before.next {
            return Err(before.expected(what));
        }
        let bytes = before.next..self.last_end;
        Ok(Term { text: &self.file.text[bytes.clone()], span: self.file.span(bytes), depth })
    }

    pub fn type_term(&mut self) -> Parsed<Term<'t>> {
        self.term("a type", Self::skip_type)
    }

    pub fn attribute_term(&mut self, number_has_type: bool) -> Parsed<Term<'t>> {
        self.term("an attribute", |cursor| cursor.skip_attribute(number_has_type))
    }
}

/// The start of a piece of the user's text, safe to show on one line.
pub fn excerpt(text: &str) -> String {
    let shown = |c: char| if c.is_control() { c.escape_default().to_string() } else { c.into() };
    let ellipsis = text.chars().nth(40).map(|_| "...".into());
    text.chars().take(40).map(shown).chain(ellipsis).collect()
}

/// What a string literal stands for.
pub fn unquote(literal: &str, span: Span) -> Parsed<Cow<'_, str>> {
    let Some(inner) = literal[1..].strip_suffix('"') else {
        return fail(span, "the string is not closed on its line");
    };
    if !inner.contains('\\') {
        return Ok(inner.into());
    }
    let digit = |byte: u8| char::from(byte).to_digit(16).map(|digit| digit as u8);
    let (mut bytes, mut rest) = (Vec::new(), inner.as_bytes());
    while !rest.is_empty() {
        let (byte, length) = match *rest {
            [b'\\', byte @ (b'"' | b'\\'), ..] => (Some(byte), 2),
            [b'\\', b'n', ..] => (Some(b'\n'), 2),
            [b'\\', b't', ..] => (Some(b'\t'), 2),
            [b'\\', high, low, ..] => (digit(high).zip(digit(low)).map(|(a, b)| a << 4 | b), 3),
            _ => (Some(rest[0]).filter(|&byte| byte != b'\\'), 1),
        };
        let Some(byte) = byte else { return fail(span, "the string has an unknown escape") };
        bytes.push(byte);
        rest = &rest[length..];
    }
    String::from_utf8(bytes).map(Cow::from).or_else(|_| fail(span, "the string is not UTF-8"))
}
