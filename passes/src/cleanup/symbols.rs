//! `symbol-dce`.

use llzk_dialects::builtin::Module;
use llzk_ir::{Ir, OpId, Trait};
use rustc_hash::FxHashSet;

use crate::support::mentions::mentions;
use crate::support::symbols::is_private;
use crate::{Context, Outcome, pass};

pass! {
    /// Removes the private symbols of modules that nothing public leads to.
    SymbolDce = "symbol-dce" {}
    run: run
}

fn may_go(ir: &Ir, op: OpId) -> bool {
    is_private(ir, op)
        && ir.symbol_name(op).is_some()
        && ir.parent(op).is_some_and(|it| ir.is::<Module>(it))
}

fn run(_: &SymbolDce, context: &mut Context<'_>) -> Outcome {
    let (symbols, target) = (context.symbols(), context.target);
    let ir = &mut *context.ir;
    let (mut pending, mut live) = (Vec::from_iter(ir.ancestors(target)), FxHashSet::default());
    let (mut candidates, mut seen) = (Vec::new(), FxHashSet::default());
    while let Some(symbol) = pending.pop() {
        if !live.insert(symbol) {
            continue;
        }
        pending.extend(ir.parent(symbol));
        let mut users = vec![symbol];
        if ir.def(symbol).has(Trait::SymbolTable) {
            ir.children(symbol).for_each(|it| {
                if may_go(ir, it) { &mut candidates } else { &mut pending }.push(it)
            });
        } else {
            users = ir.descendants(symbol);
        }
        let Some(root) = ir.root_of(symbol) else { continue };
        for path in users.into_iter().flat_map(|user| mentions(ir, user)) {
            // Each step counts, since one may be an include.
            if seen.insert((root, path.clone())) {
                pending.extend(
                    (1..=path.len()).filter_map(|end| symbols.resolve_in(ir, root, &path[..end])),
                );
            }
        }
    }
    candidates.retain(|&it| !live.contains(&it) && ir.ancestors(it).any(|outer| outer == target));
    candidates.into_iter().for_each(|symbol| ir.detach(symbol));
    Ok(())
}
