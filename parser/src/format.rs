//! The `syntax:` templates of op declarations, taken apart.

use std::sync::{LazyLock, OnceLock};

use llzk_ir::syntax::Directive;
use llzk_ir::{Arity, OpDef, ValueDef};
use rustc_hash::FxHashMap;

/// The key under which the generic form gives the size of each operand group.
pub const SEGMENT_SIZES: &str = "operandSegmentSizes";

pub enum Element {
    /// Printed as it is, and read token by token.
    Text {
        text: &'static str,
        tokens: Vec<&'static str>,
    },
    Operands(usize),
    Property(usize),
    /// A string property that is written as a symbol.
    SymbolName(usize),
    Region(usize),
    Successor(usize),
    /// The types of the first group. Any others have the same type.
    Types(Vec<Group>),
    /// The types of an operand group, and of all results.
    FunctionalType(usize),
    Attributes {
        keyword: bool,
    },
    Optional(Vec<Element>),
    Custom(&'static Directive),
}

#[derive(Clone, Copy)]
pub enum Group {
    Operands(usize),
    Results(usize),
}

impl Group {
    pub fn def(self, op: &OpDef) -> &'static ValueDef {
        match self {
            Self::Operands(position) => &op.operands[position],
            Self::Results(position) => &op.results[position],
        }
    }

    pub fn is_variadic(self, op: &OpDef) -> bool {
        self.def(op).arity == Arity::Many
    }
}

pub struct Format {
    pub def: &'static OpDef,
    pub elements: Vec<Element>,
    /// The keys that `attr-dict` leaves out.
    pub covered: Vec<&'static str>,
}

/// The format of the op with this name.
pub fn of(name: &str) -> Option<&'static Format> {
    static ALL: LazyLock<FxHashMap<&str, (&OpDef, OnceLock<Format>)>> = LazyLock::new(|| {
        llzk_dialects::all_ops().map(|def| (def.name, (def, OnceLock::new()))).collect()
    });
    let (def, format) = ALL.get(name)?;
    Some(format.get_or_init(|| {
        let mut template = Template { def, rest: def.syntax, covered: Vec::new() };
        Format { def, elements: template.elements(), covered: template.covered }
    }))
}

/// A template is part of the program, so a mistake in one panics. A test reads them all.
struct Template {
    def: &'static OpDef,
    rest: &'static str,
    covered: Vec<&'static str>,
}

impl Template {
    const MARKERS: [&str; 8] =
        ["$", "@$", "type(", "functional-type(", " attr-dict", " custom(", "(?", "?)"];

    fn elements(&mut self) -> Vec<Element> {
        let mut elements = Vec::new();
        while !self.rest.is_empty() && !self.eat("?)") {
            elements.push(self.element());
        }
        elements
    }

    fn element(&mut self) -> Element {
        if self.eat("(?") {
            Element::Optional(self.elements())
        } else if self.eat(" attr-dict") {
            Element::Attributes { keyword: self.eat("-with-keyword") }
        } else if self.eat(" custom(") {
            let name = self.arguments()[0];
            let directive = self.def.directives.iter().find(|directive| directive.name == name);
            let directive = directive.unwrap_or_else(|| self.unknown(name));
            self.covered.extend(directive.covers);
            Element::Custom(directive)
        } else if self.eat("type(") {
            Element::Types(self.arguments().iter().map(|name| self.group(name)).collect())
        } else if self.eat("functional-type(") {
            let name = self.arguments()[0];
            let Group::Operands(position) = self.group(name) else { self.unknown(name) };
            Element::FunctionalType(position)
        } else if self.eat("@$") {
            let Element::Property(position) = self.variable() else { self.unknown("@$") };
            Element::SymbolName(position)
        } else if self.eat("$") {
            self.variable()
        } else {
            let end = Self::MARKERS.iter().filter_map(|marker| self.rest.find(marker)).min();
            let text = self.take(end);
            Element::Text { text, tokens: text.split_whitespace().flat_map(tokens).collect() }
        }
    }

    fn variable(&mut self) -> Element {
        let name = self.take(self.rest.find(|c: char| !c.is_ascii_lowercase() && c != '_'));
        let def = self.def;
        if let Some(position) = def.properties.iter().position(|property| property.name == name) {
            self.covered.push(def.properties[position].key);
            return Element::Property(position);
        }
        let among = |names: &[&str]| names.iter().position(|&own| own == name);
        (def.operands.iter().position(|group| group.name == name).map(Element::Operands))
            .or(among(def.regions).map(Element::Region))
            .or(among(def.successors).map(Element::Successor))
            .unwrap_or_else(|| self.unknown(name))
    }

    fn group(&self, name: &str) -> Group {
        let among = |groups: &[ValueDef]| groups.iter().position(|group| group.name == name);
        (among(self.def.operands).map(Group::Operands))
            .or(among(self.def.results).map(Group::Results))
            .unwrap_or_else(|| self.unknown(name))
    }

    fn arguments(&mut self) -> Vec<&'static str> {
        let list = self.take(self.rest.find(')'));
        self.eat(")");
        list.split(", ").map(|name| name.trim_start_matches('$')).collect()
    }

    fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn take(&mut self, end: Option<usize>) -> &'static str {
        let taken;
        (taken, self.rest) = self.rest.split_at(end.unwrap_or(self.rest.len()));
        taken
    }

    fn unknown(&self, name: &str) -> ! {
        panic!("the syntax of `{}` misuses `{name}`", self.def.name)
    }
}

/// A keyword or an arrow is one token, and other punctuation is one each.
fn tokens(word: &str) -> Vec<&str> {
    if word == "->" || word.starts_with(char::is_alphabetic) {
        return vec![word];
    }
    word.split_inclusive(|_| true).collect()
}

#[test]
fn every_template_is_well_formed() {
    for def in llzk_dialects::all_ops() {
        assert!(of(def.name).is_some_and(|format| format.def == def), "{}", def.name);
    }
}
