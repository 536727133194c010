//! The conditions on signals around what is being recorded.
//!
//! When a condition depends on a signal, both sides run, one after the other. [`Control::live`]
//! says when the current statement is really reached, and a write to an outer variable selects
//! between the new and the old value by it. Reading undoes such a select for as long as the same
//! condition is known to hold, so a counter stays known inside the branch that sets it.

use std::ops::Range;

use llzk_ir::Span;

use super::Recorder;
use crate::hint::Signature;
use crate::layout::{Dims, Shape};
use crate::operators::Operations;
use crate::tape::{Deed, Effect, Node, Op};
use crate::value::{Number, Scalar, Truth, Value};
use crate::{Result, refuse, refuse_with_note};

/// How many of the latest facts a read consults.
const FACTS_CONSULTED: usize = 64;

pub struct Control {
    /// When the current statement is reached, given that the innermost unknown loop's body is.
    pub live: Truth,
    /// The unknown conditions around the current statement.
    branches: Vec<Branch>,
    /// Conditions, and what they are whenever the current statement is reached.
    facts: Vec<(Node, bool)>,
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

/// What to restore at the end of a branch or a call.
pub struct Outside {
    live: Truth,
    branches: usize,
    facts: usize,
}

impl Control {
    pub fn outside(&self) -> Outside {
        Outside { live: self.live, branches: self.branches.len(), facts: self.facts.len() }
    }

    /// Gives when the end of what is left was reached.
    pub fn leave(&mut self, outside: Outside) -> Truth {
        self.branches.truncate(outside.branches);
        self.facts.truncate(outside.facts);
        std::mem::replace(&mut self.live, outside.live)
    }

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

impl Recorder<'_, '_> {
    /// A value, without the selects that the conditions around here decide.
    #[inline]
    pub fn refined(&self, scalar: &Scalar) -> Scalar {
        let (Scalar::Unknown(mut node), [.., _]) = (scalar.clone(), &self.control.facts[..]) else {
            return scalar.clone();
        };
        let (tape, facts) = (&self.circuit.tape, &self.control.facts);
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
        let Truth::Unknown(live) = self.control.live else { return operand.clone() };
        self.tape().choose(live, operand, &Scalar::Known(safe), span)
    }

    pub fn learn(&mut self, truth: Truth, holds: bool) {
        if let Truth::Unknown(node) = truth {
            let (condition, plain) = self.circuit.tape.unsigned(node);
            self.control.facts.push((condition, holds == plain));
        }
    }

    pub fn narrow(&mut self, live: Truth) {
        self.control.live = live;
        self.learn(live, true);
    }

    /// Refuses the program. Where only some inputs may lead here, refuses those inputs instead.
    #[cold]
    pub fn fail(&mut self, span: Span, message: &str) -> Result<()> {
        if self.control.is_certain() {
            return refuse(span, message);
        }
        self.deferred_failures += 1;
        self.assert_at_witness_time(Truth::Known(false), message, span);
        Ok(())
    }

    pub fn assert_at_witness_time(&mut self, condition: Truth, message: &str, span: Span) {
        let (live, message) = (self.control.live, self.elaborator.ir.name(message));
        let tape = self.tape();
        let unreached = tape.not(live, span);
        let fine = tape.or(unreached, condition, span);
        let fine = tape.truth_node(fine, span);
        tape.push(Op::Assert(fine, message), span);
    }

    /// Does something in the witness program, if it gets here.
    pub fn effect(&mut self, deed: Deed, operands: Vec<Node>, span: Span) -> Node {
        let guard = if let Truth::Unknown(live) = self.control.live { Some(live) } else { None };
        let tape = self.tape();
        let operands = tape.list(operands);
        let id = tape.effects.push(Effect { guard, operands, deed });
        tape.push(Op::Effect(id), span)
    }

    /// Enters code that runs where `live` holds. In an `else`, the other side made the `excluded` nodes.
    pub fn enter_branch(
        &mut self,
        live: Truth,
        excluded: Option<Range<Node>>,
        span: Span,
    ) -> Outside {
        let outside = self.control.outside();
        self.control.branches.push(Branch { span, excluded });
        self.narrow(live);
        outside
    }

    /// Enters code that cannot return, and runs where an unknown condition holds too.
    pub fn assume(&mut self, condition: Truth, span: Span) -> Outside {
        let live = self.circuit.tape.and(self.control.live, condition, span);
        self.enter_branch(live, None, span)
    }

    /// Calls a routine if the witness gets here, and gives its results.
    pub fn call_routine(
        &mut self,
        routine: &Signature,
        arguments: &[Value],
        span: Span,
    ) -> Result<Vec<Value>> {
        self.elaborator.with_routines(|routines, host| routines.publish(host, routine.id));
        let passed = routine.passed.iter().map(|&position| self.shaped(&arguments[position], span));
        let passed = passed.collect::<Result<_>>()?;
        let types: Vec<_> = routine
            .results
            .iter()
            .map(|it| self.elaborator.writer.ty(self.elaborator.ir, it))
            .collect();
        let signature = self.elaborator.ir.function_type(&[], &types);
        let call = self.effect(Deed::Call { function: routine.path, signature }, passed, span);
        let result = |(position, dims): (u32, &Dims)| {
            let (array, shape) =
                (self.tape().push(Op::Result { call, position }, span), Shape::array(dims));
            if dims.len() < 2 {
                return Ok(Value::of_node(shape, array));
            }
            self.spend(shape.extent(), span)?;
            let element =
                |cell| Scalar::Unknown(self.tape().push(Op::Element { array, cell }, span));
            let cells = (0..shape.cells() as u32).map(element).collect();
            Ok(Value::new(shape, cells))
        };
        (0..).zip(&routine.results).map(result).collect()
    }
}
