//! The names and places of signals.

use std::ops::ControlFlow;

use llzk_eval::{Circuit, Instance, NodeId, Part, Shape};
use llzk_r1cs::{Slot, System, Wire};

use crate::Named;

/// A wire of one component.
pub struct Site {
    /// The positions of the children that lead to the component from main.
    pub path: Vec<usize>,
    pub node: NodeId,
}

pub struct Found {
    pub named: Named,
    pub wire: Option<Wire>,
}

impl Site {
    pub fn find(&self, circuit: &Circuit, system: &System) -> Found {
        let (mut id, mut base, mut name) = (circuit.main, Slot::FIRST, "main".to_owned());
        for &position in &self.path {
            let instance = &circuit.instances[id];
            let (effect, child) =
                instance.children().nth(position).expect("the path is a real one");
            name_part(instance, &mut name, |part| matches!(part, Part::Child(it) if it == effect));
            (id, base) = (child.instance, base + system.layouts[id].children[effect]);
        }
        let (instance, layout) = (&circuit.instances[id], &system.layouts[id]);
        let is_signal = name_part(
            instance,
            &mut name,
            |part| matches!(part, Part::Signal(it) if it == self.node),
        );
        let helper = layout.helpers().iter().position(|helper| helper.0 == self.node);
        name.extend(helper.map(|number| format!(".${number}")));
        let span = if is_signal { instance.assignment(self.node) } else { instance.span };
        let slot = layout.values.iter().find(|value| value.0 == self.node);
        Found {
            named: Named { name, span },
            wire: slot.and_then(|it| system.wires.wire(base + it.1)),
        }
    }
}

/// Extends `path`, which names the instance, to name a part of it. Says whether there is one.
fn name_part(instance: &Instance, path: &mut String, is_wanted: impl Fn(Part) -> bool) -> bool {
    let mut parts = instance.parts.iter().copied();
    let mut own = String::new();
    let flow = instance.shape.walk(&mut own, &mut |shape, _| {
        let is_part = matches!(shape, Shape::Signal | Shape::Child);
        match is_part && parts.next().is_some_and(&is_wanted) {
            true => ControlFlow::Break(()),
            false => ControlFlow::Continue(()),
        }
    });
    if let Some(own) = own.strip_prefix('.') {
        path.extend([".", &instance.remarks.as_written(own)]);
    }
    flow.is_break()
}
