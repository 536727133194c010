//! Making one signal of one component take a given value, as a cheating prover would.
//!
//! What witness code computes from the signal follows, if the source has held its value: see
//! [`HELD`](llzk_dialects::llzk::HELD). The constraints stay as they are, and judge the result.

use std::ops::ControlFlow;

use llzk_ir::field::Felt;

use crate::circuit::{Circuit, Effect, Instance, InstanceId, Part, RequiredBy};
use crate::graph::NodeId;
use crate::shape::Shape;

/// Why a signal cannot be set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unsettable {
    /// Main has no member of that name.
    Unknown,
    /// A child's checks see the arguments that it is computed from, and those do not follow the
    /// signal where its constraints do.
    StaleChild,
}

impl Circuit {
    /// Sets a signal such as `hasher.out[2]`.
    pub fn set_signal(&mut self, name: &str, value: Felt) -> Result<(), Unsettable> {
        self.main = self.with_signal_set(self.main, name, value)?;
        Ok(())
    }

    /// Lets witness code go on past the assertions of its components.
    pub fn waive_assertions(&mut self) {
        for effect in self.instances.values_mut().flat_map(|it| it.effects.values_mut()) {
            if let Effect::Require(requirement) = effect
                && requirement.by == RequiredBy::Assertion
            {
                requirement.holds = NodeId::ONE;
            }
        }
    }

    /// Makes a copy, since other components may be the same instance.
    fn with_signal_set(
        &mut self,
        id: InstanceId,
        name: &str,
        value: Felt,
    ) -> Result<InstanceId, Unsettable> {
        let (part, rest) = self.instances[id].find(name).ok_or(Unsettable::Unknown)?;
        let mut copy = self.instances[id].clone();
        match part {
            Part::Signal(wire) => {
                copy.set(wire, value);
                if self.has_stale_child(&mut copy) {
                    return Err(Unsettable::StaleChild);
                }
            }
            Part::Child(effect) => {
                let Effect::Child(child) = &mut copy.effects[effect] else {
                    return Err(Unsettable::Unknown);
                };
                child.instance =
                    llzk_ir::stack::grow(|| self.with_signal_set(child.instance, rest, value))?;
            }
        }
        Ok(self.instances.push(copy))
    }

    fn has_stale_child(&self, Instance { effects, graph, .. }: &mut Instance) -> bool {
        effects.values().any(|effect| {
            let Effect::Child(child) = effect else { return false };
            child
                .constrained_args(&self.instances[child.instance])
                .any(|(at, claimed)| graph.honest(claimed) != graph.honest(child.computed_from[at]))
        })
    }
}

impl Instance {
    /// The signal of this name, or else the child that has it, with its name there.
    fn find<'a>(&self, name: &'a str) -> Option<(Part, &'a str)> {
        let (mut parts, mut child) = (self.parts.iter().copied(), None);
        let signal = self.shape.walk(&mut String::new(), &mut |shape, path| {
            let part =
                matches!(shape, Shape::Signal | Shape::Child).then(|| parts.next()).flatten();
            let path = path.strip_prefix('.').unwrap_or(path);
            let rest = name
                .strip_prefix(path)
                .or_else(|| name.strip_prefix(&self.remarks.as_written(path)));
            match part.zip(rest) {
                Some((part @ Part::Signal(_), "")) => return ControlFlow::Break((part, "")),
                Some((part @ Part::Child(_), rest)) => {
                    child = child.or(rest.strip_prefix('.').map(|rest| (part, rest)));
                }
                _ => {}
            }
            ControlFlow::Continue(())
        });
        signal.break_value().or(child)
    }

    fn set(&mut self, wire: NodeId, value: Felt) {
        let graph = &self.graph;
        let source = graph[wire].honest_source().expect("a signal is a wire");
        let first_holder = graph.ids().find(|&it| graph[it].honest_source() == Some(source));
        if graph.is_held(source) && first_holder == Some(wire) {
            return self.graph.overwrite(source, value);
        }
        self.graph.overwrite(wire, value);
    }
}
