//! `llzk-print-constraint-dependency-graphs`.
//!
//! Each function is summarised once, callees first: [`summary`] follows its values as a graph of
//! [`flows`], and [`sets`] joins the signals that meet in a constraint. A call restates the callee's
//! sets in terms of its arguments.

mod flows;
mod overlaps;
mod sets;
mod summary;

use std::fmt::Write;

use llzk_dialects::function::CONSTRAIN;
use llzk_dialects::structs::StructDef;
use llzk_ir::OpView;
use rustc_hash::FxHashSet;

use self::flows::Constant;
use self::sets::Set;
use self::summary::{Summaries, Summary};
use super::Subject;
use super::graphviz::Graphviz;
use super::references::{Spelling, full_name};
use crate::support::call_graph::CallGraph;
use crate::support::fold::Folder;
use crate::support::symbols::definitions;
use crate::{Context, Outcome, Stream, pass};

pass! {
    /// Prints, for each struct, the sets of signals that its constraints connect.
    ///
    /// [Analyses](analyses.md#dependencies) explains the report.
    PrintConstraintDependencies = "llzk-print-constraint-dependency-graphs" {
        /// Where to print.
        stream "stream": Stream = Stream::Err,
        /// Leave out the constraints of subcomponents and other callees.
        intraprocedural "intraprocedural": bool = false,
        /// Leave out the private members of subcomponents, which are most of a large report.
        public_only "public-only": bool = false,
        /// Print Graphviz in place of the text.
        dot "dot": bool = false,
        /// Also save Graphviz in a new temporary file.
        save_dot "saveDot": bool = false,
    }
    run: print
}

fn print(options: &PrintConstraintDependencies, context: &mut Context<'_>) -> Outcome {
    let (target, limits) = (context.target, context.limits);
    let field = Folder::new(context.ir, context.module)
        .sole_field(context.ir)
        .unwrap_or(llzk_ir::field::Field::BN254);
    let (ir, report) = context.reader();
    let Subject { ref ir, ref symbols, mut warnings } = Subject::new(ir, target);
    let structs = definitions::<StructDef>(ir, target);
    let calls = CallGraph::new(ir, symbols, target);
    let needed = calls.reachable(structs.iter().filter_map(|def| def.function(ir, CONSTRAIN)));
    let needed = FxHashSet::from_iter(needed);
    let (intraprocedural, (constants, finished)) = (options.intraprocedural, Default::default());
    let mut all = Summaries {
        ir,
        symbols,
        limits,
        field,
        intraprocedural,
        public_only: options.public_only,
        constants,
        finished,
    };
    for function in calls.groups.iter().flatten().filter(|it| needed.contains(it)) {
        all.add(*function).map_err(|error| vec![error])?;
    }

    let mut spelling = Spelling::new(ir, symbols, target);
    let (mut graph, mut numbers) = (Graphviz::new("ConstraintDependencyGraphs"), 0..);
    for def in structs {
        let summary = def.function(ir, CONSTRAIN).and_then(|it| all.finished.get(&it));
        let sets = summary.map(|it| named_sets(&all, it, &mut spelling)).unwrap_or_default();
        let name = full_name(ir, def.id());
        if options.dot || options.save_dot {
            draw(&mut graph, &mut numbers, &name, &sets);
        }
        if !options.dot {
            let lines: Vec<_> =
                sets.iter().map(|set| format!("\n    {{ {} }}", set.join(", "))).collect();
            let end = if lines.is_empty() { "" } else { "\n" };
            report(
                options.stream,
                &format!("{name} ConstraintDependencyGraph {{ {}{end}}}\n", lines.join(",")),
            );
        }
    }
    context.warnings.append(&mut warnings);
    graph.deliver(context, options.dot.then_some(options.stream), options.save_dot);
    Ok(())
}

/// The sets of a report, in order.
fn named_sets(
    all: &Summaries<'_>,
    summary: &Summary,
    spelling: &mut Spelling<'_>,
) -> Vec<Vec<String>> {
    let mut sets = summary.connected.clone();
    if let Some(by_signal) = &summary.constants_by_signal {
        sets.iter_mut().for_each(|set| set.constants.clear());
        sets.extend_from_slice(by_signal);
    }
    sets.retain(|set| set.signals.len() + set.constants.len() > 1);
    let ranks = summary.references.ranks(all.ir);
    for Set { signals, constants } in &mut sets {
        signals.sort_unstable_by_key(|&signal| ranks[signal]);
        constants.sort_unstable_by_key(|&constant| &all.constants[constant]);
    }
    sets.sort_by_key(|set| (ranks[set.signals[0]], !set.constants.is_empty()));
    let named = sets.into_iter().map(|set| {
        let mut names = vec![String::new(); set.signals.len()];
        for (name, signal) in names.iter_mut().zip(set.signals) {
            spelling.reference(name, &summary.references, signal);
        }
        names.extend(set.constants.into_iter().map(|constant| {
            let mut name = String::new();
            _ = match &all.constants[constant] {
                Constant::Parameter(text) => write!(name, "{text}"),
                Constant::Index(value) => write!(name, "<index: {value}>"),
                Constant::Felt(value) => write!(name, "<felt.const: {value}>"),
            };
            name
        }));
        names
    });
    named.collect()
}

/// Each set is a point, with an arrow to each of its members.
fn draw(
    graph: &mut Graphviz,
    numbers: &mut std::ops::RangeFrom<usize>,
    name: &str,
    sets: &[Vec<String>],
) {
    let mut next = || numbers.next().unwrap_or_default();
    graph.cluster(next(), name, |graph| {
        let mut nodes = rustc_hash::FxHashMap::default();
        for set in sets {
            let junction = next();
            graph.junction(junction);
            for member in set {
                let node = *nodes.entry(member).or_insert_with(|| {
                    let node = next();
                    graph.node(node, member);
                    node
                });
                graph.edge(junction, node);
            }
        }
    });
}
