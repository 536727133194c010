//! `llzk-inline-includes`: an `include.from` becomes a module of the same name, so every path
//! keeps its meaning.

use llzk_dialects::builtin::Module;
use llzk_dialects::include::Include;
use llzk_ir::{Builder, Diagnostic, Ir, OpId, OpView};
use llzk_parser::MAX_NESTING;
use rustc_hash::FxHashMap;

use super::MOST_GROWTH;
use crate::support::symbols::definitions;
use crate::{Context, Outcome, pass};

pass! {
    /// Replaces each `include.from` by the module in its file.
    ///
    /// An include stays if it closes a cycle. It stays with a warning if its file is missing or
    /// invalid, or if the module there has a name or lacks `llzk.lang`.
    InlineIncludes = "llzk-inline-includes" {}
    run: run
}

fn run(_: &InlineIncludes, context: &mut Context<'_>) -> Outcome {
    let (open, sizes) = Default::default();
    let mut inliner = Inliner { warnings: &mut context.warnings, open, sizes, room: MOST_GROWTH };
    inliner.expand(context.ir, context.target);
    Ok(())
}

struct Inliner<'a> {
    warnings: &'a mut Vec<Diagnostic>,
    /// The included modules around the current one.
    open: Vec<OpId>,
    /// The number of ops in each included module, or `None` if it cannot be inlined.
    sizes: FxHashMap<OpId, Option<u64>>,
    room: u64,
}

impl Inliner<'_> {
    fn expand(&mut self, ir: &mut Ir, root: OpId) {
        for include in definitions::<Include>(ir, root) {
            let op = include.id();
            match self.admit(ir, op) {
                Ok(module) if self.open.contains(&module) => {}
                Ok(module) => {
                    let copy = Builder::before(ir, op).clone_op(module, &mut Default::default());
                    ir.set(copy, "sym_name", include.name(ir));
                    ir.detach(op);
                    self.open.push(module);
                    self.expand(ir, copy);
                    self.open.pop();
                }
                Err(why) => self
                    .warnings
                    .push(Diagnostic::warning(ir.span(op), format!("this include stays: {why}"))),
            }
        }
    }

    fn admit(&mut self, ir: &Ir, include: OpId) -> Result<OpId, String> {
        let failure =
            || ir.include_failure(include).map(|it| it.message.clone()).unwrap_or_default();
        let module = ir.included_module(include).ok_or_else(failure)?;
        let size = self.sizes.entry(module).or_insert_with(|| {
            let is_fit = ir.is_root(module)
                && ir.symbol_name(module).is_none()
                && llzk_dialects::verify(ir, Module::assume(module)).is_ok();
            is_fit.then(|| ir.descendants(module).len() as u64)
        });
        let size = size.ok_or("its file is not a valid module with `llzk.lang` and no name")?;
        let room = self.room.checked_sub(size).filter(|_| self.open.len() < MAX_NESTING / 2);
        self.room = room.ok_or("the module would grow too large or too deep")?;
        Ok(module)
    }
}
