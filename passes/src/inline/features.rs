//! Measuring call sites, and `llzk-print-inline-features`.

use llzk_dialects::function::{Call, FuncDef};
use llzk_dialects::scf;
use llzk_eval::InlineFeatures;
use llzk_ir::{Ir, OpId, OpView};
use llzk_parser::MAX_NESTING;
use rustc_hash::FxHashMap;
use serde_json::json;

use super::{Decision, MOST_GROWTH, functions, struct_plan};
use crate::support::call_graph::CallGraph;
use crate::support::fold;
use crate::support::symbols::path_text;
use crate::{Context, Outcome, Stream, pass};

pass! {
    /// Prints the features of each call site and the inliners' decision, as one line of JSON each.
    ///
    /// A subcomponent is decided at the call to its `@constrain`, where the cost is the number of
    /// constraints and products after merging. For a free function it is the number of ops. `stays`
    /// says why a call is not inlined.
    PrintInlineFeatures = "llzk-print-inline-features" {
        /// As for `llzk-inline-structs`.
        max_complexity "max-merge-complexity": u64 = 0,
        /// Where to print.
        stream "stream": Stream = Stream::Err,
    }
    run: run
}

fn run(options: &PrintInlineFeatures, context: &mut Context<'_>) -> Outcome {
    let (symbols, root) = (context.symbols(), context.target);
    let graph = CallGraph::new(context.ir, &symbols, root);
    let mut decisions = functions::decide(context.ir, &graph, root, None);
    let structs = struct_plan::decide(context.ir, &symbols, &graph, root, options.max_complexity);
    decisions.extend(structs.decisions);
    decisions.sort_by_key(|decision| decision.call.id());
    let lines = decisions.iter().map(|decision| format!("{}\n", describe(context.ir, decision)));
    context.print(options.stream, &lines.collect::<String>());
    Ok(())
}

fn describe(ir: &Ir, decision: &Decision) -> serde_json::Value {
    let (call, span) = (decision.call.id(), ir.span(decision.call.id()));
    let name = |function: FuncDef| path_text(ir, function.id());
    let over_threshold = (!decision.inlines()).then_some("its cost is over the threshold");
    json!({
        "caller": ir.enclosing(call).map(name),
        "callee": name(decision.callee),
        "line": ir.sources.file_of(span).map(|file| file.line_column(span).line),
        "features": decision.features,
        "inline": decision.inlines(),
        "stays": decision.obstacle.or(over_threshold),
    })
}

/// The features of each function as a callee, kept up to date as calls are chosen for inlining.
pub(super) struct Measures {
    functions: FxHashMap<FuncDef, InlineFeatures>,
    /// How deeply regions nest inside each function's body.
    depths: FxHashMap<FuncDef, usize>,
    /// How many more ops inlining may add.
    pub room: u64,
}

impl Measures {
    pub fn new(ir: &Ir, graph: &CallGraph) -> Self {
        let node_count = graph.groups.iter().map(|group| group.len() as u64).sum();
        let edge_count = graph.bottom_up().map(|function| graph.calls(function).len() as u64).sum();
        let mut functions = FxHashMap::<FuncDef, InlineFeatures>::default();
        for &function in graph.groups.iter().flatten() {
            let mut own = InlineFeatures { node_count, edge_count, ..InlineFeatures::default() };
            ir.walk(function.id(), &mut |op| {
                own.callee_size += u64::from(op != function.id());
                own.loops += u64::from(ir.is::<scf::For>(op) || ir.is::<scf::While>(op));
            });
            let heights = graph.calls(function).iter().filter_map(|call| functions.get(&call.1));
            own.height = heights.map(|callee| callee.height + 1).max().unwrap_or(0);
            functions.insert(function, own);
        }
        for (_, callee) in graph.bottom_up().flat_map(|function| graph.calls(function)) {
            functions.entry(*callee).or_default().callee_users += 1;
        }
        let depths = functions.keys().map(|&it| (it, depth_inside(ir, it.id()))).collect();
        Self { functions, depths, room: MOST_GROWTH }
    }

    pub fn size(&self, function: FuncDef) -> u64 {
        self.functions[&function].callee_size
    }

    /// The features of a call, but for its cost and threshold.
    pub fn at(&self, ir: &Ir, call: Call, callee: FuncDef) -> InlineFeatures {
        let constants = call.args(ir).iter().filter(|&&it| fold::constant(ir, it).is_some());
        InlineFeatures { constant_args: constants.count() as u64, ..self.functions[&callee] }
    }

    /// Why the result could not be read back, if the callee took the place of the call.
    pub fn nesting_obstacle(&self, ir: &Ir, call: Call, callee: FuncDef) -> Option<&'static str> {
        let depth = ir.ancestors(call.id()).count() + self.depths[&callee];
        (depth > MAX_NESTING).then_some("regions would nest too deeply")
    }

    pub fn absorb(&mut self, ir: &Ir, caller: FuncDef, call: Call, callee: FuncDef) {
        let site = ir.ancestors(call.id()).skip(1).take_while(|&op| op != caller.id()).count();
        self.depths.insert(caller, self.depths[&caller].max(site + self.depths[&callee]));
        let InlineFeatures { callee_size, loops, .. } = self.functions[&callee];
        let own = self.functions.entry(caller).or_default();
        own.callee_size += callee_size;
        own.loops += loops;
        self.room = self.room.saturating_sub(callee_size);
    }
}

fn depth_inside(ir: &Ir, op: OpId) -> usize {
    let nested = ir.children(op).filter(|&child| !ir.regions(child).is_empty());
    nested.map(|child| 1 + depth_inside(ir, child)).max().unwrap_or(0)
}
