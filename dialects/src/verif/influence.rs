//! A precondition may depend on inputs only: not on a struct's members, nor on what a function
//! returns. This follows those values forwards, through data, control, calls and included contracts.

use llzk_ir::{Ir, OpId, OpView, Path, Scope, Value, Verdict, match_op};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Contract, Include, RequireCompute, RequireConstrain};
use crate::{function, scf, structs};

/// Past this many calls in progress, or summaries in all, a callee is assumed to be influenced.
const MOST_NESTED_CALLS: usize = 64;
const MOST_SUMMARIES: usize = 10_000;

/// The contract's arguments after the first `inputs` are results.
pub fn check(scope: &Scope<'_>, contract: Contract, inputs: usize) -> Verdict {
    let count = scope.ir.signature(contract.ty(scope.ir)).0.len();
    let arguments = (0..count).map(|position| position >= inputs).collect();
    let mut analysis = Analysis { scope, summaries: FxHashMap::default(), depth: 0 };
    let summary = analysis.summary(Entry { callee: contract.id(), arguments, control: false });
    summary.and_then(|summary| summary.violation).map_or(Ok(()), |op| {
        let message = "has a precondition that depends on a struct's member or a function's result";
        Err(Scope { op, ..*scope }.error(message))
    })
}

/// A function or contract, with which of its arguments are influenced, and whether its running is.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Entry {
    callee: OpId,
    arguments: Vec<bool>,
    control: bool,
}

#[derive(Clone, Default)]
struct Summary {
    /// The positions of the influenced results.
    results: FxHashSet<usize>,
    /// The first influenced precondition, or include of one.
    violation: Option<OpId>,
}

struct Analysis<'a> {
    scope: &'a Scope<'a>,
    /// `None` while it is being made.
    summaries: FxHashMap<Entry, Option<Summary>>,
    depth: usize,
}

#[derive(Default)]
struct Frame {
    influenced: FxHashSet<Value>,
    summary: Summary,
}

impl Frame {
    fn any(&self, values: &[Value]) -> bool {
        values.iter().any(|value| self.influenced.contains(value))
    }

    fn mark(&mut self, values: &[Value], influenced: bool) {
        self.influenced.extend(values.iter().filter(|_| influenced));
    }

    fn pass(&mut self, from: &[Value], to: &[Value]) {
        from.iter().zip(to).for_each(|(&from, &to)| self.mark(&[to], self.any(&[from])));
    }
}

impl Analysis<'_> {
    /// `None` if nothing can be said: there is no body, or the callee is recursive.
    fn summary(&mut self, entry: Entry) -> Option<Summary> {
        if let Some(known) = self.summaries.get(&entry) {
            return known.clone();
        }
        let ir = self.scope.ir;
        let affordable = self.depth < MOST_NESTED_CALLS && self.summaries.len() < MOST_SUMMARIES;
        let block = ir.entry(ir.regions(entry.callee)[0]).filter(|_| affordable)?;
        let mut frame = Frame::default();
        for (&argument, &influenced) in ir.arguments(block).iter().zip(&entry.arguments) {
            frame.mark(&[argument], influenced);
        }
        self.summaries.insert(entry.clone(), None);
        self.depth += 1;
        let mut before = None;
        while before.replace(frame.influenced.len()) != Some(frame.influenced.len()) {
            ir.children(entry.callee).for_each(|op| self.visit(&mut frame, op, entry.control));
        }
        self.depth -= 1;
        self.summaries.insert(entry, Some(frame.summary.clone()));
        Some(frame.summary)
    }

    fn call<V: OpView>(
        &mut self,
        frame: &Frame,
        op: OpId,
        path: Path,
        control: bool,
    ) -> Option<Summary> {
        let ir = self.scope.ir;
        let callee =
            self.scope.symbols.resolve(ir, op, path).filter(|&callee| ir.is::<V>(callee))?;
        let arguments =
            ir.operand_group(op, 0).iter().map(|&arg| control || frame.any(&[arg])).collect();
        self.summary(Entry { callee, arguments, control })
    }

    fn visit(&mut self, frame: &mut Frame, op: OpId, mut control: bool) {
        let ir = self.scope.ir;
        let (operands, results) = (ir.operands(op), ir.results(op));
        let mut violates = false;
        match_op!(ir, op, {
            structs::Read(_) => frame.mark(results, true),
            function::Call(call) => {
                let summary = self.call::<function::FuncDef>(frame, op, call.callee(ir), false);
                for (position, &result) in results.iter().enumerate() {
                    frame.mark(&[result], summary.as_ref().is_none_or(|it| it.results.contains(&position)));
                }
            },
            function::Return(_) => {
                let influenced = |&position: &usize| frame.influenced.contains(&operands[position]);
                frame.summary.results.extend((0..operands.len()).filter(influenced));
            },
            Include(include) => {
                let summary = self.call::<Contract>(frame, op, include.callee(ir), control);
                violates = summary.is_none_or(|summary| summary.violation.is_some());
            },
            RequireCompute(_) => violates = control || frame.any(operands),
            RequireConstrain(_) => violates = control || frame.any(operands),
            _ => control |= flow(ir, frame, op),
        });
        frame.summary.violation = frame.summary.violation.or(violates.then_some(op));
        ir.children(op).for_each(|child| self.visit(frame, child, control));
    }
}

/// Passes influence through an op, and tells whether the running of its regions is influenced.
fn flow(ir: &Ir, frame: &mut Frame, op: OpId) -> bool {
    let (operands, results) = (ir.operands(op), ir.results(op));
    let blocks = || ir.regions(op).iter().flat_map(|&region| ir.blocks(region));
    let arguments = |position| blocks().nth(position).map_or(&[][..], |&block| ir.arguments(block));
    let ends = || blocks().filter_map(|&block| ir.last_op(block));
    let yields = || ends().filter(|&end| ir.is::<scf::Yield>(end)).map(|end| ir.operands(end));
    yields().for_each(|values| frame.pass(values, results));
    let control = match_op!(ir, op, {
        scf::For(op) => {
            let carried = arguments(0).get(1..).unwrap_or_default();
            yields().chain([op.inits(ir)]).for_each(|values| frame.pass(values, carried));
            frame.pass(carried, results);
            frame.mark(arguments(0), frame.any(&operands[..3]));
            frame.any(&operands[..3])
        },
        scf::While(_) => {
            yields().chain([operands]).for_each(|values| frame.pass(values, arguments(0)));
            let condition = ends().find_map(|end| ir.cast::<scf::Condition>(end));
            let forwarded = condition.map_or(&[][..], |condition| condition.values(ir));
            frame.pass(forwarded, arguments(1));
            frame.pass(forwarded, results);
            frame.pass(operands, results);
            condition.is_some_and(|condition| frame.any(&[condition.condition(ir)]))
        },
        _ => frame.any(operands),
    });
    frame.mark(results, control);
    control || ir.is::<scf::While>(op) && frame.any(arguments(0))
}
