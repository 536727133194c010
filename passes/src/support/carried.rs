//! The values that `scf.if`, `scf.for` and `scf.while` carry into and out of their regions.
//!
//! These ops and their terminators all pass such values as their last group of operands.

use llzk_dialects::scf;
use llzk_ir::{BlockId, Ir, OpId, Rewriter, Value, ValueOrigin};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::conditions::{Conditions, Rewrite};

/// Lists of the same length: each value of a source becomes the one at its position in a target.
pub struct Bundle {
    pub sources: SmallVec<[OpId; 2]>,
    pub targets: SmallVec<[Target; 2]>,
}

#[derive(Clone, Copy)]
pub enum Target {
    Results(OpId),
    /// The arguments of a block, from a position on.
    Arguments(BlockId, usize),
}

impl Target {
    pub fn get(self, ir: &Ir) -> &[Value] {
        match self {
            Self::Results(op) => ir.results(op),
            Self::Arguments(block, first) => &ir.arguments(block)[first..],
        }
    }

    pub fn set(self, ir: &mut Ir, values: &[Value]) {
        match self {
            Self::Results(op) => ir.set_results(op, values),
            Self::Arguments(block, first) => {
                ir.set_arguments(block, &[&ir.arguments(block)[..first], values].concat());
            }
        }
    }
}

pub fn is_carrier(ir: &Ir, op: OpId) -> bool {
    ir.is::<scf::If>(op) || ir.is::<scf::For>(op) || ir.is::<scf::While>(op)
}

/// Whether `op` is a source of some bundle.
pub fn is_source(ir: &Ir, op: OpId) -> bool {
    ir.is::<scf::For>(op)
        || ir.is::<scf::While>(op)
        || ir.is::<scf::Condition>(op)
        || (ir.is::<scf::Yield>(op) && ir.parent(op).is_some_and(|parent| is_carrier(ir, parent)))
}

pub fn passed(ir: &Ir, source: OpId) -> &[Value] {
    ir.operand_group(source, ir.def(source).operands.len() - 1)
}

pub fn set_passed(ir: &mut Ir, source: OpId, values: &[Value]) {
    ir.set_operand_group(source, ir.def(source).operands.len() - 1, values);
}

/// Empty for an op that is no carrier.
pub fn bundles(ir: &Ir, op: OpId) -> SmallVec<[Bundle; 2]> {
    if !is_carrier(ir, op) {
        return SmallVec::new();
    }
    let (blocks, results) = (ir.blocks_of(op), Target::Results(op));
    let ends: SmallVec<[OpId; 2]> = blocks.iter().filter_map(|&block| ir.last_op(block)).collect();
    let arguments = |at: usize, first| Target::Arguments(blocks[at], first);
    if ir.is::<scf::If>(op) {
        smallvec![Bundle { sources: ends, targets: smallvec![results] }]
    } else if ir.is::<scf::For>(op) {
        let targets = smallvec![arguments(0, 1), results];
        smallvec![Bundle { sources: smallvec![op, ends[0]], targets }]
    } else {
        smallvec![
            Bundle { sources: smallvec![op, ends[1]], targets: smallvec![arguments(0, 0)] },
            Bundle { sources: smallvec![ends[0]], targets: smallvec![arguments(1, 0), results] },
        ]
    }
}

impl Bundle {
    pub fn width(&self, ir: &Ir) -> usize {
        self.targets[0].get(ir).len()
    }

    pub fn given(&self, ir: &Ir, position: usize) -> impl Iterator<Item = Value> {
        self.sources.iter().map(move |&source| passed(ir, source)[position])
    }

    pub fn received(&self, ir: &Ir, position: usize) -> impl Iterator<Item = Value> {
        self.targets.iter().map(move |target| target.get(ir)[position])
    }

    /// Stops carrying the values at all other positions.
    pub fn retain(&self, ir: &mut Ir, positions: &[usize]) {
        let pick = |values: &[Value]| Vec::from_iter(positions.iter().map(|&at| values[at]));
        self.sources.iter().for_each(|&source| set_passed(ir, source, &pick(passed(ir, source))));
        self.targets.iter().for_each(|target| target.set(ir, &pick(target.get(ir))));
    }
}

pub fn defining_block(ir: &Ir, value: Value) -> Option<BlockId> {
    match ir.origin(value) {
        ValueOrigin::Result(op) => ir.block_of(op),
        ValueOrigin::Argument(block) => Some(block),
    }
}

pub fn is_defined_inside(ir: &Ir, value: Value, op: OpId) -> bool {
    let owner = defining_block(ir, value).map(|block| ir.owner(ir.region_of(block)));
    owner.is_some_and(|owner| ir.ancestors(owner).any(|ancestor| ancestor == op))
}

/// Replaces each carried value inside `op` that is always the same value from outside by that one.
/// Returns whether there was any.
pub fn forward_invariants(
    ir: &Ir,
    op: OpId,
    conditions: &Conditions,
    rewriter: &mut Rewriter,
) -> bool {
    let mut found = false;
    for child in ir.children(op).filter(|&child| !ir.regions(child).is_empty()) {
        found |= forward_invariants(ir, child, conditions, rewriter);
    }
    if let Some(branch) = ir.cast::<scf::If>(op)
        && conditions.may_lose(ir, Rewrite::DropOperand(branch.condition(ir)))
    {
        return found;
    }
    let relayed = relayed(ir, op);
    for bundle in bundles(ir, op) {
        for position in 0..bundle.width(ir) {
            let own = bundle.targets[0].get(ir)[position];
            let mut given = bundle.given(ir, position).map(|value| rewriter.resolve(value));
            let first = given.next().filter(|&first| !is_defined_inside(ir, first, op));
            let comes_back = |value| {
                value == own || relayed.get(&value).is_some_and(|&it| rewriter.resolve(it) == own)
            };
            if let Some(first) =
                first.filter(|&it| given.all(|next| next == it || comes_back(next)))
            {
                drop(given);
                bundle.received(ir, position).for_each(|value| rewriter.replace(value, first));
                found = true;
            }
        }
    }
    found
}

/// What the condition of an `scf.while` passes to each argument of its body.
fn relayed(ir: &Ir, op: OpId) -> FxHashMap<Value, Value> {
    let mut relayed = FxHashMap::default();
    if ir.is::<scf::While>(op)
        && let &[before, after] = &ir.blocks_of(op)[..]
        && let Some(end) = ir.last_op(before)
    {
        relayed.extend(ir.arguments(after).iter().copied().zip(passed(ir, end).iter().copied()));
    }
    relayed
}
