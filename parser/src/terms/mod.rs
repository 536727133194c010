//! Types and attributes. Each distinct spelling goes through the grammar once.

mod affine;
mod attributes;
mod types;

use std::borrow::Cow;

use llzk_ir::syntax::{Parsed, fail};
use llzk_ir::{Attr, AttrKind, Diagnostic, Ir, Name, ShortForm, Span, Type};
use pest::Parser;
use pest::error::InputLocation;
use rustc_hash::FxHashMap;

use self::grammar::{Grammar, Rule};
use crate::MAX_NESTING;
use crate::cursor::{Term, excerpt, unquote};

mod grammar {
    #[derive(pest_derive::Parser)]
    #[grammar = "terms/grammar.pest"]
    pub struct Grammar;
}

type Pair<'t> = pest::iterators::Pair<'t, Rule>;

/// What a term is read as.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Reading {
    Type(Option<ShortForm>),
    /// With the type of a number that spells none.
    Attribute(Option<Type>),
    Felt,
    TemplateArgs,
}

#[derive(Clone, Copy)]
struct Meaning {
    /// A type is held as a type attribute.
    attr: Attr,
    /// The bytes that the aliases in the term stand for.
    expansion: u64,
    /// How deeply it nests, through aliases too.
    depth: usize,
}

pub struct Terms<'t> {
    known: FxHashMap<(Reading, &'t str), Meaning>,
    aliases: FxHashMap<&'t str, Meaning>,
    /// How many more bytes aliases may stand for. Aliases of aliases can double a type's size on
    /// each line, and whatever visits that type pays for its full size.
    allowance: u64,
}

impl<'t> Terms<'t> {
    pub fn new(file_size: usize) -> Self {
        let allowance = (64 << 20) + 64 * file_size as u64;
        Self { known: FxHashMap::default(), aliases: FxHashMap::default(), allowance }
    }

    pub fn attribute(&mut self, ir: &mut Ir, term: Term<'t>, reading: Reading) -> Parsed<Attr> {
        Ok(self.meaning(ir, term, reading)?.attr)
    }

    pub fn ty(&mut self, ir: &mut Ir, term: Term<'t>, form: Option<ShortForm>) -> Parsed<Type> {
        let reading = Reading::Type(form.filter(|_| term.text.starts_with('<')));
        let attr = self.attribute(ir, term, reading)?;
        let AttrKind::Type(ty) = ir[attr] else { unreachable!("it was read as a type") };
        Ok(ty)
    }

    /// Defines `!name` or `#name`.
    pub fn define(&mut self, ir: &mut Ir, name: &'t str, at: Span, term: Term<'t>) -> Parsed {
        if name.contains('.') {
            return fail(
                at,
                "an alias cannot have a `.` in its name; such names belong to dialects",
            );
        }
        let reading =
            if name.starts_with('!') { Reading::Type(None) } else { Reading::Attribute(None) };
        let mut meaning = self.meaning(ir, term, reading)?;
        meaning.expansion += term.text.len() as u64;
        match self.aliases.insert(name, meaning) {
            Some(_) => fail(at, format!("the alias `{}` is defined twice", excerpt(name))),
            None => Ok(()),
        }
    }

    fn meaning(&mut self, ir: &mut Ir, term: Term<'t>, reading: Reading) -> Parsed<Meaning> {
        let meaning = match self.known.get(&(reading, term.text)) {
            Some(&meaning) => meaning,
            None => {
                let builder = Builder { ir, terms: self, term, expansion: 0, depth: term.depth };
                let meaning = builder.build(reading)?;
                *self.known.entry((reading, term.text)).or_insert(meaning)
            }
        };
        self.allowance = within(self.allowance, meaning.expansion, term.span)?;
        Ok(meaning)
    }
}

fn within(allowance: u64, expansion: u64, at: Span) -> Parsed<u64> {
    let message = "aliases expand to more than 64 MiB plus 64 times the size of the file";
    allowance.checked_sub(expansion).map_or_else(|| fail(at, message), Ok)
}

/// Turns the parse tree of one term into its meaning.
struct Builder<'a, 't> {
    ir: &'a mut Ir,
    terms: &'a Terms<'t>,
    term: Term<'t>,
    expansion: u64,
    depth: usize,
}

impl<'t> Builder<'_, 't> {
    fn build(mut self, reading: Reading) -> Parsed<Meaning> {
        self.check_depth()?;
        let (rule, what) = match reading {
            Reading::Type(None) => (Rule::whole_type, "type"),
            Reading::Type(Some(ShortForm::Felt)) => (Rule::whole_felt_type, "felt type"),
            Reading::Type(Some(ShortForm::Array)) => (Rule::whole_array_type, "array type"),
            Reading::Type(Some(ShortForm::Struct)) => (Rule::whole_struct_type, "struct type"),
            Reading::Type(Some(ShortForm::Pod)) => (Rule::whole_pod_type, "pod type"),
            Reading::Type(Some(ShortForm::LeanStruct)) => (Rule::whole_lean_type, "structure type"),
            Reading::Attribute(_) if self.term.text.starts_with('!') => {
                (Rule::whole_attribute, "type")
            }
            Reading::Attribute(_) | Reading::Felt => (Rule::whole_attribute, "attribute"),
            Reading::TemplateArgs => (Rule::whole_template_args, "list of template arguments"),
        };
        let tree = match Grammar::parse(rule, self.term.text) {
            Ok(mut pairs) => next(&mut pairs),
            Err(error) => {
                let (InputLocation::Pos(at) | InputLocation::Span((at, _))) = error.location;
                return Err(self.malformed(what, at).into());
            }
        };
        let attr = match reading {
            Reading::Type(_) => self.type_attribute(tree)?,
            Reading::Attribute(ty) => self.attribute(tree, ty)?,
            Reading::Felt => self.felt(tree)?,
            Reading::TemplateArgs => {
                let args = self.parameters(tree.into_inner())?;
                self.ir.attr(AttrKind::Array(args))
            }
        };
        Ok(Meaning { attr, expansion: self.expansion, depth: self.depth })
    }

    fn malformed(&self, what: &str, offset: usize) -> Diagnostic {
        let (before, rest) = self.term.text.split_at(offset);
        let fault = match rest.lines().next() {
            Some(rest) => format!("at `{}`", excerpt(rest)),
            None => "that ends too soon".into(),
        };
        let start = self.term.span.start + offset as u32;
        let error =
            Diagnostic::error(Span { start, end: start }, format!("malformed {what} {fault}"));
        if before.contains('\n') { error.note(self.term.span, "it starts here") } else { error }
    }

    fn check_depth(&self) -> Parsed {
        if self.depth > MAX_NESTING {
            let message = format!("types and attributes may nest {MAX_NESTING} deep at most");
            return fail(self.term.span, message);
        }
        Ok(())
    }

    fn alias(&mut self, name: &Pair<'t>) -> Parsed<Attr> {
        let Some(meaning) = self.terms.aliases.get(name.as_str()) else {
            let text = excerpt(name.as_str());
            let kind = if text.starts_with('#') { "attribute" } else { "type" };
            return fail(self.span(name), format!("unknown {kind} `{text}`"));
        };
        self.expansion += meaning.expansion;
        self.depth = self.depth.max(self.term.depth + meaning.depth);
        within(self.terms.allowance, self.expansion, self.term.span)?;
        self.check_depth().map(|()| meaning.attr)
    }

    fn span(&self, pair: &Pair<'t>) -> Span {
        let (base, span) = (self.term.span.start, pair.as_span());
        Span { start: base + span.start() as u32, end: base + span.end() as u32 }
    }

    /// The text of an identifier or a string.
    fn name(&mut self, pair: &Pair<'t>) -> Parsed<Name> {
        let text = match pair.as_rule() {
            Rule::string => unquote(pair.as_str(), self.span(pair))?,
            _ => Cow::from(pair.as_str()),
        };
        Ok(self.ir.name(&text))
    }
}

/// A part that the grammar guarantees.
fn next<'t>(parts: &mut impl Iterator<Item = Pair<'t>>) -> Pair<'t> {
    parts.next().expect("the grammar requires this part")
}
