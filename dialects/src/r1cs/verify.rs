use llzk_ir::{AttrKind, Name, OpView, Property, Scope, Verdict, require};
use rustc_hash::FxHashSet;

use super::{Circuit, Def, Public};

pub fn circuit(scope: &Scope<'_>, op: Circuit) -> Verdict {
    let ir = scope.ir;
    if let Some(all) = op.arg_attrs(ir) {
        let inputs = ir.arguments(ir.blocks(op.body(ir))[0]).len();
        let marks_input = |&(key, value): &(Name, _)| {
            ir[key].parse().is_ok_and(|at: usize| at < inputs)
                && Public::read(ir, Some(value)).is_some()
        };
        require!(
            scope,
            matches!(&ir[all], AttrKind::Dictionary(entries) if entries.iter().all(marks_input)),
            "needs `arg_attrs` to map positions of inputs to `#r1cs.pub`"
        );
    }
    let mut labels = FxHashSet::default();
    for signal in ir.children(op.id()).filter_map(|op| ir.cast::<Def>(op)) {
        let (at_signal, label) = (Scope { op: signal.id(), ..*scope }, signal.label(ir));
        require!(at_signal, labels.insert(label), "repeats the label {}", label.0);
    }
    Ok(())
}
