//! Finding definitions: the units that these passes copy, revisit and erase.

use llzk_dialects::builtin::Module;
use llzk_dialects::function::FuncDef;
use llzk_dialects::poly::{Param, Template};
use llzk_dialects::structs::StructDef;
use llzk_ir::{Ir, Name, OpId, OpView, Path, Property, Symbols, Trait, Type};
use rustc_hash::FxHashMap;

use super::types::struct_name;

/// The modules, and all that is directly inside a module or a template except templates, in order.
pub fn definitions(ir: &Ir, module: OpId) -> Vec<OpId> {
    let (mut all, mut pending) = (Vec::new(), vec![module]);
    while let Some(op) = pending.pop() {
        if ir.is::<Module>(op) || ir.is::<Template>(op) {
            pending.extend(ir.children(op).collect::<Vec<_>>().into_iter().rev());
        }
        if !ir.is::<Template>(op) {
            all.push(op);
        }
    }
    all
}

pub fn templates(ir: &Ir, module: OpId) -> Vec<Template> {
    let modules = definitions(ir, module).into_iter().filter(|&op| ir.is::<Module>(op));
    modules.flat_map(|module| ir.children(module)).filter_map(|op| ir.cast(op)).collect()
}

/// The ops of a definition. A module has none of its own.
pub fn ops_of(ir: &Ir, definition: OpId) -> Vec<OpId> {
    if ir.is::<Module>(definition) { Vec::new() } else { ir.descendants(definition) }
}

/// The definition that a member or a struct's function is part of. Any other symbol is its own.
pub fn owner(ir: &Ir, symbol: OpId) -> OpId {
    ir.parent(symbol).filter(|&parent| ir.is::<StructDef>(parent)).unwrap_or(symbol)
}

pub fn is_struct_or_function(ir: &Ir, definition: OpId) -> bool {
    ir.is::<StructDef>(definition) || ir.is::<FuncDef>(definition)
}

pub fn template_of(ir: &Ir, definition: OpId) -> Option<Template> {
    ir.cast(ir.parent(definition)?)
}

pub fn path_of(ir: &mut Ir, symbol: OpId) -> Path {
    ir.path(&ir.qualified_name(symbol))
}

/// A property that several kinds of op have under one key.
pub fn property<T: Property>(ir: &Ir, op: OpId, key: &str) -> Option<T> {
    T::read(ir, ir.property(op, ir.def(op).property_position(key)?))
}

pub fn set_property(ir: &mut Ir, op: OpId, key: &str, value: impl Property) {
    let position = ir.def(op).property_position(key).expect("the op declares the property");
    let attr = value.write(ir);
    ir.set_property(op, position, attr);
}

/// A symbol that a path has led to.
#[derive(Clone)]
pub struct Found {
    pub symbol: OpId,
    /// The part of the path that leads to the symbol's own root.
    pub prefix: Vec<Name>,
}

impl Found {
    /// The path to another symbol under the same root.
    pub fn path_to(&self, ir: &mut Ir, other: OpId) -> Path {
        ir.path(&[&self.prefix[..], &ir.qualified_name(other)].concat())
    }
}

/// [`Symbols`] that can grow.
pub struct Index {
    symbols: Symbols,
    added: FxHashMap<(OpId, Name), OpId>,
    added_params: FxHashMap<Template, Vec<Param>>,
    next_suffix: FxHashMap<(OpId, String), usize>,
}

impl Index {
    pub fn new(symbols: Symbols) -> Self {
        let (added, added_params, next_suffix) = Default::default();
        Self { symbols, added, added_params, next_suffix }
    }

    pub fn child(&self, table: OpId, name: Name) -> Option<OpId> {
        self.symbols.child(table, name).or_else(|| self.added.get(&(table, name)).copied())
    }

    /// What `path` means when `user` mentions it.
    pub fn find(&self, ir: &Ir, user: OpId, path: Path) -> Option<Found> {
        let step = |table, &name| self.child(ir.included_module(table).unwrap_or(table), name);
        let symbol = ir[path].iter().try_fold(ir.root_of(user)?, step)?;
        let own = ir.ancestors(symbol).take_while(|&op| !ir.is_root(op)).count();
        Some(Found { symbol, prefix: ir[path][..ir[path].len().saturating_sub(own)].to_vec() })
    }

    pub fn find_struct(&self, ir: &Ir, user: OpId, ty: Type) -> Option<Found> {
        self.find(ir, user, struct_name(ir, ty)?)
    }

    /// The parameters of the template that holds a definition.
    pub fn params(&self, ir: &Ir, definition: OpId) -> Vec<Param> {
        let Some(template) = template_of(ir, definition) else { return Vec::new() };
        let added = self.added_params.get(&template).cloned();
        added.unwrap_or_else(|| self.symbols.children(template.id()).collect())
    }

    /// Puts a detached symbol in front of `next`, under `name` or, if that is taken, `name_0`, ...
    pub fn insert(&mut self, ir: &mut Ir, symbol: OpId, name: String, next: OpId) {
        let (block, table) = ir.block_of(next).zip(ir.parent(next)).expect("it is in a table");
        let mut unique = ir.name(&name);
        while self.child(table, unique).is_some() {
            let suffix = self.next_suffix.entry((table, name.clone())).or_default();
            unique = ir.name(&format!("{name}_{suffix}"));
            *suffix += 1;
        }
        set_property(ir, symbol, "sym_name", unique);
        ir.insert(symbol, block, Some(next));
        self.add(ir, table, symbol);
    }

    fn add(&mut self, ir: &Ir, table: OpId, symbol: OpId) {
        self.added.extend(ir.symbol_name(symbol).map(|name| ((table, name), symbol)));
        self.added_params.extend(ir.cast(symbol).map(|it: Template| (it, it.params(ir).collect())));
        if ir.def(symbol).has(Trait::SymbolTable) {
            ir.children(symbol).for_each(|child| self.add(ir, symbol, child));
        }
    }
}
