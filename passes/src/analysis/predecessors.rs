//! `llzk-print-predecessors`.

use std::fmt::Write;

use indexmap::IndexMap;
use llzk_dialects::function::{Call, FuncDef, Return};
use llzk_dialects::scf;
use llzk_ir::{BlockId, Ir, OpId, OpView, RegionId, Symbols, match_op};
use llzk_parser::Excerpts;
use rustc_hash::FxHashMap;

use crate::support::control::taken_side;
use crate::support::symbols::{definitions, path_text};
use crate::{Context, Outcome, Stream, pass};

pass! {
    /// Prints each op of each function with the ops that can run just before it.
    PrintPredecessors = "llzk-print-predecessors" {
        /// Where to print.
        stream "stream": Stream = Stream::Err,
        /// Accepted for upstream's sake. The arm that a constant rules out is always left out.
        prerun "prerun": bool = false,
    }
    run: print
}

struct Predecessors<'a> {
    ir: &'a Ir,
    symbols: &'a Symbols,
    /// For the ops of one function, in the order of the text.
    found: IndexMap<OpId, Vec<OpId>>,
}

/// The terminators that leave a region.
fn exits(ir: &Ir, region: RegionId) -> Vec<OpId> {
    let ends = ir.blocks(region).iter().filter_map(|&block| ir.last_op(block));
    ends.filter(|&end| ir.successors(end).is_empty()).collect()
}

impl Predecessors<'_> {
    /// `entered_from` are the ops that can run just before the region does.
    fn region(&mut self, region: RegionId, entered_from: Vec<OpId>) {
        let ir = self.ir;
        let mut jumps =
            FxHashMap::<BlockId, Vec<OpId>>::from_iter(ir.entry(region).zip(Some(entered_from)));
        for end in ir.blocks(region).iter().filter_map(|&block| ir.last_op(block)) {
            ir.successors(end)
                .iter()
                .for_each(|&target| jumps.entry(target).or_default().push(end));
        }
        for &block in ir.blocks(region) {
            let Some(mut previous) = jumps.remove(&block) else { continue };
            previous.dedup();
            for op in ir.ops(block) {
                self.found.insert(op, previous);
                previous = self.inside(op);
            }
        }
    }

    /// Visits the regions of `op`, and gives the ops that can be the last of it to run.
    fn inside(&mut self, op: OpId) -> Vec<OpId> {
        let ir = self.ir;
        let with_op = |region| [vec![op], exits(ir, region)].concat();
        match_op!(ir, op, {
            Call(call) => {
                let body = call.target(ir, self.symbols).map(|callee| exits(ir, callee.body(ir)));
                let returns = body.into_iter().flatten().filter(|&end| ir.is::<Return>(end));
                Some(Vec::from_iter(returns)).filter(|all| !all.is_empty()).unwrap_or(vec![op])
            },
            scf::If(branch) => {
                let arms = taken_side(ir, branch).map_or(ir.regions(op).to_vec(), |arm| vec![arm]);
                arms.iter().for_each(|&arm| self.region(arm, vec![op]));
                let last = |arm| if ir.entry(arm).is_some() { exits(ir, arm) } else { vec![op] };
                arms.into_iter().flat_map(last).collect()
            },
            scf::While(repeated) => {
                self.region(repeated.before(ir), with_op(repeated.after(ir)));
                self.region(repeated.after(ir), exits(ir, repeated.before(ir)));
                exits(ir, repeated.before(ir))
            },
            scf::ExecuteRegion(once) => {
                self.region(once.body(ir), vec![op]);
                exits(ir, once.body(ir))
            },
            // Any other region, such as a quantifier's, runs any number of times.
            _ => {
                ir.regions(op).iter().for_each(|&body| self.region(body, with_op(body)));
                ir.regions(op).first().map_or(vec![op], |&body| with_op(body))
            },
        })
    }
}

fn print(options: &PrintPredecessors, context: &mut Context<'_>) -> Outcome {
    let (ir, symbols) = (&*context.ir, &context.symbols());
    let (mut excerpts, mut text) = (Excerpts::new(ir, context.target), String::new());
    for function in definitions::<FuncDef>(ir, context.target) {
        let mut predecessors = Predecessors { ir, symbols, found: IndexMap::new() };
        predecessors.region(function.body(ir), vec![function.id()]);
        if predecessors.found.is_empty() {
            continue;
        }
        _ = writeln!(text, "{}:", excerpts.op(function.id()));
        let mut describe = |op| {
            let function = ir.ancestors(op).skip(1).find(|&outer| ir.is::<FuncDef>(outer));
            let place = function.map_or("(no parent function op)".into(), |it| path_text(ir, it));
            format!("<{place}>:{}", excerpts.op(op))
        };
        for (op, previous) in predecessors.found {
            _ = writeln!(text, "  {} predecessors:", describe(op));
            previous.into_iter().for_each(|op| _ = writeln!(text, "      {}", describe(op)));
        }
        text.push('\n');
    }
    context.print(options.stream, &text);
    Ok(())
}
