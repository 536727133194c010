//! What the symbols in ops and types refer to, with an error where they refer to nothing.

use llzk_ir::suggest::did_you_mean;
use llzk_ir::{
    Attr, AttrKind, Ir, Name, OpId, OpView, Path, Scope, Type, TypeKind, Value, Verdict, require,
};

use crate::global::GlobalDef;
use crate::poly::{self, Expr, Param, Template};
use crate::structs::StructDef;
use crate::type_rules::parameters;
use crate::unify::Unifier;
use crate::verif::Contract;

/// A symbol that a path has led to.
pub struct Found<'a, V> {
    pub symbol: V,
    /// The part of the path that leads to the symbol's own root, from which its types are written.
    pub prefix: &'a [Name],
}

impl<'a, V> Found<'a, V> {
    /// Unifies types written here, on the left, with the symbol's own on the right.
    pub fn unifier(&self, ir: &'a Ir) -> Unifier<'a> {
        Unifier::new(ir).with_prefix(self.prefix)
    }
}

impl<'a, V: OpView> Found<'a, V> {
    /// A value that is read from the symbol, or stored in it, suits the type that it declares.
    pub fn has_type(&self, scope: &Scope<'a>, declared: Type, value: Value) -> Verdict {
        let (ir, ty) = (scope.ir, scope.ir.type_of(value));
        require!(
            scope,
            self.unifier(ir).types(ty, declared),
            "needs the value to be `{}`, not `{}`", ir.show(declared), ir.show(ty);
            self.symbol.id() => "that type is declared here"
        );
        Ok(())
    }
}

pub fn any_symbol<'a>(scope: &Scope<'a>, path: Path) -> Verdict<Found<'a, OpId>> {
    let (ir, shown) = (scope.ir, scope.ir.show(path));
    let Some(root) = scope.root else {
        return Err(scope.error(format_args!(
            "refers to `{shown}`, but no named modules lead here from a module marked `llzk.lang`"
        )));
    };
    let mut found = Found { symbol: root, prefix: &[][..] };
    for (position, &name) in ir[path].iter().enumerate() {
        let included = ir.included_module(found.symbol);
        if position > 0 && (included.is_some() || ir.is_root(found.symbol)) {
            found.prefix = &ir[path][..position];
        }
        let table = included.unwrap_or(found.symbol);
        found.symbol = scope.symbols.child(table, name).ok_or_else(|| {
            let advice = suggest_symbol(ir, table, name);
            scope.error(format_args!("refers to `{shown}`, which is not defined{advice}"))
        })?;
    }
    Ok(found)
}

/// The end of a message that `table` has no symbol `name`.
pub fn suggest_symbol(ir: &Ir, table: OpId, name: Name) -> String {
    let known = ir.children(table).filter_map(|op| ir.symbol_name(op));
    did_you_mean("@", &ir[name], known.map(|name| &ir[name]))
}

pub fn symbol<'a, V: OpView>(scope: &Scope<'a>, path: Path) -> Verdict<Found<'a, V>> {
    let (ir, Found { symbol, prefix }) = (scope.ir, any_symbol(scope, path)?);
    require!(
        scope,
        ir.is::<V>(symbol),
        "needs `{}` to be a `{}`, not a `{}`", ir.show(path), V::def().name, ir.def(symbol).name;
        symbol => "it is defined here"
    );
    Ok(Found { symbol: V::assume(symbol), prefix })
}

pub fn struct_def<'a>(scope: &Scope<'a>, ty: Type) -> Verdict<Found<'a, StructDef>> {
    let ir = scope.ir;
    let TypeKind::Struct { name, .. } = ir[ty] else {
        return Err(scope.error(format_args!("needs a struct, not `{}`", ir.show(ty))));
    };
    symbol(scope, name)
}

/// The template whose parameters are in scope. In a contract it is that of the target.
pub fn template(scope: &Scope<'_>) -> Option<Template> {
    let ir = scope.ir;
    let contract = ir.enclosing::<Contract>(scope.op);
    let target =
        contract.and_then(|it| scope.symbols.resolve_in(ir, scope.root?, &ir[it.target(ir)]));
    target.and_then(|target| ir.enclosing(target)).or_else(|| ir.enclosing(scope.op))
}

/// The parameters of the template around `op`, if there is one.
pub fn params<'a>(scope: &Scope<'a>, op: OpId) -> impl Iterator<Item = Param> + use<'a> {
    let (symbols, template) = (scope.symbols, Template::enclosing(scope.ir, op));
    template.into_iter().flat_map(|template| symbols.children(template.id()))
}

/// The `poly.param` or `poly.expr` in scope that a path names.
pub fn binding(scope: &Scope<'_>, path: &[Name]) -> Option<OpId> {
    let &[name] = path else { return None };
    let found = scope.symbols.child(template(scope)?.id(), name);
    found.filter(|&op| scope.ir.is::<Param>(op) || scope.ir.is::<Expr>(op))
}

/// Checks the symbols in a type. As in upstream LLZK, those inside a pod are left to its users.
pub fn check_type(scope: &Scope<'_>, ty: Type) -> Verdict {
    let ir = scope.ir;
    match &ir[ty] {
        &TypeKind::Var(name) => check_name(scope, ty, &[name])?,
        TypeKind::Array { element, .. } => check_type(scope, *element)?,
        TypeKind::Struct { .. } => {
            let def = struct_def(scope, ty)?.symbol.id();
            let (given, wanted) = (parameters(ir, ty).len(), params(scope, def).count());
            require!(
                scope,
                given == wanted,
                "uses `{}` with {given} template arguments, but it takes {wanted}", ir.show(ty);
                def => "the struct is defined here"
            );
        }
        TypeKind::Function { inputs, results } => {
            inputs.iter().chain(results).try_for_each(|&part| check_type(scope, part))?;
        }
        _ => {}
    }
    parameters(ir, ty).iter().try_for_each(|&attr: &Attr| match ir[attr] {
        AttrKind::Symbol(path) => check_name(scope, ty, &ir[path]),
        AttrKind::Type(argument) => check_type(scope, argument),
        _ => Ok(()),
    })
}

/// A symbol inside `ty` is a parameter or an expression of the template, or else a global.
fn check_name(scope: &Scope<'_>, ty: Type, path: &[Name]) -> Verdict {
    let (ir, name, within) = (scope.ir, scope.ir.show(path[path.len() - 1]), scope.ir.show(ty));
    if let Some(binding) = binding(scope, path) {
        let is_size = matches!(ir[ty], TypeKind::Array { .. });
        require!(
            scope,
            !is_size || poly::binding_type(ir, binding) == Some(Type::INDEX),
            "uses `{name}` as a size in `{within}`, so it must be declared as an `index`";
            binding => "it is declared here"
        );
        return Ok(());
    }
    let global = scope.root.and_then(|root| scope.symbols.resolve_in(ir, root, path));
    require!(
        scope,
        global.is_some_and(|global| ir.is::<GlobalDef>(global)),
        "uses `{name}` in `{within}`, but no template parameter or global has that name"
    );
    Ok(())
}
