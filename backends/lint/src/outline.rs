//! All that is needed of an instance's graph, taken while the build still has it.

use cranelift_entity::SecondaryMap;
use llzk_eval::{Circuit, Instance, InstanceId, Node, NodeId};
use llzk_ir::{Sources, Span};
use llzk_r1cs::System;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::assertions::{self, Asserted, Assertions};
use crate::finding::Finding;
use crate::flow::Flow;
use crate::tags::Tagged;
use crate::{mentions, tags, ties};

/// A wrapper makes its children in one statement, and has at most this many others.
const MOST_WRAPPER_STATEMENTS: usize = 3;

pub struct Outline<'a> {
    pub flow: Flow<'a>,
    /// What is wrong however the instance is used, each with the place to show if it is the author's.
    pub findings: Vec<(Finding, Span)>,
    pub tagged: Vec<Tagged>,
    pub asserted: Vec<Asserted>,
    /// Where each of main's scalar inputs is declared. For any other instance it is empty.
    pub inputs: FxHashMap<NodeId, Span>,
    pub is_library: bool,
    /// Whether it is a gadget or a thin layer over one, so that its caller must bound its inputs.
    /// That keeps blame out of a copy of a library that lies among the author's files.
    pub is_wrapper: bool,
}

/// One for each instance that is used, children first.
pub fn outlines<'a>(circuit: &Circuit, system: &'a System, sources: &Sources) -> Vec<Outline<'a>> {
    let (mut all, mut positions) =
        (Vec::<Outline>::new(), SecondaryMap::<InstanceId, usize>::new());
    for id in circuit.used_instances() {
        let (instance, flow) = (&circuit.instances[id], Flow::new(circuit, system, id));
        let is_library = id != circuit.main && sources.is_library(instance.span);
        let mut own = ties::untied(instance, &flow);
        // A library may well have no use for an output, or bear out a tag in a way of its own.
        let mut tagged = Vec::new();
        if !is_library {
            let gives_answer = |child| mentions::gives_answer(&all[positions[child]].flow);
            own.extend(mentions::ignored_outputs(instance, &flow, gives_answer));
            tagged = tags::tagged(instance, &flow);
        }
        let Assertions { bounds: asserted, unchecked } =
            assertions::find(instance, &flow, id == circuit.main, sources);
        own.extend(unchecked);
        let mut findings: Vec<_> = own.into_iter().map(|it| (it, it.origin)).collect();
        for (position, made) in flow.children.iter().enumerate() {
            let child = &all[positions[made.instance]];
            let free = mentions::free_output(circuit, &flow, position, &child.flow);
            findings
                .extend(free.map(|it| (it, if child.is_library { made.span } else { it.origin })));
        }
        let is_wrapper = id != circuit.main && is_wrapper(instance, &flow);
        let declared = mentions::declared_inputs(circuit).take_while(|_| id == circuit.main);
        let spans =
            declared.flat_map(|(input, span)| std::iter::repeat_n(span, input.shape.signals()));
        let inputs = instance.inputs.iter().copied().zip(spans).collect();
        positions[id] = all.len();
        all.push(Outline { flow, findings, tagged, asserted, inputs, is_library, is_wrapper });
    }
    all
}

fn is_wrapper(instance: &Instance, flow: &Flow) -> bool {
    let Some(first) = flow.children.first() else { return true };
    let mut statements = FxHashSet::default();
    // Circom states that each input equals its argument.
    let is_input = |side| matches!(instance.graph[side], Node::Input(_));
    let mut own = instance.constraints.iter().filter(|it| !is_input(it.sides[1]));
    flow.children.iter().all(|child| child.span == first.span)
        && own.all(|constraint| {
            statements.insert(constraint.span);
            statements.len() <= MOST_WRAPPER_STATEMENTS
        })
}
