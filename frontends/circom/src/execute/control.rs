//! Branches, loops, assertions and logs. Both sides of a condition on a signal run, one after the other.

use cranelift_entity::EntityRef;
use llzk_ir::Span;

use super::Executor;
use super::variable::Slot;
use crate::mistakes::FALSE_ASSERTION;
use crate::operators::Operations;
use crate::record::{Outside, Recorder, SignalLoop};
use crate::syntax::{Block, Expr, Form, LogItem, Loop, Statement};
use crate::tape::{Carried, Deed, Node, Op};
use crate::value::{Number, Scalar, Truth, Value};
use crate::{Result, refuse};

/// How often a loop with a known condition may pass an uncertain `return` before it is left to the
/// witness program: the `return` may be all that ends it.
const UNCERTAIN_RETURNS: usize = 256;

/// A loop may be written as a loop again if it has this many turns, and each of them leaves at most
/// so many nodes for each turn that there is.
const FEWEST_ROLLED_TURNS: usize = 8;
const NODES_PER_ROLLED_TURN: usize = 16;

impl Executor<'_, '_> {
    pub(super) fn conditional(
        &mut self,
        arms: &[(Expr, Block)],
        otherwise: &[Statement],
    ) -> Result<()> {
        for (position, (test, block)) in arms.iter().enumerate() {
            match self.condition(test)? {
                Truth::Known(false) => {}
                Truth::Known(true) => return self.block(block),
                Truth::Unknown(condition) => {
                    let rest = |this: &mut Self| this.conditional(&arms[position + 1..], otherwise);
                    self.fork(condition, test.span, |this| this.block(block), rest)?;
                    return self.recorder.run_ready_children();
                }
            }
        }
        self.block(otherwise)
    }

    pub(super) fn repeat(&mut self, repeated: &Loop) -> Result<()> {
        let first_mark = self.marks.len();
        self.unroll(repeated, first_mark)?;
        let (marks, Recorder { circuit, loops, .. }) = (&mut self.marks, &mut self.recorder);
        if let [first, .., last] = marks[first_mark..] {
            let (turns, nodes) =
                (marks.len() - first_mark - 1, last.node.index() - first.node.index());
            // Where the turns are few and long, the loops inside them are the better ones to roll up.
            if turns >= FEWEST_ROLLED_TURNS
                && nodes / turns <= NODES_PER_ROLLED_TURN * turns
                && loops.is_empty()
            {
                circuit.repetitions.push(marks.split_off(first_mark));
            }
        }
        marks.truncate(first_mark);
        Ok(())
    }

    /// Notes where a turn begins, unless the one before has left nothing.
    #[inline]
    fn mark_turn(&mut self, first_mark: usize) {
        let mark = self.recorder.circuit.mark();
        if self.marks[first_mark..].last() != Some(&mark) {
            self.marks.push(mark);
        }
    }

    fn unroll(&mut self, repeated: &Loop, first_mark: usize) -> Result<()> {
        let is_literal = matches!(repeated.condition.form, Form::Number(_));
        let mut patience = if is_literal { 1 } else { UNCERTAIN_RETURNS };
        let mut gauge = self.gauge(repeated);
        while !self.keeps_loop(repeated, &mut gauge)? {
            self.mark_turn(first_mark);
            match self.condition(&repeated.condition)? {
                Truth::Known(false) => {
                    self.note_unrolled(repeated, &gauge);
                    break;
                }
                Truth::Known(true) if patience > 0 => {}
                enter => return self.unknown_loop(repeated, enter),
            }
            self.recorder.spend(1, repeated.condition.span)?;
            let live = self.recorder.control.live;
            self.block(&repeated.body)?;
            match self.recorder.control.live {
                Truth::Known(false) => return Ok(()),
                narrower if narrower != live => patience -= 1,
                _ => {}
            }
            if let Some(counter) = repeated.counter
                && let Value::Scalar(Scalar::Known(Number::Small(count))) =
                    &mut self.slot_mut(counter).value
            {
                *count += 1;
            }
        }
        Ok(())
    }

    /// Leaves the remaining iterations to the witness program, by running the body once with all
    /// that it assigns unknown.
    fn unknown_loop(&mut self, repeated: &Loop, enter: Truth) -> Result<()> {
        let (span, outer) = (repeated.condition.span, self.recorder.control.live);
        let enter = self.recorder.tape().and(outer, enter, span);
        let mut initial = vec![self.recorder.tape().truth_node(enter, span)];
        let before: Vec<Slot> = repeated.assigned.iter().map(|&it| self.slot(it).clone()).collect();
        for slot in &before {
            initial.push(self.recorder.node_of(&slot.value, span)?);
        }
        let id = self.recorder.tape().loops.push(Vec::new());
        self.recorder.tape().push(Op::Enter(id), span);
        let mut inside = self.carried(initial.len(), span);
        let depth = self.recorder.control.depth() + 1;
        for ((&variable, slot), &node) in repeated.assigned.iter().zip(&before).zip(&inside[1..]) {
            *self.slot_mut(variable) =
                Slot { value: Value::of_node(slot.value.shape(), node), depth };
        }

        let earlier_result = self.frame().result.take();
        self.recorder.loops.push(SignalLoop::new(&repeated.hinted));
        let outside = self.recorder.enter_branch(Truth::Known(true), None, span);
        let (again, not_returned) = self.branch(outside, span, |this| {
            this.block(&repeated.body)?;
            let live = this.recorder.control.live;
            let holds = if live == Truth::Known(false) {
                live
            } else {
                this.condition(&repeated.condition)?
            };
            Ok(this.recorder.tape().and(live, holds, span))
        })?;
        let finished = self.recorder.loops.pop().expect("it was pushed");
        let mut next = vec![self.recorder.tape().truth_node(again, span)];
        for &variable in &repeated.assigned {
            next.push(self.recorder.node_of(&self.slot(variable).value.clone(), span)?);
        }
        // A `return` ends the loop, which then also carries that fact and the value.
        let result = std::mem::replace(&mut self.frame().result, earlier_result);
        if let Some(result) = &result {
            let nothing = self.recorder.zeros(result.shape(), span)?;
            initial.extend([
                self.recorder.tape().push(Op::Truth(true), span),
                self.recorder.node_of(&nothing, span)?,
            ]);
            next.extend([
                self.recorder.tape().truth_node(not_returned, span),
                self.recorder.node_of(result, span)?,
            ]);
            inside.extend(self.carried(2, span));
        }

        self.recorder.tape().push(Op::Leave(id), span);
        let after = self.carried(next.len(), span);
        let carried = |at| Carried {
            initial: initial[at],
            inside: inside[at],
            next: next[at],
            after: after[at],
        };
        let signals = self.recorder.signals_after(finished, span);
        self.recorder.tape().loops[id] = (0..next.len()).map(carried).chain(signals).collect();
        for ((&variable, slot), &node) in repeated.assigned.iter().zip(before).zip(&after[1..]) {
            *self.slot_mut(variable) =
                Slot { value: Value::of_node(slot.value.shape(), node), ..slot };
        }
        if let (Some(result), &[.., not_returned, value]) = (result, &after[..]) {
            let not_returned = Truth::Unknown(not_returned);
            let returned = self.recorder.tape().not(not_returned, span);
            self.record_result(returned, Value::of_node(result.shape(), value), span)?;
            let live = self.recorder.tape().and(outer, not_returned, span);
            self.recorder.narrow(live);
        }
        self.recorder.run_ready_children()
    }

    fn carried(&mut self, count: usize, span: Span) -> Vec<Node> {
        (0..count).map(|_| self.recorder.tape().push(Op::Carried, span)).collect()
    }

    pub(super) fn assert(&mut self, condition: &Expr, span: Span) -> Result<()> {
        match self.condition(condition)? {
            Truth::Known(true) => {}
            Truth::Known(false) if self.in_function() => {
                self.recorder.fail(span, FALSE_ASSERTION)?
            }
            // circom refuses this under any condition on a signal.
            Truth::Known(false) => return refuse(span, FALSE_ASSERTION),
            unknown => self.recorder.assert_at_witness_time(unknown, FALSE_ASSERTION, span),
        }
        Ok(())
    }

    pub(super) fn log(&mut self, items: &[LogItem], span: Span) -> Result<()> {
        let mut values = Vec::new();
        for expr in items.iter().filter_map(LogItem::value) {
            let value = self.scalar(expr)?;
            values.push(self.recorder.tape().node(&value, span));
        }
        let format = crate::emit::log_format(self.recorder.elaborator.ir, items);
        self.recorder.effect(Deed::Log { format }, values, span);
        Ok(())
    }

    /// Runs the inside of a branch that has been entered. Also gives when its end is reached.
    fn branch<T>(
        &mut self,
        outside: Outside,
        span: Span,
        run: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<(T, Truth)> {
        let result = self.nested(2, span, run)?;
        Ok((result, self.recorder.control.leave(outside)))
    }

    /// Runs something that cannot return, where an unknown condition holds.
    pub(super) fn provided<T>(
        &mut self,
        condition: Truth,
        span: Span,
        run: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let outside = self.recorder.assume(condition, span);
        Ok(self.branch(outside, span, run)?.0)
    }

    /// Runs both sides of an unknown condition.
    pub(super) fn fork<A, B>(
        &mut self,
        condition: Node,
        span: Span,
        yes: impl FnOnce(&mut Self) -> Result<A>,
        no: impl FnOnce(&mut Self) -> Result<B>,
    ) -> Result<(A, B)> {
        let (outer, condition, tape) =
            (self.recorder.control.live, Truth::Unknown(condition), self.recorder.tape());
        let opposite = tape.not(condition, span);
        let (yes_live, no_live) =
            (tape.and(outer, condition, span), tape.and(outer, opposite, span));
        let start = tape.next_node();
        let outside = self.recorder.enter_branch(yes_live, None, span);
        let (a, yes_end) = self.branch(outside, span, yes)?;
        let excluded = Some(start..self.recorder.tape().next_node());
        let outside = self.recorder.enter_branch(no_live, excluded, span);
        self.recorder.learn(yes_live, false);
        let (b, no_end) = self.branch(outside, span, no)?;
        if (yes_end, no_end) != (yes_live, no_live) {
            let not_returned = self.recorder.tape().or(yes_end, no_end, span);
            self.recorder.narrow(not_returned);
        }
        Ok((a, b))
    }
}
