//! The verifier. It makes two walks:
//!
//! 1. [`shape`] checks what the op declarations state as data: the types of operands and results,
//!    properties, parents, blocks and terminators. With it, [`dominance`] checks that each value is
//!    defined where it is used. After this walk the typed views are safe to use.
//!    [`fields`] checks the field names in types.
//! 2. [`rules`] checks what comes with an op's traits: unique symbols, permissions and the symbols
//!    in types. It then calls the op's own `verify:`, which is in its dialect's module.

mod dominance;
mod fields;
mod rules;
mod shape;

use std::cell::LazyCell;

use llzk_ir::{Diagnostic, Ir, OpId, OpView, Symbols};
use rustc_hash::FxHashSet;

pub use self::dominance::MAX_BLOCKS;
use self::fields::Fields;
use crate::builtin::Module;
use crate::include::Include;

/// Verifying stops after so many errors.
const MOST_ERRORS: usize = 20;

/// Checks a module, and every module that it includes, against the rules of the language.
pub fn verify(ir: &Ir, module: Module) -> Result<(), Vec<Diagnostic>> {
    let mut errors = Errors::default();
    let (symbols, modules) = (&Symbols::new(ir, module.id()), in_use(ir, module.id(), &mut errors));
    let fields = Fields::declared(ir, &modules);
    shape::check(ir, symbols, &fields, &modules, &mut errors);
    if errors.0.is_empty() {
        rules::check(ir, symbols, &modules, &mut errors);
    }
    errors.into_result()
}

/// The module, and each included one that a path leads into. As in upstream LLZK, an include that
/// nothing uses may be broken or missing.
fn in_use(ir: &Ir, module: OpId, errors: &mut Errors) -> Vec<OpId> {
    let (mut modules, mut pending, mut seen) = (vec![module], vec![module], FxHashSet::default());
    let qualifiers = LazyCell::new(|| ir.qualifiers());
    while let Some(module) = pending.pop() {
        for op in ir.children(module) {
            if ir.is::<Module>(op) {
                pending.push(op);
            } else if ir.is::<Include>(op)
                && ir.symbol_name(op).is_some_and(|name| qualifiers.contains(&name))
            {
                let included = ir.included_module(op).filter(|&included| seen.insert(included));
                modules.extend(included);
                pending.extend(included);
                errors.record(ir.include_failure(op).map_or(Ok(()), |failure| {
                    Err(failure.clone().note(ir.span(op), "this include is in use"))
                }));
            }
        }
    }
    modules
}

#[derive(Default)]
struct Errors(Vec<Diagnostic>);

impl Errors {
    fn record(&mut self, verdict: Result<(), Diagnostic>) {
        if let Err(error) = verdict
            && !self.is_full()
        {
            self.0.push(error);
        }
    }

    fn is_full(&self) -> bool {
        self.0.len() >= MOST_ERRORS
    }

    fn into_result(self) -> Result<(), Vec<Diagnostic>> {
        if self.0.is_empty() { Ok(()) } else { Err(self.0) }
    }
}
