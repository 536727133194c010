//! Branches on signals: both arms are evaluated, and their results and writes become selections.

use std::rc::Rc;

use indexmap::IndexMap;
use llzk_dialects::scalar::ScalarOp;
use rustc_hash::FxBuildHasher;

use super::trace::Saved;
use super::{Frame, Machine};
use crate::error::{Kind, Result};
use crate::graph::NodeId;
use crate::value::{ArmId, Object, Storage, Value, Values};

/// What an arm yields, and what it leaves in the objects that it wrote.
struct Outcome {
    values: Values,
    writes: Vec<(Rc<Object>, Value)>,
}

impl Machine<'_> {
    /// Evaluates `arm` once for each value of `condition`.
    pub(super) fn fork(
        &mut self,
        frame: &mut Frame,
        condition: NodeId,
        mut arm: impl FnMut(&mut Self, &mut Frame, bool) -> Result<Values>,
    ) -> Result<Values> {
        let span = self.span;
        let opposite = self.trace.graph.not(condition);
        let first = self.speculate(condition, |this| arm(this, frame, true))?;
        let second = self.speculate(opposite, |this| arm(this, frame, false))?;
        self.span = span;
        let (condition, first, second) = match (first, second) {
            (Some(first), Some(second)) => (condition, first, second),
            (Some(only), None) | (None, Some(only)) => {
                let unused = Outcome { values: only.values.clone(), writes: Vec::new() };
                (NodeId::ONE, only, unused)
            }
            (None, None) => return Err(self.error(Kind::Trap, "both arms of this branch fail")),
        };

        // Each write took the guard's conditions, so the elements that no arm wrote get none.
        let mut written = IndexMap::<_, _, FxBuildHasher>::default();
        for (side, writes) in [first.writes, second.writes].into_iter().enumerate() {
            for (object, content) in writes {
                written.entry(Rc::as_ptr(&object)).or_insert((object, [None, None])).1[side] =
                    Some(content);
            }
        }
        for (object, contents) in written.into_values() {
            let before = self.load_object(&object, &[])?;
            let [if_true, if_false] =
                contents.map(|content| content.unwrap_or_else(|| before.clone()));
            let merged = self.select(self.trace.graph.bare(condition), if_true, if_false)?;
            self.store(&object, &[], &merged, NodeId::ONE, false)?;
        }
        first
            .values
            .into_iter()
            .zip(second.values)
            .map(|(a, b)| self.join(condition, a, b))
            .collect()
    }

    /// Evaluates an arm as if `assumption` held, then undoes its writes. `None` if it always fails,
    /// in which case the witness is required not to take it.
    fn speculate(
        &mut self,
        assumption: NodeId,
        arm: impl FnOnce(&mut Self) -> Result<Values>,
    ) -> Result<Option<Outcome>> {
        let trace = &mut self.trace;
        let (outer_guard, outer_arm, start) = (trace.guard, trace.arm, trace.journal.len());
        trace.guard = trace.graph.op(ScalarOp::AND, outer_guard, assumption);
        trace.assumptions.push(assumption);
        trace.arms_begun += 1;
        let own_arm = ArmId(trace.arms_begun);
        trace.arm = own_arm;

        let values = match self.nest(arm) {
            Err(error) if self.fails_only_if_reached(&error) => {
                let failure = error.diagnostic();
                self.span = failure.span;
                self.require(NodeId::ZERO, &failure.message).map(|()| None)
            }
            other => other.map(Some),
        };

        let trace = &mut self.trace;
        (trace.guard, trace.arm) = (outer_guard, outer_arm);
        trace.assumptions.pop();
        let undone: Vec<_> = trace.journal.drain(start..).filter_map(undo).collect();
        let Some(values) = values? else { return Ok(None) };
        let mut writes = Vec::new();
        for (object, written) in undone {
            // A choice between two versions of a kept array would have the witness copy it.
            if self.is_guarded_already(&object, &written, own_arm)? {
                self.store(&object, &[], &written, NodeId::ONE, false)?;
            } else {
                writes.push((object, written));
            }
        }
        Ok(Some(Outcome { values, writes }))
    }

    /// Whether what an arm wrote is the object's old content whenever that arm is not taken.
    fn is_guarded_already(&mut self, object: &Object, written: &Value, arm: ArmId) -> Result<bool> {
        let Value::Kept(ty, array) = *written else { return Ok(false) };
        let before = self.load_object(object, &[])?;
        let original = self.pack(&before, ty);
        Ok(original.is_ok_and(|original| self.trace.kept.only_amends(array, original, arm)))
    }
}

/// Restores an object. Returns it with what the arm left in it, unless nothing else names it.
fn undo(Saved { object, content, saved_in }: Saved) -> Option<(Rc<Object>, Value)> {
    let written = match &mut *object.borrow_mut() {
        Storage::Own(owner) => {
            owner.saved_in = saved_in;
            std::mem::replace(&mut owner.content, content)
        }
        _ => return None,
    };
    (Rc::strong_count(&object) > 1).then_some((object, written))
}
