//! `llzk-print-call-graph` and `llzk-print-call-graph-sccs`.

use indexmap::IndexMap;
use llzk_dialects::function::FuncDef;
use llzk_ir::{Ir, OpView};

use crate::support::call_graph::CallGraph;
use crate::support::symbols::{definitions, path_text};
use crate::{Context, Outcome, Stream, pass};

pass! {
    /// Prints each function with those that it calls, and how often.
    PrintCallGraph = "llzk-print-call-graph" {
        /// Where to print.
        stream "stream": Stream = Stream::Err,
    }
    run: |options, context| print(context, options.stream, calls)
}

pass! {
    /// Prints the groups of functions that call each other, callees first.
    PrintCallGraphSccs = "llzk-print-call-graph-sccs" {
        /// Where to print.
        stream "stream": Stream = Stream::Err,
    }
    run: |options, context| print(context, options.stream, groups)
}

fn print(
    context: &mut Context<'_>,
    stream: Stream,
    text: fn(&Context<'_>, &CallGraph) -> String,
) -> Outcome {
    let graph = CallGraph::new(context.ir, &context.symbols(), context.target);
    context.print(stream, &text(context, &graph));
    Ok(())
}

fn name(ir: &Ir, function: FuncDef) -> String {
    path_text(ir, function.id())
}

fn calls(context: &Context<'_>, graph: &CallGraph) -> String {
    let (ir, mut text) = (&*context.ir, String::from("// ---- CallGraph ----\n"));
    for function in definitions::<FuncDef>(ir, context.target) {
        text += &format!("// - Node : {}\n", name(ir, function));
        let mut counts = IndexMap::<FuncDef, usize>::new();
        graph.calls(function).iter().for_each(|call| *counts.entry(call.1).or_default() += 1);
        for (callee, count) in counts {
            text += &format!("// -- Call-Edge : {} ({count})\n", name(ir, callee));
        }
    }
    text
}

fn groups(context: &Context<'_>, graph: &CallGraph) -> String {
    let mut text = String::from("SCCs for the program in PostOrder:\n");
    for (group, number) in graph.groups.iter().zip(1..) {
        let names: Vec<String> = group.iter().map(|&function| name(context.ir, function)).collect();
        let calls_itself = group.len() == 1 && graph.is_recursive(group[0]);
        let remark = if calls_itself { " (Has self-loop)." } else { "" };
        text += &format!("SCC #{number}: {}{remark}\n", names.join(", "));
    }
    text
}
