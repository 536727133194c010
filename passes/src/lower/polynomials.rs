//! The values that are polynomials in signals, whichever call in the module gives the arguments.
//!
//! A constraint may mention such a value even if no other one does. Any other value may bring a side
//! condition that was not enforced, or an op that has no R1CS form.

use llzk_dialects::{array, felt, pod, poly, structs};
use llzk_ir::{Ir, OpId, OpView, Symbols, Trait, Value};
use rustc_hash::FxHashSet;

use crate::support::call_graph::CallGraph;
use crate::support::fold;
use crate::support::objects::Objects;

/// Only those outside branches and loops.
pub fn find(ir: &Ir, symbols: &Symbols, root: OpId) -> FxHashSet<Value> {
    let (graph, objects) = (CallGraph::new(ir, symbols, root), Objects::new(ir, root));
    let (mut found, mut spoiled) = (FxHashSet::default(), FxHashSet::default());
    // A constraint in a function that is called in a branch also depends on the branch's condition.
    let mut guarded = FxHashSet::default();
    for function in graph.bottom_up().rev() {
        let Some(entry) = ir.entry(function.body(ir)) else { continue };
        let is_guarded = guarded.contains(&function) || graph.is_recursive(function);
        if !is_guarded {
            let is_plain = |it: &&Value| !spoiled.contains(*it) && !objects.is_written(**it);
            found.extend(ir.arguments(entry).iter().filter(is_plain));
            for op in ir.ops(entry) {
                if is_polynomial(ir, op) && ir.operands(op).iter().all(|it| found.contains(it)) {
                    found.extend(ir.results(op).iter().filter(is_plain));
                }
            }
        }
        for &(call, callee) in graph.calls(function) {
            if is_guarded || ir.block_of(call.id()) != Some(entry) {
                guarded.insert(callee);
            }
            let parameters = ir.entry(callee.body(ir)).map_or(&[][..], |it| ir.arguments(it));
            let passed = parameters.iter().zip(call.args(ir));
            spoiled.extend(passed.filter(|(_, arg)| !found.contains(*arg)).map(|(&it, _)| it));
        }
    }
    found
}

pub fn is_linear(ir: &Ir, op: OpId) -> bool {
    ir.is::<felt::Add>(op) || ir.is::<felt::Sub>(op) || ir.is::<felt::Neg>(op)
}

/// Whether every divisor and index of `op` is a constant.
pub fn restricts_only_constants(ir: &Ir, op: OpId) -> bool {
    ir.restricted_operands(op).iter().all(|&operand| fold::constant(ir, operand).is_some())
}

fn is_polynomial(ir: &Ir, op: OpId) -> bool {
    let is_part = ir.cast::<structs::Read>(op).is_some_and(|it| it.table_offset(ir).is_none())
        || ir.is::<array::Read>(op)
        || ir.is::<array::Extract>(op)
        || ir.is::<pod::Read>(op);
    (is_part && restricts_only_constants(ir, op))
        || is_linear(ir, op)
        || ir.is::<felt::Mul>(op)
        || ir.is::<poly::ReadConst>(op)
        || ir.def(op).has(Trait::Constant)
}
