//! What ops refer to by name, and making new names.

use std::collections::hash_map::Entry;

use llzk_dialects::builtin::Module;
use llzk_dialects::function::VISIBILITY;
use llzk_dialects::structs::{self, Member, StructDef};
use llzk_dialects::type_rules::any_part;
use llzk_dialects::{llzk, verif};
use llzk_ir::{Attr, AttrKind, Ir, Name, OpId, OpView, Path, Property, Symbols, Type, TypeKind};
use rustc_hash::{FxHashMap, FxHashSet};

/// The ops of one kind inside `root`, in the order of the text. Bodies of functions are not searched.
pub fn definitions<V: OpView>(ir: &Ir, root: OpId) -> Vec<V> {
    let mut found = Vec::from_iter(ir.cast(root));
    if ir.def(root).has(llzk_ir::Trait::SymbolTable) {
        found.extend(ir.children(root).flat_map(|child| definitions::<V>(ir, child)));
    }
    found
}

/// The definition of a struct type that `user` mentions.
pub fn struct_of(ir: &Ir, symbols: &Symbols, user: OpId, ty: Type) -> Option<StructDef> {
    let TypeKind::Struct { name, .. } = ir[ty] else { return None };
    ir.cast(symbols.resolve(ir, user, name)?)
}

/// Whether a symbol is marked as one that no other file can use.
pub fn is_private(ir: &Ir, symbol: OpId) -> bool {
    Name::read(ir, ir.discardable_attr(symbol, VISIBILITY)).is_some_and(|it| &ir[it] == "private")
}

/// The name in a `struct.readm` or `struct.writem`.
pub fn member_name(ir: &Ir, op: OpId) -> Option<Name> {
    let path = ir.cast::<structs::Read>(op).map(|read| read.member(ir));
    Some(ir.leaf(path.or_else(|| Some(ir.cast::<structs::Write>(op)?.member(ir)))?))
}

/// The member that `op` reads or writes.
pub fn member_of(ir: &Ir, symbols: &Symbols, op: OpId) -> Option<Member> {
    let name = member_name(ir, op)?;
    let def = struct_of(ir, symbols, op, ir.type_of(ir.operands(op)[0]))?;
    ir.cast(symbols.child(def.id(), name)?)
}

/// The main struct of each module inside `root` that has one.
pub fn main_structs(ir: &Ir, symbols: &Symbols, root: OpId) -> Vec<StructDef> {
    let modules = definitions::<Module>(ir, root).into_iter().map(Module::id);
    let outer = ir.ancestors(root).skip(1);
    let main = |module| struct_of(ir, symbols, module, llzk::main_type(ir, module)?);
    modules.chain(outer).filter_map(main).collect()
}

/// The members that are outputs of the circuit: main's public ones, and theirs.
pub fn outputs(ir: &Ir, symbols: &Symbols, root: OpId) -> FxHashSet<Member> {
    let (mut found, mut pending) = (FxHashSet::default(), main_structs(ir, symbols, root));
    while let Some(def) = pending.pop() {
        for member in def.members(ir).filter(|&it| it.is_public(ir) && found.insert(it)) {
            any_part(ir, member.ty(ir), &mut |part| {
                pending.extend(struct_of(ir, symbols, member.id(), part));
                false
            });
        }
    }
    found
}

/// The structs and functions that a contract speaks of, whose form must therefore stay.
pub fn under_contract(ir: &Ir, symbols: &Symbols, root: OpId) -> FxHashSet<OpId> {
    let contracts = definitions::<verif::Contract>(ir, root).into_iter();
    contracts.filter_map(|it| symbols.resolve(ir, it.id(), it.target(ir))).collect()
}

/// Visits the paths in the attributes of `op` itself, and in the types of its results.
pub fn for_each_path(ir: &Ir, op: OpId, visit: &mut impl FnMut(Path)) {
    let properties = (0..ir.def(op).properties.len()).filter_map(|at| ir.property(op, at));
    let attrs = properties.chain(ir.discardable(op).iter().map(|entry| entry.1));
    attrs.for_each(|attr| paths_in_attr(ir, attr, visit));
    ir.types_of(ir.results(op)).for_each(|ty| paths_in_type(ir, ty, visit));
}

fn paths_in_attr(ir: &Ir, attr: Attr, visit: &mut impl FnMut(Path)) {
    match &ir[attr] {
        &AttrKind::Symbol(path) => visit(path),
        &AttrKind::Type(ty) => paths_in_type(ir, ty, visit),
        AttrKind::Array(all) => all.iter().for_each(|&attr| paths_in_attr(ir, attr, visit)),
        _ => {}
    }
}

fn paths_in_type(ir: &Ir, ty: Type, visit: &mut impl FnMut(Path)) {
    any_part(ir, ty, &mut |part| {
        if let TypeKind::Struct { name, .. } = ir[part] {
            visit(name);
        }
        false
    });
}

/// Names that are in use in one scope.
#[derive(Default)]
pub struct Namespace {
    /// With each name, the next suffix to try for it.
    taken: FxHashMap<Name, usize>,
    /// The next suffix for [`Self::numbered`].
    count: usize,
}

impl Namespace {
    pub fn new(names: impl IntoIterator<Item = Name>) -> Self {
        Self { taken: names.into_iter().map(|name| (name, 0)).collect(), count: 0 }
    }

    /// The symbols directly inside `table`.
    pub fn of(ir: &Ir, table: OpId) -> Self {
        Self::new(ir.children(table).filter_map(|op| ir.symbol_name(op)))
    }

    /// Takes `stem_N`, where `N` counts on from one stem to the next, as in MLIR's symbol tables.
    pub fn numbered(&mut self, ir: &mut Ir, stem: &str) -> Name {
        loop {
            let name = ir.name(&format!("{stem}_{}", self.count));
            self.count += 1;
            if let Entry::Vacant(free) = self.taken.entry(name) {
                free.insert(0);
                return name;
            }
        }
    }

    /// Takes `wanted`, or else the first of `wanted_0`, `wanted_1` and so on that is free.
    pub fn fresh(&mut self, ir: &mut Ir, wanted: &str) -> Name {
        let stem = ir.name(wanted);
        let mut name = stem;
        while self.taken.contains_key(&name) {
            let suffix = self.taken.entry(stem).or_default();
            name = ir.name(&format!("{wanted}_{suffix}"));
            *suffix += 1;
        }
        self.taken.insert(name, 0);
        name
    }
}

/// The path from its root to a symbol, as `@A::@b`, without quotes.
pub fn path_text(ir: &Ir, symbol: OpId) -> String {
    let segments = ir.qualified_name(symbol).into_iter().map(|name| format!("@{}", &ir[name]));
    segments.collect::<Vec<_>>().join("::")
}
