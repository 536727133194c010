//! `llzk-pod-to-scalar`: a pod becomes its records, and an array of pods one array for each record.
//!
//! A pod that is read from an array stays that array's element: its records are read and written in
//! the arrays, at its indices. An array of pods cannot be rebuilt from its parts in general. So if
//! one pod is stuck, every pod with the same record names stays, with those inside and around it.

use std::rc::Rc;

use llzk_dialects::function::FuncDef;
use llzk_dialects::map_operands::maps_among;
use llzk_dialects::type_rules::{any_part, parameters};
use llzk_dialects::{arith, array, constrain, llzk, pod, poly};
use llzk_ir::{
    Attr, Builder, Diagnostic, Ir, Name, OpId, OpView, Span, Symbols, Type, TypeKind, Value,
};
use rustc_hash::FxHashSet;

use super::survey::{Declarations, Layouts, Survey, carry_out, types_in};
use super::{Layout, Leaf};
use crate::support::carried;
use crate::support::conditions::Rewrite;
use crate::support::fold::{self, Folder};
use crate::support::objects::{Objects, element_read};
use crate::support::symbols::{main_structs, outputs};
use crate::templates::InferTypeVariables;
use crate::{Context, Outcome, Pass, cleanup, lower, pass};

/// An element that lives through more writes to its array is not examined, and stays whole.
const MOST_WRITES: usize = 1024;

pass! {
    /// Replaces pods by their records, and each array of pods by one array for each record.
    ///
    /// The record `@x` of a member `@p` becomes the member `@p_x`, and that of an argument named `p`
    /// becomes `p.x`. Where no record would keep an array's sizes, an array of `none` called `shape`
    /// does. Pods that cannot be split stay, with a warning. Among them are arrays of pods in main's
    /// inputs and outputs, whose wires would change order. If a pod is cast to or from a type
    /// variable, `llzk-infer-tvar` runs first.
    ///
    /// A `constrain.in` on pods becomes an equality at an `llzk.nondet` index. `llzk build` cannot
    /// supply that index, so in a module with `llzk.main` those pods stay.
    PodToScalar = "llzk-pod-to-scalar" {}
    run: run
}

fn run(_: &PodToScalar, context: &mut Context<'_>) -> Outcome {
    if !types_in(context.ir, context.target).iter().any(|&ty| kind_of(context.ir, ty).is_some()) {
        return Ok(());
    }
    if casts_pods_to_variables(context.ir, context.target) {
        InferTypeVariables {}.apply(context)?;
    }
    let (folder, symbols) = (Folder::new(context.ir, context.module), context.symbols());
    let (ir, root) = (&mut *context.ir, context.target);
    lower::lower_quantifiers(ir, root, |ir, op| {
        kind_of(ir, ir.type_of(ir.operands(op)[0])).is_some()
    });
    if main_structs(ir, &symbols, root).is_empty() {
        ir.descendants(root).into_iter().for_each(|op| _ = choose_member(ir, op));
    }
    cleanup::tidy(ir, root, &folder, &symbols);

    let (types, mut kept) = (types_in(ir, root), FxHashSet::default());
    let mut stuck = interleaved_interface(ir, &symbols, root);
    let decided = loop {
        for (ty, span, why) in stuck {
            if kept.insert(kind_of(ir, ty).unwrap_or_default()) {
                let message = format!("`{}` is not split, because {why}", ir.show(ty));
                context.warnings.push(Diagnostic::warning(span, message));
            }
        }
        spread(ir, &types, &mut kept);
        let mut layouts = Layouts::default();
        for &ty in &types {
            if kind_of(ir, ty).is_some_and(|kind| !kept.contains(&kind)) {
                layout(ir, ty, &mut layouts);
            }
        }
        let mut survey = Survey::new(ir, &symbols, root, layouts, Declarations::Split);
        examine_elements(ir, root, &mut survey);
        if survey.stuck.is_empty() {
            break (survey.plan, survey.members);
        }
        let why = "this one is used in a way that needs it whole";
        stuck = survey.stuck.iter().map(|&it| (ir.type_of(it), span_of(ir, it), why)).collect();
    };
    carry_out(ir, &symbols, root, decided, |_, leaf| leaf.path.replace('.', "_"));
    let symbols = context.symbols();
    cleanup::tidy(context.ir, root, &folder, &symbols);
    Ok(())
}

fn casts_pods_to_variables(ir: &Ir, root: OpId) -> bool {
    let casts =
        ir.descendants(root).into_iter().filter_map(|op| ir.cast::<poly::UnifiableCast>(op));
    let has_pods = |value| kind_of(ir, ir.type_of(value)).is_some();
    casts.into_iter().any(|cast| has_pods(cast.input(ir)) != has_pods(cast.result(ir)))
}

/// Turns a `constrain.in` on pods into an equality with the element that the prover chooses.
fn choose_member(ir: &mut Ir, op: OpId) -> Option<()> {
    let contains = ir.cast::<constrain::EmitIn>(op)?;
    let (set, member) = (contains.lhs(ir), contains.rhs(ir));
    let (set_type, member_type) = (ir.type_of(set), ir.type_of(member));
    kind_of(ir, set_type).or(kind_of(ir, member_type))?;
    let depth = parameters(ir, set_type).len().checked_sub(parameters(ir, member_type).len())?;
    let part_type = array::selected_type(ir, set_type, depth)?;
    let builder = &mut Builder::before(ir, op);
    let mut choose_index = |dim| {
        let index = llzk::NonDet::build(builder, Type::INDEX).result(builder.ir);
        let dim = fold::build_number(builder, dim, Type::INDEX);
        let size = array::Len::build(builder, set, dim).result(builder.ir);
        let is_inside =
            arith::CmpI::build(builder, index, size, arith::Predicate::Ult).result(builder.ir);
        let holds = fold::build_number(builder, 1, Type::I1);
        constrain::EmitEq::build(builder, is_inside, holds);
        index
    };
    let indices: Vec<Value> = (0..depth as i64).map(&mut choose_index).collect();
    let chosen = array::build_part(builder, set, &indices, part_type);
    constrain::EmitEq::build(builder, chosen, member);
    ir.detach(op);
    Some(())
}

fn span_of(ir: &Ir, value: Value) -> Span {
    let owner = || Some(ir.owner(ir.region_of(carried::defining_block(ir, value)?)));
    ir.defining_op(value).or_else(owner).map_or(Span::UNKNOWN, |op| ir.span(op))
}

/// The record names of a pod, or of an array's pods. Types that unify have the same.
fn kind_of(ir: &Ir, ty: Type) -> Option<Vec<Name>> {
    let TypeKind::Pod { records } = &ir[array::element_type(ir, ty)] else { return None };
    Some(records.iter().map(|record| record.name).collect())
}

/// Adds the kinds that are inside or around a kept one.
fn spread(ir: &Ir, types: &[Type], kept: &mut FxHashSet<Vec<Name>>) {
    let mut known = 0;
    while known != kept.len() {
        known = kept.len();
        for &ty in types.iter().filter(|&&ty| kind_of(ir, ty).is_some()) {
            let mut kinds = Vec::new();
            any_part(ir, ty, &mut |part| {
                kinds.extend(kind_of(ir, part));
                false
            });
            if kinds.iter().any(|kind| kept.contains(kind)) {
                kept.extend(kinds);
            }
        }
    }
}

/// The arrays in main's interface whose pods have several wires.
fn interleaved_interface(
    ir: &mut Ir,
    symbols: &Symbols,
    root: OpId,
) -> Vec<(Type, Span, &'static str)> {
    let mut declared: Vec<(OpId, Type)> =
        outputs(ir, symbols, root).into_iter().map(|member| (member.id(), member.ty(ir))).collect();
    for main in main_structs(ir, symbols, root) {
        for function in ir.children(main.id()).filter_map(|op| ir.cast::<FuncDef>(op)) {
            declared.extend(ir.signature(function.ty(ir)).0.iter().map(|&ty| (function.id(), ty)));
        }
    }
    declared.sort_by_key(|&(op, _)| op);
    let mut found = Vec::new();
    for (op, ty) in declared {
        any_part(ir, ty, &mut |part| {
            if matches!(ir[part], TypeKind::Array { .. }) && leaf_count(ir, part) != 1 {
                found.push((part, ir.span(op), "main's wires would change their order"));
            }
            false
        });
    }
    found
}

fn leaf_count(ir: &Ir, ty: Type) -> usize {
    match &ir[array::element_type(ir, ty)] {
        TypeKind::Pod { records } => records.iter().map(|record| leaf_count(ir, record.ty)).sum(),
        _ => 1,
    }
}

/// Adds the layouts of `ty` and of the types inside it. `None` if it has no pod.
fn layout(ir: &mut Ir, ty: Type, layouts: &mut Layouts) -> Option<Rc<Layout>> {
    if let Some(known) = layouts.get(&ty) {
        return Some(Rc::clone(known));
    }
    let made = match ir[ty].clone() {
        TypeKind::Pod { records } => {
            let (mut made, mut maps) = (Layout::default(), 0);
            for record in records {
                let (inner, first) = (layout(ir, record.ty, layouts), made.leaves.len());
                let own = [Leaf {
                    maps: 0..map_count(ir, record.ty),
                    ..Leaf::new(record.ty, String::new())
                }];
                for leaf in inner.as_ref().map_or(&own[..], |inner| &inner.leaves) {
                    let path = format!(".{}{}", &ir[record.name], leaf.path);
                    let maps = maps + leaf.maps.start..maps + leaf.maps.end;
                    made.leaves.push(Leaf { path, maps, ..leaf.clone() });
                }
                made.entries.insert(record.name, first..made.leaves.len());
                made.nested.extend(inner.map(|_| record.name));
                maps += map_count(ir, record.ty);
            }
            made
        }
        TypeKind::Array { dims, element } => {
            let element = layout(ir, element, layouts)?;
            parallel_arrays(ir, &dims, &element)
        }
        _ => return None,
    };
    Some(Rc::clone(layouts.entry(ty).or_insert(Rc::new(made))))
}

fn parallel_arrays(ir: &mut Ir, outer: &[Attr], element: &Layout) -> Layout {
    let maps = 0..maps_among(ir, outer).count();
    let is_open = !maps.is_empty() || outer.contains(&Attr::WILDCARD);
    let scalars = element.types().filter(|&ty| !matches!(ir[ty], TypeKind::Array { .. })).count();
    let needs_shape = element.leaves.is_empty() || (is_open && scalars != 1);
    let shape = needs_shape.then(|| Leaf::new(ir.ty(TypeKind::None), ".shape".into()));
    let widen = |leaf: &Leaf| {
        let inner = if let TypeKind::Array { dims, .. } = &ir[leaf.ty] { &dims[..] } else { &[] };
        let (dims, element) = ([outer, inner].concat().into(), array::element_type(ir, leaf.ty));
        Leaf { ty: ir.ty(TypeKind::Array { dims, element }), maps: maps.clone(), ..leaf.clone() }
    };
    let leaves = element.leaves.iter().chain(&shape).map(widen).collect();
    Layout { leaves, is_parallel: true, ..Layout::default() }
}

/// How many groups of map operands `pod.new` has for a record.
fn map_count(ir: &Ir, ty: Type) -> usize {
    match &ir[ty] {
        TypeKind::Pod { records } => records.iter().map(|record| map_count(ir, record.ty)).sum(),
        _ => maps_among(ir, parameters(ir, ty)).count(),
    }
}

/// A pod read from an array can be a copy if it does not change while it is in use. Otherwise it
/// must stay the array's element, which it stops being if another pod is stored there.
fn examine_elements(ir: &Ir, root: OpId, survey: &mut Survey<'_>) {
    let Survey { objects, conditions, plan, stuck, .. } = survey;
    ir.walk(root, &mut |op| {
        // An element that is no copy is looked up in the arrays again at each use.
        let is_moved = |element: &&Value| {
            element_read(ir, **element).is_some_and(|read| {
                plan.values.contains(*element)
                    && !plan.snapshots.contains(*element)
                    && conditions.may_lose(ir, Rewrite::Move { op: read.id(), to: op })
            })
        };
        stuck.extend(ir.operands(op).iter().filter(is_moved));

        let read = ir.cast::<array::Read>(op).filter(|it| plan.values.contains(&it.result(ir)));
        let Some((read, element)) = read.map(|read| (read, read.result(ir))) else { return };
        let mut writes = objects.writes(element, objects.life(element)).take(MOST_WRITES);
        let is_choice = conditions.may_lose(ir, Rewrite::Unalias(element))
            && writes.any(|write| !ir.is::<pod::Write>(write));
        match exposure(ir, objects, read) {
            (_, false) if !is_choice => _ = plan.snapshots.insert(element),
            (false, true) if !is_choice => {}
            _ => stuck.push(element),
        }
    });
}

/// Whether the element may be replaced, and whether it may be written, while it is in use.
fn exposure(ir: &Ir, objects: &Objects, read: array::Read) -> (bool, bool) {
    let (element, indices) = (read.result(ir), read.indices(ir));
    let is_elsewhere = |others: &[Value]| {
        let constants = |values: (&Value, &Value)| {
            fold::integer(ir, *values.0).zip(fold::integer(ir, *values.1))
        };
        indices.iter().zip(others).filter_map(constants).any(|(own, other)| own != other)
    };
    let (mut is_replaced, mut is_written) = (false, false);
    for (count, write) in objects.writes(element, objects.life(element)).enumerate() {
        let (target, stored) = (ir.operands(write)[0], ir.operands(write).last().copied());
        if count == MOST_WRITES {
            return (true, true);
        } else if ir.is::<pod::Write>(write) {
            is_written |= !element_read(ir, target).is_some_and(|it| is_elsewhere(it.indices(ir)));
        } else {
            let at = ir.operand_group(write, 1);
            let is_write_back = stored.and_then(|it| element_read(ir, it)).is_some_and(|source| {
                source.array(ir) == target && (source == read || source.indices(ir) == at)
            });
            is_replaced |= !is_write_back && !is_elsewhere(at);
        }
    }
    (is_replaced, is_written)
}
