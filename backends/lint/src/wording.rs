//! Putting findings into words.

use llzk_eval::{Circuit, Input, InstanceId, Limits, NodeId, Part};
use llzk_ir::{Diagnostic, Span};

use crate::finding::{Finding, Kind, Subject};

/// The warning at `site`, with notes of the other places that matter.
pub fn word(circuit: &Circuit, site: Span, finding: Finding) -> Diagnostic {
    let Finding { kind, origin, subject } = finding;
    let name = match subject {
        Subject::Nothing => String::new(),
        Subject::Signal(instance, node) => signal_name(circuit, instance, node),
        Subject::Component(instance) => circuit.instances[instance].title.to_string(),
    };
    let (message, at_origin) = match kind {
        Kind::Unconstrained => (
            format!("no constraint of its template mentions the output `{name}`, so a prover can give it any value"),
            "it gets its value here",
        ),
        Kind::UntiedInput => (
            format!("no constraint ties the input `{name}` to its parent, so a prover can give it any value; assign it with `<==`"),
            "it is assigned here",
        ),
        Kind::NeedlessHint => (
            format!("no constraint ties `{name}` to the value that it is given; `<==` would"),
            "it is assigned here",
        ),
        Kind::IgnoredOutput => (
            format!("the only output of `{name}` is in no constraint; constrain it, or give it to `_`"),
            "it is made here",
        ),
        Kind::DisabledCheck => (
            format!("`{name}` is given a constant 0 that switches its check off, so any values pass it"),
            "the check is here",
        ),
        Kind::AliasedSplit => (
            "the digits of this split can add up to more than the prime, so a prover can split x + p in place of x".into(),
            "the split is here",
        ),
        Kind::Comparison => (
            format!("an operand of this comparison comes from `{name}`, which nothing bounds, so it can wrap around the field"),
            "the comparison is here",
        ),
        Kind::Selector => (
            format!("a selector comes from `{name}`, which nothing makes a bit, so a prover can choose the result"),
            "the selection is here",
        ),
        Kind::Packing => (
            format!("a packed part comes from `{name}`, which nothing keeps narrow enough, so different parts can give the same number"),
            "the packing is here",
        ),
        Kind::Limb => (
            format!("nothing bounds `{name}`, so a product of big integers that has it for a limb can wrap around the field"),
            "the product is here",
        ),
        Kind::Tag => (
            format!("the constraints are not seen to keep `{name}` in the range that its tag promises"),
            "the tag is here",
        ),
        Kind::TooLarge => (
            format!("the circuit is too large for most warnings to be looked for; {}", Limits::ADVICE),
            "",
        ),
        Kind::Assert | Kind::UnwrittenCondition => (
            "the constraints are not seen to imply this assertion, so a prover may be able to ignore it".into(),
            "the assertion is here",
        ),
    };
    let mut warning = Diagnostic::warning(site, message).named(kind.name());
    if origin != site {
        warning = warning.note(origin, at_origin);
    }
    match subject {
        Subject::Signal(instance, node)
            if kind.has_culprit() && input_of(circuit, instance, node).is_none() =>
        {
            let span = circuit.instances[instance].assignment(node);
            warning.note(span, format!("the prover chooses `{name}` here"))
        }
        _ => warning,
    }
}

/// The one of main's inputs that a node is in, and its position there.
fn input_of(circuit: &Circuit, id: InstanceId, node: NodeId) -> Option<(&Input, usize)> {
    let mut position = circuit.instances[id].inputs.binary_search(&node).ok()?;
    let input = circuit.inputs.iter().find(|input| {
        position.checked_sub(input.shape.signals()).map(|rest| position = rest).is_none()
    })?;
    Some((input, position))
}

/// Tells one declaration of signals from another.
#[derive(PartialEq, Eq, Hash)]
pub enum Declared<'a> {
    Input(&'a str),
    Member(Span),
}

/// The declaration that is at the root of a finding, if it is one that may cause many others.
pub fn cause(circuit: &Circuit, finding: Finding) -> Option<Declared<'_>> {
    let Subject::Signal(id, node) = finding.subject else { return None };
    finding.kind.has_culprit().then(|| match input_of(circuit, id, node) {
        Some((input, _)) => Declared::Input(&input.name),
        None => Declared::Member(circuit.instances[id].declaration(node)),
    })
}

fn signal_name(circuit: &Circuit, id: InstanceId, node: NodeId) -> String {
    if let Some((input, position)) = input_of(circuit, id, node) {
        return input.shape.name_signal(position, &input.name);
    }
    let instance = &circuit.instances[id];
    let signals = instance.parts.iter().filter_map(|part| match *part {
        Part::Signal(signal) => Some(signal),
        Part::Child(_) => None,
    });
    let position = signals.take_while(|&signal| signal != node).count();
    let name = instance.shape.name_signal(position, "");
    instance.remarks.as_written(name.trim_start_matches('.'))
}
