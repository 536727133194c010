//! What each value of a function is made from, as a graph that is as large as the function.
//!
//! A set of references for each value would be quadratic in the length of a sum. Here a value only
//! points to its operands. Loops are not unrolled, so the graph can have cycles.

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap, entity_impl};
use llzk_eval::Limits;
use llzk_ir::{BigInt, Span, Verdict};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::analysis::references::{Reference, References, Selector, check_size};

/// In the order of a report.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Constant {
    Parameter(String),
    Index(BigInt),
    Felt(BigInt),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ConstantId(u32);
entity_impl!(ConstantId, "constant");

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FlowId(u32);
entity_impl!(FlowId, "flow");

impl FlowId {
    /// A value that depends on nothing.
    pub const NOTHING: Self = Self(0);
}

pub type Inputs = SmallVec<[FlowId; 4]>;

#[derive(Clone)]
pub enum Flow {
    Signal(Reference),
    Constant(ConstantId),
    /// Any of these. A part of it is that part of any of them.
    Union(Inputs),
    /// Made from all of these, and so is each part of it.
    Blend(Inputs),
    Array(Inputs),
    /// What is written into an aggregate: a union for each part that is written.
    Written(Inputs),
    /// A part of a union, which may still grow. [`Flows::settle`] leaves none.
    Part(FlowId, Selector),
}

const ANYWHERE: Selector = Selector::AnyIndex(None);

pub struct Flows {
    pub references: References,
    pub nodes: PrimaryMap<FlowId, Flow>,
    signals: SecondaryMap<Reference, PackedOption<FlowId>>,
    constants: FxHashMap<ConstantId, FlowId>,
    parts: FxHashMap<(FlowId, Selector), FlowId>,
    /// The [`Flow::Written`] in a union, and the union in that for each part.
    writes: FxHashMap<FlowId, FlowId>,
    cells: FxHashMap<(FlowId, Selector), FlowId>,
}

impl Flows {
    pub fn new() -> Self {
        let (references, signals, constants, parts, writes, cells) = Default::default();
        let nodes = PrimaryMap::from_iter([Flow::Blend(Inputs::new())]);
        Self { references, nodes, signals, constants, parts, writes, cells }
    }

    pub fn signal(&mut self, reference: Reference) -> FlowId {
        let flow = self.signals[reference].expand();
        let flow = flow.unwrap_or_else(|| self.nodes.push(Flow::Signal(reference)));
        self.signals[reference] = flow.into();
        flow
    }

    pub fn find_signal(&self, reference: Reference) -> Option<FlowId> {
        self.signals[reference].expand()
    }

    pub fn constant(&mut self, constant: ConstantId) -> FlowId {
        *self.constants.entry(constant).or_insert_with(|| self.nodes.push(Flow::Constant(constant)))
    }

    pub fn union(&mut self, inputs: impl IntoIterator<Item = FlowId>) -> FlowId {
        let inputs: Inputs = inputs.into_iter().filter(|&it| it != FlowId::NOTHING).collect();
        match inputs[..] {
            [] => FlowId::NOTHING,
            [only] => only,
            _ => self.nodes.push(Flow::Union(inputs)),
        }
    }

    /// A union for [`Self::join`] to add to.
    pub fn open_union(&mut self) -> FlowId {
        self.nodes.push(Flow::Union(Inputs::new()))
    }

    pub fn join(&mut self, union: FlowId, input: FlowId) {
        if let Flow::Union(inputs) | Flow::Written(inputs) = &mut self.nodes[union] {
            inputs.push(input);
        }
    }

    /// Lets every read of this part of a union see `value`, whether it comes before or after.
    pub fn write(&mut self, mut whole: FlowId, path: &[Selector], value: FlowId) {
        for &selector in path {
            let selector = if let Selector::AnyIndex(_) = selector { ANYWHERE } else { selector };
            let new = self.nodes.next_key();
            let written = *self
                .writes
                .entry(whole)
                .or_insert_with(|| self.nodes.push(Flow::Written(Inputs::new())));
            if written == new {
                self.join(whole, written);
            }
            let new = self.nodes.next_key();
            whole = *self
                .cells
                .entry((written, selector))
                .or_insert_with(|| self.nodes.push(Flow::Union(Inputs::new())));
            if whole == new {
                self.join(written, whole);
            }
        }
        self.join(whole, value);
    }

    pub fn part(&mut self, whole: FlowId, selector: Selector) -> FlowId {
        let flow = match (&self.nodes[whole], selector) {
            (&Flow::Signal(reference), _) => {
                let part = self.references.part(reference, selector);
                return self.signal(part);
            }
            (Flow::Constant(_), _) => return FlowId::NOTHING,
            (Flow::Blend(_), _) => return whole,
            (Flow::Array(elements), Selector::Index(index)) => {
                return elements.get(index as usize).copied().unwrap_or(FlowId::NOTHING);
            }
            _ if let Some(&part) = self.parts.get(&(whole, selector)) => return part,
            (Flow::Array(all), _) | (Flow::Written(all), Selector::AnyIndex(_)) => {
                Flow::Union(all.clone())
            }
            (Flow::Written(_), _) => Flow::Union(
                [selector, ANYWHERE]
                    .iter()
                    .filter_map(|&it| self.cells.get(&(whole, it)).copied())
                    .collect(),
            ),
            (Flow::Union(_) | Flow::Part(..), _) => Flow::Part(whole, selector),
        };
        let part = self.nodes.push(flow);
        self.parts.insert((whole, selector), part);
        part
    }

    /// Takes the parts of unions, now that they are complete.
    pub fn settle(&mut self, limits: Limits, span: Span) -> Verdict {
        for flow in (0..).map(FlowId::new) {
            let Some(node) = self.nodes.get(flow) else { break };
            // The whole is older than its part, so it is a union by now.
            if let Flow::Part(whole, selector) = *node {
                let inputs = Inputs::from_slice(self.inputs(whole));
                let parts = inputs.into_iter().map(|input| self.part(input, selector)).collect();
                self.nodes[flow] = Flow::Union(parts);
                check_size(self.nodes.len(), limits, span)?;
            }
        }
        Ok(())
    }

    pub fn inputs(&self, flow: FlowId) -> &[FlowId] {
        match &self.nodes[flow] {
            Flow::Union(inputs)
            | Flow::Blend(inputs)
            | Flow::Array(inputs)
            | Flow::Written(inputs) => inputs,
            Flow::Signal(_) | Flow::Constant(_) | Flow::Part(..) => &[],
        }
    }
}

/// Searches of one graph, each of which costs only what it visits.
#[derive(Default)]
pub struct Search {
    last_visits: SecondaryMap<FlowId, u32>,
    count: u32,
}

impl Search {
    /// All that `starts` are made from, and themselves, each once.
    pub fn reach(
        &mut self,
        flows: &Flows,
        starts: impl IntoIterator<Item = FlowId>,
    ) -> Vec<FlowId> {
        self.count += 1;
        let (mut found, mut pending) = (Vec::new(), Vec::from_iter(starts));
        while let Some(flow) = pending.pop() {
            if std::mem::replace(&mut self.last_visits[flow], self.count) != self.count {
                found.push(flow);
                pending.extend(flows.inputs(flow));
            }
        }
        found
    }
}
