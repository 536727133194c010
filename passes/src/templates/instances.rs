//! Copies of structs and functions for their template arguments.
//!
//! An instance whose arguments are all known stands beside its template. Any other gets a template
//! of its own for the parameters that remain. Each remembers its origin, so that its type can be
//! *unfolded* to the one that it replaced. Types are compared in that form.

use indexmap::{IndexMap, IndexSet};
use llzk_dialects::builtin::Module;
use llzk_dialects::poly::{Expr, Template};
use llzk_dialects::type_rules::{is_concrete, parameters};
use llzk_dialects::verif::Contract;
use llzk_ir::{Attr, AttrKind, Ir, OpId, OpView, Type};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::calls::Site;
use super::definitions::{Found, Index, definitions, ops_of, set_property, template_of};
use super::limits::Budget;
use super::simplify::Simplifier;
use super::substitute::{Bindings, substitute};
use super::types::{self, rebuild, retype, struct_type};
use crate::Context;

/// One entry for each parameter of a template.
pub type Arguments = Vec<Option<Attr>>;

/// What an instance was made from, before any step of partial instantiation.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Origin {
    pub definition: OpId,
    pub args: Arguments,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Binds {
    Everything,
    /// Every instance then keeps a template, and its own name.
    TypesOnly,
}

pub struct Instances {
    pub module: Module,
    pub index: Index,
    pub budget: Budget,
    pub simplifier: Simplifier,
    pub binds: Binds,
    pub origins: FxHashMap<OpId, Origin>,
    /// The definitions that have given way to an instance somewhere.
    pub replaced: IndexSet<OpId, FxBuildHasher>,
    /// The instances that the pass has yet to look into.
    pub fresh: Vec<OpId>,
    made: FxHashMap<Origin, Option<OpId>>,
    pub exprs: FxHashMap<Template, Vec<Expr>>,
    /// What [`Self::deduce`] has found.
    pub deduced: FxHashMap<Origin, Arguments>,
}

impl Instances {
    pub fn new(context: &Context<'_>, binds: Binds) -> Self {
        let (budget, origins, replaced, fresh, made, exprs, deduced) = Default::default();
        let (module, index) = (context.module, Index::new(context.symbols()));
        let simplifier = Simplifier::new(context.ir, module);
        Self {
            module,
            index,
            budget,
            simplifier,
            binds,
            origins,
            replaced,
            fresh,
            made,
            exprs,
            deduced,
        }
    }

    /// Whether a symbol is in the module, as opposed to an included file.
    pub fn owns(&self, ir: &Ir, symbol: OpId) -> bool {
        ir.ancestors(symbol).any(|op| op == self.module.id())
    }

    /// The template whose parameters a definition can use. For a contract it is that of the target.
    pub fn scope_of(&self, ir: &Ir, definition: OpId) -> Option<Template> {
        let contract = ir.cast::<Contract>(definition);
        let target = contract.and_then(|it| self.index.find(ir, definition, it.target(ir)));
        target.and_then(|it| Template::enclosing(ir, it.symbol)).or(template_of(ir, definition))
    }

    /// The definitions in the scope of each of the module's templates.
    pub fn users_by_template(&self, ir: &Ir) -> IndexMap<Template, Vec<OpId>> {
        let mut users: IndexMap<_, Vec<_>> = IndexMap::new();
        for definition in definitions(ir, self.module.id()) {
            if let Some(template) =
                self.scope_of(ir, definition).filter(|it| self.owns(ir, it.id()))
            {
                users.entry(template).or_default().push(definition);
            }
        }
        users
    }

    /// Makes the struct types in these definitions, and the calls on them, refer to instances.
    pub fn instantiate_structs(&mut self, ir: &mut Ir, definitions: &[OpId]) {
        // All copies are made first, so that none depends on the order of the definitions.
        for &user in definitions {
            retype(ir, user, &mut |ir, ty| (self.instance_type(ir, user, ty), ty).1);
        }
        for &user in definitions {
            retype(ir, user, &mut |ir, ty| self.instance_type(ir, user, ty));
            self.retarget(ir, user);
        }
    }

    pub fn instance_type(&mut self, ir: &mut Ir, user: OpId, ty: Type) -> Type {
        rebuild(ir, ty, &mut |ir, part| self.struct_instance(ir, user, part).unwrap_or(part))
    }

    fn struct_instance(&mut self, ir: &mut Ir, user: OpId, ty: Type) -> Option<Type> {
        parameters(ir, ty).first()?;
        let (found, mut given) =
            (self.index.find_struct(ir, user, ty)?, parameters(ir, ty).to_vec());
        if self.binds == Binds::Everything && self.owns(ir, found.symbol) {
            given.iter_mut().for_each(|arg| *arg = as_index(ir, *arg).unwrap_or(*arg));
        }
        let args: Arguments = given.iter().map(|&arg| self.argument(ir, arg, &found)).collect();
        let instance = self.instantiate(ir, found.symbol, &args)?;
        let name = found.path_to(ir, instance);
        Some(struct_type(ir, name, unbound(&given, &args)))
    }

    /// `arg` as the callee's root spells it, if it is of use to instantiate with.
    pub fn argument(&self, ir: &mut Ir, arg: Attr, callee: &Found) -> Option<Attr> {
        match ir[arg] {
            _ if !is_known(ir, arg) => None,
            AttrKind::Type(ty) => {
                types::strip_prefix(ir, ty, &callee.prefix).map(|ty| ir.attr(AttrKind::Type(ty)))
            }
            _ => (self.binds == Binds::Everything).then_some(arg),
        }
    }

    /// `None` if there is nothing to bind, or the instance cannot be made.
    pub fn instantiate(&mut self, ir: &mut Ir, generic: OpId, args: &Arguments) -> Option<OpId> {
        let is_bindable = args.iter().any(Option::is_some)
            && args.len() == self.index.params(ir, generic).len()
            && self.owns(ir, generic);
        is_bindable.then_some(())?;
        let origin = match self.origins.get(&generic) {
            None => Origin { definition: generic, args: args.clone() },
            Some(earlier) => {
                let mut later = args.iter();
                let args = earlier.args.iter().map(|arg| arg.or_else(|| *later.next()?));
                Origin { definition: earlier.definition, args: args.collect() }
            }
        };
        if !self.made.contains_key(&origin) {
            let instance = match ir.cast::<Contract>(generic) {
                Some(contract) => self.copy_contract(ir, contract, args),
                None => self.copy(ir, generic, args),
            };
            self.made.insert(origin.clone(), instance);
            self.origins.extend(instance.map(|instance| (instance, origin.clone())));
            self.fresh.extend(instance);
        }
        self.made[&origin].inspect(|_| _ = self.replaced.insert(generic))
    }

    pub fn bindings(&self, ir: &Ir, generic: OpId, args: &[Option<Attr>]) -> Bindings {
        let params = self.index.params(ir, generic).into_iter().zip(args);
        params.filter_map(|(param, &arg)| Some((param.name(ir), arg?))).collect()
    }

    pub fn original(&self, definition: OpId) -> OpId {
        self.origins.get(&definition).map_or(definition, |origin| origin.definition)
    }

    /// `ty` with each instance written as the struct and the arguments that it was made from.
    pub fn unfold(&self, ir: &mut Ir, user: OpId, ty: Type) -> Type {
        self.unfold_some(ir, user, ty, None)
    }

    /// Like [`Self::unfold`], for the instances in `only`.
    pub fn unfold_some(
        &self,
        ir: &mut Ir,
        user: OpId,
        ty: Type,
        only: Option<&FxHashSet<OpId>>,
    ) -> Type {
        rebuild(ir, ty, &mut |ir, part| {
            let Some(found) = self.index.find_struct(ir, user, part) else { return part };
            let is_chosen = only.is_none_or(|only| only.contains(&found.symbol));
            let Some(origin) = self.origins.get(&found.symbol).filter(|_| is_chosen) else {
                return part;
            };
            let mut later = parameters(ir, part).to_vec().into_iter();
            let mut unfold = |ir: &mut Ir, arg| {
                let arg = types::add_prefix(ir, arg, &found.prefix);
                self.unfold_some(ir, user, arg, only)
            };
            let args = origin.args.iter().filter_map(|arg| {
                arg.map(|arg| types::map_attr(ir, arg, &mut unfold)).or_else(|| later.next())
            });
            let args = args.collect();
            let name = found.path_to(ir, origin.definition);
            struct_type(ir, name, args)
        })
    }

    /// Points calls of a struct's functions, and contracts on it, at the instance in their types.
    pub fn retarget(&self, ir: &mut Ir, definition: OpId) {
        if let Some(contract) = ir.cast::<Contract>(definition) {
            self.retarget_contract(ir, contract);
        }
        for op in ops_of(ir, definition) {
            Site::new(ir, op).and_then(|site| self.retarget_call(ir, site));
        }
    }

    /// The struct that `ty` names, if it is not `current` but has the same origin.
    fn sibling(&self, ir: &Ir, user: OpId, ty: Type, current: OpId) -> Option<Found> {
        let found = self.index.find_struct(ir, user, ty)?;
        let is_related = self.original(found.symbol) == self.original(current);
        (is_related && found.symbol != current).then_some(found)
    }

    fn retarget_call(&self, ir: &mut Ir, site: Site) -> Option<()> {
        let callee = self.index.find(ir, site.op, site.callee(ir))?.symbol;
        let instance = ir.results(site.op).first().or(site.args(ir).first())?;
        let found = self.sibling(ir, site.op, ir.type_of(*instance), ir.parent(callee)?)?;
        let path = found.path_to(ir, self.index.child(found.symbol, ir.symbol_name(callee)?)?);
        set_property(ir, site.op, "callee", path);
        Some(())
    }

    fn retarget_contract(&self, ir: &mut Ir, contract: Contract) -> Option<()> {
        let (op, own) = (contract.id(), *ir.signature(contract.ty(ir)).0.first()?);
        let target = self.index.find(ir, op, contract.target(ir))?.symbol;
        let found = self.sibling(ir, op, own, target)?;
        let path = found.path_to(ir, found.symbol);
        set_property(ir, op, "target", path);
        let origin = self.origins.get(&found.symbol)?;
        substitute(ir, op, &self.bindings(ir, origin.definition, &origin.args));
        Some(())
    }
}

/// A small field element as an `index`, the only form in which it unifies with a size or a map.
fn as_index(ir: &mut Ir, arg: Attr) -> Option<Attr> {
    let AttrKind::Felt { value, .. } = &ir[arg] else { return None };
    let value = i64::try_from(value).ok().filter(|&value| value >= 0)?;
    Some(ir.index_attr(value))
}

/// Whether a template argument is a number or a type that depends on nothing.
pub fn is_known(ir: &Ir, arg: Attr) -> bool {
    match ir[arg] {
        AttrKind::Type(ty) => is_concrete(ir, ty),
        AttrKind::Integer { .. } | AttrKind::Felt { .. } => arg != Attr::WILDCARD,
        _ => false,
    }
}

/// The entries of `all` whose parameters have no argument.
pub fn unbound<T: Copy>(all: &[T], args: &[Option<Attr>]) -> Vec<T> {
    all.iter().zip(args).filter(|(_, arg)| arg.is_none()).map(|(&entry, _)| entry).collect()
}
