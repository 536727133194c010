//! Splitting declarations: the signatures of functions, and members.

use std::rc::Rc;

use llzk_dialects::function::{ARG_NAME, FuncDef, RES_NAME};
use llzk_dialects::llzk;
use llzk_dialects::structs::Member;
use llzk_dialects::type_rules::all_leaves;
use llzk_ir::{Attr, Builder, Ir, Name, OpView, Property, Type, TypeKind};

use super::{Layout, Leaf};
use crate::support::symbols::Namespace;

/// For each value in a list, its layout if it is split.
pub(crate) type Positions = [Option<Rc<Layout>>];

pub(crate) struct Signature {
    pub inputs: Box<Positions>,
    pub results: Box<Positions>,
}

impl Signature {
    /// Changes the function's type and attributes, but not its body.
    pub(super) fn declare(&self, ir: &mut Ir, function: FuncDef) {
        let (inputs, results) = ir.signature(function.ty(ir));
        let (inputs, results) = (types(inputs, &self.inputs), types(results, &self.results));
        let ty = ir.function_type(&inputs, &results);
        ir.set(function.id(), "function_type", ty);
        let arguments =
            function.arg_attrs(ir).map(|all| attributes(ir, all, &self.inputs, ARG_NAME));
        ir.set(function.id(), "arg_attrs", arguments.filter(|all| !all.is_empty()));
        let results =
            function.res_attrs(ir).map(|all| attributes(ir, all, &self.results, RES_NAME));
        ir.set(function.id(), "res_attrs", results.filter(|all| !all.is_empty()));
    }
}

fn types(old: &[Type], positions: &Positions) -> Vec<Type> {
    let mut new = Vec::new();
    for (&ty, layout) in old.iter().zip(positions) {
        match layout {
            Some(layout) => new.extend(layout.types()),
            None => new.push(ty),
        }
    }
    new
}

/// Each leaf gets the attributes of the whole, with its path added to the name under `key`.
fn attributes(ir: &mut Ir, all: Attr, positions: &Positions, key: &str) -> Vec<Attr> {
    let old = ir.elements(all).to_vec();
    let name_in = |ir: &Ir, own| Name::read(ir, ir.lookup(own, key));
    let mut names = Namespace::new(old.iter().filter_map(|&own| name_in(ir, own)));
    let (mut new, key) = (Vec::new(), ir.name(key));
    for (own, layout) in old.into_iter().zip(positions) {
        let Some((layout, name)) = layout.as_ref().zip(name_in(ir, own)) else {
            new.extend(std::iter::repeat_n(own, layout.as_ref().map_or(1, |it| it.leaves.len())));
            continue;
        };
        for leaf in &layout.leaves {
            let name = names.fresh(ir, &format!("{}{}", &ir[name], leaf.path)).write(ir);
            let others = ir.entries(own).iter().copied().filter(|entry| entry.0 != key);
            let entries = others.chain(name.map(|name| (key, name))).collect();
            new.push(ir.dictionary(entries));
        }
    }
    new
}

/// Puts one member for each leaf in the place of `member`, so that wires keep their order. A leaf
/// is public only if all the way to it is.
pub(crate) fn split_member(
    ir: &mut Ir,
    member: Member,
    layout: &Layout,
    names: &mut Namespace,
    is_main: bool,
    suffix: impl Fn(&Ir, &Leaf) -> String,
) -> Vec<Name> {
    let mut new = Vec::new();
    for leaf in &layout.leaves {
        let name = match (ir[member.name(ir)].to_owned(), suffix(ir, leaf)) {
            (stem, suffix) if suffix.is_empty() => names.numbered(ir, &stem),
            (stem, suffix) => names.fresh(ir, &(stem + &suffix)),
        };
        let model = leaf.member.unwrap_or(member);
        let op = Builder::before(ir, member.id()).clone_op(model.id(), &mut Default::default());
        ir.set(op, "sym_name", name);
        ir.set(op, "type", leaf.ty);
        ir.set(op, "signal", model.signal(ir) && !leaf.is_shape(ir));
        let has_wires = |ty| matches!(ir[ty], TypeKind::Felt { .. } | TypeKind::Struct { .. });
        if !member.is_public(ir) || (is_main && !all_leaves(ir, leaf.ty, &has_wires)) {
            ir.set_discardable_attr(op, llzk::PUB, None);
        }
        new.push(name);
    }
    ir.detach(member.id());
    new
}
