//! Source references: the names, such as `%self.x` and `%arg1[0:5]`, that reports give to signals.

use std::cell::OnceCell;
use std::fmt::Write;

use cranelift_entity::{EntityRef, SecondaryMap, entity_impl};
use llzk_dialects::function::{CONSTRAIN, Call, FuncDef, RES_NAME};
use llzk_dialects::llzk::NonDet;
use llzk_dialects::structs::{Member, StructDef};
use llzk_eval::Limits;
use llzk_ir::{
    Diagnostic, Interner, Ir, Name, OpId, OpView, Property, Span, Symbols, Value, ValueOrigin,
    Verdict,
};
use llzk_parser::Excerpts;
use rustc_hash::FxHashMap;

/// A reference has a larger id than the one that it is a part of.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Reference(u32);
entity_impl!(Reference, "reference");

/// The last thing in a reference's name.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Selector {
    /// An argument as it was passed, or something that an op made.
    Root(Value),
    /// What an argument holds when its function returns. The result comes after the last.
    Left(u32),
    /// Something that nothing is known about, and that has no name.
    Anonymous(u32),
    Member(Member),
    Record(Name),
    Index(u64),
    /// Any element of an array, whose length may be known.
    AnyIndex(Option<u64>),
}

impl Selector {
    /// Whether it is a member that only its own struct can read.
    pub fn is_private(self, ir: &Ir) -> bool {
        matches!(self, Self::Member(member) if !member.is_public(ir))
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Link {
    pub whole: Option<Reference>,
    pub selector: Selector,
}

/// The references of one function, as a trie.
#[derive(Default)]
pub struct References(Interner<Reference, Link>);

impl References {
    pub fn root(&mut self, selector: Selector) -> Reference {
        self.0.intern(Link { whole: None, selector })
    }

    pub fn anonymous(&mut self) -> Reference {
        self.root(Selector::Anonymous(self.len() as u32))
    }

    pub fn part(&mut self, whole: Reference, selector: Selector) -> Reference {
        self.0.intern(Link { whole: Some(whole), selector })
    }

    pub fn find(&self, link: Link) -> Option<Reference> {
        self.0.find(&link)
    }

    pub fn link(&self, reference: Reference) -> Link {
        self.0[reference]
    }

    pub fn len(&self) -> usize {
        self.0.items().len()
    }

    pub fn links(&self) -> impl Iterator<Item = (Reference, Link)> {
        self.0.items().enumerate().map(|(id, &link)| (Reference::new(id), link))
    }

    /// The position of each reference in a report: arguments first, and members as declared.
    pub fn ranks(&self, ir: &Ir) -> SecondaryMap<Reference, u32> {
        let key = |selector| match selector {
            Selector::Root(value) => (ir.defining_op(value).is_some(), value.index() as u64, ""),
            Selector::Member(member) => (false, member.id().index() as u64, ""),
            Selector::Record(name) => (false, 0, &ir[name]),
            Selector::Index(index) => (false, index, ""),
            Selector::AnyIndex(_) | Selector::Left(_) | Selector::Anonymous(_) => (true, 0, ""),
        };
        let mut parts = self.parts();
        parts.0.sort_by_key(|(_, link)| (link.whole, key(link.selector)));
        let (mut ranks, mut next) = (SecondaryMap::new(), 0..);
        let mut pending: Vec<_> = parts.of(None).rev().collect();
        while let Some(reference) = pending.pop() {
            ranks[reference] = next.next().unwrap_or_default();
            pending.extend(parts.of(Some(reference)).rev());
        }
        ranks
    }

    pub fn parts(&self) -> Parts {
        let mut sorted: Vec<_> = self.links().collect();
        sorted.sort_by_key(|(_, link)| link.whole);
        Parts(sorted)
    }
}

/// All references, sorted by what they are parts of.
pub struct Parts(Vec<(Reference, Link)>);

impl Parts {
    /// Without a whole, the roots.
    pub fn of(&self, whole: Option<Reference>) -> impl DoubleEndedIterator<Item = Reference> {
        let from = &self.0[self.0.partition_point(|(_, link)| link.whole < whole)..];
        let count = from.iter().take_while(|(_, link)| link.whole == whole).count();
        from[..count].iter().map(|(part, _)| *part)
    }
}

/// Refuses a struct whose signals, counting those of its subcomponents, would not fit in memory.
pub fn check_size(count: usize, limits: Limits, span: Span) -> Verdict {
    let most = limits.scale(1 << 25).min(Limits::LARGEST_SIZE);
    if count as u64 <= most {
        return Ok(());
    }
    let message = format!("this has more than {most} values to analyse; {}", Limits::ADVICE);
    Err(Diagnostic::error(span, message))
}

/// The path to a symbol from the outermost module, which is part of it if it has a name.
pub fn full_name(ir: &Ir, symbol: OpId) -> String {
    name_through(ir, ir.ancestors(symbol))
}

/// The path of the names of some ops, which come innermost first.
pub fn name_through(ir: &Ir, ops: impl Iterator<Item = OpId>) -> String {
    let names: Vec<_> = ops.filter_map(|op| ir.symbol_name(op)).collect();
    let names: Vec<_> = names.into_iter().rev().map(|name| ir.show(name).to_string()).collect();
    names.join("::")
}

/// Writes references as upstream LLZK does.
pub struct Spelling<'a> {
    ir: &'a Ir,
    symbols: &'a Symbols,
    module: OpId,
    /// Naming every value of the module takes time, and most reports need no such name.
    excerpts: OnceCell<Excerpts<'a>>,
    /// How many results of calls have each name, in each function that has been asked about.
    result_names: FxHashMap<FuncDef, FxHashMap<Name, u32>>,
}

impl<'a> Spelling<'a> {
    pub fn new(ir: &'a Ir, symbols: &'a Symbols, module: OpId) -> Self {
        Self { ir, symbols, module, excerpts: OnceCell::new(), result_names: FxHashMap::default() }
    }

    pub fn excerpts(&mut self) -> &mut Excerpts<'a> {
        self.excerpts.get_or_init(|| Excerpts::new(self.ir, self.module));
        self.excerpts.get_mut().expect("it has just been made")
    }

    pub fn reference(&mut self, out: &mut String, references: &References, reference: Reference) {
        let Link { whole, selector } = references.link(reference);
        whole.into_iter().for_each(|whole| self.reference(out, references, whole));
        self.selector(out, selector);
    }

    pub fn selector(&mut self, out: &mut String, selector: Selector) {
        let ir = self.ir;
        match selector {
            Selector::Root(value) => self.root(out, value),
            Selector::Left(position) => _ = write!(out, "<final {position}>"),
            Selector::Anonymous(number) => _ = write!(out, "<unknown {number}>"),
            Selector::Member(member) => push_name(out, ".", &ir[member.name(ir)]),
            Selector::Record(name) => push_name(out, ".", &ir[name]),
            Selector::Index(index) => _ = write!(out, "[{index}]"),
            Selector::AnyIndex(Some(length)) => _ = write!(out, "[0:{length}]"),
            Selector::AnyIndex(None) => out.push_str("[<dynamic>]"),
        }
    }

    fn root(&mut self, out: &mut String, value: Value) {
        let ir = self.ir;
        let op = match ir.origin(value) {
            ValueOrigin::Result(op) => op,
            ValueOrigin::Argument(block) => {
                let position = ir.arguments(block).iter().take_while(|&&it| it != value).count();
                let function = ir.cast::<FuncDef>(ir.owner(ir.region_of(block)));
                if position == 0 && function.is_some_and(|it| it.is_struct_function(ir, CONSTRAIN))
                {
                    return out.push_str("%self");
                }
                return match function.and_then(|function| function.arg_name(ir, position)) {
                    Some(name) => push_name(out, "", &ir[name]),
                    None => _ = write!(out, "%arg{position}"),
                };
            }
        };
        if let Some(call) = ir.cast::<Call>(op) {
            match self.unique_result_name(call, value) {
                Some(name) => push_name(out, "", &ir[name]),
                None => {
                    let callee = ir.show(call.callee(ir));
                    _ = write!(out, "<call {callee} {}>", self.excerpts().value(value));
                }
            }
        } else if ir.is::<NonDet>(op) {
            _ = write!(out, "<{}>", self.excerpts().op(op));
        } else {
            out.push_str(self.excerpts().value(value));
        }
    }

    /// The name that the callee gives to a result, unless another in the caller has it too.
    fn unique_result_name(&mut self, call: Call, result: Value) -> Option<Name> {
        let (ir, symbols) = (self.ir, self.symbols);
        let name_at = |call: Call, position: usize| {
            let attrs = ir.elements(call.target(ir, symbols)?.res_attrs(ir)?);
            Name::read(ir, ir.lookup(*attrs.get(position)?, RES_NAME))
        };
        let name = name_at(call, call.results(ir).iter().position(|&it| it == result)?)?;
        let caller = ir.enclosing::<FuncDef>(call.id())?;
        let counts = self.result_names.entry(caller).or_insert_with(|| {
            let mut counts = FxHashMap::default();
            for call in ir.descendants(caller.id()).into_iter().filter_map(|op| ir.cast::<Call>(op))
            {
                for name in (0..call.results(ir).len()).filter_map(|at| name_at(call, at)) {
                    *counts.entry(name).or_default() += 1;
                }
            }
            counts
        });
        (counts[&name] == 1).then_some(name)
    }

    /// A template's parameter, as a function of `def` reads it.
    pub fn parameter(ir: &Ir, def: Option<StructDef>, name: Name) -> String {
        let owner = def.map(|def| ir.show(def.name(ir)).to_string()).unwrap_or_default();
        format!("{owner}<[{}]>", ir.show(name))
    }
}

/// Reports are read line by line, so a name must not start one of its own.
fn push_name(out: &mut String, prefix: &str, name: &str) {
    out.push_str(prefix);
    match name.contains(char::is_control) {
        true => out.extend(name.escape_debug()),
        false => out.push_str(name),
    }
}
