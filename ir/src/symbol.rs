//! Symbol tables, and resolving paths through them and through includes.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Diagnostic, Ir, Name, OpId, OpView, Path, Property, Trait};

/// The attribute that makes a module the root from which the paths inside it start.
pub const ROOT_MARKER: &str = "llzk.lang";

/// An index of every symbol under a module. It is a snapshot: rebuild it after adding, removing or
/// renaming symbols.
#[derive(Default)]
pub struct Symbols {
    tables: FxHashMap<(OpId, Name), OpId>,
    /// The symbols of each table, by the name of their op.
    kinds: FxHashMap<(OpId, &'static str), Vec<OpId>>,
}

impl Symbols {
    /// Where a table defines a name twice, the first definition counts.
    pub fn new(ir: &Ir, module: OpId) -> Self {
        let mut symbols = Self::default();
        let mut tables = vec![module];
        let mut included = FxHashSet::default();
        while let Some(table) = tables.pop() {
            for op in ir.children(table) {
                if let Some(name) = ir.symbol_name(op) {
                    symbols.tables.entry((table, name)).or_insert(op);
                    symbols.kinds.entry((table, ir.def(op).name)).or_default().push(op);
                }
                if ir.def(op).has(Trait::SymbolTable) {
                    tables.push(op);
                }
                tables.extend(ir.included_module(op).filter(|&module| included.insert(module)));
            }
        }
        symbols
    }

    /// The symbol `name` directly inside `table`.
    pub fn child(&self, table: OpId, name: Name) -> Option<OpId> {
        self.tables.get(&(table, name)).copied()
    }

    /// The symbols of one kind directly inside `table`, in order.
    pub fn children<V: OpView>(&self, table: OpId) -> impl Iterator<Item = V> + use<'_, V> {
        self.kinds.get(&(table, V::def().name)).into_iter().flatten().map(|&op| V::assume(op))
    }

    /// Follows `segments` down from `table`, entering included modules on the way.
    pub fn resolve_in(&self, ir: &Ir, table: OpId, segments: &[Name]) -> Option<OpId> {
        segments.iter().try_fold(table, |table, &name| {
            self.child(ir.included_module(table).unwrap_or(table), name)
        })
    }

    /// What `path` means when `user` mentions it.
    pub fn resolve(&self, ir: &Ir, user: OpId, path: Path) -> Option<OpId> {
        self.resolve_in(ir, ir.root_of(user)?, &ir[path])
    }
}

impl Ir {
    pub fn symbol_name(&self, op: OpId) -> Option<Name> {
        let def = self.def(op);
        def.has(Trait::Symbol).then_some(())?;
        Name::read(self, self.property(op, def.property_position("sym_name")?))
    }

    /// The nearest module around `op`, or `op` itself, that is marked `llzk.lang`.
    pub fn root_of(&self, op: OpId) -> Option<OpId> {
        self.ancestors(op).find(|&op| self.is_root(op))
    }

    pub fn is_root(&self, op: OpId) -> bool {
        self.def(op).has(Trait::SymbolTable) && self.discardable_attr(op, ROOT_MARKER).is_some()
    }

    /// The names that lead from the symbol's root to it.
    pub fn qualified_name(&self, symbol: OpId) -> Vec<Name> {
        let below_root = self.ancestors(symbol).take_while(|&op| !self.is_root(op));
        let mut names: Vec<Name> = below_root.filter_map(|op| self.symbol_name(op)).collect();
        names.reverse();
        names
    }

    /// The module that an include op stands for, once it is loaded.
    pub fn included_module(&self, include: OpId) -> Option<OpId> {
        self.included.get(&include)?.as_ref().ok().copied()
    }

    pub fn set_included_module(&mut self, include: OpId, module: OpId) {
        self.included.insert(include, Ok(module));
    }

    /// Why an include could not be loaded. That is no error while no path leads through it.
    pub fn include_failure(&self, include: OpId) -> Option<&Diagnostic> {
        self.included.get(&include)?.as_ref().err()
    }

    pub fn set_include_failure(&mut self, include: OpId, failure: Diagnostic) {
        self.included.insert(include, Err(failure));
    }

    /// Every name that some path leads through, as opposed to ending in.
    pub fn qualifiers(&self) -> FxHashSet<Name> {
        self.paths.items().flat_map(|path| &path[..path.len() - 1]).copied().collect()
    }
}
