//! Where a circuit's constraints come from.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};
use std::sync::Arc;

use inferno::flamegraph::TextTruncateDirection;
use inferno::flamegraph::color::{BasicPalette, Palette};

use crate::build::Build;

/// The constraints that are left after optimisation, by the components that state them.
pub struct Profile {
    /// Each chain of struct names from main down, with the constraints that its last one states.
    chains: BTreeMap<Vec<Arc<str>>, u64>,
    copies: BTreeMap<Arc<str>, u64>,
}

/// What all the copies of one struct cost together.
#[derive(Debug, PartialEq, Eq)]
pub struct Cost {
    pub name: Arc<str>,
    pub copies: u64,
    /// The constraints that it states itself.
    pub own: u64,
    /// Those, and its subcomponents'.
    pub total: u64,
}

impl Build {
    pub fn profile(&self) -> Profile {
        let name = |id| Arc::clone(&self.circuit.instances[id].title);
        let (mut chains, mut copies) = (BTreeMap::new(), BTreeMap::<_, u64>::new());
        for (chain, rows) in llzk_ir::stack::with_room(|| self.system.costs()) {
            *chains
                .entry(std::iter::once(self.circuit.main).chain(chain).map(name).collect())
                .or_default() += rows;
        }
        for (id, &count) in self.circuit.occurrences().iter().filter(|(_, count)| **count > 0) {
            let total = copies.entry(name(id)).or_default();
            *total = total.saturating_add(count);
        }
        Profile { chains, copies }
    }
}

impl Profile {
    /// The structs that have constraints, with those that state the most first.
    pub fn costs(&self) -> Vec<Cost> {
        let mut costs = BTreeMap::new();
        for (chain, &rows) in &self.chains {
            // A struct inside itself counts once.
            for name in chain.iter().collect::<BTreeSet<_>>() {
                let cost = costs.entry(name).or_insert_with(|| Cost {
                    name: name.clone(),
                    copies: self.copies[name],
                    own: 0,
                    total: 0,
                });
                cost.total += rows;
                cost.own += if chain.last() == Some(name) { rows } else { 0 };
            }
        }
        let mut costs: Vec<Cost> = costs.into_values().collect();
        costs.sort_by_key(|cost| Reverse((cost.own, cost.total)));
        costs
    }

    /// Writes an SVG picture in which each component is as wide as its constraints.
    pub fn write_flame_graph(&self, out: impl Write) -> io::Result<()> {
        if self.chains.is_empty() {
            return Err(io::Error::other("the circuit has no constraints to draw"));
        }
        // In inferno's input, `;` separates frames, and a line ends with a space and its count.
        let frame =
            |name: &Arc<str>| name.replace(|c: char| c == ';' || c == '#' || c.is_control(), "_");
        let line = |(chain, rows): (&Vec<_>, _)| {
            format!("{} {rows}", chain.iter().map(frame).collect::<Vec<_>>().join(";"))
        };
        let lines: Vec<String> = self.chains.iter().map(line).collect();
        let mut options = inferno::flamegraph::Options::default();
        options.title = "Constraints by component".into();
        (options.count_name, options.name_type) = ("constraints".into(), "Component:".into());
        options.deterministic = true;
        // A name starts with its template, and ends with arguments.
        options.text_truncate_direction = TextTruncateDirection::Right;
        options.colors = Palette::Basic(BasicPalette::Aqua);
        inferno::flamegraph::from_lines(&mut options, lines.iter().map(String::as_str), out)
    }
}
