//! `llzk-inline-structs`: a subcomponent's members and functions become its parent's.
//!
//! The bodies of `@compute` and `@constrain` are copied to their calls as they are. The instance
//! that they work on is then dissolved by the splitter, like a pod. Callees come first, so each
//! struct is flattened once, however many instances it has.

use std::rc::Rc;

use llzk_dialects::function::{COMPUTE, CONSTRAIN, Call, FuncDef};
use llzk_dialects::structs::{self, Member, StructDef};
use llzk_ir::{Diagnostic, Ir, Name, OpId, OpView, Symbols, Type};
use rustc_hash::{FxHashMap, FxHashSet};

use super::inline_call;
use super::instances::read_only_parameters;
use super::struct_plan::{self, StructPlan};
use crate::split::{Layout, Leaf, Plan, Signature, Splitter, split_member};
use crate::support::call_graph::CallGraph;
use crate::support::fold::Folder;
use crate::support::symbols::{Namespace, definitions, main_structs, path_text, struct_of};
use crate::support::{copies, dead_code};
use crate::{Context, Outcome, cleanup, pass};

pass! {
    /// Merges subcomponents into their parents, from the leaves up.
    ///
    /// The member `@x` of a subcomponent `@sub` of type `@S` becomes `@"sub:!s<@S>+x"`. It is public
    /// only if both were. A subcomponent stays if its struct has template parameters, if it is in an
    /// array or a pod, if its parent never constrains that struct, or if it is needed as a whole; a
    /// function that only reads its public members is given those instead. It also stays if many calls
    /// would each get a copy of a large function, or once inlining has added 2^23 ops. A warning gives
    /// each struct whose constraints stay, and why. `llzk-print-inline-features` tells of every call.
    InlineStructs = "llzk-inline-structs" {
        /// The most constraints and products in a merged `@constrain`, or 0 for no limit.
        max_complexity "max-merge-complexity": u64 = 0,
    }
    run: run
}

fn run(options: &InlineStructs, context: &mut Context<'_>) -> Outcome {
    let (folder, symbols) = (Folder::new(context.ir, context.module), context.symbols());
    let (ir, root) = (&mut *context.ir, context.target);
    refuse_endless_recursion(ir, &symbols, root)?;
    cleanup::simplify(ir, root, &folder, 2);
    let graph = CallGraph::new(ir, &symbols, root);
    let plan = struct_plan::decide(ir, &symbols, &graph, root, options.max_complexity);
    context.warnings.extend(explain_obstacles(ir, &plan));
    if !plan.members.is_empty() {
        split_parameters(ir, &symbols, root, &plan);
        Inliner::new(ir, &symbols, root, &plan).run(ir, &graph, &plan);
        let symbols = context.symbols();
        cleanup::forward(context.ir, root, &symbols, &mut Default::default());
    }
    Ok(())
}

/// One warning for each struct and reason, at the first call that stays.
fn explain_obstacles(ir: &Ir, plan: &StructPlan) -> impl Iterator<Item = Diagnostic> {
    let mut seen = FxHashSet::default();
    plan.decisions.iter().filter_map(move |decision| {
        let (def, why) = decision.callee.parent_struct(ir).zip(decision.obstacle)?;
        seen.insert((def, why)).then(|| {
            let message = format!("`{}` is not inlined, because {why}", path_text(ir, def.id()));
            Diagnostic::warning(ir.span(decision.call.id()), message)
        })
    })
}

/// A `@constrain` that leads to a function which always calls itself stands for no circuit.
fn refuse_endless_recursion(ir: &Ir, symbols: &Symbols, root: OpId) -> Outcome {
    let is_certain = |op: OpId| {
        let function = ir.parent(op).and_then(|parent| ir.cast::<FuncDef>(parent));
        function.is_some_and(|it| {
            it.parent_struct(ir).is_none() || it.is_struct_function(ir, CONSTRAIN)
        }) && function.and_then(|it| ir.entry(it.body(ir))) == ir.block_of(op)
    };
    let graph = CallGraph::of_calls(ir, symbols, root, |call| is_certain(call.id()));
    let starts = graph.bottom_up().filter(|function| function.is_struct_function(ir, CONSTRAIN));
    let endless =
        graph.reachable(starts).into_iter().find(|&function| graph.is_recursive(function));
    let why = "a `@constrain` leads to this function, which always calls itself";
    endless.map_or(Ok(()), |function| Err(vec![Diagnostic::error(ir.span(function.id()), why)]))
}

fn layout_of(ir: &Ir, members: impl Iterator<Item = Member>) -> Layout {
    let mut layout = Layout::default();
    for (position, member) in members.enumerate() {
        let leaf = Leaf::new(member.ty(ir), format!(".{}", &ir[member.name(ir)]));
        layout.leaves.push(Leaf { member: Some(member), ..leaf });
        layout.entries.insert(member.name(ir), position..position + 1);
    }
    layout
}

/// Passes the public members in place of each instance that is about to dissolve.
fn split_parameters(ir: &mut Ir, symbols: &Symbols, root: OpId, chosen: &StructPlan) {
    let types: FxHashSet<Type> = chosen.values.iter().map(|&value| ir.type_of(value)).collect();
    let mut plan = Plan { values: read_only_parameters(ir, symbols, root), ..Plan::default() };
    plan.values.retain(|&parameter| types.contains(&ir.type_of(parameter)));
    if plan.values.is_empty() {
        return;
    }
    for function in definitions::<FuncDef>(ir, root) {
        let Some(block) = ir.entry(function.body(ir)) else { continue };
        let split = |parameter| {
            let ty = ir.type_of(*plan.values.get(parameter)?);
            let public =
                struct_of(ir, symbols, root, ty)?.members(ir).filter(|it| it.is_public(ir));
            Some(Rc::clone(
                plan.layouts.entry(ty).or_insert_with(|| Rc::new(layout_of(ir, public))),
            ))
        };
        let inputs = ir.arguments(block).iter().map(split).collect();
        let results = ir.signature(function.ty(ir)).1.iter().map(|_| None).collect();
        plan.signatures.insert(function, Rc::new(Signature { inputs, results }));
    }
    let mut splitter = Splitter::new(plan, symbols);
    splitter.run(ir, root);
    copies::settle(ir, root, &mut splitter.rewriter);
}

struct Inliner<'a> {
    symbols: &'a Symbols,
    root: OpId,
    mains: Vec<StructDef>,
    splitter: Splitter<'a>,
    /// The structs whose members have been flattened.
    layouts: FxHashMap<StructDef, Rc<Layout>>,
}

impl<'a> Inliner<'a> {
    fn new(ir: &Ir, symbols: &'a Symbols, root: OpId, chosen: &StructPlan) -> Self {
        let splitter =
            Splitter::new(Plan { values: chosen.values.clone(), ..Plan::default() }, symbols);
        let mains = main_structs(ir, symbols, root);
        Self { symbols, root, mains, splitter, layouts: FxHashMap::default() }
    }

    fn run(&mut self, ir: &mut Ir, graph: &CallGraph, chosen: &StructPlan) {
        // Each struct comes after those that it constrains.
        for function in
            graph.bottom_up().filter(|it| !it.is_struct_function(ir, COMPUTE)).collect::<Vec<_>>()
        {
            function
                .parent_struct(ir)
                .into_iter()
                .for_each(|def| drop(self.flatten(ir, def, chosen)));
        }
        chosen.values.iter().for_each(|&value| self.add_layout(ir, ir.type_of(value)));
        for function in graph.bottom_up() {
            for &(call, callee) in graph.calls(function) {
                let instance = call.self_value(ir, self.symbols);
                if instance.is_some_and(|it| self.splitter.plan.values.contains(&it)) {
                    self.inline(ir, call, callee);
                }
            }
            self.splitter.run(ir, function.id());
            dead_code::remove(ir, function.id());
            copies::settle(ir, function.id(), &mut self.splitter.rewriter);
        }
    }

    fn inline(&mut self, ir: &mut Ir, call: Call, callee: FuncDef) {
        let map = inline_call(ir, &mut self.splitter.rewriter, call, callee).unwrap_or_default();
        let is_new = |value: &_| ir.defining_op(*value).is_some_and(|op| ir.is::<structs::New>(op));
        self.splitter.plan.values.extend(map.into_values().filter(is_new));
        callee.self_value(ir).into_iter().for_each(|own| self.add_layout(ir, ir.type_of(own)));
    }

    fn add_layout(&mut self, ir: &Ir, ty: Type) {
        let layout =
            struct_of(ir, self.symbols, self.root, ty).and_then(|def| self.layouts.get(&def));
        self.splitter.plan.layouts.extend(layout.map(|layout| (ty, Rc::clone(layout))));
    }

    /// Splits the chosen members of a struct. Its layout knows the old names as well as the new.
    fn flatten(&mut self, ir: &mut Ir, def: StructDef, chosen: &StructPlan) -> Rc<Layout> {
        if let Some(known) = self.layouts.get(&def) {
            return Rc::clone(known);
        }
        let (mut names, mut old) = (Namespace::of(ir, def.id()), Vec::<(Name, usize)>::new());
        for member in def.members(ir).collect::<Vec<_>>() {
            let inner = struct_of(ir, self.symbols, member.id(), member.ty(ir));
            let Some(inner) = inner.filter(|_| chosen.members.contains(&member)) else {
                old.push((member.name(ir), 1));
                continue;
            };
            let (layout, path) = (self.flatten(ir, inner, chosen), path_text(ir, inner.id()));
            let suffix = |_: &Ir, leaf: &Leaf| format!(":!s<{path}>+{}", &leaf.path[1..]);
            let new =
                split_member(ir, member, &layout, &mut names, self.mains.contains(&def), suffix);
            old.push((member.name(ir), new.len()));
            self.splitter.plan.members.insert(member, new);
        }
        let (mut layout, mut first) = (layout_of(ir, def.members(ir)), 0);
        for (name, count) in old {
            if layout.entries.insert(name, first..first + count).is_none() {
                layout.nested.insert(name);
            }
            first += count;
        }
        Rc::clone(self.layouts.entry(def).or_insert(Rc::new(layout)))
    }
}
