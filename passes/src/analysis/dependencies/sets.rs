//! From the flows into a function's constraints to its sets of signals that depend on each other.

use cranelift_entity::{EntityRef, EntitySet};
use indexmap::IndexMap;
use petgraph::unionfind::UnionFind;
use rustc_hash::FxBuildHasher;

use super::flows::{ConstantId, Flow, FlowId, Flows, Search};
use super::overlaps::overlaps;
use crate::analysis::references::Reference;

/// Signals and constants that belong together.
#[derive(Clone, Default)]
pub struct Set {
    pub signals: Vec<Reference>,
    pub constants: Vec<ConstantId>,
}

impl Set {
    pub fn of(flows: &Flows, members: impl IntoIterator<Item = FlowId>) -> Self {
        let mut set = Self::default();
        for member in members {
            match flows.nodes[member] {
                Flow::Signal(signal) => set.signals.push(signal),
                Flow::Constant(constant) => set.constants.push(constant),
                _ => {}
            }
        }
        set
    }
}

struct Edge {
    input: FlowId,
    user: FlowId,
}

/// The signals that constraints connect, each set with the constants of those constraints.
pub fn connected(flows: &Flows, constraints: &[FlowId]) -> Vec<Set> {
    let mut search = Search::default();
    let reached = search.reach(flows, constraints.iter().copied());
    let edges_to =
        |&user: &FlowId| flows.inputs(user).iter().map(move |&input| Edge { input, user });
    let mut edges: Vec<Edge> = reached.iter().flat_map(edges_to).collect();
    edges.sort_unstable_by_key(|edge| edge.input);

    // A value that only constants flow into connects nothing, however many constraints share it.
    let is_signal = |flow: &FlowId| matches!(flows.nodes[*flow], Flow::Signal(_));
    let signals: Vec<FlowId> = reached.into_iter().filter(is_signal).collect();
    let (mut classes, mut has_signal) = (UnionFind::new(flows.nodes.len()), EntitySet::new());
    let mut pending = signals.clone();
    while let Some(flow) = pending.pop() {
        if has_signal.insert(flow) {
            let from = &edges[edges.partition_point(|edge| edge.input < flow)..];
            for edge in from.iter().take_while(|edge| edge.input == flow) {
                classes.union(flow.as_u32(), edge.user.as_u32());
                pending.push(edge.user);
            }
        }
    }

    let named = Set::of(flows, signals.iter().copied()).signals;
    for same in overlaps(&flows.references, &named) {
        let same: Vec<_> =
            same.into_iter().filter_map(|signal| flows.find_signal(signal)).collect();
        same.iter().for_each(|other| _ = classes.union(same[0].as_u32(), other.as_u32()));
    }

    let constant =
        edges.iter().filter(|it| !has_signal.contains(it.input) && has_signal.contains(it.user));
    let mut members = IndexMap::<u32, Vec<FlowId>, FxBuildHasher>::default();
    for Edge { input, user } in signals
        .iter()
        .map(|&it| Edge { input: it, user: it })
        .chain(constant.map(|it| Edge { ..*it }))
    {
        members.entry(classes.find_mut(user.index() as u32)).or_default().push(input);
    }
    members.into_values().map(|members| Set::of(flows, search.reach(flows, members))).collect()
}

/// Each signal with the constants of the constraints that it is in. That can be quadratic, so the
/// answer is `None` where it would be long.
pub fn constants_by_signal(flows: &Flows, constraints: &[FlowId]) -> Option<Vec<Set>> {
    let mut entries = 100_000usize;
    let mut visits = 10_000_000 + 16 * flows.nodes.len();
    let (mut search, mut pairs) = (Search::default(), Vec::new());
    for &constraint in constraints {
        let reached = search.reach(flows, [constraint]);
        visits = visits.checked_sub(reached.len())?;
        let Set { signals, constants } = Set::of(flows, reached);
        entries = entries.checked_sub(signals.len().checked_mul(constants.len())?)?;
        pairs.extend(
            signals.iter().flat_map(|&signal| constants.iter().map(move |&it| (signal, it))),
        );
    }
    pairs.sort_unstable();
    pairs.dedup();
    let sets = pairs.chunk_by(|(first, _), (second, _)| first == second).map(|pairs| {
        let (mut signals, constants): (Vec<_>, _) = pairs.iter().copied().unzip();
        signals.truncate(1);
        Set { signals, constants }
    });
    Some(sets.collect())
}
