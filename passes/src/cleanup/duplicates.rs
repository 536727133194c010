//! `cse` and `llzk-duplicate-op-elim`: an op that repeats an earlier one is replaced by it.
//!
//! Allocations and `llzk.nondet` are never equal to anything. A call to `@constrain` goes only if the
//! callee does nothing at all.

use llzk_dialects::function::{CONSTRAIN, Call};
use llzk_ir::{Attr, Ir, OpDef, OpId, OpView, Rewriter, Symbols, Trait, Type, Value};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use crate::support::call_graph::CallGraph;
use crate::support::conditions::{Conditions, Rewrite};
use crate::support::dead_code;
use crate::support::objects::Objects;
use crate::support::scoped::Scoped;
use crate::{Context, Outcome, pass};

pass! {
    /// Merges equal ops that have no effects, and removes dead code.
    Cse = "cse" {}
    local: |_, context| {
        merge_pure(context.ir, context.target, &mut Rewriter::default());
        dead_code::remove(context.ir, context.target);
        Ok(())
    }
}

pass! {
    /// Like `cse`, and also removes repeated constraints and calls to a `@constrain` that is empty.
    ///
    /// Run `llzk-duplicate-read-write-elim` first, so that equal reads are the same value.
    DuplicateOpElim = "llzk-duplicate-op-elim" {}
    run: run
}

fn run(_: &DuplicateOpElim, context: &mut Context<'_>) -> Outcome {
    let (symbols, root) = (context.symbols(), context.target);
    let ir = &mut *context.ir;
    remove_idle_calls(ir, &symbols, root);
    let (objects, rewriter) = (Objects::new(ir, root), &mut Rewriter::default());
    let is_fixed = |ir: &Ir, op| {
        ir.def(op).has(Trait::ConstraintGen)
            && !ir.operands(op).iter().any(|&it| objects.is_written(it))
    };
    merge(ir, root, rewriter, &|ir, op| is_pure(ir, op) || is_fixed(ir, op));
    dead_code::remove(ir, root);
    Ok(())
}

fn remove_idle_calls(ir: &mut Ir, symbols: &Symbols, root: OpId) {
    let (graph, mut idle) = (CallGraph::new(ir, symbols, root), FxHashSet::default());
    for function in graph.bottom_up() {
        let calls = graph.calls(function).iter().filter(|call| idle.contains(&call.1));
        calls.for_each(|(call, _): &(Call, _)| ir.detach(call.id()));
        if function.is_struct_function(ir, CONSTRAIN)
            && ir.entry(function.body(ir)).is_some()
            && !ir.descendants(function.id())[1..].iter().any(|&op| dead_code::has_effect(ir, op))
        {
            idle.insert(function);
        }
    }
}

fn is_pure(ir: &Ir, op: OpId) -> bool {
    ir.def(op).has(Trait::Pure)
        && ir.regions(op).is_empty()
        && !dead_code::has_effect(ir, op)
        && !ir.def(op).has(Trait::Terminator)
}

pub(super) fn merge_pure(ir: &mut Ir, root: OpId, rewriter: &mut Rewriter) {
    merge(ir, root, rewriter, &is_pure);
}

fn merge(ir: &mut Ir, root: OpId, rewriter: &mut Rewriter, test: &impl Fn(&Ir, OpId) -> bool) {
    let conditions = Conditions::new(ir, root);
    merge_inside(ir, root, &mut Scoped::default(), &conditions, rewriter, test);
    rewriter.apply(ir, root);
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Key {
    def: *const OpDef,
    operands: SmallVec<[Value; 2]>,
    properties: SmallVec<[Option<Attr>; 2]>,
    results: SmallVec<[Type; 2]>,
}

impl Key {
    fn of(ir: &Ir, op: OpId) -> Self {
        let (def, mut operands) = (ir.def(op), SmallVec::from_slice(ir.operands(op)));
        if def.has(Trait::Commutative) {
            operands.sort_unstable();
        }
        let properties = (0..def.properties.len()).map(|at| ir.property(op, at)).collect();
        Self { def, operands, properties, results: ir.types_of(ir.results(op)).collect() }
    }
}

fn merge_inside(
    ir: &mut Ir,
    owner: OpId,
    known: &mut Scoped<Key, OpId>,
    conditions: &Conditions,
    rewriter: &mut Rewriter,
    test: &impl Fn(&Ir, OpId) -> bool,
) {
    let is_isolated = ir.def(owner).has(Trait::Isolated);
    for block in ir.blocks_of(owner) {
        let mut fresh = Scoped::default();
        known.open();
        let visible = if is_isolated { &mut fresh } else { &mut *known };
        for op in ir.ops(block).collect::<Vec<_>>() {
            rewriter.update(ir, op);
            if !test(ir, op) {
                merge_inside(ir, op, visible, conditions, rewriter, test);
                continue;
            }
            let key = Key::of(ir, op);
            match visible.get(&key) {
                Some(&earlier)
                    if ir.discardable(earlier) == ir.discardable(op)
                        && !conditions.may_lose(ir, Rewrite::Move { op, to: earlier }) =>
                {
                    let results = SmallVec::<[Value; 2]>::from_slice(ir.results(earlier));
                    rewriter.replace_op(ir, op, &results);
                }
                _ => visible.set(key, Some(op)),
            }
        }
        known.close();
    }
}
