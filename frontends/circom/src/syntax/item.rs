//! Reading the top-level items of one file.

use std::sync::Arc;

use llzk_ir::outline::{Include, Outline, Target};
use llzk_ir::{Diagnostic, Ir, Name, SourceFile, Span};

use super::grammar::{self, Pair, Parts, Rule, unquote};
use super::scope::{Reader, Use};
use super::tree::{Definition, Kind, Main};
use crate::arithmetic::Arithmetic;
use crate::mistakes::MOST_ERRORS;
use crate::{Result, refuse};

/// The newest major and minor version of the language that this front end reads.
const VERSION: [u64; 3] = [2, 2, 3];

#[derive(Default)]
pub struct Contents {
    pub includes: Vec<(Name, Span)>,
    pub definitions: Vec<Item<Definition>>,
    pub mains: Vec<Item<Main>>,
    pub has_tags: bool,
    pub outline: Outline,
    /// Of syntax and names, which count wherever they are.
    pub errors: Vec<Diagnostic>,
    /// Whether text was skipped that may have held a definition.
    pub has_gaps: bool,
    /// Damage that starts before this byte follows from damage that is reported.
    explained: usize,
}

/// Something that was read, with what it needs of other items.
pub struct Item<T> {
    pub read: T,
    pub uses: Vec<Use>,
    /// Whether it has an error, from which further mistakes may follow.
    pub is_broken: bool,
}

impl Contents {
    pub fn read(ir: &mut Ir, file: &Arc<SourceFile>, arithmetic: &Arithmetic) -> Self {
        let mut contents = Self::default();
        let items = grammar::parse(file).map_err(|error| contents.skip(*error));
        for item in items.into_iter().flatten() {
            if let Err(error) = Reader::new(ir, file, arithmetic, &mut contents).item(item) {
                contents.skip(*error);
            }
        }
        contents
    }

    fn skip(&mut self, error: Diagnostic) {
        self.errors.push(error);
        self.has_gaps = true;
    }

    /// Reports text that the grammar could only skip.
    pub fn damage(&mut self, file: &SourceFile, damaged: &Pair<'_>) {
        let start = damaged.as_span().start();
        if self.errors.len() < MOST_ERRORS && (self.errors.is_empty() || start > self.explained) {
            let error = grammar::explain(file, damaged);
            let at = file.bytes(error.span).start.max(start);
            self.explained = file.text[at..].find('\n').map_or(file.text.len(), |end| at + end);
            self.errors.push(error);
        }
    }
}

impl Reader<'_> {
    fn item(mut self, item: Pair<'_>) -> Result<()> {
        let span = self.span(&item);
        let kind = match item.as_rule() {
            Rule::template => Kind::Template,
            Rule::function => Kind::Function,
            Rule::bus => Kind::Bus,
            Rule::main => return self.main(item),
            Rule::pragma => return Parts::of(item).try_for_each(|it| check_version(&it, span)),
            Rule::include => {
                let string = Parts::of(item).required();
                self.contents.includes.push((self.ir.name(unquote(&string)), span));
                let path = string.as_span().start() + 1..string.as_span().end() - 1;
                self.contents.outline.includes.push(Include { path, alias: None });
                return Ok(());
            }
            Rule::stray => {
                self.contents.damage(self.file, &item);
                self.contents.has_gaps = true;
                return Ok(());
            }
            _ => return Ok(()),
        };
        let read = self.definition(kind, item)?;
        self.contents.definitions.push(Item { read, uses: self.uses, is_broken: self.is_broken });
        Ok(())
    }

    fn main(mut self, item: Pair<'_>) -> Result<()> {
        self.contents.outline.main = Some(self.bytes(&item));
        let mut parts = Parts::of(item);
        let names = Vec::from_iter(parts.optional(Rule::public).into_iter().flat_map(Parts::of));
        let (call, template) = self.instantiation(parts.required())?;
        let public = names.iter().map(|name| {
            self.mention(name, Target::MemberOf(template));
            (self.name(name), self.span(name))
        });
        let read = Main { call, public: public.collect() };
        self.contents.errors.append(&mut self.mistakes);
        self.contents.mains.push(Item { read, uses: self.uses, is_broken: self.is_broken });
        Ok(())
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
