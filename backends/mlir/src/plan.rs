//! Choosing the procedures to compile.
//!
//! LLVM takes as long over an op as tens of thousands of runs of it save. A procedure repays that if
//! it runs often, or if it works on bits, which need far fewer ops than instructions.

use std::cmp::Reverse;

use cranelift_entity::{EntityRef, EntitySet, SecondaryMap};
use llzk_runtime::Program;
use llzk_runtime::schema::{Instr, Operand, Procedure, ProcedureId};
use petgraph::algo::tarjan_scc;
use petgraph::graph::DiGraph;

/// The most ops that are compiled, which bounds the time to compile and the stack.
pub const MOST_OPS: usize = 200_000;
/// A procedure is hot if the interpreter's work on it, for one witness, is this many times its ops.
const HOT: u64 = 3;
/// What the others may take together, which is too little to notice.
const MOST_COLD_OPS: u64 = 8_000;

/// Those that run most often have the first claim.
pub fn choose(program: &Program) -> EntitySet<ProcedureId> {
    let runs = runs(program);
    let candidates =
        program.procedures().iter().filter(|(id, it)| runs[*id] > 0 && it.stretch().is_some());
    let mut candidates: Vec<_> = candidates.collect();
    candidates.sort_by_key(|&(id, _)| Reverse(runs[id]));

    let (mut chosen, mut hot, mut cold) = (EntitySet::new(), MOST_OPS as u64, MOST_COLD_OPS);
    for (id, procedure) in candidates {
        let size = Size::of(procedure);
        let is_hot = runs[id].saturating_mul(size.work()) >= HOT * size.ops();
        let budget = if is_hot { &mut hot } else { &mut cold };
        if let Some(rest) = budget.checked_sub(size.ops()) {
            *budget = rest;
            chosen.insert(id);
        }
    }
    chosen
}

/// How often each procedure runs for a witness, if the version on bits is taken wherever there is one.
/// Each turn of a loop counts. One that recurs needs a frame for each call, and is left out with 0.
fn runs(program: &Program) -> SecondaryMap<ProcedureId, u64> {
    /// A guess, for a loop or a recursion.
    const TURNS: u64 = 64;
    let (procedures, mut runs) = (program.procedures(), SecondaryMap::<_, u64>::new());
    let callees =
        |id: ProcedureId| procedures[id].lists.calls.iter().map(|call| call.callee.procedure());
    let mut graph = DiGraph::<(), ()>::new();
    procedures.keys().for_each(|_| _ = graph.add_node(()));
    for (id, procedure) in procedures {
        graph.extend_with_edges(
            callees(id).chain(procedure.on_bits()).map(|it| (id.as_u32(), it.as_u32())),
        );
    }

    procedures.keys().next_back().into_iter().for_each(|main| runs[main] = 1);
    for group in tarjan_scc(&graph).iter().rev() {
        let recurs = group.len() > 1 || graph.contains_edge(group[0], group[0]);
        let members = || group.iter().map(|node| ProcedureId::new(node.index()));
        for id in members() {
            let repeats = recurs || procedures[id].stretch().is_none_or(|it| it.flag.is_some());
            runs[id] = runs[id].saturating_mul(if repeats { TURNS } else { 1 });
            for callee in callees(id).map(|it| procedures[it].on_bits().unwrap_or(it)) {
                runs[callee] = runs[callee].saturating_add(runs[id]);
            }
        }
        members().for_each(|id| runs[id] = if recurs { 0 } else { runs[id].max(1) });
    }
    runs
}

/// A count of instructions, terms and passed values.
#[derive(Default)]
struct Size {
    on_bits: u64,
    others: u64,
}

impl Size {
    fn of(procedure: &Procedure) -> Self {
        let (lists, mut size) = (&procedure.lists, Self::default());
        for instr in &procedure.code {
            match *instr {
                Instr::Sum { terms, .. } => size.on_bits += 1 + u64::from(terms.len),
                Instr::Bits { .. }
                | Instr::Extract { .. }
                | Instr::Lookup { .. }
                | Instr::StoreWord { .. } => size.on_bits += 1,
                // These stay with the interpreter either way.
                Instr::Op { .. } | Instr::Pick { .. } | Instr::Invert { .. } => {}
                _ => size.others += 1,
            }
        }
        let passed = lists.calls.iter().flat_map(|call| [call.args, call.results]);
        for operand in passed.flat_map(|list| lists.operands.get(list.range())).flatten() {
            match operand {
                Operand::Word(_) => size.on_bits += 1,
                _ => size.others += 1,
            }
        }
        size
    }

    fn work(&self) -> u64 {
        self.on_bits + 4 * self.others
    }

    /// An estimate, with the cost of any function.
    fn ops(&self) -> u64 {
        self.on_bits / 6 + 4 * self.others + 20
    }
}
