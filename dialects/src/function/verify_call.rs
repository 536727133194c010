//! The rules of calls, most of which `verif.include` shares.

use llzk_ir::{Attr, AttrKind, Name, OpId, OpView, Scope, Type, TypeKind, Value, Verdict, require};

use super::{
    ALLOW_CONSTRAINT, ALLOW_WITNESS, COMPUTE, CONSTRAIN, Call, FuncDef, PERMISSIONS, PRODUCT,
};
use crate::map_operands;
use crate::poly::{self, Param, Template};
use crate::resolve::{self, Found};
use crate::type_rules::{any_part, parameters};
use crate::unify::{Side, Unifier, types_unify};

pub fn call(scope: &Scope<'_>, op: Call) -> Verdict {
    let ir = scope.ir;
    let path = &ir[op.callee(ir)];
    if let &[parameter, function] = path
        && resolve::binding(scope, &[parameter]).is_some_and(|binding| ir.is::<Param>(binding))
    {
        return call_through_parameter(scope, op, parameter, &ir[function]);
    }
    let Found { symbol: callee, prefix } = resolve::symbol::<FuncDef>(scope, op.callee(ir))?;
    caller_allows(scope, |permission| callee.allows(ir, permission))?;
    let site =
        Site { args: op.args(ir), results: op.results(ir), template_args: op.template_args(ir) };
    site.check(scope, Found { symbol: callee.id(), prefix }, callee.ty(ir))?;
    let made = op.results(ir).first().filter(|_| callee.parent_struct(ir).is_some());
    let arguments = made.map_or(&[][..], |&instance| parameters(ir, ir.type_of(instance)));
    map_operands::check(scope, map_operands::maps_among(ir, arguments))
}

/// A call such as `@T::@compute`, where the struct `@T` is not known yet.
fn call_through_parameter(scope: &Scope<'_>, op: Call, parameter: Name, function: &str) -> Verdict {
    let ir = scope.ir;
    let instance = match (function, op.args(ir), op.results(ir)) {
        (COMPUTE | PRODUCT, _, &[instance]) | (CONSTRAIN, &[instance, ..], []) => instance,
        (COMPUTE | PRODUCT, ..) => {
            return Err(scope.error("must have the struct as its one result"));
        }
        (CONSTRAIN, ..) => return Err(scope.error("must pass the struct, and have no result")),
        _ => {
            return Err(
                scope.error("can call only `@compute`, `@constrain` or `@product` of a parameter")
            );
        }
    };
    let ty = ir.type_of(instance);
    require!(
        scope,
        ir[ty] == TypeKind::Var(parameter),
        "needs the struct to be `!poly.tvar<{}>`, not `{}`",
        ir.show(parameter),
        ir.show(ty)
    );
    caller_allows(scope, |permission| match permission {
        ALLOW_WITNESS => function != CONSTRAIN,
        ALLOW_CONSTRAINT => function != COMPUTE,
        _ => false,
    })?;
    require!(
        scope,
        op.template_args(ir).is_none_or(|args| ir.elements(args).is_empty()),
        "{NO_TEMPLATE}"
    );
    let groups = map_operands::check_groups(scope)?;
    require!(
        scope,
        groups == 0 || function != CONSTRAIN,
        "cannot give map operands to `@constrain`"
    );
    Ok(())
}

const NO_TEMPLATE: &str =
    "can give template arguments only to a free function or contract in a template";

fn caller_allows(scope: &Scope<'_>, is_needed: impl Fn(&str) -> bool) -> Verdict {
    let Some(caller) = scope.ir.enclosing::<FuncDef>(scope.op) else { return Ok(()) };
    for permission in PERMISSIONS {
        require!(
            scope,
            !is_needed(permission) || caller.allows(scope.ir, permission),
            "calls a function with `{permission}` from one without";
            caller.id() => "the caller is defined here"
        );
    }
    Ok(())
}

/// What a call passes and receives.
pub struct Site<'a> {
    pub args: &'a [Value],
    pub results: &'a [Value],
    pub template_args: Option<Attr>,
}

impl Site<'_> {
    /// `signature` is the callee's function type.
    pub fn check<'a>(&self, scope: &Scope<'a>, found: Found<'a, OpId>, signature: Type) -> Verdict {
        let (ir, callee) = (scope.ir, found.symbol);
        let explicit = self.template_args.map_or(&[][..], |args| ir.elements(args));
        let mut unifier = found.unifier(ir);
        if !explicit.is_empty() {
            unifier = unifier.recording();
        }
        let (inputs, outputs) = ir.signature(signature);
        for (role, values, wanted) in
            [("argument", self.args, inputs), ("result", self.results, outputs)]
        {
            require!(
                scope,
                values.len() == wanted.len(),
                "has {} {role}s, but the callee has {}", values.len(), wanted.len();
                callee => "the callee is defined here"
            );
            for (position, (ty, &wanted)) in ir.types_of(values).zip(wanted).enumerate() {
                require!(
                    scope,
                    unifier.types(ty, wanted),
                    "needs {role} #{position} to be `{}`, not `{}`", ir.show(wanted), ir.show(ty);
                    callee => "the callee is defined here"
                );
            }
        }

        let Some(template) = ir.parent(callee).and_then(|parent| ir.cast::<Template>(parent))
        else {
            require!(scope, explicit.is_empty(), "{NO_TEMPLATE}");
            return Ok(());
        };
        if explicit.is_empty() {
            return resolve::params(scope, callee)
                .try_for_each(|param| is_inferable(scope, param, signature));
        }
        let (given, wanted) = (explicit.len(), resolve::params(scope, callee).count());
        require!(
            scope,
            given == wanted,
            "has {given} template arguments, but the callee takes {wanted}";
            template.id() => "its template is defined here"
        );
        resolve::params(scope, callee)
            .zip(explicit)
            .try_for_each(|(param, &arg)| suits(scope, &unifier, param, arg))
    }
}

fn is_inferable(scope: &Scope<'_>, param: Param, signature: Type) -> Verdict {
    let (ir, name) = (scope.ir, param.name(scope.ir));
    require!(
        scope,
        any_part(ir, signature, &mut |part| poly::names_in(ir, part).any(|used| used == name)),
        "needs template arguments, because the callee's signature does not mention `{}`", ir.show(name);
        param.id() => "it is declared here"
    );
    Ok(())
}

fn suits(scope: &Scope<'_>, unifier: &Unifier<'_>, param: Param, arg: Attr) -> Verdict {
    let (ir, name, declared) = (scope.ir, param.name(scope.ir), param.ty(scope.ir));
    let is_type = declared.is_some_and(|ty| matches!(ir[ty], TypeKind::Var(_)));
    let fits = match (&ir[arg], declared) {
        _ if arg == Attr::WILDCARD => is_type,
        (_, None) => true,
        (&AttrKind::Symbol(path), Some(declared)) => resolve::binding(scope, &ir[path])
            .is_some_and(|binding| {
                poly::binding_type(ir, binding).is_none_or(|ty| types_unify(ir, ty, declared))
            }),
        (AttrKind::Type(_), _) => is_type,
        (AttrKind::Integer { .. }, _) => !is_type,
        (AttrKind::Felt { .. }, Some(declared)) => matches!(ir[declared], TypeKind::Felt { .. }),
        _ => false,
    };
    let (shown, of) = (ir.show(arg), ir.show(name));
    require!(scope, fits, "cannot give `{shown}` to the parameter `{of}`"; param.id() => "it is declared here");
    require!(
        scope,
        arg == Attr::WILDCARD
            || unifier.binding(Side::Right, name).is_none_or(|it| unifier.agrees(arg, it)),
        "gives `{shown}` to the parameter `{of}`, but its types say otherwise"
    );
    Ok(())
}
