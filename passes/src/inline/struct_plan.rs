//! Deciding which subcomponents to inline.

use llzk_dialects::function::{COMPUTE, FuncDef};
use llzk_dialects::poly::Template;
use llzk_dialects::structs::{self, Member, StructDef};
use llzk_dialects::{array, felt};
use llzk_eval::InlineFeatures;
use llzk_ir::{Ir, OpId, OpView, Symbols, Trait, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::features::Measures;
use super::instances::Classes;
use super::{Decision, only_block};
use crate::support::call_graph::CallGraph;
use crate::support::symbols::{struct_of, under_contract};

pub(super) struct StructPlan {
    /// One for each call to a `@constrain` or a `@product`, callees first.
    pub decisions: Vec<Decision>,
    /// The values in the classes that are inlined.
    pub values: FxHashSet<Value>,
    pub members: FxHashSet<Member>,
}

/// `max_complexity` is 0 for no limit.
pub(super) fn decide(
    ir: &mut Ir,
    symbols: &Symbols,
    graph: &CallGraph,
    root: OpId,
    max_complexity: u64,
) -> StructPlan {
    let (classes, ir) = (Classes::new(ir, symbols, root), &*ir);
    let fixed = under_contract(ir, symbols, ir.ancestors(root).last().unwrap_or(root));

    let (mut measures, mut decisions) = (Measures::new(ir, graph), Vec::new());
    let mut complexities = FxHashMap::<FuncDef, u64>::default();
    let mut verdicts = FxHashMap::<Value, (InlineFeatures, Option<&str>)>::default();
    let (mut examined, mut merged) = (FxHashMap::default(), FxHashSet::default());
    for caller in graph.bottom_up() {
        let mut own = complexity(ir, caller);
        for &(call, callee) in graph.calls(caller) {
            let Some(def) = ir.parent(callee.id()).and_then(|op| ir.cast::<StructDef>(op)) else {
                continue;
            };
            let Some(instance) = call.self_value(ir, symbols) else { continue };
            if callee.is_struct_function(ir, COMPUTE) {
                continue;
            }
            let class = classes.partition.find(instance);
            let cost = own.saturating_add(complexities.get(&callee).copied().unwrap_or(0));
            let threshold = (max_complexity > 0).then_some(max_complexity);
            let functions =
                examined.entry(def).or_insert_with(|| inlinable(ir, graph, &classes, def, root));
            let (features, obstacle) = *verdicts.entry(class).or_insert_with(|| {
                let size: u64 =
                    functions.iter().flatten().map(|&function| measures.size(function)).sum();
                let is_fixed = caller.parent_struct(ir).is_some_and(|it| fixed.contains(&it.id()));
                let obstacle = (functions.as_ref().err().copied())
                    .or(classes.obstacle(class))
                    .or(measures.nesting_obstacle(ir, call, callee))
                    .or(is_fixed.then_some("a contract speaks of the caller"))
                    .or((size > measures.room).then_some("inlining has added too many ops"));
                (InlineFeatures { cost, threshold, ..measures.at(ir, call, callee) }, obstacle)
            });
            let decision = Decision { call, callee, features, obstacle };
            if decision.inlines() {
                own = cost;
                merged.insert((ir.parent(caller.id()), Some(def)));
                functions
                    .iter()
                    .flatten()
                    .for_each(|&function| measures.absorb(ir, caller, call, function));
            }
            decisions.push(decision);
        }
        complexities.insert(caller, own);
    }
    // A member that is never constrained follows its siblings of the same type.
    for (member, &stand_in) in &classes.members {
        let (class, op) = (classes.partition.find(stand_in), member.id());
        if merged.contains(&(ir.parent(op), struct_of(ir, symbols, op, member.ty(ir)))) {
            verdicts.entry(class).or_insert((InlineFeatures::default(), classes.obstacle(class)));
        }
    }
    let is_chosen = |value: &Value| {
        let verdict = verdicts.get(&classes.partition.find(*value));
        verdict.is_some_and(|(features, obstacle)| obstacle.is_none() && features.should_inline())
    };
    StructPlan {
        decisions,
        values: classes.values.iter().copied().filter(is_chosen).collect(),
        members: classes.members.iter().filter(|it| is_chosen(it.1)).map(|it| *it.0).collect(),
    }
}

/// The number of constraints and products.
fn complexity(ir: &Ir, function: FuncDef) -> u64 {
    let mut total = 0u64;
    ir.walk(function.id(), &mut |op| {
        if ir.def(op).has(Trait::ConstraintGen) || ir.is::<felt::Mul>(op) {
            let count =
                ir.operands(op).last().and_then(|&it| array::element_count(ir, ir.type_of(it)));
            total = total.saturating_add(count.unwrap_or(1) as u64);
        }
    });
    total
}

/// The functions of a struct, if their bodies would mean the same in another.
fn inlinable(
    ir: &Ir,
    graph: &CallGraph,
    classes: &Classes,
    def: StructDef,
    root: OpId,
) -> Result<Vec<FuncDef>, &'static str> {
    let has_bindings =
        |it: Template| it.params(ir).next().is_some() || it.exprs(ir).next().is_some();
    if Template::enclosing(ir, def.id()).is_some_and(has_bindings) {
        return Err("the struct has template parameters");
    }
    if ir.root_of(def.id()) != Some(root) {
        return Err("the struct is under another root");
    }
    let functions: Vec<FuncDef> = ir.children(def.id()).filter_map(|op| ir.cast(op)).collect();
    for &function in &functions {
        let own = only_block(ir, function).and(function.self_value(ir));
        let own = own.ok_or("a function of the struct is not one block")?;
        let is_fresh = ir.defining_op(own).is_none_or(|op| ir.is::<structs::New>(op));
        if !is_fresh || classes.escaping_selves.contains(&def) {
            return Err("the struct uses an instance of itself as a whole, or with a table offset");
        }
        if graph.is_recursive(function) {
            return Err("the struct is recursive");
        }
    }
    Ok(functions)
}
