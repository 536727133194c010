//! Where a circuit's constraints come from.

mod flame_graph;
mod record;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use llzk_eval::{Circuit, InstanceId};
use llzk_ir::Span;
use llzk_r1cs::System;

pub use self::record::{Change, ProfileRecord, RecordedComponent, RecordedSite, SourceLine};
use crate::build::Build;

/// The constraints that are left after optimisation, by the components that state them.
pub struct Profile {
    /// Each chain of components from main down, with the constraints that its last one states.
    chains: BTreeMap<Vec<Component>, u64>,
    copies: BTreeMap<Component, u64>,
    /// By parent and child, how many copies are made at each place.
    made: BTreeMap<[Component; 2], BTreeMap<Span, u64>>,
}

/// The instances that the source does not tell apart.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Component {
    name: Arc<str>,
    span: Span,
}

/// What all the copies of one struct cost together.
#[derive(Debug, PartialEq, Eq)]
pub struct Cost {
    pub name: Arc<str>,
    /// Its definition, in [`Build::sources`].
    pub span: Span,
    pub copies: u64,
    /// The constraints that it states itself.
    pub own: u64,
    /// Those, and its subcomponents'.
    pub total: u64,
}

/// What the copies of one struct cost that one place makes, in all the copies of its parent.
#[derive(Debug, PartialEq, Eq)]
pub struct Site {
    pub span: Span,
    pub name: Arc<str>,
    pub parent: Arc<str>,
    pub parent_copies: u64,
    pub copies: u64,
    pub total: u64,
    /// Whether the parent makes the same struct elsewhere too. The optimiser does not tell those
    /// copies apart, so each gets an even share.
    pub is_share: bool,
}

impl Build {
    pub fn profile(&self) -> Profile {
        Profile::new(&self.circuit, &self.system)
    }
}

impl Profile {
    pub(crate) fn new(circuit: &Circuit, system: &System) -> Self {
        let component = |id: InstanceId| {
            let instance = &circuit.instances[id];
            Component { name: Arc::clone(&instance.title), span: instance.span }
        };
        let mut profile =
            Self { chains: BTreeMap::new(), copies: BTreeMap::new(), made: BTreeMap::new() };
        for (chain, rows) in llzk_ir::stack::with_room(|| system.costs()) {
            let chain = std::iter::once(circuit.main).chain(chain).map(component);
            *profile.chains.entry(chain.collect()).or_default() += rows;
        }
        let add = |total: &mut u64, count| *total = total.saturating_add(count);
        for (id, &count) in circuit.occurrences().iter().filter(|(_, count)| **count > 0) {
            add(profile.copies.entry(component(id)).or_default(), count);
            for (_, child) in circuit.instances[id].children() {
                let places = profile.made.entry([id, child.instance].map(component)).or_default();
                add(places.entry(child.span).or_default(), count);
            }
        }
        profile
    }

    /// The structs that have constraints, with those that state the most first.
    pub fn costs(&self) -> Vec<Cost> {
        let mut costs = self.all_costs();
        costs.retain(|cost| cost.total > 0);
        costs.sort_by_key(|cost| Reverse((cost.own, cost.total)));
        costs
    }

    pub(crate) fn all_costs(&self) -> Vec<Cost> {
        let empty =
            |Component { name, span }, copies| Cost { name, span, copies, own: 0, total: 0 };
        let mut costs: BTreeMap<_, _> =
            self.copies.iter().map(|(it, &copies)| (it, empty(it.clone(), copies))).collect();
        for (chain, &rows) in &self.chains {
            // A struct inside itself counts once.
            for component in BTreeSet::from_iter(chain) {
                let cost = costs.get_mut(component).expect("each link of a chain occurs");
                cost.total += rows;
                cost.own += if chain.last() == Some(component) { rows } else { 0 };
            }
        }
        costs.into_values().collect()
    }

    /// The places that make components, with the dearest first.
    pub fn sites(&self) -> Vec<Site> {
        let mut totals = BTreeMap::<&[Component], u64>::new();
        for (chain, &rows) in &self.chains {
            for pair in BTreeSet::from_iter(chain.windows(2)) {
                *totals.entry(pair).or_default() += rows;
            }
        }
        let mut sites = Vec::new();
        for (pair @ [parent, child], places) in &self.made {
            let total = u128::from(totals.get(&pair[..]).copied().unwrap_or(0));
            let all_copies: u128 = places.values().map(|&copies| u128::from(copies)).sum();
            sites.extend(places.iter().map(|(&span, &copies)| Site {
                span,
                name: Arc::clone(&child.name),
                parent: Arc::clone(&parent.name),
                parent_copies: self.copies[parent],
                copies,
                total: ((total * u128::from(copies) + all_copies / 2) / all_copies) as u64,
                is_share: places.len() > 1,
            }));
        }
        sites.sort_by_key(|site| (Reverse(site.total), site.span));
        sites
    }
}
