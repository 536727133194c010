//! Which wires constraints define, and what depends on each value.

use cranelift_entity::SecondaryMap;
use llzk_eval::{Effect, Instance, Node, NodeId};
use llzk_ir::stack;

use super::{Reach, Role, Studies, Study, Turn};

#[derive(Clone, Copy, Default)]
enum Visit {
    #[default]
    Unseen,
    /// In progress, or dependent on a node that then was.
    Circular,
    Done(Turn),
}

struct Ordering<'a> {
    study: &'a mut Study,
    instance: &'a Instance,
    visits: SecondaryMap<NodeId, Visit>,
    /// Each comes after those that it depends on.
    finished: Vec<NodeId>,
}

impl Study {
    pub(super) fn find_definitions(&mut self, instance: &mut Instance, studies: &Studies) {
        let mut reach = SecondaryMap::<NodeId, Reach>::new();
        let mut roots = instance.outputs.clone();
        roots.iter().enumerate().for_each(|(at, &output)| reach[output] |= Reach::output(at));
        for (position, constraint) in instance.constraints.iter().enumerate() {
            let ([left, right], graph) = (constraint.sides, &mut instance.graph);
            let is_wire = |node| matches!(graph[node], Node::Wire { .. });
            let (wire, definition) = if is_wire(left) { (left, right) } else { (right, left) };
            let var = self.var(wire).filter(|&var| self.signals[var].role == Role::Chosen);
            match var.filter(|_| graph.honest(left) == graph.honest(right)) {
                Some(var) => self.signals[var].role = Role::Defined(definition),
                None => self.checks.push(position),
            }
        }
        self.has_checks = !self.checks.is_empty();

        let (instance, visits, finished) = (&*instance, SecondaryMap::new(), Vec::new());
        let mut checked =
            Vec::from_iter(self.checks.iter().flat_map(|&it| instance.constraints[it].sides));
        for (_, child) in instance.children().filter(|it| studies[it.1.instance].has_checks) {
            checked.extend(&child.constrained_on);
            self.has_checks = true;
        }
        let defined: Vec<_> = self.schedule.iter().map(|&var| (var, self.signals[var])).collect();
        let mut ordering = Ordering { study: self, instance, visits, finished };
        defined.iter().for_each(|(_, signal)| _ = ordering.visit(signal.node));
        // A definition that turned out circular is a check like any other.
        for (var, before) in defined {
            if let (Role::Defined(side), Role::Chosen) =
                (before.role, ordering.study.signals[var].role)
            {
                checked.extend([before.node, side]);
                ordering.study.has_checks = true;
            }
        }
        checked.iter().for_each(|&node| reach[node] |= Reach::CHECK);
        roots.extend(checked.into_iter().chain(ordering.study.signals.values().map(|it| it.node)));
        roots.into_iter().for_each(|node| _ = ordering.visit(node));

        let Ordering { visits, finished, .. } = ordering;
        // One pass is enough, unless something is circular.
        let mut is_stable = false;
        while !std::mem::replace(&mut is_stable, true) {
            for &node in finished.iter().rev() {
                let reached = reach[node];
                self.for_each_operand(instance, node, |operand| {
                    let before = reach[operand];
                    reach[operand] |= reached;
                    is_stable &= reach[operand] == before;
                });
            }
        }
        for signal in self.signals.values_mut() {
            signal.reach = reach[signal.node];
            signal.turn =
                if let Visit::Done(turn) = visits[signal.node] { turn } else { Turn::LAST };
        }
    }

    /// What the constraints compute a node from. A child's results come from its call.
    fn for_each_operand(&self, instance: &Instance, node: NodeId, mut visit: impl FnMut(NodeId)) {
        match instance.graph[node] {
            Node::Wire { .. } => {
                if let Some(Role::Defined(side)) = self.var(node).map(|it| self.signals[it].role) {
                    visit(side);
                }
            }
            Node::Effect(effect) => {
                if let Effect::Child(child) = &instance.effects[effect] {
                    child.constrained_on.iter().copied().for_each(visit);
                }
            }
            _ => instance.computed_from(node).for_each(visit),
        }
    }
}

impl Ordering<'_> {
    /// `None` if the node depends on one that is in progress.
    fn visit(&mut self, node: NodeId) -> Option<Turn> {
        match self.visits[node] {
            Visit::Unseen => self.visits[node] = Visit::Circular,
            Visit::Circular => return None,
            Visit::Done(turn) => return Some(turn),
        }
        let mut operands = smallvec::SmallVec::<[NodeId; 2]>::new();
        self.study.for_each_operand(self.instance, node, |operand| operands.push(operand));
        let mut turn = Some(Turn::FIRST);
        for operand in operands {
            turn =
                stack::grow(|| self.visit(operand)).zip(turn).map(|(own, latest)| own.max(latest));
        }
        if let Some(var) = self.study.var(node) {
            let signal = &mut self.study.signals[var];
            if signal.role == Role::Chosen
                || (turn.is_none() && matches!(signal.role, Role::Defined(_)))
            {
                (signal.role, turn) = (Role::Chosen, Some(signal.turn));
            }
        }
        self.finished.push(node);
        self.visits[node] = turn.map_or(Visit::Circular, Visit::Done);
        turn
    }
}
