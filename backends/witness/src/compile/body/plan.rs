//! Which nodes of a graph a body needs, and what it does with them. Wires are replaced by their
//! values, and constraints that then say `x = x` are dropped.

use cranelift_entity::{EntitySet, PrimaryMap};
use llzk_eval::{Effect, EffectId, Graph, Holds, Instance, NodeId, Passed, Routine};
use llzk_field::scalar::Sort;
use llzk_r1cs::Layout;
use llzk_runtime::schema::{CheckId, Slot};

use crate::compile::catalog::Catalog;
use crate::compile::names::InstanceNames;
use crate::compile::usage::Usage;

/// Where an instance's values go in the witness, and what they are called.
pub struct Wiring<'a> {
    pub layout: &'a Layout,
    pub usage: &'a Usage,
    pub names: InstanceNames<'a>,
}

/// Something to do as soon as a node has its value.
#[derive(Clone, Copy)]
pub enum Task {
    Store(Slot),
    /// The sides of a constraint, of which the node is the later.
    Check(CheckId, [NodeId; 2]),
}

#[derive(Default)]
pub struct Plan<'a> {
    pub inputs: Vec<Passed>,
    /// Sorted by node.
    pub tasks: Vec<(NodeId, Task)>,
    pub outputs: Vec<NodeId>,
    pub needed: EntitySet<NodeId>,
    /// `None` for a routine, which has no children.
    pub layout: Option<&'a Layout>,
}

impl<'a> Plan<'a> {
    pub fn of_instance(
        instance: &mut Instance,
        wiring: &Wiring<'a>,
        catalog: &mut Catalog<'_>,
    ) -> Self {
        let graph = &mut instance.graph;
        let stored =
            wiring.layout.values.iter().filter(|value| wiring.usage.stored.contains(value.1));
        let mut tasks: Vec<_> =
            stored.map(|&(node, slot)| (graph.honest(node), Task::Store(slot))).collect();
        let outputs = instance.outputs.iter().map(|&output| graph.honest(output)).collect();
        let mut needed = EntitySet::new();
        let mut named = 0..wiring.names.most_constraints();
        for constraint in &instance.constraints {
            let sides = constraint.sides.map(|side| graph.honest(side));
            if sides[0] != sides[1] {
                let mut check = catalog.constraint(constraint.span, constraint.component);
                if named.next().is_some() {
                    let signals = wiring.names.mentions(graph, &instance.effects, constraint.sides);
                    check = catalog.mentioning(check, signals);
                }
                tasks.push((sides[0].max(sides[1]), Task::Check(check, sides)));
                needed.extend(sides);
            }
        }
        tasks.sort_by_key(|task| task.0);
        needed.extend(tasks.iter().map(|task| task.0));
        let inputs =
            instance.inputs.iter().map(|&node| Passed { node, holds: Holds::Scalar(Sort::Felt) });
        let layout = Some(wiring.layout);
        Self { inputs: inputs.collect(), tasks, outputs, needed, layout }
            .closed(graph, &instance.effects)
    }

    pub fn of_routine(routine: &Routine) -> Self {
        let outputs = routine.outputs.iter().map(|output| output.node).collect();
        Self { inputs: routine.inputs.clone(), outputs, ..Self::default() }
            .closed(&routine.graph, &routine.effects)
    }

    fn closed(mut self, graph: &Graph, effects: &PrimaryMap<EffectId, Effect>) -> Self {
        let needed = &mut self.needed;
        needed.extend(
            self.outputs.iter().copied().chain(effects.values().flat_map(Effect::operands)),
        );
        for node in graph.ids().rev() {
            match graph[node].honest_source() {
                _ if !needed.contains(node) => {}
                // Effects in `@constrain` can still mention wires.
                Some(source) => drop(needed.insert(source)),
                None => needed.extend(graph.operands(node)),
            }
        }
        self
    }
}
