//! The finding that needs no search: inputs and outputs that no constraint mentions.

use llzk_eval::{Circuit, NodeId, Shape};
use llzk_ir::Diagnostic;

/// A warning for each of main's inputs and outputs that has such a signal.
pub fn unmentioned(circuit: &Circuit) -> Vec<Diagnostic> {
    let main = &circuit.instances[circuit.main];
    let (mentioned, public) = (main.constrained_nodes(&circuit.instances), main.shape.public());
    let mut warnings = Vec::new();
    let mut check =
        |name: &str, shape: &Shape, signals: &mut &[NodeId], kind: &str, consequence: &str| {
            let own = signals.split_off(..shape.signals()).unwrap_or_default();
            let mut missing = (0..own.len()).filter(|&position| !mentioned.contains(own[position]));
            let Some(first) = missing.next() else { return };
            let others = match missing.count() {
                0 => String::new(),
                count => format!(" or {count} more of `{name}`"),
            };
            let message = format!(
                "no constraint mentions the {kind} `{}`{others}, so {consequence}",
                shape.name_signal(first, name)
            );
            warnings.push(Diagnostic::warning(main.declaration(own[first]), message));
        };
    let (mut outputs, mut inputs) = (&main.outputs[..], &main.inputs[..]);
    for output in public.entries() {
        check(
            &output.name,
            &output.shape,
            &mut outputs,
            "output",
            "a prover can give it any value",
        );
    }
    for input in &circuit.inputs {
        check(&input.name, &input.shape, &mut inputs, "input", "a proof says nothing about it");
    }
    warnings
}
