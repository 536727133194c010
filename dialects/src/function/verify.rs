//! The rules of definitions and returns.

use llzk_ir::{
    Attr, AttrKind, Name, OpView, Property, Scope, Type, TypeKind, TypeRule, Verdict, require,
};
use rustc_hash::FxHashSet;

use super::{ARG_NAME, CONSTRAIN, FuncDef, RES_NAME, Return, VISIBILITY};
use crate::type_rules::{VALUE, any_part, parameters};
use crate::{checks, map_operands, structs};

pub fn definition(scope: &Scope<'_>, op: FuncDef) -> Verdict {
    let ir = scope.ir;
    signature(scope, op.ty(ir), op.arg_attrs(ir), op.res_attrs(ir))?;
    let (inputs, results) = ir.signature(op.ty(ir));
    for (attributes, foreign) in [(op.arg_attrs(ir), RES_NAME), (op.res_attrs(ir), ARG_NAME)] {
        let mut all = attributes.iter().flat_map(|&all| ir.elements(all));
        require!(
            scope,
            ir.discardable_attr(op.id(), foreign).is_none()
                && all.all(|&own| ir.lookup(own, foreign).is_none()),
            "has `{foreign}` in the wrong place"
        );
    }
    let visibility = Name::read(ir, ir.discardable_attr(op.id(), VISIBILITY));
    require!(
        scope,
        ir.entry(op.body(ir)).is_some() || visibility.is_some_and(|it| &ir[it] != "public"),
        "has no body, so it must be `private`"
    );

    let Some(parent) = op.parent_struct(ir) else { return Ok(()) };
    let mut has_map = |ty| map_operands::maps_among(ir, parameters(ir, ty)).next().is_some();
    require!(
        scope,
        !inputs.iter().any(|&input| any_part(ir, input, &mut has_map)),
        "is in a struct, so the types of its arguments cannot have affine maps"
    );
    match (&ir[op.name(ir)] == CONSTRAIN, inputs, results) {
        (true, &[own, ..], []) => {
            structs::verify::is_self(scope, parent, "its first argument", own)
        }
        (true, ..) => {
            Err(scope.error("needs `@constrain` to take the struct and to return nothing"))
        }
        (false, _, &[own]) => structs::verify::is_self(scope, parent, "its result", own),
        (false, ..) => Err(scope.error("must return the struct, and nothing else")),
    }
}

/// What functions and contracts share: the type, the attributes on its parts, and the arguments of
/// the body.
pub fn signature(
    scope: &Scope<'_>,
    ty: Type,
    arg_attrs: Option<Attr>,
    res_attrs: Option<Attr>,
) -> Verdict {
    signature_of(scope, ty, arg_attrs, res_attrs, VALUE)
}

/// [`signature`], with the rule that its types obey.
pub fn signature_of(
    scope: &Scope<'_>,
    ty: Type,
    arg_attrs: Option<Attr>,
    res_attrs: Option<Attr>,
    rule: TypeRule,
) -> Verdict {
    let ir = scope.ir;
    require!(scope, matches!(ir[ty], TypeKind::Function { .. }), "needs a function type");
    let (inputs, results) = ir.signature(ty);
    for (role, types, attributes, name_key) in
        [("argument", inputs, arg_attrs, ARG_NAME), ("result", results, res_attrs, RES_NAME)]
    {
        types.iter().try_for_each(|&ty| checks::obeys(scope, "the signature's types", ty, rule))?;
        let Some(all) = attributes else { continue };
        let is_dictionary = |&own: &Attr| matches!(ir[own], AttrKind::Dictionary(_));
        require!(
            scope,
            ir.elements(all).len() == types.len() && ir.elements(all).iter().all(is_dictionary),
            "needs one dictionary of attributes for each {role}"
        );
        let mut names = FxHashSet::default();
        for &(key, value) in ir.elements(all).iter().flat_map(|&own| ir.entries(own)) {
            let key = &ir[key];
            require!(
                scope,
                key.contains('.'),
                "needs the {role} attribute {key:?} to start with a dialect's name"
            );
            if key == name_key {
                let is_name = matches!(ir[value], AttrKind::String { text, ty: None } if !ir[text].is_empty());
                require!(
                    scope,
                    is_name,
                    "needs `{key}` to be a string that is not empty and has no type"
                );
                require!(scope, names.insert(value), "has two {role}s named {}", ir.show(value));
            }
        }
    }
    checks::arguments_are(scope, ir.regions(scope.op)[0], inputs.iter().copied())
}

pub fn returned(scope: &Scope<'_>, op: Return) -> Verdict {
    let (ir, function) = (scope.ir, checks::inside::<FuncDef>(scope)?);
    let (values, results) = (op.values(ir), ir.signature(function.ty(ir)).1);
    require!(
        scope,
        values.len() == results.len(),
        "returns {} values from a function with {} results", values.len(), results.len();
        function.id() => "the function is defined here"
    );
    ir.types_of(values).zip(results).try_for_each(|(ty, &result)| checks::unify(scope, ty, result))
}
