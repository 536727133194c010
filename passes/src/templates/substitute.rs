//! Putting arguments in place of the parameters that a definition uses.

use llzk_dialects::type_rules::{ARRAY, parameters};
use llzk_dialects::{array, function, poly, structs};
use llzk_ir::{Attr, AttrKind, Builder, Ir, Name, OpId, OpView, Sizes, Type, TypeKind, match_op};
use rustc_hash::FxHashMap;

use super::calls::Site;
use super::definitions::set_property;
use super::types::{plain_symbol, rebuild, retype, struct_name, with_parameters};
use crate::support::fold;

/// The number or type that each of some parameters and expressions stands for.
pub type Bindings = FxHashMap<Name, Attr>;

pub fn substitute_type(ir: &mut Ir, ty: Type, bindings: &Bindings) -> Type {
    rebuild(ir, ty, &mut |ir, part| {
        if let TypeKind::Var(name) = ir[part] {
            return bound_type(ir, name, bindings).unwrap_or(part);
        }
        let convert = if (ARRAY.accepts)(ir, part) { substitute_size } else { substitute_attr };
        let all = parameters(ir, part).to_vec().into_iter().map(|it| convert(ir, it, bindings));
        let all = all.collect();
        with_parameters(ir, part, all)
    })
}

fn bound_type(ir: &Ir, name: Name, bindings: &Bindings) -> Option<Type> {
    if let AttrKind::Type(ty) = ir[*bindings.get(&name)?] { Some(ty) } else { None }
}

fn substitute_attr(ir: &mut Ir, attr: Attr, bindings: &Bindings) -> Attr {
    plain_symbol(ir, attr).and_then(|name| bindings.get(&name).copied()).unwrap_or(attr)
}

/// An argument that can be no size leaves the parameter in place, for the verifier to name.
fn substitute_size(ir: &mut Ir, attr: Attr, bindings: &Bindings) -> Attr {
    let size = substitute_attr(ir, attr, bindings);
    match ir[size] {
        _ if size == attr => attr,
        AttrKind::Symbol(_) | AttrKind::AffineMap(_) => size,
        _ => as_constant(ir, size, Type::INDEX).unwrap_or(attr),
    }
}

/// A template argument as `poly.read_const` gives it.
fn as_constant(ir: &mut Ir, arg: Attr, ty: Type) -> Option<Attr> {
    let number = fold::number(ir, arg)?.clone();
    match ir[ty] {
        TypeKind::Felt { .. } => Some(fold::attribute(ir, number, ty)),
        TypeKind::Index => Some(ir.index_attr(number.try_into().ok()?)),
        TypeKind::Integer { .. } => Some(ir.bool_attr(number != 0.into())),
        _ => None,
    }
}

/// Rewrites a definition so that it mentions none of the bound names.
pub fn substitute(ir: &mut Ir, definition: OpId, bindings: &Bindings) {
    retype(ir, definition, &mut |ir, ty| substitute_type(ir, ty, bindings));
    for op in ir.descendants(definition) {
        if let Some(site) = Site::new(ir, op) {
            let args = site.template_args(ir).to_vec().into_iter();
            let args = args.map(|arg| substitute_attr(ir, arg, bindings)).collect();
            site.set_template_args(ir, args);
        }
        match_op!(ir, op, {
            poly::ReadConst(read) => _ = read_argument(ir, read, bindings),
            function::Call(call) => call_through_parameter(ir, call, bindings),
            structs::Read(read) => {
                let offset = read.table_offset(ir).map(|it| substitute_size(ir, it, bindings));
                set_property(ir, op, "tableOffset", offset);
            },
            _ => spread_rows(ir, op),
        });
    }
}

/// Erases `old`, whose results `new` takes over.
fn supersede(ir: &mut Ir, old: OpId, new: OpId) {
    let results = ir.results(old).to_vec();
    ir.set_results(new, &results);
    ir.detach(old);
}

fn read_argument(ir: &mut Ir, read: poly::ReadConst, bindings: &Bindings) -> Option<()> {
    let (arg, ty) = (*bindings.get(&ir.leaf(read.name(ir)))?, ir.type_of(read.result(ir)));
    let is_generic = matches!(ir[ty], TypeKind::Var(_));
    let constant = as_constant(ir, arg, if is_generic { ir.attr_type(arg)? } else { ty })?;
    let mut builder = Builder::before(ir, read.id());
    let mut value = fold::build(&mut builder, constant);
    if is_generic {
        value = poly::UnifiableCast::build(&mut builder, value, ty).result(builder.ir);
    }
    supersede(ir, read.id(), ir.defining_op(value)?);
    Some(())
}

/// `@T::@compute` becomes a call to the struct that `@T` stands for.
fn call_through_parameter(ir: &mut Ir, call: function::Call, bindings: &Bindings) {
    if let [parameter, function] = ir[call.callee(ir)]
        && let Some(name) = bound_type(ir, parameter, bindings).and_then(|ty| struct_name(ir, ty))
    {
        let callee = ir.path(&[&ir[name], &[function][..]].concat());
        set_property(ir, call.id(), "callee", callee);
    }
}

/// Where an array's element has become an array, the ops on elements become ops on sub-arrays.
fn spread_rows(ir: &mut Ir, op: OpId) {
    let is_row = |value| (ARRAY.accepts)(ir, ir.type_of(value));
    let new = match_op!(ir, op, {
        array::Read(read) => is_row(read.result(ir)).then(|| {
            (array::Extract::def(), vec![vec![read.array(ir)], read.indices(ir).to_vec()])
        }),
        array::Write(write) => is_row(write.value(ir)).then(|| {
            let indices = write.indices(ir).to_vec();
            (array::Insert::def(), vec![vec![write.array(ir)], indices, vec![write.value(ir)]])
        }),
        array::New(new) => {
            if new.elements(ir).first().is_some_and(|&first| is_row(first)) {
                fill_by_rows(ir, new);
            }
            None
        },
        _ => None,
    });
    if let Some((def, operands)) = new {
        let operands: Vec<_> = operands.iter().map(Vec::as_slice).collect();
        let results: Vec<_> = ir.types_of(ir.results(op)).collect();
        let new = Builder::before(ir, op).build(def, &operands, &[], &[&results]);
        supersede(ir, op, new);
    }
}

fn fill_by_rows(ir: &mut Ir, old: array::New) {
    let (array, rows) = (old.result(ir), old.elements(ir).to_vec());
    let [all, inner] = [array, rows[0]].map(|value| parameters(ir, ir.type_of(value)));
    let outer = all[..all.len() - inner.len()].iter().filter_map(|&size| ir.integer(size));
    let (sizes, ty): (Vec<_>, _) = (outer.collect(), ir.type_of(array));
    let builder = &mut Builder::before(ir, old.id());
    let new = array::New::build(builder, &[], &[], Sizes::new(), Sizes::new(), ty);
    for (position, row) in rows.into_iter().enumerate() {
        let indices = fold::build_indices(builder, position, &sizes);
        array::Insert::build(builder, array, &indices, row);
    }
    supersede(ir, old.id(), new.id());
}
