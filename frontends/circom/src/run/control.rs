//! Branches, loops, assertions and logs.
//!
//! When a condition depends on a signal, both sides run, one after the other. [`Control::live`]
//! says when the current statement is really reached, and a write to an outer variable selects
//! between the new and the old value by it. Reading undoes such a select for as long as the same
//! condition is known to hold, so a counter stays known inside the branch that sets it.

use std::ops::Range;

use cranelift_entity::EntityRef;
use llzk_ir::Span;

use super::carried::SignalLoop;
use super::variable::Slot;
use super::{Context, Machine};
use crate::mistakes::FALSE_ASSERTION;
use crate::operators::Operations;
use crate::syntax::{Block, Expr, Form, LogItem, Loop, Statement};
use crate::tape::{Carried, Deed, Effect, Node, Op};
use crate::value::{Number, Scalar, Truth, Value};
use crate::{Result, refuse, refuse_with_note};

/// How many of the latest facts a read consults.
const FACTS_CONSULTED: usize = 64;
/// How often a loop with a known condition may pass an uncertain `return` before it is left to the
/// witness program: the `return` may be all that ends it.
const UNCERTAIN_RETURNS: usize = 256;

/// A loop may be written as a loop again if it has this many turns, and each of them leaves at most
/// so many nodes for each turn that there is.
const FEWEST_ROLLED_TURNS: usize = 8;
const NODES_PER_ROLLED_TURN: usize = 16;

pub struct Control {
    /// When the current statement is reached, given that the innermost unknown loop's body is.
    pub live: Truth,
    /// The unknown conditions around the current statement.
    branches: Vec<Branch>,
    /// Conditions, and what they are whenever the current statement is reached.
    pub facts: Vec<(Node, bool)>,
}

struct Branch {
    span: Span,
    /// In an `else`, the nodes that the other side made.
    excluded: Option<Range<Node>>,
}

impl Default for Control {
    fn default() -> Self {
        Self { live: Truth::Known(true), branches: Vec::new(), facts: Vec::new() }
    }
}

impl Control {
    pub fn depth(&self) -> usize {
        self.branches.len()
    }

    pub fn is_certain(&self) -> bool {
        self.branches.is_empty() && self.live == Truth::Known(true)
    }

    /// Whether a node was made on a path that excludes the current one.
    pub fn excludes(&self, node: Node) -> bool {
        self.branches.iter().flat_map(|branch| &branch.excluded).any(|nodes| nodes.contains(&node))
    }

    /// Refuses something that must be the same for all inputs.
    #[inline]
    pub fn require_certain(&self, span: Span, what: &str) -> Result<()> {
        let Some(branch) = self.branches.last() else { return Ok(()) };
        let message = format!("{what} is under a condition that depends on a signal");
        refuse_with_note(branch.span, message, span, "it is here")
    }
}

impl Machine<'_> {
    /// A value, without the selects that the conditions around here decide.
    #[inline]
    pub(super) fn refined(&self, scalar: &Scalar) -> Scalar {
        let (Scalar::Unknown(mut node), [.., _]) = (scalar.clone(), &self.now.control.facts[..])
        else {
            return scalar.clone();
        };
        let (tape, facts) = (&self.now.circuit.tape, &self.now.control.facts);
        while let Op::Select(condition, a, b) = tape[node]
            && let Some(&(_, holds)) =
                facts.iter().rev().take(FACTS_CONSULTED).find(|fact| fact.0 == condition)
        {
            node = if holds { a } else { b };
        }
        tape.scalar(node)
    }

    /// An operand that can make an operation fail, or `safe` where the operation is not reached.
    pub(super) fn harmless(&mut self, operand: &Scalar, safe: Number, span: Span) -> Scalar {
        let Truth::Unknown(live) = self.now.control.live else { return operand.clone() };
        self.tape().choose(live, operand, &Scalar::Known(safe), span)
    }

    fn learn(&mut self, truth: Truth, holds: bool) {
        if let Truth::Unknown(node) = truth {
            let (condition, plain) = self.now.circuit.tape.unsigned(node);
            self.now.control.facts.push((condition, holds == plain));
        }
    }

    fn narrow(&mut self, live: Truth) {
        self.now.control.live = live;
        self.learn(live, true);
    }

    /// Runs something where `live` holds. Also gives when its end is reached.
    fn branch<T>(
        &mut self,
        live: Truth,
        branch: Branch,
        run: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<(T, Truth)> {
        let (outer, facts, span) =
            (self.now.control.live, self.now.control.facts.len(), branch.span);
        self.now.control.branches.push(branch);
        self.narrow(live);
        let result = self.nested(2, span, run)?;
        let control = &mut self.now.control;
        control.branches.pop();
        control.facts.truncate(facts);
        Ok((result, std::mem::replace(&mut control.live, outer)))
    }

    /// Runs something that cannot return, where an unknown condition holds.
    pub(super) fn provided<T>(
        &mut self,
        condition: Truth,
        span: Span,
        run: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let live = self.now.circuit.tape.and(self.now.control.live, condition, span);
        Ok(self.branch(live, Branch { span, excluded: None }, run)?.0)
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
            (self.now.control.live, Truth::Unknown(condition), self.tape());
        let opposite = tape.not(condition, span);
        let (yes_live, no_live) =
            (tape.and(outer, condition, span), tape.and(outer, opposite, span));
        let start = tape.next_node();
        let (a, yes_end) = self.branch(yes_live, Branch { span, excluded: None }, yes)?;
        let excluded = Some(start..self.tape().next_node());
        let (b, no_end) = self.branch(no_live, Branch { span, excluded }, |machine| {
            machine.learn(yes_live, false);
            no(machine)
        })?;
        if (yes_end, no_end) != (yes_live, no_live) {
            let not_returned = self.tape().or(yes_end, no_end, span);
            self.narrow(not_returned);
        }
        Ok((a, b))
    }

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
                    let rest =
                        |machine: &mut Self| machine.conditional(&arms[position + 1..], otherwise);
                    self.fork(condition, test.span, |machine| machine.block(block), rest)?;
                    return self.run_ready_children();
                }
            }
        }
        self.block(otherwise)
    }

    pub(super) fn repeat(&mut self, repeated: &Loop) -> Result<()> {
        let first_mark = self.now.marks.len();
        self.unroll(repeated, first_mark)?;
        let Context { marks, circuit, loops, .. } = &mut self.now;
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
        let mark = self.now.circuit.mark();
        if self.now.marks[first_mark..].last() != Some(&mark) {
            self.now.marks.push(mark);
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
            self.spend(1, repeated.condition.span)?;
            let live = self.now.control.live;
            self.block(&repeated.body)?;
            match self.now.control.live {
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
        let (span, outer) = (repeated.condition.span, self.now.control.live);
        let enter = self.tape().and(outer, enter, span);
        let mut initial = vec![self.tape().truth_node(enter, span)];
        let before: Vec<Slot> = repeated.assigned.iter().map(|&it| self.slot(it).clone()).collect();
        for slot in &before {
            initial.push(self.node_of(&slot.value, span)?);
        }
        let id = self.tape().loops.push(Vec::new());
        self.tape().push(Op::Enter(id), span);
        let mut inside = self.carried(initial.len(), span);
        let depth = self.now.control.depth() + 1;
        for ((&variable, slot), &node) in repeated.assigned.iter().zip(&before).zip(&inside[1..]) {
            *self.slot_mut(variable) =
                Slot { value: Value::of_node(slot.value.shape(), node), depth };
        }

        let earlier_result = self.frame().result.take();
        self.now.loops.push(SignalLoop::new(&repeated.hinted));
        let (again, not_returned) =
            self.branch(Truth::Known(true), Branch { span, excluded: None }, |machine| {
                machine.block(&repeated.body)?;
                let live = machine.now.control.live;
                let holds = if live == Truth::Known(false) {
                    live
                } else {
                    machine.condition(&repeated.condition)?
                };
                Ok(machine.tape().and(live, holds, span))
            })?;
        let finished = self.now.loops.pop().expect("it was pushed");
        let mut next = vec![self.tape().truth_node(again, span)];
        for &variable in &repeated.assigned {
            next.push(self.node_of(&self.slot(variable).value.clone(), span)?);
        }
        // A `return` ends the loop, which then also carries that fact and the value.
        let result = std::mem::replace(&mut self.frame().result, earlier_result);
        if let Some(result) = &result {
            let nothing = self.zeros(result.shape(), span)?;
            initial
                .extend([self.tape().push(Op::Truth(true), span), self.node_of(&nothing, span)?]);
            next.extend([self.tape().truth_node(not_returned, span), self.node_of(result, span)?]);
            inside.extend(self.carried(2, span));
        }

        self.tape().push(Op::Leave(id), span);
        let after = self.carried(next.len(), span);
        let carried = |at| Carried {
            initial: initial[at],
            inside: inside[at],
            next: next[at],
            after: after[at],
        };
        let signals = self.signals_after(finished, span);
        self.tape().loops[id] = (0..next.len()).map(carried).chain(signals).collect();
        for ((&variable, slot), &node) in repeated.assigned.iter().zip(before).zip(&after[1..]) {
            *self.slot_mut(variable) =
                Slot { value: Value::of_node(slot.value.shape(), node), ..slot };
        }
        if let (Some(result), &[.., not_returned, value]) = (result, &after[..]) {
            let not_returned = Truth::Unknown(not_returned);
            let returned = self.tape().not(not_returned, span);
            self.record_result(returned, Value::of_node(result.shape(), value), span)?;
            let live = self.tape().and(outer, not_returned, span);
            self.narrow(live);
        }
        self.run_ready_children()
    }

    fn carried(&mut self, count: usize, span: Span) -> Vec<Node> {
        (0..count).map(|_| self.tape().push(Op::Carried, span)).collect()
    }

    /// Refuses the program. Where only some inputs may lead here, refuses those inputs instead.
    #[cold]
    pub(super) fn fail(&mut self, span: Span, message: &str) -> Result<()> {
        if self.now.control.is_certain() {
            return refuse(span, message);
        }
        self.now.deferred_failures += 1;
        self.assert_at_witness_time(Truth::Known(false), message, span);
        Ok(())
    }

    pub(super) fn assert(&mut self, condition: &Expr, span: Span) -> Result<()> {
        match self.condition(condition)? {
            Truth::Known(true) => {}
            Truth::Known(false) if self.in_function() => self.fail(span, FALSE_ASSERTION)?,
            // circom refuses this under any condition on a signal.
            Truth::Known(false) => return refuse(span, FALSE_ASSERTION),
            unknown => self.assert_at_witness_time(unknown, FALSE_ASSERTION, span),
        }
        Ok(())
    }

    pub(super) fn assert_at_witness_time(&mut self, condition: Truth, message: &str, span: Span) {
        let (live, message) = (self.now.control.live, self.ir.name(message));
        let tape = self.tape();
        let unreached = tape.not(live, span);
        let fine = tape.or(unreached, condition, span);
        let fine = tape.truth_node(fine, span);
        tape.push(Op::Assert(fine, message), span);
    }

    pub(super) fn log(&mut self, items: &[LogItem], span: Span) -> Result<()> {
        let mut values = Vec::new();
        for expr in items.iter().filter_map(LogItem::value) {
            let value = self.scalar(expr)?;
            values.push(self.tape().node(&value, span));
        }
        let format = crate::emit::log_format(self.ir, items);
        self.effect(Deed::Log { format }, values, span);
        Ok(())
    }

    /// Does something in the witness program, if it gets here.
    pub(super) fn effect(&mut self, deed: Deed, operands: Vec<Node>, span: Span) -> Node {
        let guard =
            if let Truth::Unknown(live) = self.now.control.live { Some(live) } else { None };
        let tape = self.tape();
        let operands = tape.list(operands);
        let id = tape.effects.push(Effect { guard, operands, deed });
        tape.push(Op::Effect(id), span)
    }
}
