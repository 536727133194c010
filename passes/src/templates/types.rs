//! Taking types apart, rebuilding them, and changing every type in an op.

use llzk_dialects::type_rules::{any_part, parameters};
use llzk_dialects::{llzk, poly};
use llzk_ir::{Attr, AttrKind, Ir, Name, OpId, Path, Type, TypeKind};
use rustc_hash::FxHashMap;

pub type Convert<'a> = &'a mut dyn FnMut(&mut Ir, Type) -> Type;

/// Converts the types directly inside `ty`. An array of arrays becomes one array of higher rank.
pub fn map_parts(ir: &mut Ir, ty: Type, convert: Convert<'_>) -> Type {
    let mut kind = ir[ty].clone();
    match &mut kind {
        TypeKind::Array { dims, element } => {
            *element = convert(ir, *element);
            if let TypeKind::Array { dims: inner, element: leaf } = &ir[*element] {
                (*dims, *element) = ([&dims[..], inner].concat().into(), *leaf);
            }
        }
        TypeKind::Struct { params: Some(args), .. } => {
            args.iter_mut().for_each(|arg| *arg = map_attr(ir, *arg, convert));
        }
        TypeKind::Pod { records } => records.iter_mut().for_each(|it| it.ty = convert(ir, it.ty)),
        TypeKind::Function { inputs, results } => {
            inputs.iter_mut().chain(results).for_each(|part| *part = convert(ir, *part));
        }
        _ => return ty,
    }
    ir.ty(kind)
}

/// Converts every type in `ty` from the inside out, and last `ty` itself.
pub fn rebuild(ir: &mut Ir, ty: Type, convert: Convert<'_>) -> Type {
    let ty = map_parts(ir, ty, &mut |ir, part| rebuild(ir, part, convert));
    convert(ir, ty)
}

/// Converts the types that an attribute holds.
pub fn map_attr(ir: &mut Ir, attr: Attr, convert: Convert<'_>) -> Attr {
    let kind = match &ir[attr] {
        &AttrKind::Type(ty) => AttrKind::Type(convert(ir, ty)),
        AttrKind::Array(all) => {
            AttrKind::Array(all.to_vec().iter().map(|&it| map_attr(ir, it, convert)).collect())
        }
        _ => return attr,
    };
    ir.attr(kind)
}

/// An array type with other sizes, or a struct type with other arguments.
pub fn with_parameters(ir: &mut Ir, ty: Type, all: Vec<Attr>) -> Type {
    match ir[ty] {
        _ if parameters(ir, ty) == all => ty,
        TypeKind::Array { element, .. } => ir.ty(TypeKind::Array { dims: all.into(), element }),
        TypeKind::Struct { name, .. } => struct_type(ir, name, all),
        _ => ty,
    }
}

pub fn struct_type(ir: &mut Ir, name: Path, args: Vec<Attr>) -> Type {
    ir.ty(TypeKind::Struct { name, params: (!args.is_empty()).then(|| args.into()) })
}

pub fn struct_name(ir: &Ir, ty: Type) -> Option<Path> {
    if let TypeKind::Struct { name, .. } = ir[ty] { Some(name) } else { None }
}

/// Converts the types of the values and properties of `op`, but not those of the ops inside it.
pub fn retype_op(ir: &mut Ir, op: OpId, convert: Convert<'_>) {
    for position in 0..ir.def(op).properties.len() {
        let attr = ir.property(op, position).map(|attr| map_attr(ir, attr, convert));
        ir.set_property(op, position, attr);
    }
    let mut values = smallvec::SmallVec::<[_; 4]>::from_slice(ir.results(op));
    values.extend(ir.blocks_of(op).into_iter().flat_map(|block| ir.arguments(block)).copied());
    for value in values {
        let ty = convert(ir, ir.type_of(value));
        ir.set_type(value, ty);
    }
}

/// Converts every type in a definition. Of a module, it converts only `llzk.main`.
pub fn retype(ir: &mut Ir, definition: OpId, convert: Convert<'_>) {
    if ir.is::<llzk_dialects::builtin::Module>(definition) {
        let main = ir.discardable_attr(definition, llzk::MAIN);
        let main = main.map(|main| map_attr(ir, main, convert));
        return ir.set_discardable_attr(definition, llzk::MAIN, main);
    }
    let mut known = FxHashMap::default();
    let mut once = |ir: &mut Ir, ty| *known.entry(ty).or_insert_with(|| convert(ir, ty));
    ir.descendants(definition).into_iter().for_each(|op| retype_op(ir, op, &mut once));
}

/// Every type in a definition, and every type inside those.
pub fn types_in(ir: &mut Ir, definition: OpId) -> Vec<Type> {
    let mut all = Vec::new();
    retype(ir, definition, &mut |ir, ty| {
        all.extend(parts(ir, ty));
        ty
    });
    all
}

/// `ty` and every type inside it.
pub fn parts(ir: &Ir, ty: Type) -> Vec<Type> {
    let mut all = Vec::new();
    any_part(ir, ty, &mut |part| {
        all.push(part);
        false
    });
    all
}

pub fn plain_symbol(ir: &Ir, attr: Attr) -> Option<Name> {
    match ir[attr] {
        AttrKind::Symbol(path) if ir[path].len() == 1 => Some(ir.leaf(path)),
        _ => None,
    }
}

pub fn symbol(ir: &mut Ir, name: Name) -> Attr {
    let path = ir.path(&[name]);
    ir.attr(AttrKind::Symbol(path))
}

/// The type variables and symbols in `ty`.
pub fn names_in(ir: &Ir, ty: Type) -> impl Iterator<Item = Name> {
    parts(ir, ty).into_iter().flat_map(|part| {
        let variable = if let TypeKind::Var(name) = ir[part] { Some(name) } else { None };
        parameters(ir, part).iter().filter_map(|&attr| plain_symbol(ir, attr)).chain(variable)
    })
}

/// The template parameters and expressions that a definition may be using.
pub fn names_used(ir: &mut Ir, definition: OpId) -> rustc_hash::FxHashSet<Name> {
    let types = types_in(ir, definition);
    let mut names: rustc_hash::FxHashSet<_> =
        types.into_iter().flat_map(|ty| names_in(ir, ty)).collect();
    ir.walk(definition, &mut |op| {
        let properties = (0..ir.def(op).properties.len()).filter_map(|at| ir.property(op, at));
        let attrs = properties.flat_map(|it| ir.elements(it).iter().copied().chain([it]));
        names.extend(attrs.filter_map(|attr| plain_symbol(ir, attr)));
    });
    names
}

/// Whether a parameter is declared to stand for a type.
pub fn is_type_parameter(ir: &Ir, param: poly::Param) -> bool {
    param.ty(ir).is_some_and(|ty| matches!(ir[ty], TypeKind::Var(_)))
}

/// A type that is written under the root at `prefix`, as it is written from outside.
pub fn add_prefix(ir: &mut Ir, ty: Type, prefix: &[Name]) -> Type {
    if prefix.is_empty() { ty } else { rename(ir, ty, |path| [prefix, path].concat()) }
}

/// The reverse of [`add_prefix`]. `None` if the type has a struct that the inner root cannot name.
pub fn strip_prefix(ir: &mut Ir, ty: Type, prefix: &[Name]) -> Option<Type> {
    let mut names = parts(ir, ty).into_iter().filter_map(|part| struct_name(ir, part));
    let is_inside = names.all(|name| ir[name].starts_with(prefix));
    is_inside.then(|| rename(ir, ty, |path| path[prefix.len()..].to_vec()))
}

fn rename(ir: &mut Ir, ty: Type, rename: impl Fn(&[Name]) -> Vec<Name>) -> Type {
    rebuild(ir, ty, &mut |ir, part| match ir[part].clone() {
        TypeKind::Struct { name, params } => {
            let name = ir.path(&rename(&ir[name]));
            ir.ty(TypeKind::Struct { name, params })
        }
        _ => part,
    })
}
