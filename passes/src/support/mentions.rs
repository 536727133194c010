//! Every symbol that an op names, parameters and members included.

use llzk_ir::{Attr, AttrKind, Ir, Name, OpId, Type, TypeKind};

use super::symbols::member_name;

/// The paths in the types of an op's operands and results, and in its attributes. That of a member
/// starts with its struct's.
pub fn mentions(ir: &Ir, op: OpId) -> Vec<Vec<Name>> {
    let mut paths = Vec::new();
    let values = ir.operands(op).iter().chain(ir.results(op));
    values.for_each(|&value| in_type(ir, ir.type_of(value), &mut paths));
    let mut properties = 0..ir.def(op).properties.len();
    if let Some(member) = member_name(ir, op) {
        if let TypeKind::Struct { name, .. } = ir[ir.type_of(ir.operands(op)[0])] {
            paths.push([&ir[name], &[member][..]].concat());
        }
        properties.next();
    }
    let attrs = properties.filter_map(|position| ir.property(op, position));
    attrs
        .chain(ir.discardable(op).iter().map(|&(_, attr)| attr))
        .for_each(|it| in_attr(ir, it, &mut paths));
    paths
}

fn in_type(ir: &Ir, ty: Type, paths: &mut Vec<Vec<Name>>) {
    match &ir[ty] {
        TypeKind::Var(name) => paths.push(vec![*name]),
        TypeKind::Struct { name, params } => {
            paths.push(ir[*name].to_vec());
            params.iter().flatten().for_each(|&param| in_attr(ir, param, paths));
        }
        TypeKind::Array { dims, element } => {
            in_type(ir, *element, paths);
            dims.iter().for_each(|&dim| in_attr(ir, dim, paths));
        }
        TypeKind::Pod { records } => records.iter().for_each(|it| in_type(ir, it.ty, paths)),
        TypeKind::Function { inputs, results } => {
            inputs.iter().chain(results).for_each(|&ty| in_type(ir, ty, paths));
        }
        _ => {}
    }
}

fn in_attr(ir: &Ir, attr: Attr, paths: &mut Vec<Vec<Name>>) {
    match &ir[attr] {
        AttrKind::Symbol(path) => paths.push(ir[*path].to_vec()),
        AttrKind::Type(ty) => in_type(ir, *ty, paths),
        AttrKind::Array(items) => items.iter().for_each(|&item| in_attr(ir, item, paths)),
        AttrKind::Dictionary(entries) => entries.iter().for_each(|&(_, it)| in_attr(ir, it, paths)),
        _ => {}
    }
}
