//! The tables of a file that is being written.

use std::rc::Rc;

use indexmap::{IndexMap, IndexSet};
use llzk_ir::{Attr, AttrKind, BigInt, Ir, Location, Name, OpDef, Speller, Type, TypeKind};
use rustc_hash::FxBuildHasher;

use crate::bytecode::codes::{attr, section, ty, version};
use crate::bytecode::layout::Layout;
use crate::bytecode::wire::Output;
use crate::bytecode::{MAGIC, Release};

type Set<T> = IndexSet<T, FxBuildHasher>;
type Map<K, V> = IndexMap<K, V, FxBuildHasher>;

/// An attribute or a type, as stored.
struct Row {
    dialect: usize,
    is_encoded: bool,
    data: Output,
}

/// Each method that takes an item gives its row, and adds the row if it is new.
pub struct Tables {
    release: Release,
    strings: Set<Name>,
    dialects: Set<Name>,
    op_names: Map<&'static str, Rc<Layout>>,
    attrs: Map<Attr, Row>,
    types: Map<Type, Row>,
    property_lists: Set<Output>,
}

impl Tables {
    pub fn new(release: Release) -> Self {
        Self {
            release,
            strings: Set::default(),
            dialects: Set::default(),
            op_names: Map::default(),
            attrs: Map::default(),
            types: Map::default(),
            property_lists: Set::default(),
        }
    }

    pub fn op_name(&mut self, ir: &mut Ir, def: &'static OpDef) -> usize {
        self.op_names.get_index_of(def.name).unwrap_or_else(|| {
            let layout = Layout::new(ir, def, version::NEWEST, self.release);
            self.op_names.insert_full(def.name, Rc::new(layout)).0
        })
    }

    pub fn layout(&self, op_name: usize) -> Rc<Layout> {
        Rc::clone(&self.op_names[op_name])
    }

    pub fn property_list(&mut self, list: Output) -> usize {
        self.property_lists.insert_full(list).0
    }

    fn string(&mut self, text: Name) -> usize {
        self.strings.insert_full(text).0
    }

    fn dialect(&mut self, ir: &mut Ir, name: &str) -> usize {
        self.dialects.insert_full(ir.name(name)).0
    }

    /// A row that holds text, which is how MLIR stores whatever has no encoding.
    fn spelled(&mut self, ir: &mut Ir, spell: impl FnOnce(&mut Speller<'_>)) -> Row {
        let (mut speller, mut data) = (Speller::new(ir), Output::default());
        spell(&mut speller);
        let text = speller.out;
        let dialect = text.strip_prefix(['!', '#']).and_then(|name| name.split(['.', '<']).next());
        data.text(&text);
        Row { dialect: self.dialect(ir, dialect.unwrap_or("builtin")), is_encoded: false, data }
    }

    pub fn ty(&mut self, ir: &mut Ir, ty: Type) -> usize {
        if let Some(row) = self.types.get_index_of(&ty) {
            return row;
        }
        let row = match ir[ty].clone() {
            TypeKind::Function { inputs, results } => {
                let mut data = Output::default();
                data.number(ty::FUNCTION);
                for types in [inputs, results] {
                    data.list(types.iter().map(|&part| self.ty(ir, part)));
                }
                Row { dialect: self.dialect(ir, "builtin"), is_encoded: true, data }
            }
            _ => self.spelled(ir, |speller| _ = speller.ty(ty)),
        };
        self.types.insert_full(ty, row).0
    }

    pub fn attr(&mut self, ir: &mut Ir, attr: Attr) -> usize {
        if let Some(row) = self.attrs.get_index_of(&attr) {
            return row;
        }
        let mut data = Output::default();
        let row = match self.encode(ir, &mut data, ir[attr].clone()) {
            Some(dialect) => Row { dialect: self.dialect(ir, dialect), is_encoded: true, data },
            None => self.spelled(ir, |speller| _ = speller.attribute(attr)),
        };
        self.attrs.insert_full(attr, row).0
    }

    fn attr_of(&mut self, ir: &mut Ir, kind: AttrKind) -> usize {
        let attr = ir.attr(kind);
        self.attr(ir, attr)
    }

    fn name(&mut self, ir: &mut Ir, text: Name) -> usize {
        self.attr_of(ir, AttrKind::String { text, ty: None })
    }

    /// Gives the dialect whose encoding was used. The rarer kinds are left to be spelled.
    fn encode(&mut self, ir: &mut Ir, out: &mut Output, kind: AttrKind) -> Option<&'static str> {
        match kind {
            // Upstream equates constants by their bits, whatever the width, so a negative one is
            // left for its parser to give the width that it would have in text.
            AttrKind::Felt { value, ty } if value >= BigInt::ZERO => {
                let width = value.bits() as u32 + 1;
                out.number(attr::FELT_CONST).number(width.into()).integer(&value, width);
                out.count(self.ty(ir, ty));
                return Some("felt");
            }
            AttrKind::Unit => out.number(attr::UNIT),
            AttrKind::Integer { value, ty } => {
                let width = if let TypeKind::Integer { width, .. } = ir[ty] { width } else { 64 };
                out.number(attr::INTEGER).count(self.ty(ir, ty)).integer(&value, width)
            }
            AttrKind::String { text, ty: None } => {
                out.number(attr::STRING).count(self.string(text))
            }
            AttrKind::Symbol(path) => match *ir[path].to_vec() {
                [name] => out.number(attr::FLAT_SYMBOL).count(self.name(ir, name)),
                ref names => {
                    out.number(attr::SYMBOL).count(self.name(ir, names[0]));
                    out.list(names[1..].iter().map(|&name| {
                        let path = ir.path(&[name]);
                        self.attr_of(ir, AttrKind::Symbol(path))
                    }))
                }
            },
            AttrKind::Type(ty) => out.number(attr::TYPE).count(self.ty(ir, ty)),
            AttrKind::Array(items) => {
                out.number(attr::ARRAY).list(items.iter().map(|&item| self.attr(ir, item)))
            }
            AttrKind::Dictionary(entries) => {
                out.number(attr::DICTIONARY).count(entries.len());
                entries.iter().fold(out, |out, &(key, value)| {
                    out.count(self.name(ir, key)).count(self.attr(ir, value))
                })
            }
            AttrKind::Location(location) => self.location(ir, out, location),
            _ => return None,
        };
        Some("builtin")
    }

    fn location<'o>(
        &mut self,
        ir: &mut Ir,
        out: &'o mut Output,
        location: Location,
    ) -> &'o mut Output {
        match location {
            Location::Unknown => out.number(attr::UNKNOWN_LOCATION),
            Location::File { file, start, end } if start == end => {
                out.number(attr::FILE_POINT).count(self.name(ir, file));
                out.number(start.line.into()).number(start.column.into())
            }
            Location::File { file, start, end } => {
                let numbers = [start.line, start.column, end.line, end.column];
                out.number(attr::FILE_RANGE).count(self.name(ir, file));
                out.list(numbers.into_iter().map(|number| number as usize))
            }
            Location::Named { name, inner } => {
                let inner = inner.unwrap_or_else(|| ir.attr(AttrKind::Location(Location::Unknown)));
                out.number(attr::NAMED_LOCATION)
                    .count(self.name(ir, name))
                    .count(self.attr(ir, inner))
            }
            Location::CallSite { callee, caller } => out
                .number(attr::CALL_SITE)
                .count(self.attr(ir, callee))
                .count(self.attr(ir, caller)),
            Location::Fused { metadata, parts } => {
                out.number(metadata.map_or(attr::FUSED, |_| attr::FUSED_WITH_METADATA));
                out.list(parts.iter().map(|&part| self.attr(ir, part)));
                metadata.into_iter().fold(out, |out, metadata| out.count(self.attr(ir, metadata)))
            }
        }
    }

    pub fn into_file(mut self, ir: &mut Ir, ops: &Output) -> Vec<u8> {
        let dialects = self.dialect_section(ir);
        let [mut file, mut sizes, mut terms, mut strings, mut lists]: [Output; 5] =
            Default::default();
        sizes.count(self.attrs.len()).count(self.types.len());
        for rows in [Vec::from_iter(self.attrs.values()), Vec::from_iter(self.types.values())] {
            for run in rows.chunk_by(|a, b| a.dialect == b.dialect) {
                sizes.count(run[0].dialect).count(run.len());
                for row in run {
                    sizes.flagged(row.data.0.len(), row.is_encoded);
                    terms.bytes(&row.data.0);
                }
            }
        }
        strings.list(self.strings.iter().rev().map(|&text| ir[text].len() + 1));
        self.strings.iter().map(|&text| &ir[text]).fold(&mut strings, Output::text);
        self.property_lists.iter().fold(lists.count(self.property_lists.len()), Output::blob);

        file.bytes(MAGIC).number(version::NEWEST).text(concat!("llzk ", env!("CARGO_PKG_VERSION")));
        file.section(section::DIALECTS, &dialects)
            .section(section::TERM_SIZES, &sizes)
            .section(section::TERMS, &terms)
            .section(section::OPS, ops)
            .section(section::STRINGS, &strings)
            .section(section::PROPERTIES, &lists);
        file.0
    }

    fn dialect_section(&mut self, ir: &mut Ir) -> Output {
        let [mut out, mut names, mut release]: [Output; 3] = Default::default();
        names.count(self.op_names.len());
        for name in std::mem::take(&mut self.op_names).into_keys() {
            let (dialect, mnemonic) = name.split_once('.').expect("an op's name has a dialect");
            names
                .count(self.dialect(ir, dialect))
                .count(1)
                .flagged(self.string(ir.name(mnemonic)), true);
        }
        self.release.0.into_iter().fold(&mut release, Output::number);
        out.count(self.dialects.len());
        for dialect in std::mem::take(&mut self.dialects) {
            let has_version = Release::is_recorded_for(&ir[dialect]);
            out.flagged(self.string(dialect), has_version);
            if has_version {
                out.section(section::DIALECT_VERSION, &release);
            }
        }
        out.bytes(&names.0);
        out
    }
}
