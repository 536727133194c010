//! Branches on signals: both arms are evaluated, and their results and writes become selections.

use std::rc::Rc;

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::Executor;
use super::frame::Frame;
use crate::builder::Builder;
use crate::circuit::RequiredBy;
use crate::env::Nest;
use crate::error::{Kind, Result};
use crate::graph::NodeId;
use crate::journal::Written;
use crate::value::{ArmId, Object, Value, Values};

/// What an arm yields, and what it leaves in the objects that it wrote.
struct Outcome {
    values: Values,
    writes: Vec<Written>,
}

impl Executor<'_, '_> {
    /// Evaluates `arm` once for each value of `condition`.
    pub fn fork(
        &mut self,
        frame: &mut Frame,
        condition: NodeId,
        mut arm: impl FnMut(&mut Self, &mut Frame, bool) -> Result<Values>,
    ) -> Result<Values> {
        let span = self.builder.env.span;
        let opposite = self.builder.trace.graph.not(condition);
        let first = self.speculate(condition, |this| arm(this, frame, true))?;
        let second = self.speculate(opposite, |this| arm(this, frame, false))?;
        self.builder.env.span = span;
        let (condition, first, second) = match (first, second) {
            (Some(first), Some(second)) => (condition, first, second),
            (Some(only), None) | (None, Some(only)) => {
                let unused = Outcome { values: only.values.clone(), writes: Vec::new() };
                (NodeId::ONE, only, unused)
            }
            (None, None) => {
                return Err(self.builder.env.error(Kind::Trap, "both arms of this branch fail"));
            }
        };

        // Each write took the guard's conditions, so the elements that no arm wrote get none.
        let mut written = IndexMap::<_, _, FxBuildHasher>::default();
        for (side, writes) in [first.writes, second.writes].into_iter().enumerate() {
            for Written { object, content } in writes {
                let (_, contents) =
                    written.entry(Rc::as_ptr(&object)).or_insert((object, [None, None]));
                contents[side] = Some(content);
            }
        }
        for (object, contents) in written.into_values() {
            let before = self.builder.load_object(&object, &[])?;
            let [if_true, if_false] =
                contents.map(|content| content.unwrap_or_else(|| before.clone()));
            let merged =
                self.builder.select(self.builder.trace.graph.bare(condition), if_true, if_false)?;
            self.journal.store(&mut self.builder, &object, &[], &merged, NodeId::ONE, false)?;
        }
        first
            .values
            .into_iter()
            .zip(second.values)
            .map(|(a, b)| self.builder.join(condition, a, b))
            .collect()
    }

    /// Evaluates an arm as if `assumption` held, then undoes its writes. `None` if it always fails,
    /// in which case the witness is required not to take it.
    fn speculate(
        &mut self,
        assumption: NodeId,
        arm: impl FnOnce(&mut Self) -> Result<Values>,
    ) -> Result<Option<Outcome>> {
        let outside = self.journal.begin_arm(&mut self.builder.trace, assumption);
        let own_arm = self.builder.trace.arm;

        let values = match self.nest(arm) {
            Err(error) if self.fails_only_if_reached(&error) => {
                let failure = error.diagnostic();
                self.builder.env.span = failure.span;
                self.builder
                    .require(NodeId::ZERO, RequiredBy::Assertion, &failure.message)
                    .map(|()| None)
            }
            other => other.map(Some),
        };

        let undone = self.journal.end_arm(&mut self.builder.trace, outside);
        let Some(values) = values? else { return Ok(None) };
        let mut writes = Vec::new();
        for Written { object, content } in undone {
            // A choice between two versions of a kept array would have the witness copy it.
            if is_guarded_already(&mut self.builder, &object, &content, own_arm)? {
                self.journal.store(
                    &mut self.builder,
                    &object,
                    &[],
                    &content,
                    NodeId::ONE,
                    false,
                )?;
            } else {
                writes.push(Written { object, content });
            }
        }
        Ok(Some(Outcome { values, writes }))
    }
}

/// Whether what an arm wrote is the object's old content whenever that arm is not taken.
fn is_guarded_already(
    builder: &mut Builder,
    object: &Object,
    written: &Value,
    arm: ArmId,
) -> Result<bool> {
    let Value::Kept(ty, array) = *written else { return Ok(false) };
    let before = builder.load_object(object, &[])?;
    let original = builder.pack(&before, ty);
    Ok(original.is_ok_and(|original| builder.trace.kept.only_amends(array, original, arm)))
}
