//! `llzk-print-symbol-use-graph`.

use std::collections::BTreeSet;
use std::fmt::Write;

use indexmap::{IndexMap, IndexSet};
use llzk_dialects::poly;
use llzk_ir::{Ir, Name, OpId, Speller, Symbols, Trait};
use rustc_hash::FxBuildHasher;

use super::graphviz::Graphviz;
use super::references::full_name;
use super::symbol_tree::node_list;
use crate::support::mentions::mentions;
use crate::{Context, Outcome, Stream, pass};

pass! {
    /// Prints each symbol that uses another or is used, with the places and the symbols concerned.
    PrintSymbolUseGraph = "llzk-print-symbol-use-graph" {
        /// Where to print.
        stream "stream": Stream = Stream::Err,
        /// Print Graphviz in place of the text.
        dot "dot": bool = false,
        /// Also save Graphviz in a new temporary file.
        save_dot "saveDot": bool = false,
    }
    run: print
}

#[derive(PartialEq, Eq, Hash)]
struct Symbol {
    root: OpId,
    path: Vec<Name>,
}

#[derive(Default)]
struct Uses {
    is_parameter: bool,
    places: Vec<OpId>,
    users: IndexSet<usize, FxBuildHasher>,
    used: IndexSet<usize, FxBuildHasher>,
}

struct UseGraph<'a> {
    ir: &'a Ir,
    symbols: &'a Symbols,
    nodes: IndexMap<Symbol, Uses, FxBuildHasher>,
}

impl UseGraph<'_> {
    fn node(&mut self, symbol: Symbol, place: OpId) -> usize {
        let entry = self.nodes.entry(symbol);
        let number = entry.index();
        let places = &mut entry.or_default().places;
        places.extend((places.last() != Some(&place)).then_some(place));
        number
    }

    /// Inner tables come first, as they do upstream.
    fn add_table(&mut self, table: OpId) {
        let ir = self.ir;
        let is_table = |op: &OpId| ir.def(*op).has(Trait::SymbolTable);
        ir.children(table).filter(is_table).for_each(|inner| self.add_table(inner));
        let Some(root) = ir.root_of(table) else { return };
        for child in ir.children(table) {
            let ops = if is_table(&child) { vec![child] } else { ir.descendants(child) };
            let owner = if ir.symbol_name(child).is_some() { child } else { table };
            for op in ops {
                for path in mentions(ir, op) {
                    self.add_use(root, owner, op, path);
                }
            }
        }
    }

    fn add_use(&mut self, root: OpId, owner: OpId, op: OpId, mut path: Vec<Name>) {
        let (ir, mut is_parameter) = (self.ir, false);
        if let ([name], Some(template)) =
            (&path[..], ir.ancestors(op).find(|&it| ir.is::<poly::Template>(it)))
            && let Some(local) = self.symbols.child(template, *name)
        {
            is_parameter = ir.is::<poly::Param>(local) || ir.is::<poly::Expr>(local);
            path = ir.qualified_name(local);
        }
        let user =
            Symbol { root: ir.root_of(owner).unwrap_or(root), path: ir.qualified_name(owner) };
        let (user, used) = (self.node(user, owner), self.node(Symbol { root, path }, op));
        self.nodes[user].used.insert(used);
        self.nodes[used].users.insert(user);
        self.nodes[used].is_parameter = is_parameter;
    }

    /// Depth first, from the symbols that no other uses and then from the cycles that remain.
    fn order(&self) -> IndexSet<usize, FxBuildHasher> {
        let all = 0..self.nodes.len();
        let unused = all.clone().filter(|&it| self.nodes[it].users.iter().all(|&user| user == it));
        let mut pending: Vec<_> = unused.chain(all).rev().collect();
        let mut order = IndexSet::default();
        while let Some(number) = pending.pop() {
            if order.insert(number) {
                pending.extend(self.nodes[number].used.iter().rev());
            }
        }
        order
    }

    fn label(&self, symbol: &Symbol) -> String {
        let names: Vec<_> =
            symbol.path.iter().map(|&name| self.ir.show(name).to_string()).collect();
        names.join("::")
    }

    fn places(&self, uses: &Uses, out: &mut String) {
        let ir = self.ir;
        let places = uses.places.iter().map(|&op| {
            let file = ir.sources.file_of(ir.span(op))?;
            let place = file.line_column(ir.span(op));
            Some((&file.name, place.line, place.column))
        });
        for place in places.collect::<BTreeSet<_>>() {
            let mut text = Speller::new(ir);
            match place {
                Some((file, line, column)) => {
                    text.string(file).display(format_args!(":{line}:{column}"))
                }
                None => text.text("unknown"),
            };
            _ = writeln!(out, "// --- loc({})", text.out);
        }
    }
}

fn print(options: &PrintSymbolUseGraph, context: &mut Context<'_>) -> Outcome {
    let (ir, symbols) = (&*context.ir, &context.symbols());
    let mut uses = UseGraph { ir, symbols, nodes: IndexMap::default() };
    uses.add_table(context.target);
    let (mut text, mut graph) = (String::new(), Graphviz::new("SymbolUseGraph"));
    for number in uses.order() {
        let (symbol, node) = uses.nodes.get_index(number).expect("the order has only nodes");
        let label = uses.label(symbol);
        graph.node(number, &label);
        node.used.iter().for_each(|&used| graph.edge(number, used));

        let remark = if node.is_parameter { " (struct param)" } else { "" };
        let root = match full_name(ir, symbol.root) {
            name if name.is_empty() => "@\"<<symbol lookup root>>\"".into(),
            name => name,
        };
        _ = writeln!(
            text,
            "// - Node : {} '{label}'{remark} with root module {root}",
            node_list([number])
        );
        uses.places(node, &mut text);
        _ = writeln!(text, "// --- Predecessors : {}", node_list(node.users.iter().copied()));
        _ = writeln!(text, "// --- Successors : {}", node_list(node.used.iter().copied()));
    }
    if !options.dot {
        let text = format!("// ---- SymbolUseGraph ----\n{text}// ------------------------\n");
        context.print(options.stream, &text);
    }
    graph.deliver(context, options.dot.then_some(options.stream), options.save_dot);
    Ok(())
}
