//! What stops instantiation and unrolling that would never end.

use llzk_ir::{Diagnostic, Ir, OpId};

/// How many ops one pass may create.
const MAX_OPS: u64 = 1 << 23;
/// How many ops a nest of loops may unroll to, if no instance depends on it.
const MAX_OPTIONAL_OPS: u64 = 1 << 20;
/// What the tables of one instance weigh, in ops.
pub const INSTANCE_WEIGHT: u64 = 32;
/// The most bytes in the name of an instance, and the most types inside one of its arguments.
pub const MAX_ARGUMENT_SIZE: usize = 1 << 14;
/// The default of `max-iter`.
pub const MAX_ROUNDS: u32 = 1000;

/// The work that a pass has done, and the first reason that it found to give up.
#[derive(Default)]
pub struct Budget {
    spent: u64,
    refusal: Option<Diagnostic>,
}

impl Budget {
    /// Pays for copies of `op`, or refuses them.
    pub fn copy(&mut self, ir: &Ir, op: OpId, copies: u64, overhead: u64) -> Option<()> {
        let mut size = overhead;
        ir.children(op).for_each(|child| ir.walk(child, &mut |_| size += 1));
        self.spent = self.spent.saturating_add(size.saturating_mul(copies));
        if self.spent > MAX_OPS {
            self.refuse(ir, op, format!("copying this takes the module past {MAX_OPS} new ops"));
        }
        self.refusal.is_none().then_some(())
    }

    /// Whether there is room for so many ops that the pass could do without.
    pub fn can_spare(&self, ops: u64) -> bool {
        ops <= MAX_OPTIONAL_OPS && self.spent + ops <= MAX_OPS / 2
    }

    pub fn refuse(&mut self, ir: &Ir, op: OpId, why: impl Into<String>) {
        self.refusal.get_or_insert_with(|| Diagnostic::error(ir.span(op), why));
    }

    pub fn check(&self) -> crate::Outcome {
        self.refusal.clone().map_or(Ok(()), |refusal| Err(vec![refusal]))
    }
}

/// Calls `round` on `pending`, and again on what it returns, until nothing is left.
pub fn in_rounds(
    ir: &mut Ir,
    mut pending: Vec<OpId>,
    limit: u32,
    mut round: impl FnMut(&mut Ir, Vec<OpId>) -> Result<Vec<OpId>, Vec<Diagnostic>>,
) -> crate::Outcome {
    for _ in 0..limit {
        pending = round(ir, pending)?;
        if pending.is_empty() {
            return Ok(());
        }
    }
    let why =
        format!("this still needs new instances after {limit} rounds; does it recur forever?");
    pending.last().map_or(Ok(()), |&last| Err(vec![Diagnostic::error(ir.span(last), why)]))
}
