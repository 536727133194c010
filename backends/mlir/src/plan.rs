//! Choosing the procedures to compile.
//!
//! LLVM takes as long over an op as tens of thousands of runs of it save. A procedure repays that if
//! it runs often, or if it works on bits, which need far fewer ops than instructions.

use std::cmp::Reverse;

use cranelift_entity::{EntitySet, SecondaryMap};
use llzk_witness::Program;
use llzk_witness::code::{Callee, Instr, Operand, Procedure, ProcedureId};

/// The most ops that are compiled, which bounds the time to compile and the stack.
pub const MOST_OPS: usize = 200_000;
/// A procedure is hot if the interpreter's work on it, for one witness, is this many times its ops.
const HOT: u64 = 3;
/// What the others may take together, which is too little to notice.
const MOST_COLD_OPS: u64 = 8_000;

/// Those that run most often have the first claim.
pub fn choose(program: &Program) -> EntitySet<ProcedureId> {
    let runs = runs(program);
    let mut candidates: Vec<_> = program.procedures().iter().collect();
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
fn runs(program: &Program) -> SecondaryMap<ProcedureId, u64> {
    let (procedures, mut runs) = (program.procedures(), SecondaryMap::<_, u64>::new());
    procedures.keys().next_back().into_iter().for_each(|main| runs[main] = 1);
    for (id, caller) in procedures.iter().rev() {
        for call in &caller.lists.calls {
            if let Callee::Child { procedure, .. } = call.callee {
                let callee = procedures[procedure].on_bits.expand().unwrap_or(procedure);
                runs[callee] = runs[callee].saturating_add(runs[id]);
            }
        }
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
                Instr::Bit { .. }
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
                Operand::Felt(_) => size.others += 1,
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
