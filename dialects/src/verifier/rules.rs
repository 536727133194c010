//! The second walk: the rules that come with traits, and each op's own.

use cranelift_entity::SecondaryMap;
use llzk_ir::{Ir, Name, OpId, Property, Scope, Symbols, Trait, Type, Verdict, require};

use super::Errors;
use crate::builtin::Module;
use crate::function::syntax::VISIBILITIES;
use crate::function::{FuncDef, PERMISSIONS, VISIBILITY};
use crate::poly::Template;
use crate::verif::Contract;
use crate::{llzk, resolve};

pub fn check(ir: &Ir, symbols: &Symbols, modules: &[OpId], errors: &mut Errors) {
    let mut walk = Walk { ir, symbols, errors, resolved_in: SecondaryMap::new() };
    for &module in modules {
        walk.op(module, Context { root: None, namespace: module, function: None });
    }
}

struct Walk<'a> {
    ir: &'a Ir,
    symbols: &'a Symbols,
    errors: &'a mut Errors,
    /// The namespace in which each type was last found to resolve.
    resolved_in: SecondaryMap<Type, Option<OpId>>,
}

#[derive(Clone, Copy)]
struct Context {
    root: Option<OpId>,
    /// The nearest op that changes what a symbol in a type means.
    namespace: OpId,
    /// The enclosing function, and which of the [`PERMISSIONS`] it has.
    function: Option<(OpId, [bool; 3])>,
}

impl Walk<'_> {
    fn op(&mut self, op: OpId, mut context: Context) {
        let ir = self.ir;
        let has_regions = !ir.def(op).regions.is_empty();
        if has_regions {
            context.enter(ir, op);
        }
        let verdict =
            self.rules(&Scope { ir, symbols: self.symbols, root: context.root, op }, &context);
        self.errors.record(verdict);
        if has_regions && !self.errors.is_full() {
            ir.children(op).for_each(|child| self.op(child, context));
        }
    }

    fn rules(&mut self, scope: &Scope<'_>, context: &Context) -> Verdict {
        let &Scope { ir, op, .. } = scope;
        for own in ir.def(op).traits {
            match own {
                Trait::WitnessGen => context.permits(scope, 0)?,
                Trait::ConstraintGen => context.permits(scope, 1)?,
                Trait::NotFieldNative if context.function.is_some() => context.permits(scope, 2)?,
                Trait::Symbol => symbol(scope)?,
                Trait::ResolvesTypes => self.types_resolve(scope, context.namespace)?,
                _ => {}
            }
        }
        require!(
            scope,
            ir.discardable_attr(op, llzk::MAIN).is_none() || ir.is::<Module>(op),
            "cannot have `llzk.main`, which belongs on a module"
        );
        ir.def(op).verify.map_or(Ok(()), |verify| verify(scope, op))
    }

    fn types_resolve(&mut self, scope: &Scope<'_>, namespace: OpId) -> Verdict {
        let &Scope { ir, op, .. } = scope;
        let declared =
            (0..ir.def(op).properties.len()).filter_map(|at| Type::read(ir, ir.property(op, at)));
        for ty in ir.types_of(ir.operands(op)).chain(ir.types_of(ir.results(op))).chain(declared) {
            if self.resolved_in[ty] != Some(namespace) {
                resolve::check_type(scope, ty)?;
                self.resolved_in[ty] = Some(namespace);
            }
        }
        Ok(())
    }
}

impl Context {
    fn enter(&mut self, ir: &Ir, op: OpId) {
        if ir.is::<Module>(op) {
            // No path leads through a module without a name.
            let outer = self.root.filter(|_| ir.symbol_name(op).is_some());
            self.root = ir.is_root(op).then_some(op).or(outer);
        }
        if ir.is::<Module>(op) || ir.is::<Template>(op) || ir.is::<Contract>(op) {
            self.namespace = op;
        }
        if let Some(function) = ir.cast::<FuncDef>(op) {
            self.function =
                Some((op, PERMISSIONS.map(|permission| function.allows(ir, permission))));
        }
    }

    fn permits(&self, scope: &Scope<'_>, permission: usize) -> Verdict {
        let error = || {
            scope.error(format_args!("must be in a function with `{}`", PERMISSIONS[permission]))
        };
        match self.function {
            Some((_, allowed)) if allowed[permission] => Ok(()),
            Some((function, _)) => {
                Err(error().note(scope.ir.span(function), "this one does not have it"))
            }
            None => Err(error()),
        }
    }
}

fn symbol(scope: &Scope<'_>) -> Verdict {
    let &Scope { ir, op, .. } = scope;
    if let Some(visibility) = ir.discardable_attr(op, VISIBILITY) {
        require!(
            scope,
            Name::read(ir, Some(visibility)).is_some_and(|text| VISIBILITIES.contains(&&ir[text])),
            "needs `{VISIBILITY}` to be one of {VISIBILITIES:?}"
        );
    }
    let Some((name, table)) = ir.symbol_name(op).zip(ir.parent(op)) else { return Ok(()) };
    require!(
        scope,
        ir.def(table).has(Trait::SymbolTable),
        "cannot be inside a `{}`",
        ir.def(table).name
    );
    let first = scope.symbols.child(table, name).unwrap_or(op);
    require!(scope, first == op, "defines `{}` again", ir.show(name); first => "the first definition is here");
    Ok(())
}
