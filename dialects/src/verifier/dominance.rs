//! Which blocks of a region dominate which.

use llzk_ir::{BlockId, Ir};
use rustc_hash::FxHashMap;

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

    // Cooper, Harvey and Kennedy: a dominator has a higher post-order number.
    let entry = post_order.len() - 1;
    let mut parents: Vec<Option<usize>> = vec![None; post_order.len()];
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for (from, &block) in post_order.iter().enumerate().rev() {
            let targets = successors(block).iter().filter_map(|next| *numbers.get(next)?);
            for to in targets.filter(|&to| to != entry) {
                let (mut a, mut b) = (from, parents[to].unwrap_or(from));
                while a != b {
                    (a, b) = (parents[a.min(b)].unwrap_or(entry), a.max(b));
                }
                changed |= parents[to].replace(a) != Some(a);
            }
        }
    }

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
