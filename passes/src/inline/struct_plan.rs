//! Deciding which subcomponents to inline.
//!
//! The members and values that may hold the same instance form a *class*, which is inlined as a
//! whole or not at all. It can be if its instances only come from `@compute`, are only stored in
//! members, read and constrained. One that is never constrained follows its siblings of the same type.

use llzk_dialects::function::{COMPUTE, CONSTRAIN, Call, FuncDef, Return};
use llzk_dialects::poly::Template;
use llzk_dialects::structs::{self, Member, StructDef};
use llzk_dialects::{array, felt, llzk};
use llzk_eval::InlineFeatures;
use llzk_ir::{Ir, OpId, OpView, Symbols, Trait, TypeKind, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::features::Measures;
use super::{Decision, only_block};
use crate::support::call_graph::CallGraph;
use crate::support::carried;
use crate::support::partition::Partition;
use crate::support::symbols::{definitions, member_of, struct_of, under_contract};

pub(super) struct StructPlan {
    /// One for each call to a `@constrain` or a `@product`, callees first.
    pub decisions: Vec<Decision>,
    /// The values in the classes that are inlined.
    pub values: FxHashSet<Value>,
    pub members: FxHashSet<Member>,
}

pub(super) fn is_struct(ir: &Ir, value: Value) -> bool {
    matches!(ir[ir.type_of(value)], TypeKind::Struct { .. })
}

/// `max_complexity` is 0 for no limit.
pub(super) fn decide(
    ir: &mut Ir,
    symbols: &Symbols,
    graph: &CallGraph,
    root: OpId,
    max_complexity: u64,
) -> StructPlan {
    let members = definitions::<Member>(ir, root).into_iter();
    let members =
        members.filter(|it| matches!(ir[it.ty(ir)], TypeKind::Struct { .. })).collect::<Vec<_>>();
    let members = members.into_iter().map(|it| (it, ir.detached_value(it.ty(ir)))).collect();
    let ir = &*ir;
    let classes = Classes::new(ir, symbols, root, members);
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
                    .or(is_fixed.then_some("a contract speaks of the caller"))
                    .or((size > measures.room).then_some("inlining has added too many ops"));
                (InlineFeatures { cost, threshold, ..measures.at(ir, call, callee) }, obstacle)
            });
            let decision = Decision { call, callee, features, obstacle };
            if decision.inlines() {
                own = cost;
                merged.insert((ir.parent(caller.id()), Some(def)));
                functions.iter().flatten().for_each(|&function| measures.absorb(caller, function));
            }
            decisions.push(decision);
        }
        complexities.insert(caller, own);
    }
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

#[derive(Default)]
struct Classes {
    partition: Partition,
    values: Vec<Value>,
    /// A value that stands for each member which holds a struct.
    members: FxHashMap<Member, Value>,
    stored: FxHashSet<Value>,
    escaping: FxHashSet<Value>,
    escaping_selves: FxHashSet<StructDef>,
}

impl Classes {
    fn new(ir: &Ir, symbols: &Symbols, root: OpId, members: FxHashMap<Member, Value>) -> Self {
        let mut classes = Self { members, ..Self::default() };
        let (read_only, mut foreign) =
            (read_only_parameters(ir, symbols, root), FxHashSet::default());
        ir.walk(ir.ancestors(root).last().unwrap_or(root), &mut |op| {
            classes.examine(ir, symbols, op, &read_only, &mut foreign);
        });
        let find = |value: &Value| classes.partition.find(*value);
        classes.escaping = classes.escaping.iter().map(find).collect();
        classes.stored = classes.members.values().map(find).collect();
        classes
    }

    fn obstacle(&self, class: Value) -> Option<&'static str> {
        let escapes = self.escaping.contains(&class).then_some("the instance is needed as a whole");
        escapes
            .or((!self.stored.contains(&class))
                .then_some("the instance is in no member of its own"))
    }

    /// `foreign` are the instances read from other structs, whose private members are out of reach.
    fn examine(
        &mut self,
        ir: &Ir,
        symbols: &Symbols,
        op: OpId,
        read_only: &FxHashSet<Value>,
        foreign: &mut FxHashSet<Value>,
    ) {
        let arguments = ir.blocks_of(op).into_iter().flat_map(|block| ir.arguments(block));
        let defined =
            ir.results(op).iter().chain(arguments).copied().filter(|&it| is_struct(ir, it));
        let mut whole: Vec<Value> = defined.collect();
        self.values.extend(&whole);
        if whole.is_empty() && !ir.operands(op).iter().any(|&operand| is_struct(ir, operand)) {
            return;
        }
        let own = ir.enclosing::<StructDef>(op);
        let is_own = |value| own.is_some() && struct_of(ir, symbols, op, ir.type_of(value)) == own;
        let (mut used, is_read) = (ir.operands(op).to_vec(), ir.cast::<structs::Read>(op));
        let callee = ir.cast::<Call>(op).and_then(|call| call.target(ir, symbols));
        if let Some(member) = member_of(ir, symbols, op) {
            let (component, held) = (used[0], ir.results(op).first().or(used.last()).copied());
            if is_read.is_none_or(|read| read.table_offset(ir).is_none()) {
                used.remove(0);
                if let Some((&stand_in, held)) =
                    self.members.get(&member).zip(held.filter(|&it| is_struct(ir, it)))
                {
                    self.partition.join(stand_in, held);
                    foreign.extend(is_read.filter(|_| !is_own(component)).map(|_| held));
                    used.retain(|value| foreign.contains(value));
                    whole.clear();
                    if is_own(held) {
                        whole.push(held);
                    }
                }
            }
            if !whole.is_empty() || held.is_some_and(|held| !is_struct(ir, held)) {
                self.escaping.extend(self.members.get(&member));
            }
        } else if let Some(callee) = callee {
            let parameters = ir.entry(callee.body(ir)).map_or(&[][..], |block| ir.arguments(block));
            let mut positions = (0..).map(|position| match position {
                0 if callee.is_struct_function(ir, CONSTRAIN) => true,
                _ => parameters.get(position).is_some_and(|it| read_only.contains(it)),
            });
            used.retain(|&it| {
                positions.next() != Some(true) || foreign.contains(&it) || is_own(it)
            });
            whole.retain(|_| callee.parent_struct(ir).is_none());
        } else if ir.is::<llzk::NonDet>(op) {
            whole.clear();
        } else if carried::is_source(ir, op) || carried::is_carrier(ir, op) {
            for bundle in carried::bundles(ir, op) {
                for position in 0..bundle.width(ir) {
                    let linked = Vec::from_iter(
                        bundle.given(ir, position).chain(bundle.received(ir, position)),
                    );
                    linked.windows(2).for_each(|pair| self.partition.join(pair[0], pair[1]));
                }
            }
            whole.clear();
            used.retain(|&value| foreign.contains(&value) || is_own(value));
        }
        used.retain(|&value| is_struct(ir, value));
        if !ir.is::<Return>(op) && used.iter().any(|&value| is_own(value)) {
            self.escaping_selves.extend(own);
        }
        let is_ordered = ir.ancestors(op).all(|outer| {
            carried::is_carrier(ir, outer)
                || ir.def(outer).has(Trait::Isolated) && ir.blocks_of(outer).len() == 1
                || outer == op
        });
        if !is_ordered {
            self.escaping.extend(ir.operands(op).iter().chain(ir.results(op)));
        }
        self.escaping.extend(whole.into_iter().chain(used));
    }
}

/// The parameters that hold a struct which their function only reads public members of, or passes
/// to other such parameters. Each of them can be split into those members.
pub(super) fn read_only_parameters(ir: &Ir, symbols: &Symbols, root: OpId) -> FxHashSet<Value> {
    let fixed = under_contract(ir, symbols, ir.ancestors(root).last().unwrap_or(root));
    let (mut found, mut lost) = (FxHashSet::default(), Vec::new());
    // If the key is lost, so are the values.
    let mut depending = FxHashMap::<Value, Vec<Value>>::default();
    let mut siblings = FxHashMap::default();
    for function in definitions::<FuncDef>(ir, root) {
        let unit =
            ir.parent(function.id()).filter(|&it| ir.is::<StructDef>(it)).unwrap_or(function.id());
        let parameters = ir.entry(function.body(ir)).map_or(&[][..], |block| ir.arguments(block));
        let shared = parameters.iter().skip(function.is_struct_function(ir, CONSTRAIN).into());
        for (position, &parameter) in shared.enumerate().filter(|it| is_struct(ir, *it.1)) {
            let def = struct_of(ir, symbols, function.id(), ir.type_of(parameter));
            let is_plain = only_block(ir, function).is_some()
                && ir.root_of(function.id()) == Some(root)
                && !fixed.contains(&unit)
                && def.is_some_and(|def| {
                    def.id() != unit
                        && def.members(ir).all(|it| {
                            !it.is_public(ir) || !matches!(ir[it.ty(ir)], TypeKind::Struct { .. })
                        })
                });
            found.insert(parameter);
            lost.extend((!is_plain).then_some(parameter));
            let sibling = *siblings.entry((unit, position)).or_insert(parameter);
            depending.entry(sibling).or_default().push(parameter);
            depending.entry(parameter).or_default().push(sibling);
        }
    }
    if found.is_empty() {
        return found;
    }
    ir.walk(root, &mut |op| {
        let callee =
            ir.cast::<Call>(op).and_then(|call| ir.entry(call.target(ir, symbols)?.body(ir)));
        let parameters = callee.map_or(&[][..], |block| ir.arguments(block));
        for (position, &operand) in ir.operands(op).iter().enumerate() {
            match parameters.get(position).filter(|parameter| found.contains(parameter)) {
                Some(&parameter) if ir.type_of(parameter) != ir.type_of(operand) => {
                    lost.extend([parameter, operand])
                }
                Some(&parameter) => depending.entry(parameter).or_default().push(operand),
                None if ir
                    .cast::<structs::Read>(op)
                    .is_some_and(|it| it.table_offset(ir).is_none()) => {}
                None => lost.extend(found.contains(&operand).then_some(operand)),
            }
        }
    });
    while let Some(parameter) = lost.pop() {
        found.remove(&parameter);
        lost.extend(depending.remove(&parameter).unwrap_or_default());
    }
    found
}
