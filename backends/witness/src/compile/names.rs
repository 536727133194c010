//! What a failure calls instances and signals, and where it says that components are made.

use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap};
use llzk_eval::{Circuit, Effect, EffectId, Graph, Instance, InstanceId, Node, NodeId, Part};
use llzk_runtime::schema::{
    ComponentId, ConstraintLabels, InstanceLabels, Mention, NamingId, Origin, Shape,
};

use super::catalog::Catalog;
use crate::shapes;

/// The search for the signals of one side looks at no more nodes, so that long sums cost nothing.
const MOST_VISITS: usize = 16;

#[derive(Clone, Default)]
struct Named {
    naming: NamingId,
    /// Each node that is a signal, with its position in the naming. Sorted by node.
    signals: Vec<(NodeId, u32)>,
    outputs: Vec<NodeId>,
}

impl Named {
    fn mention(&self, node: NodeId, component: ComponentId) -> Option<Mention> {
        let at = self.signals.binary_search_by_key(&node, |signal| signal.0).ok()?;
        Some(Mention { component, naming: self.naming, signal: self.signals[at].1 })
    }
}

pub struct Names {
    instances: SecondaryMap<InstanceId, Named>,
    most_constraints: usize,
}

impl Names {
    pub fn new(most_constraints: usize) -> Self {
        Self { instances: SecondaryMap::new(), most_constraints }
    }

    pub fn add(&mut self, circuit: &Circuit, id: InstanceId, catalog: &mut Catalog<'_>) {
        let instance = &circuit.instances[id];
        let own = instance.parts.iter().filter_map(|&part| match part {
            Part::Signal(node) => Some(node),
            Part::Child(_) => None,
        });
        let (mut signals, mut shape) =
            (Vec::from_iter(own.zip(0..)), shapes::signals(&instance.shape));
        if let Shape::Record(entries) = &mut shape {
            entries.iter_mut().for_each(|it| it.name = instance.remarks.as_written(&it.name));
            if id == circuit.main {
                entries.extend(shapes::inputs(&circuit.inputs));
                signals.extend(instance.inputs.iter().copied().zip(signals.len() as u32..));
            } else {
                signals.extend(copies_of_inputs(instance, &signals));
            }
        }
        signals.sort_unstable();

        let mut children =
            Vec::from_iter(instance.children().map(|(_, it)| (it.component.index(), it.span)));
        children.sort_unstable();
        children.dedup_by_key(|child| child.1);
        let origin =
            |(first, span)| Origin { first: ComponentId::new(first), place: catalog.place(span) };
        let (title, origins) =
            (instance.title.to_string(), children.into_iter().map(origin).collect());
        catalog.labels.instances.push(InstanceLabels { title, origins, signals: shape });
        let (naming, outputs) = (catalog.naming(&instance.shape), instance.outputs.clone());
        self.instances[id] = Named { naming, signals, outputs };
    }

    pub fn of(&self, id: InstanceId) -> InstanceNames<'_> {
        InstanceNames { all: self, own: &self.instances[id] }
    }
}

/// A front end gives a child's input a name by keeping it in a member, which is declared where it is.
fn copies_of_inputs(instance: &Instance, signals: &[(NodeId, u32)]) -> Vec<(NodeId, u32)> {
    let (graph, mut declarations) = (&instance.graph, instance.remarks.inputs.clone());
    declarations.sort_unstable();
    let copy = |&(wire, position): &(NodeId, u32)| {
        let source =
            graph[wire].honest_source().filter(|&it| matches!(graph[it], Node::Input(_)))?;
        declarations.binary_search(&instance.declaration(wire)).ok().map(|_| (source, position))
    };
    signals.iter().filter_map(copy).collect()
}

#[derive(Clone, Copy)]
pub struct InstanceNames<'a> {
    all: &'a Names,
    own: &'a Named,
}

impl InstanceNames<'_> {
    pub fn naming(self) -> NamingId {
        self.own.naming
    }

    pub fn most_constraints(self) -> usize {
        self.all.most_constraints
    }

    /// The signals that a constraint is on. A side with many gives none, and a last `None` says so.
    pub fn mentions(
        self,
        graph: &Graph,
        effects: &PrimaryMap<EffectId, Effect>,
        sides: [NodeId; 2],
    ) -> Vec<Option<Mention>> {
        let (mut leaves, mut has_others) = (Vec::new(), false);
        for side in sides {
            let (before, mut pending) = (leaves.len(), vec![side]);
            for _ in 0..MOST_VISITS {
                let Some(node) = pending.pop() else { break };
                let first = pending.len();
                pending.extend(graph.operands(node).take(MOST_VISITS));
                pending[first..].reverse();
                let is_signal = pending.len() == first && graph.value(node).is_none();
                leaves.extend((is_signal && !leaves.contains(&node)).then_some(node));
            }
            if !pending.is_empty() || leaves.len() >= ConstraintLabels::MOST_SIGNALS {
                leaves.truncate(before);
                has_others = true;
            }
        }
        let mention = |&node: &NodeId| match graph[node] {
            Node::Result(effect, position) if let Effect::Child(child) = &effects[effect] => {
                let named = &self.all.instances[child.instance];
                named.mention(
                    named.outputs[position as usize],
                    ComponentId::new(child.component.index()),
                )
            }
            _ => self.own.mention(node, ComponentId::default()),
        };
        let mut mentions = Vec::from_iter(leaves.iter().map(mention).filter(Option::is_some));
        if !mentions.is_empty() && (has_others || mentions.len() < leaves.len()) {
            mentions.push(None);
        }
        mentions
    }
}
