//! Which blocks of a region dominate which.

use llzk_ir::{BlockId, Ir};
use rustc_hash::FxHashMap;

/// The most blocks in one region. Finding dominators can take quadratic time.
pub const MAX_BLOCKS: usize = 20_000;

pub enum Step {
    Enter(BlockId),
    Leave(BlockId),
}

/// A walk of the dominator tree: while a block is entered, the blocks that have been entered and
/// not left are those that dominate it. Then come the blocks that cannot be reached.
pub fn walk(ir: &Ir, blocks: &[BlockId]) -> (Vec<Step>, Vec<BlockId>) {
    let successors = |block| ir.last_op(block).map_or(&[][..], |end| ir.successors(end));
    let mut numbers: FxHashMap<BlockId, Option<usize>> =
        blocks.iter().map(|&b| (b, None)).collect();

    let mut post_order = Vec::new();
    let mut unvisited = numbers.clone();
    unvisited.remove(&blocks[0]);
    let mut path = vec![(blocks[0], successors(blocks[0]).iter())];
    while let Some((block, rest)) = path.last_mut() {
        if let Some(&next) = rest.find(|&next| unvisited.remove(next).is_some()) {
            path.push((next, successors(next).iter()));
        } else {
            numbers.insert(*block, Some(post_order.len()));
            post_order.push(*block);
            path.pop();
        }
    }

    let mut predecessors = vec![Vec::new(); post_order.len()];
    for (from, &block) in post_order.iter().enumerate() {
        let targets = successors(block).iter().filter_map(|next| *numbers.get(next)?);
        targets.for_each(|to| predecessors[to].push(from));
    }
    let (entry, parents) = (post_order.len() - 1, immediate_dominators(&predecessors));

    let mut children = vec![Vec::new(); post_order.len()];
    for (child, parent) in parents.iter().enumerate() {
        parent.iter().for_each(|&parent| children[parent].push(child));
    }
    let (mut steps, mut pending) = (Vec::new(), vec![(entry, true)]);
    while let Some((number, entering)) = pending.pop() {
        let step = if entering { Step::Enter } else { Step::Leave };
        steps.push(step(post_order[number]));
        if entering {
            pending.push((number, false));
            pending.extend(children[number].iter().map(|&child| (child, true)));
        }
    }
    (steps, blocks.iter().copied().filter(|block| unvisited.contains_key(block)).collect())
}

/// By the method of Cooper, Harvey and Kennedy. Blocks are numbered in post-order, so a dominator
/// has a higher number, and each list of predecessors starts with the deepest.
fn immediate_dominators(predecessors: &[Vec<usize>]) -> Vec<Option<usize>> {
    let entry = predecessors.len() - 1;
    let mut parents: Vec<Option<usize>> = vec![None; predecessors.len()];
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for block in (0..entry).rev() {
            let is_placed = |&from: &usize| from == entry || parents[from].is_some();
            let common =
                predecessors[block].iter().copied().filter(is_placed).reduce(|mut a, mut b| {
                    while a != b {
                        (a, b) = (parents[a.min(b)].unwrap_or(entry), a.max(b));
                    }
                    a
                });
            changed |= std::mem::replace(&mut parents[block], common) != common;
        }
    }
    parents
}
