//! Leaving the repeated calls of a long function for the witness.
//!
//! Inlining copies a function's operations at every call. Once an instance has spent enough on that,
//! further calls in `@compute` become hints. A hint's results are never constants, so an instance
//! that then fails, or must inline a child, is evaluated again with every call inlined.

use llzk_dialects::scalar::Sort;
use rustc_hash::FxHashMap;

use super::{Machine, Phase, ScopeId};
use crate::code::{Call, FunctionId, Role};
use crate::error::Result;
use crate::types::{Ty, TyId};
use crate::value::Value;

/// From how many nodes on a call is long.
const LONG: u64 = 1000;
/// How many nodes the long calls of one function may leave in main.
const MAIN_ALLOWANCE: u64 = 1 << 16;
/// Any other instance may be computed many times, and inlined code runs faster than a hint.
const CHILD_ALLOWANCE: u64 = 1 << 22;

/// The long calls of the instance being evaluated.
#[derive(Default)]
pub struct LongCalls {
    /// Set for a second attempt.
    pub must_inline: bool,
    /// Roughly what the calls that became hints will cost each time the instance is computed.
    pub deferred_steps: u64,
    functions: FxHashMap<(FunctionId, ScopeId), Record>,
}

#[derive(Clone, Copy, Default)]
struct Record {
    nodes: u64,
    /// Of the slowest call.
    steps: u64,
}

impl Machine<'_> {
    /// Whether to make a hint of this call. If so, it counts towards the steps of the witness.
    pub(super) fn defers_long_call(&mut self, call: &Call, scope: ScopeId, args: &[Value]) -> bool {
        let Some(&record) = self.trace.long_calls.functions.get(&(call.callee, scope)) else {
            return false;
        };
        let allowance = if self.is_in_main() { MAIN_ALLOWANCE } else { CHILD_ALLOWANCE };
        let defers = self.trace.phase == Phase::Compute
            && !self.trace.long_calls.must_inline
            && record.nodes > allowance
            && call.results.iter().all(|result| self.holds_felts(result.1))
            && args.iter().all(|arg| {
                let ty = self.type_of(arg);
                self.holds_felts(ty)
            })
            && !args.iter().all(is_known);
        self.trace.long_calls.deferred_steps += if defers { record.steps } else { 0 };
        defers
    }

    /// Runs `inline`, and notes what that cost if the call is long.
    pub(super) fn measure_call<T>(
        &mut self,
        callee: FunctionId,
        scope: ScopeId,
        inline: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        if self.trace.phase != Phase::Compute || self.code.functions[callee].role != Role::Free {
            return inline(self);
        }
        let (weight, steps) = (self.trace.weight(), self.budget.steps);
        let results = inline(self)?;
        let (nodes, steps) = (self.trace.weight() - weight, self.budget.steps - steps);
        if nodes >= LONG {
            let record = self.trace.long_calls.functions.entry((callee, scope)).or_default();
            *record = Record { nodes: record.nodes + nodes, steps: record.steps.max(steps) };
        }
        Ok(results)
    }

    /// Whether the type is a field element or an array of them, in a known number.
    fn holds_felts(&self, ty: TyId) -> bool {
        match self.types[ty] {
            Ty::Array(_, element) => self.length(ty).is_ok() && self.holds_felts(element),
            ref other => *other == Ty::Scalar(Sort::Felt),
        }
    }
}

/// Whether a value that is not an object is free of signals.
fn is_known(value: &Value) -> bool {
    match value {
        Value::Node(..) | Value::Kept(..) => false,
        Value::Aggregate(aggregate) => aggregate.items.iter().all(is_known),
        _ => true,
    }
}
