//! Types, attributes and symbols as the text format spells them, for the printer and for messages.

use std::fmt::{self, Display, Write};

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use crate::{Attr, AttrKind, Ir, Location, Name, Path, Signedness, SmtSort, Type, TypeKind};

/// Appends spellings to a text.
pub struct Speller<'a> {
    ir: &'a Ir,
    pub out: String,
    /// If set, the n-th affine map is written as `#map<n>` and collected here.
    pub maps: Option<IndexSet<Attr, FxBuildHasher>>,
}

/// Something that [`Ir::show`] can put in a message.
pub trait Spell: Copy {
    fn spell(self, speller: &mut Speller<'_>);
}

impl Spell for Type {
    fn spell(self, speller: &mut Speller<'_>) {
        speller.ty(self);
    }
}

impl Spell for Attr {
    fn spell(self, speller: &mut Speller<'_>) {
        speller.parameter(self);
    }
}

impl Spell for Path {
    fn spell(self, speller: &mut Speller<'_>) {
        speller.path(self);
    }
}

/// A name is shown as a symbol.
impl Spell for Name {
    fn spell(self, speller: &mut Speller<'_>) {
        speller.symbol_name(self);
    }
}

/// Messages cut a spelling off after this many bytes.
const LONGEST_SHOWN: usize = 300;

impl Ir {
    /// The spelling of a type, attribute or symbol, cut short if it would drown a message.
    pub fn show(&self, item: impl Spell) -> impl Display {
        fmt::from_fn(move |out| {
            let mut speller = Speller::new(self);
            item.spell(&mut speller);
            match speller.out.split_at_checked(LONGEST_SHOWN) {
                Some((start, rest)) if !rest.is_empty() => write!(out, "{start}..."),
                _ => out.write_str(&speller.out),
            }
        })
    }

    /// Whether these types follow `->` without parentheses.
    pub fn is_bare_result(&self, mut types: impl ExactSizeIterator<Item = Type>) -> bool {
        types.len() == 1 && types.all(|ty| !matches!(self[ty], TypeKind::Function { .. }))
    }
}

impl<'a> Speller<'a> {
    pub fn new(ir: &'a Ir) -> Self {
        Self { ir, out: String::new(), maps: None }
    }

    pub fn text(&mut self, text: &str) -> &mut Self {
        self.out.push_str(text);
        self
    }

    pub fn display(&mut self, item: impl Display) -> &mut Self {
        write!(self.out, "{item}").expect("a string takes any text");
        self
    }

    fn list<T: Copy>(
        &mut self,
        items: &[T],
        separator: &str,
        each: impl Fn(&mut Self, T) -> &mut Self,
    ) -> &mut Self {
        for (position, &item) in items.iter().enumerate() {
            each(self.text(if position > 0 { separator } else { "" }), item);
        }
        self
    }

    pub fn string(&mut self, text: &str) -> &mut Self {
        self.text("\"");
        for byte in text.bytes() {
            match byte {
                b'\\' => self.out.push_str("\\\\"),
                b' '..=b'~' if byte != b'"' => self.out.push(byte.into()),
                _ => _ = self.display(format_args!("\\{byte:02X}")),
            }
        }
        self.text("\"")
    }

    /// A key or a name: bare if it is an identifier, and otherwise quoted.
    pub fn identifier(&mut self, text: &str) -> &mut Self {
        let bare = text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
            && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_$.".contains(&byte));
        if bare { self.text(text) } else { self.string(text) }
    }

    pub fn symbol_name(&mut self, name: Name) -> &mut Self {
        let ir = self.ir;
        self.text("@").identifier(&ir[name])
    }

    pub fn path(&mut self, path: Path) -> &mut Self {
        self.list(&self.ir[path], "::", Self::symbol_name)
    }

    pub fn ty(&mut self, ty: Type) -> &mut Self {
        let ir = self.ir;
        match &ir[ty] {
            TypeKind::Index => self.text("index"),
            TypeKind::None => self.text("none"),
            TypeKind::Integer { width, signedness } => self
                .text(match signedness {
                    Signedness::Signless => "i",
                    Signedness::Signed => "si",
                    Signedness::Unsigned => "ui",
                })
                .display(width),
            TypeKind::Function { inputs, results } => {
                self.text("(").list(inputs, ", ", Self::ty).text(") -> ");
                if ir.is_bare_result(results.iter().copied()) {
                    return self.ty(results[0]);
                }
                self.text("(").list(results, ", ", Self::ty).text(")")
            }
            TypeKind::Felt { field: None } => self.text("!felt.type"),
            &TypeKind::Felt { field: Some(field) } => {
                self.text("!felt.type<").string(&ir[field]).text(">")
            }
            TypeKind::Array { dims, element } => {
                self.text("!array.type<").list(dims, ",", Self::parameter);
                self.text(" x ").ty(*element).text(">")
            }
            TypeKind::Struct { name, params } => {
                self.text("!struct.type<").path(*name);
                if let Some(params) = params {
                    self.text("<").template_args(params).text(">");
                }
                self.text(">")
            }
            TypeKind::Pod { records } => self
                .text("!pod.type<[")
                .list(records, ", ", |s, record| {
                    s.symbol_name(record.name).text(": ").ty(record.ty)
                })
                .text("]>"),
            &TypeKind::Var(name) => self.text("!poly.tvar<").symbol_name(name).text(">"),
            TypeKind::String => self.text("!string.type"),
            TypeKind::R1csSignal => self.text("!r1cs.signal"),
            TypeKind::R1csLinear => self.text("!r1cs.linear"),
            TypeKind::PclFelt => self.text("!pcl.felt"),
            TypeKind::PclBool => self.text("!pcl.bool"),
            TypeKind::Smt(sort) => self.sort(sort),
            TypeKind::ZkExpr => self.text("!ZKExpr.zkexpr"),
            TypeKind::ZkBuilderState => self.text("!ZKBuilder.zkbuilderstate"),
            TypeKind::ZkWitnessId => self.text("!ZKExpr.Witnessid"),
            TypeKind::ZkLookupTable { columns, rows } => {
                self.display(format_args!("!ZKExpr.composedlookuptable<{columns} {rows}>"))
            }
            &TypeKind::LeanStruct(name) => self.text("!ZKLeanLean.type<").path(name).text(">"),
        }
    }

    fn sort(&mut self, sort: &SmtSort) -> &mut Self {
        let ir = self.ir;
        match sort {
            SmtSort::Bool => self.text("!smt.bool"),
            SmtSort::Int => self.text("!smt.int"),
            SmtSort::BitVector(width) => self.text("!smt.bv<").display(width).text(">"),
            SmtSort::FiniteField(prime) => self.text("!smt.ff<").display(prime).text(">"),
            &SmtSort::Array { domain, range } => {
                self.text("!smt.array<[").ty(domain).text(" -> ").ty(range).text("]>")
            }
            SmtSort::Function { domain, range } => self
                .text("!smt.func<(")
                .list(domain, ", ", Self::ty)
                .text(") ")
                .ty(*range)
                .text(">"),
            SmtSort::Uninterpreted { name, params } => {
                self.text("!smt.sort<").string(&ir[*name]);
                if !params.is_empty() {
                    self.text("[").list(params, ", ", Self::ty).text("]");
                }
                self.text(">")
            }
        }
    }

    pub fn template_args(&mut self, args: &[Attr]) -> &mut Self {
        self.text("[").list(args, ", ", Self::parameter).text("]")
    }

    fn parameter(&mut self, attr: Attr) -> &mut Self {
        if attr == Attr::WILDCARD { self.text("?") } else { self.bare_attribute(attr) }
    }

    pub fn attribute(&mut self, attr: Attr) -> &mut Self {
        self.bare_attribute(attr);
        match self.ir.attr_type(attr) {
            None | Some(Type::I1) => self,
            Some(ty) => self.text(" : ").ty(ty),
        }
    }

    /// In an array, `i64` goes without saying.
    fn element(&mut self, attr: Attr) -> &mut Self {
        match self.ir.attr_type(attr).map(|ty| &self.ir[ty]) {
            Some(TypeKind::Integer { width: 64, signedness: Signedness::Signless }) => {
                self.bare_attribute(attr)
            }
            _ => self.attribute(attr),
        }
    }

    /// An attribute without the type that follows it.
    pub fn bare_attribute(&mut self, attr: Attr) -> &mut Self {
        let ir = self.ir;
        match &ir[attr] {
            AttrKind::Unit => self.text("unit"),
            AttrKind::Integer { value, ty: Type::I1 } => self.display(value.bit(0)),
            AttrKind::Integer { value, .. } => self.display(value),
            &AttrKind::String { text, .. } => self.string(&ir[text]),
            &AttrKind::Symbol(path) => self.path(path),
            &AttrKind::Type(ty) => self.ty(ty),
            AttrKind::Array(items) => self.text("[").list(items, ", ", Self::element).text("]"),
            AttrKind::Dictionary(entries) => self
                .text("{")
                .list(entries, ", ", |s, (key, value)| s.entry(&ir[key], value))
                .text("}"),
            AttrKind::DenseI32(items) => self.sizes(items),
            AttrKind::AffineMap(map) => match self.maps.as_mut().map(|all| all.insert_full(attr).0)
            {
                None => self.text("affine_map<").display(map).text(">"),
                Some(0) => self.text("#map"),
                Some(number) => self.text("#map").display(number),
            },
            AttrKind::Felt { .. } => self.text("#felt<const ").felt(attr).text(">"),
            AttrKind::Field { name, prime } => {
                self.text("#felt.field<").string(&ir[*name]).text(", ").display(prime).text(">")
            }
            AttrKind::Enum { def, case } => {
                let (name, case) = (def.name.replacen('.', "<", 1), def.cases[*case as usize]);
                self.display(format_args!("#{name} {case}>"))
            }
            &AttrKind::Marker(text) => self.text("#").text(&ir[text]),
            AttrKind::LoopBounds(bounds) => {
                let [lower, upper, step] = &**bounds;
                self.display(format_args!("#llzk.loopbounds<{lower} to {upper} step {step}>"))
            }
            &AttrKind::R1csFelt(value) => self.text("#r1cs<felt ").attribute(value).text(">"),
            AttrKind::Location(_) => self.text("loc(").location(attr).text(")"),
            AttrKind::BitVector { value, .. } => self.text("#smt.bv<").display(value).text(">"),
            &AttrKind::SmtKeyword(name) => self.text("#smt.keyword<:").text(&ir[name]).text(">"),
            &AttrKind::SmtSymbol(name) => self.text("#smt.symbol<").text(&ir[name]).text(">"),
        }
    }

    pub fn sizes(&mut self, sizes: &[i32]) -> &mut Self {
        self.text(if sizes.is_empty() { "array<i32" } else { "array<i32: " });
        self.list(sizes, ", ", Self::display).text(">")
    }

    /// One entry of a dictionary.
    pub fn entry(&mut self, key: &str, value: Attr) -> &mut Self {
        self.identifier(key);
        if value == Attr::UNIT { self } else { self.text(" = ").attribute(value) }
    }

    /// What stands inside `#felt<const ...>`.
    pub fn felt(&mut self, attr: Attr) -> &mut Self {
        let ir = self.ir;
        let AttrKind::Felt { value, ty } = &ir[attr] else { return self.attribute(attr) };
        self.display(value);
        match ir[*ty] {
            TypeKind::Felt { field: Some(field) } => self.text(" : <").string(&ir[field]).text(">"),
            _ => self,
        }
    }

    fn location(&mut self, attr: Attr) -> &mut Self {
        let ir = self.ir;
        let AttrKind::Location(location) = &ir[attr] else { return self.attribute(attr) };
        match *location {
            Location::Unknown => self.text("unknown"),
            Location::File { file, start, end } => {
                self.string(&ir[file]).display(format_args!(":{}:{}", start.line, start.column));
                match end {
                    _ if end == start => self,
                    _ if end.line == start.line => self.text(" to :").display(end.column),
                    _ => self.display(format_args!(" to {}:{}", end.line, end.column)),
                }
            }
            Location::Named { name, inner: None } => self.string(&ir[name]),
            Location::Named { name, inner: Some(inner) } => {
                self.string(&ir[name]).text("(").location(inner).text(")")
            }
            Location::CallSite { callee, caller } => {
                self.text("callsite(").location(callee).text(" at ").location(caller).text(")")
            }
            Location::Fused { metadata, ref parts } => {
                self.text("fused");
                if let Some(metadata) = metadata {
                    self.text("<").attribute(metadata).text(">");
                }
                self.text("[").list(parts, ", ", Self::location).text("]")
            }
        }
    }
}
