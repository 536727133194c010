//! `llzk-inline-free-functions`.

use llzk_dialects::function::{Call, FuncDef};
use llzk_dialects::verif;
use llzk_eval::InlineFeatures;
use llzk_ir::{Diagnostic, Ir, OpId, OpView, Rewriter};
use rustc_hash::FxHashSet;

use super::features::Measures;
use super::{Decision, inline_call, only_block};
use crate::support::call_graph::CallGraph;
use crate::support::copies;
use crate::support::symbols::{for_each_path, is_private};
use crate::{Context, Outcome, Pipeline, pass};

pass! {
    /// Inlines the calls to the functions directly inside the module, and removes those left unused.
    ///
    /// Functions that are recursive, have several blocks or have no body stay. So do further calls,
    /// with a warning, once inlining has added 2^23 ops.
    InlineFreeFunctions = "llzk-inline-free-functions" {}
    run: |_, context| {
        inline_calls(context, None);
        remove_unused(context, |_, _| true);
        Ok(())
    }
}

pass! {
    /// Inlines as `llzk-inline-free-functions` does, and then cleans up. Public functions stay.
    Inline = "inline" {
        /// The passes to run afterwards.
        default_pipeline "default-pipeline": String = "canonicalize".into(),
        /// Passes to run in place of those, as in `function.def(cse)`.
        op_pipelines "op-pipelines": String = String::new(),
        /// With 0, nothing is inlined. One round inlines all that can be.
        max_iterations "max-iterations": u32 = 4,
        /// The most ops in a callee, as a percentage of those in its caller.
        threshold "inlining-threshold": u32 = u32::MAX,
    }
    run: run
}

fn run(options: &Inline, context: &mut Context<'_>) -> Outcome {
    let (mut afterwards, span) = (Pipeline::default(), context.ir.span(context.target));
    let passes = Some(&options.op_pipelines)
        .filter(|it| !it.is_empty())
        .unwrap_or(&options.default_pipeline);
    afterwards
        .add_text(&format!("builtin.module({passes})"))
        .map_err(|why| vec![Diagnostic::error(span, why)])?;
    if options.max_iterations > 0 {
        inline_calls(context, Some(options.threshold).filter(|&it| it < u32::MAX));
        remove_unused(context, is_private);
    }
    afterwards.run(context)
}

fn inline_calls(context: &mut Context<'_>, most_percent: Option<u32>) {
    let (symbols, root) = (context.symbols(), context.target);
    let (ir, rewriter) = (&mut *context.ir, &mut Rewriter::default());
    let decisions = decide(ir, &CallGraph::new(ir, &symbols, root), root, most_percent);
    let caller = |ir: &Ir, decision: &Decision| ir.enclosing::<FuncDef>(decision.call.id());
    for group in decisions.chunk_by(|a, b| caller(ir, a) == caller(ir, b)).collect::<Vec<_>>() {
        let function = caller(ir, &group[0]).map_or(root, FuncDef::id);
        for decision in group.iter().filter(|decision| decision.inlines()) {
            inline_call(ir, rewriter, decision.call, decision.callee);
        }
        rewriter.apply(ir, function);
        copies::settle(ir, function, rewriter);
    }
    if let Some(costly) = decisions.iter().find(|it| it.obstacle.is_none() && !it.inlines()) {
        let why = "this call and maybe others stay, because inlining has added too many ops";
        context.warnings.push(Diagnostic::warning(ir.span(costly.call.id()), why));
    }
}

fn remove_unused(context: &mut Context<'_>, may_go: fn(&Ir, OpId) -> bool) {
    let (symbols, root) = (context.symbols(), context.target);
    let ir = &mut *context.ir;
    let mut mentioned = FxHashSet::default();
    ir.walk(ir.ancestors(root).last().unwrap_or(root), &mut |op| {
        if ir.is::<Call>(op) || ir.is::<verif::Contract>(op) {
            for_each_path(ir, op, &mut |path| mentioned.extend(symbols.resolve(ir, op, path)));
        }
    });
    let functions =
        ir.children(root).filter(|&op| may_go(ir, op)).filter_map(|op| ir.cast::<FuncDef>(op));
    let unused =
        functions.filter(|it| ir.entry(it.body(ir)).is_some() && !mentioned.contains(&it.id()));
    unused.collect::<Vec<_>>().into_iter().for_each(|function| ir.detach(function.id()));
}

/// One decision for each call to a free function, callees first.
pub(super) fn decide(
    ir: &Ir,
    graph: &CallGraph,
    root: OpId,
    most_percent: Option<u32>,
) -> Vec<Decision> {
    let (mut measures, mut decisions) = (Measures::new(ir, graph), Vec::new());
    for caller in graph.bottom_up() {
        for &(call, callee) in
            graph.calls(caller).iter().filter(|it| it.1.parent_struct(ir).is_none())
        {
            let obstacles = [
                (
                    ir.parent(callee.id()) != Some(root),
                    "the callee is in a template or another module",
                ),
                (ir.root_of(caller.id()) != ir.root_of(root), "the caller is under another root"),
                (only_block(ir, callee).is_none(), "the callee's body is not one block"),
                (graph.is_recursive(callee), "the callee is recursive"),
                (
                    most_percent.is_some_and(|most| {
                        measures.size(callee) * 100 / measures.size(caller) > most.into()
                    }),
                    "the callee is too large for its caller",
                ),
            ];
            let obstacle = obstacles.into_iter().find_map(|(holds, why)| holds.then_some(why));
            let obstacle = obstacle.or(measures.nesting_obstacle(ir, call, callee));
            let (cost, threshold) = (measures.size(callee), Some(measures.room));
            let features = InlineFeatures { cost, threshold, ..measures.at(ir, call, callee) };
            let decision = Decision { call, callee, features, obstacle };
            if decision.inlines() {
                measures.absorb(ir, caller, call, callee);
            }
            decisions.push(decision);
        }
    }
    decisions
}
