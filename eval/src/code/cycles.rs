//! The loops that jumps make in a region.

use std::collections::BTreeSet;

use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::{DfsEvent, depth_first_search};

use super::{Access, Block, End, Reg, visit_region_registers};

/// A region, cut into pieces without cycles.
pub struct Cycles {
    /// Every cycle passes through one of these.
    pub headers: Vec<Header>,
    /// The registers that any header needs.
    pub carried: Vec<Reg>,
    /// How many values the region yields.
    pub results: usize,
}

pub struct Header {
    pub block: u32,
    /// Its arguments, and the registers that are live on entry to it.
    pub needs: BTreeSet<Reg>,
}

impl Cycles {
    pub fn of(region: &[Block]) -> Self {
        let edges = (0..).zip(region).flat_map(|(from, block): (u32, _)| {
            block.end.edges().iter().map(move |edge| (from, edge.block))
        });
        let jumps = DiGraph::<(), ()>::from_edges(edges);
        let (mut targets, mut postorder) = (BTreeSet::new(), Vec::new());
        depth_first_search(&jumps, jumps.node_indices().take(1), |event: DfsEvent<NodeIndex>| {
            match event {
                DfsEvent::BackEdge(_, target) => _ = targets.insert(target.index()),
                DfsEvent::Finish(block, _) => postorder.push(block.index()),
                _ => {}
            }
        });
        let live = if targets.is_empty() { Vec::new() } else { live_on_entry(region, &postorder) };
        let header = |block: usize| Header {
            block: block as u32,
            needs: live[block].iter().chain(&region[block].args).copied().collect(),
        };
        let headers: Vec<Header> = targets.into_iter().map(header).collect();
        let carried: BTreeSet<Reg> = headers.iter().flat_map(|it| &it.needs).copied().collect();
        let results = region.iter().find_map(|block| match &block.end {
            End::Yield(values) => Some(values.len()),
            _ => None,
        });
        Self { headers, carried: Vec::from_iter(carried), results: results.unwrap_or(0) }
    }

    pub fn header(&self, block: u32) -> Option<&Header> {
        self.headers.iter().find(|header| header.block == block)
    }
}

/// For each block, the registers that are defined before it and may be used from it on.
fn live_on_entry(region: &[Block], postorder: &[usize]) -> Vec<BTreeSet<Reg>> {
    let mut live = vec![BTreeSet::new(); region.len()];
    let mut has_grown = true;
    while std::mem::take(&mut has_grown) {
        for &at in postorder {
            let later = region[at].end.edges().iter().flat_map(|edge| &live[edge.block as usize]);
            let (mut used, mut defined): (BTreeSet<Reg>, _) =
                (later.copied().collect(), BTreeSet::new());
            visit_region_registers(&region[at..=at], &mut |reg, access| match access {
                Access::Define => _ = defined.insert(reg),
                Access::Read | Access::Share => _ = used.insert(reg),
            });
            let needed = &used - &defined;
            has_grown |= needed.len() > live[at].len();
            live[at] = needed;
        }
    }
    live
}
