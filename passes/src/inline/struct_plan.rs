//! Deciding which subcomponents to inline.

use llzk_dialects::function::{COMPUTE, Call, FuncDef, PRODUCT};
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

    let mut sites = FxHashMap::<Value, Vec<Site>>::default();
    let class_of = |call: Call| Some(classes.partition.find(call.self_value(ir, symbols)?));
    for caller in graph.bottom_up() {
        for &(call, callee) in graph.calls(caller) {
            if let Some(class) = class_of(call) {
                sites.entry(class).or_default().push(Site { caller, call, callee });
            }
        }
    }

    let (mut measures, mut decisions) = (Measures::new(ir, graph), Vec::new());
    let mut complexities = FxHashMap::<FuncDef, u64>::default();
    let mut verdicts = FxHashMap::<Value, (InlineFeatures, Option<&str>)>::default();
    let (mut examined, mut merged) = (FxHashMap::default(), FxHashSet::default());
    let threshold = (max_complexity > 0).then_some(max_complexity);
    for caller in graph.bottom_up() {
        let mut own = complexity(ir, caller);
        let is_fixed = caller.parent_struct(ir).is_some_and(|it| fixed.contains(&it.id()));
        for &(call, callee) in
            graph.calls(caller).iter().filter(|it| !it.1.is_struct_function(ir, COMPUTE))
        {
            let Some((def, class)) = callee.parent_struct(ir).zip(class_of(call)) else { continue };
            let cost = own.saturating_add(complexities.get(&callee).copied().unwrap_or(0));
            let unfit =
                *examined.entry(def).or_insert_with(|| unfitness(ir, graph, &classes, def, root));
            let (features, obstacle) = *verdicts.entry(class).or_insert_with(|| {
                let features = InlineFeatures { cost, threshold, ..measures.at(ir, call, callee) };
                let obstacle = unfit
                    .or(classes.obstacle(class))
                    .or_else(|| sites[&class].iter().find_map(|site| site.product_obstacle(ir)))
                    .or(is_fixed.then_some("a contract speaks of the caller"))
                    .or_else(|| {
                        claim_room(ir, &mut measures, &sites[&class], features.should_inline())
                    });
                (features, obstacle)
            });
            let decision = Decision { call, callee, features, obstacle };
            if decision.inlines() {
                own = cost;
                merged.insert((ir.parent(caller.id()), Some(def)));
            }
            decisions.push(decision);
        }
        complexities.insert(caller, own);
    }
    // A member that is never constrained follows its siblings of the same type.
    let mut members = Vec::from_iter(&classes.members);
    members.sort_unstable_by_key(|(member, _)| member.id());
    for (member, &stand_in) in members {
        let (class, op) = (classes.partition.find(stand_in), member.id());
        if merged.contains(&(ir.parent(op), struct_of(ir, symbols, op, member.ty(ir)))) {
            let sites = sites.get(&class).map_or(&[][..], Vec::as_slice);
            let mut obstacle =
                || classes.obstacle(class).or_else(|| claim_room(ir, &mut measures, sites, true));
            verdicts.entry(class).or_insert_with(|| (InlineFeatures::default(), obstacle()));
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

/// A call to one of a struct's functions.
struct Site {
    caller: FuncDef,
    call: Call,
    callee: FuncDef,
}

impl Site {
    /// Inlined, a member that is written and then read becomes the value itself. In a `@product` that
    /// is built, the constraints on the member would go with it.
    fn product_obstacle(&self, ir: &Ir) -> Option<&'static str> {
        let is_built = ir.discardable_attr(self.caller.id(), structs::DERIVED).is_none();
        (is_built && self.callee.is_struct_function(ir, PRODUCT))
            .then_some("it is made by a `@product`; run `llzk-product-to-compute-constrain` first")
    }
}

/// Why the calls on one instance are too large to inline. If they are not, and are `wanted`, it
/// accounts for them.
fn claim_room(
    ir: &Ir,
    measures: &mut Measures,
    sites: &[Site],
    wanted: bool,
) -> Option<&'static str> {
    /// Circom's front end guards a call to `@compute` behind the write of each input.
    const MOST_REPEATED_OPS: u64 = 1 << 10;
    let (mut seen, size) = (FxHashSet::default(), |site: &Site| measures.size(site.callee));
    if sites.iter().filter(|site| !seen.insert(site.callee)).map(size).sum::<u64>()
        > MOST_REPEATED_OPS
    {
        return Some("too many calls would each get a copy");
    }
    if sites.iter().map(size).sum::<u64>() > measures.room {
        return Some("inlining has added too many ops");
    }
    let obstacle =
        sites.iter().find_map(|site| measures.nesting_obstacle(ir, site.call, site.callee));
    if wanted && obstacle.is_none() {
        sites.iter().for_each(|site| measures.absorb(ir, site.caller, site.call, site.callee));
    }
    obstacle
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

/// Why the bodies of a struct's functions would not mean the same in another.
fn unfitness(
    ir: &Ir,
    graph: &CallGraph,
    classes: &Classes,
    def: StructDef,
    root: OpId,
) -> Option<&'static str> {
    let has_bindings =
        |it: Template| it.params(ir).next().is_some() || it.exprs(ir).next().is_some();
    if Template::enclosing(ir, def.id()).is_some_and(has_bindings) {
        return Some("the struct has template parameters");
    }
    if ir.root_of(def.id()) != Some(root) {
        return Some("the struct is under another root");
    }
    for function in ir.children(def.id()).filter_map(|op| ir.cast::<FuncDef>(op)) {
        let own = only_block(ir, function).and(function.self_value(ir));
        let Some(own) = own else { return Some("a function of the struct is not one block") };
        let is_fresh = ir.defining_op(own).is_none_or(|op| ir.is::<structs::New>(op));
        if !is_fresh || classes.escaping_selves.contains(&def) {
            return Some(
                "the struct uses an instance of itself as a whole, or with a table offset",
            );
        }
        if graph.is_recursive(function) {
            return Some("the struct is recursive");
        }
    }
    None
}
