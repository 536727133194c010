//! `llzk-print-symbol-def-tree`.

use std::fmt::Write;

use llzk_ir::{Ir, OpId, Speller, Trait};

use super::graphviz::Graphviz;
use crate::{Context, Outcome, Stream, pass};

pass! {
    /// Prints each symbol with those that are defined inside it.
    PrintSymbolDefTree = "llzk-print-symbol-def-tree" {
        /// Where to print.
        stream "stream": Stream = Stream::Err,
        /// Print Graphviz in place of the text.
        dot "dot": bool = false,
        /// Also save Graphviz in a new temporary file.
        save_dot "saveDot": bool = false,
    }
    run: print
}

/// A symbol, whose number is its position in the order of the text.
struct Definition {
    label: String,
    children: Vec<usize>,
}

fn collect(ir: &Ir, op: OpId, tree: &mut Vec<Definition>) -> usize {
    let mut label = Speller::new(ir);
    label.display(format_args!("'{}' ", ir.def(op).name));
    match ir.symbol_name(op) {
        Some(name) => label.text("named ").string(&ir[name]),
        None => label.text("without a name"),
    };
    let number = tree.len();
    tree.push(Definition { label: label.out, children: Vec::new() });
    if ir.def(op).has(Trait::SymbolTable) {
        let is_symbol =
            |&op: &OpId| ir.symbol_name(op).is_some() || ir.def(op).has(Trait::SymbolTable);
        let children = ir.children(op).filter(is_symbol).map(|op| collect(ir, op, tree)).collect();
        tree[number].children = children;
    }
    number
}

/// Upstream prints addresses, so scripts expect a node's number in hexadecimal.
pub(super) fn node_list(numbers: impl IntoIterator<Item = usize>) -> String {
    let numbers: Vec<_> = numbers.into_iter().map(|number| format!("{:#x}", number + 1)).collect();
    format!("[{}]", numbers.join(", "))
}

fn print(options: &PrintSymbolDefTree, context: &mut Context<'_>) -> Outcome {
    let mut tree = Vec::new();
    collect(context.ir, context.target, &mut tree);
    let (mut text, mut graph) = (String::new(), Graphviz::new("SymbolDefTree"));
    for (number, Definition { label, children }) in tree.into_iter().enumerate() {
        graph.node(number, &label);
        children.iter().for_each(|&child| graph.edge(number, child));
        _ = writeln!(text, "// - Node : {} {label}", node_list([number]));
        _ = writeln!(text, "// --- Children : {}", node_list(children));
    }
    if !options.dot {
        let text = format!("// ---- SymbolDefTree ----\n{text}// -----------------------\n");
        context.print(options.stream, &text);
    }
    graph.deliver(context, options.dot.then_some(options.stream), options.save_dot);
    Ok(())
}
