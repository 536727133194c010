use llzk_ir::{
    Attr, AttrKind, Ir, Name, OpId, OpView, Property, Scope, TypeKind, Verdict, require,
};

use super::{
    ApplyMap, Expr, NAME_PATTERN, Param, ReadConst, Template, Yield, binding_type, names_in,
    plain_symbol,
};
use crate::map_operands::{self, MapGroup};
use crate::type_rules::{SCALAR, any_part};
use crate::{checks, function, global, resolve};

pub fn template(scope: &Scope<'_>, op: Template) -> Verdict {
    let ir = scope.ir;
    if let Some(pattern) = ir.discardable_attr(op.id(), NAME_PATTERN) {
        let wanted = op.params(ir).count() + 1;
        require!(
            scope,
            Vec::<Name>::read(ir, Some(pattern)).is_some_and(|pieces| pieces.len() == wanted),
            "needs `{NAME_PATTERN}` to list {wanted} strings, one more than it has parameters"
        );
    }
    checks::no_arguments(scope, op)
}

pub fn param(scope: &Scope<'_>, op: Param) -> Verdict {
    op.ty(scope.ir).map_or(Ok(()), |ty| checks::obeys(scope, "its type", ty, SCALAR))?;
    hides_nothing(scope, op.name(scope.ir))
}

fn hides_nothing(scope: &Scope<'_>, name: Name) -> Verdict {
    let Some(other) = scope.root.and_then(|root| scope.symbols.child(root, name)) else {
        return Ok(());
    };
    let error =
        scope.error(format_args!("would hide `{}` of the root module", scope.ir.show(name)));
    Err(error.note(scope.ir.span(other), "that is defined here"))
}

pub fn expr(scope: &Scope<'_>, op: Expr) -> Verdict {
    let ir = scope.ir;
    hides_nothing(scope, op.name(ir))?;
    checks::no_arguments(scope, op)?;
    checks::ends_with::<Yield>(scope, ir.blocks(op.body(ir))[0])?;
    let mut leaves_template =
        |op| ir.is::<function::Call>(op) || ir.is::<global::Read>(op) || ir.is::<global::Write>(op);
    if let Some(op) = checks::find_within(ir, op.id(), &mut leaves_template) {
        return Err(Scope { op, ..*scope }.error("cannot be inside a `poly.expr`"));
    }
    let is_expr =
        |name| resolve::binding(scope, &[name]).is_some_and(|binding| ir.is::<Expr>(binding));
    match checks::find_within(ir, op.id(), &mut |op| mentions(ir, op, &is_expr)) {
        Some(user) => {
            Err(scope.error("cannot use a `poly.expr`").note(ir.span(user), "it does so here"))
        }
        None => Ok(()),
    }
}

/// Whether a plain symbol in the op's properties or result types passes a test.
fn mentions(ir: &Ir, op: OpId, test: &impl Fn(Name) -> bool) -> bool {
    let properties =
        (0..ir.def(op).properties.len()).filter_map(|position| ir.property(op, position));
    properties.filter_map(|attr: Attr| plain_symbol(ir, attr)).any(test)
        || ir
            .types_of(ir.results(op))
            .any(|ty| any_part(ir, ty, &mut |part| names_in(ir, part).any(test)))
}

pub fn read_const(scope: &Scope<'_>, op: ReadConst) -> Verdict {
    let (ir, name) = (scope.ir, scope.ir.show(op.name(scope.ir)));
    let Some(template) = resolve::template(scope) else {
        return Err(scope.error("must be inside a template, or a contract for something in one"));
    };
    let Some(binding) = resolve::binding(scope, &ir[op.name(ir)]) else {
        let error = scope.error(format_args!("finds no parameter or expression `{name}`"));
        return Err(error.note(ir.span(template.id()), "in this template"));
    };
    let Some(declared) = binding_type(ir, binding) else { return Ok(()) };
    require!(
        scope,
        !matches!(ir[declared], TypeKind::Var(_)),
        "cannot read `{name}`, which is a type"
    );
    checks::has_type(scope, "the result", ir.type_of(op.result(ir)), declared)
}

pub fn apply_map(scope: &Scope<'_>, op: ApplyMap) -> Verdict {
    let ir = scope.ir;
    let AttrKind::AffineMap(map) = &ir[op.map(ir)] else {
        return Err(scope.error("needs an affine map"));
    };
    require!(scope, map.results.len() == 1, "needs a map with 1 result, not {}", map.results.len());
    let split = usize::try_from(op.num_dims(ir))
        .ok()
        .and_then(|at| op.map_operands(ir).split_at_checked(at));
    let (dims, symbols) =
        split.ok_or_else(|| scope.error("has fewer operands than `numDims` says"))?;
    map_operands::check_group(scope, MapGroup { dims, symbols }, map)
}
