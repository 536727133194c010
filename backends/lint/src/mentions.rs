//! Signals that no constraint mentions.

use cranelift_entity::EntityRef;
use llzk_eval::{Circuit, Input, Instance, InstanceId, NodeId, Shape};
use llzk_ir::{Diagnostic, Span};
use rustc_hash::FxHashSet;

use crate::finding::{Finding, Kind, Subject};
use crate::flow::{Flow, Role};

/// A warning for each of main's inputs and outputs that has such a signal.
pub fn unmentioned(circuit: &Circuit) -> Vec<Diagnostic> {
    let main = &circuit.instances[circuit.main];
    let (mentioned, public) = (main.constrained_nodes(&circuit.instances), main.shape.public());
    let mut warnings = Vec::new();
    let mut check = |name: &str, shape: &Shape, signals: &mut &[NodeId], declared: Option<Span>| {
        let own = signals.split_off(..shape.signals()).unwrap_or_default();
        let mut missing = (0..own.len()).filter(|&position| !mentioned.contains(own[position]));
        let Some(first) = missing.next() else { return };
        let others = match missing.count() {
            0 => String::new(),
            count => format!(" or {count} more of `{name}`"),
        };
        let (kind, span, consequence) = match declared {
            Some(span) => ("input", span, "a proof says nothing about it"),
            None => ("output", main.assignment(own[first]), "a prover can give it any value"),
        };
        let message = format!(
            "no constraint mentions the {kind} `{}`{others}, so {consequence}",
            shape.name_signal(first, name)
        );
        warnings.push(Diagnostic::warning(span, message).named(Kind::Unconstrained.name()));
    };
    let (mut outputs, mut inputs) = (&main.outputs[..], &main.inputs[..]);
    for output in public.entries() {
        check(&output.name, &output.shape, &mut outputs, None);
    }
    for (input, span) in declared_inputs(circuit) {
        check(&input.name, &input.shape, &mut inputs, Some(span));
    }
    warnings
}

/// Main's inputs, each with its declaration, or with main's if the front end did not say.
pub fn declared_inputs(circuit: &Circuit) -> impl Iterator<Item = (&Input, Span)> {
    let main = &circuit.instances[circuit.main];
    circuit
        .inputs
        .iter()
        .zip(main.remarks.inputs.iter().copied().chain(std::iter::repeat(main.span)))
}

/// The first output of a child that its parent uses, and that the child leaves to the prover.
pub fn free_output(
    circuit: &Circuit,
    parent: &Flow,
    position: usize,
    child: &Flow,
) -> Option<Finding> {
    let used = child.outputs().zip(parent.results(position)).filter(|it| parent.reads[*it.1] > 0);
    let (free, _) = used.into_iter().find(|&(port, _)| {
        child.roles[port] == Role::Hint && child.unit.ports[port.index()].uses == 0
    })?;
    let signal = child.nodes[free];
    Some(Finding {
        kind: Kind::Unconstrained,
        origin: circuit.instances[child.id].assignment(signal),
        subject: Subject::Signal(child.id, signal),
    })
}

/// Whether an instance's only output is an answer. One that the prover chooses, such as the bit of
/// a split into one bit, is there to be checked.
pub fn gives_answer(flow: &Flow) -> bool {
    flow.unit.outputs.len() == 1 && flow.outputs().all(|var| flow.roles[var] != Role::Hint)
}

/// The children whose answers are put to no use.
pub fn ignored_outputs(
    instance: &Instance,
    flow: &Flow,
    gives_answer: impl Fn(InstanceId) -> bool,
) -> Vec<Finding> {
    let discarded: FxHashSet<Span> = instance.remarks.discarded.iter().copied().collect();
    let is_ignored = |position: usize| {
        gives_answer(flow.children[position].instance) && flow.reads[flow.results(position)[0]] == 0
    };
    let ignored = flow.faulty_statements(0..flow.children.len(), is_ignored);
    let children = ignored.map(|position| flow.children[position]);
    let findings = children.filter(|child| !discarded.contains(&child.span)).map(|child| Finding {
        kind: Kind::IgnoredOutput,
        origin: child.span,
        subject: Subject::Component(child.instance),
    });
    findings.collect()
}
