//! Making one signal of one component take a given value, as a cheating prover would.
//!
//! What witness code computes from the signal follows, if the source has held its value: see
//! [`HELD`](llzk_dialects::llzk::HELD). The constraints stay as they are, and judge the result.

use std::ops::ControlFlow;

use llzk_ir::field::Felt;

use crate::circuit::{Circuit, Constraint, Effect, Instance, InstanceId, Part, RequiredBy};
use crate::graph::NodeId;
use crate::shape::{ComponentId, Shape};

impl Circuit {
    /// Sets a signal such as `hasher.out[2]`, and says whether main has one of that name.
    pub fn set_signal(&mut self, name: &str, value: Felt) -> bool {
        self.with_signal_set(self.main, name, value).map(|main| self.main = main).is_some()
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
    fn with_signal_set(&mut self, id: InstanceId, name: &str, value: Felt) -> Option<InstanceId> {
        let (part, rest) = self.instances[id].find(name)?;
        let mut copy = self.instances[id].clone();
        match part {
            Part::Signal(wire) => {
                copy.set(wire, value);
                self.require_same_arguments(&mut copy);
            }
            Part::Child(effect) => {
                let Effect::Child(child) = &mut copy.effects[effect] else { return None };
                child.instance =
                    llzk_ir::stack::grow(|| self.with_signal_set(child.instance, rest, value))?;
            }
        }
        Some(self.instances.push(copy))
    }

    /// A child's checks see the arguments that it is computed from. If those have not followed the
    /// signal where its constraints have, there is no witness.
    fn require_same_arguments(&self, instance: &mut Instance) {
        for effect in instance.effects.keys() {
            let Effect::Child(child) = &instance.effects[effect] else { continue };
            let (span, callee) = (child.span, &self.instances[child.instance]);
            let pairs = Vec::from_iter(
                child.constrained_args(callee).map(|(at, arg)| [arg, child.computed_from[at]]),
            );
            for [claimed, computed] in pairs {
                if instance.graph.honest(claimed) != instance.graph.honest(computed) {
                    let sides = [claimed, instance.graph.wire(computed)];
                    instance.constraints.push(Constraint {
                        sides,
                        span,
                        component: ComponentId::ITSELF,
                    });
                }
            }
        }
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
