//! The remaining turns of a loop as a routine.
//!
//! The loop's *state* is whether it goes on, what it uses from outside, and what it carries. One turn
//! is evaluated on the state's patterns, which are widened until they fit what the turn leaves too.

use std::rc::Rc;

use llzk_dialects::scalar::{ScalarOp, Sort};
use rustc_hash::FxHashMap;

use super::names::{Name, is_first_name, spell, spellings, unspell};
use super::patterns::{Pattern, keep_packed, opaque_pattern, pattern_of, receive, widen};
use super::{
    Interface, Origin, Staged, Staging, Variants, needed, patterns_of, run_routine, send_all,
    variant,
};
use crate::builder::Phase;
use crate::code::{Capture, Control, Instr};
use crate::env::ScopeId;
use crate::error::Result;
use crate::executor::Executor;
use crate::executor::frame::Frame;
use crate::executor::loops::{LoopCode, Running};
use crate::graph::NodeId;
use crate::hints::{Holds, Passed};
use crate::value::{Value, Values};

/// After this many widenings, whatever still changes is taken to be wholly unknown. Otherwise an array
/// that is shifted by one place on each turn would take as many as it has elements.
const PATIENCE: usize = 3;

/// By the instruction's address, which identifies it while the code is borrowed.
pub type Captures = FxHashMap<*const Instr, Rc<[Capture]>>;

/// Each trace has its own, since what it knows of a loop's surroundings is worth building in.
#[derive(Default)]
pub struct LoopVariants(FxHashMap<(*const (), ScopeId), Variants>);

/// Whether a loop has to be left to the witness program, or could also be unrolled.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Need {
    Must,
    May,
}

struct Loop<'code> {
    code: LoopCode<'code>,
    need: Need,
    captures: Rc<[Capture]>,
    /// The captures, then the objects that it starts out carrying, then what it carries.
    names: Vec<Name>,
    /// How many of the names belong to the code around it.
    outer: usize,
}

impl Staging {
    fn captures(&mut self, instr: &Instr, control: &Control) -> Rc<[Capture]> {
        let known = self.captures.entry(instr);
        Rc::clone(known.or_insert_with(|| control.kind.captures().into()))
    }

    pub fn loop_captures(&mut self, code: LoopCode<'_>) -> Rc<[Capture]> {
        match code {
            LoopCode::Structured(instr, control) => self.captures(instr, control),
            // It carries all that it uses.
            LoopCode::Jumps(_) => Rc::default(),
        }
    }
}

impl<'code> Executor<'_, 'code> {
    /// Leaves a loop to the witness program, to run if `enters` holds. Gives what it ends up carrying.
    pub fn leave_loop(
        &mut self,
        frame: &mut Frame,
        Running { code, span }: Running<'code>,
        need: Need,
        enters: NodeId,
        carried: &[Value],
    ) -> Result<Values> {
        self.builder.env.span = span;
        let captures = self.staging.loop_captures(code);
        let mut values: Values = captures.iter().map(|it| self.share(frame, it.reg)).collect();
        // Other registers may name these, and must see what the loop does to them.
        values.extend(carried.iter().filter(|it| matches!(it, Value::Object(_))).cloned());
        let outer = values.len();
        values.extend(carried.iter().cloned());
        let name = |(position, value): (usize, &Value)| Name {
            // What is empty now may be an object on a later turn.
            is_object: matches!(value, Value::Object(_)) || (position >= outer && value.is_empty()),
            is_shared: captures.get(position).is_none_or(|capture| capture.is_shared),
        };
        let names = values.iter().enumerate().map(name).collect();
        let looping = Loop { code, need, captures, names, outer };

        if self.runs_with_witness(|it| code.deeds(it))? {
            values = self.run_loop(frame, &looping, enters, values)?;
        }
        if self.builder.trace.phase == Phase::Constrain {
            self.obscure_state(&looping, &mut values)?;
        }
        Ok(values.drain(outer..).collect())
    }

    /// In `@constrain`, a branch on a signal that states no constraint and fails on one side. It is
    /// dead code unless a constraint uses what it writes or yields, which is then refused.
    pub fn dead_branch(
        &mut self,
        frame: &mut Frame,
        instr: &'code Instr,
        control: &Control,
    ) -> Result<Values> {
        if self.deeds(instr).asserts {
            self.warn_of_assertion();
        }
        for capture in
            self.staging.captures(instr, control).iter().filter(|capture| capture.is_shared)
        {
            if let Value::Object(object) = self.share(frame, capture.reg) {
                let obscured = self.builder.obscure(&frame[capture.reg])?;
                self.journal.overwrite(&mut self.builder, &object, &obscured, NodeId::ONE)?;
            }
        }
        let result = |&(_, ty): &(_, _)| {
            let ty = self.builder.env.resolve(frame.scope, ty)?;
            self.builder.obscure(&Value::Blank(ty, self.builder.env.span))
        };
        control.results.iter().map(result).collect()
    }

    fn obscure_state(&mut self, looping: &Loop<'_>, values: &mut [Value]) -> Result<()> {
        for (name, value) in looping.names.iter().zip(values).filter(|it| it.0.is_shared) {
            let obscured = self.builder.obscure(value)?;
            match value {
                Value::Object(object) if name.is_object => {
                    self.journal.overwrite(&mut self.builder, object, &obscured, NodeId::ONE)?
                }
                _ => *value = obscured,
            }
        }
        Ok(())
    }

    fn run_loop(
        &mut self,
        frame: &mut Frame,
        looping: &Loop<'code>,
        enters: NodeId,
        mut values: Values,
    ) -> Result<Values> {
        let mut state = spell(&mut self.builder, &looping.names, &values, looping.need)?;
        let enters = self.builder.trace.graph.op(ScalarOp::AND, self.builder.trace.guard, enters);
        state.insert(0, Value::Node(Sort::BOOL, enters));
        let (staged, entry) = (self.staged_loop(frame, looping, &state)?, state.clone());

        let holes = send_all(&mut self.builder, &staged.takes, &state)?;
        let nodes = run_routine(&mut self.builder, &staged, NodeId::ONE, &holes);
        let (mut pairs, mut changed) = (holes.iter().zip(nodes), Vec::new());
        for (pattern, value) in staged.gives.iter().zip(&mut state) {
            let mut differs = false;
            let after = receive(&mut self.builder, pattern, &mut |builder, holds| {
                let (before, after) = pairs.next().expect("each hole has an origin");
                differs |= before.node != after;
                if holds == Holds::Array && before.node != after {
                    builder.trace.kept.note_amendment(after, before.node, builder.trace.arm);
                }
                after
            });
            // A name without content can get one that has no hole.
            if differs || matches!(value, Value::Blank(..)) {
                *value = after;
            }
            changed.push(differs);
        }

        values.truncate(looping.outer);
        let contents = spellings(&looping.names, &state[1..])
            .into_iter()
            .zip(spellings(&looping.names, &changed[1..]));
        for ((value, (flags, _)), ((_, content), (_, &changed))) in
            values.iter().zip(spellings(&looping.names, &entry[1..])).zip(contents)
        {
            // Only an object's first name has its content.
            let is_first = is_first_name(&mut self.builder, flags, content)?;
            if let (Value::Object(object), true) = (value, changed && is_first != NodeId::ZERO) {
                self.journal.overwrite(&mut self.builder, object, content, is_first)?;
            }
        }
        unspell(&mut self.builder, &looping.names, &state[1..], values)
    }

    fn staged_loop(
        &mut self,
        frame: &mut Frame,
        looping: &Loop<'code>,
        state: &[Value],
    ) -> Result<Rc<Staged>> {
        let key = (looping.code.address(), frame.scope);
        let exact = patterns_of(&mut self.builder, state)?;
        let mut variants = self.loops.0.remove(&key).unwrap_or_default();
        let takes = match variants.by_patterns.contains_key(&exact) {
            true => exact,
            false => variant(&mut self.builder, &mut variants, &exact),
        };
        let staged = match variants.by_patterns.get(&takes) {
            Some(known) => Rc::clone(known),
            None => {
                let saved: Values =
                    looping.captures.iter().map(|it| frame[it.reg].clone()).collect();
                let staged = self.stage_loop(frame, looping, takes.clone());
                looping
                    .captures
                    .iter()
                    .zip(saved)
                    .for_each(|(capture, value)| frame[capture.reg] = value);
                Rc::new(staged?)
            }
        };
        variants.by_patterns.insert(takes, Rc::clone(&staged));
        self.loops.0.insert(key, variants);
        Ok(staged)
    }

    fn stage_loop(
        &mut self,
        frame: &mut Frame,
        looping: &Loop<'code>,
        mut takes: Vec<Pattern>,
    ) -> Result<Staged> {
        let mut widenings = 0;
        let ((inputs, nexts), trace) = loop {
            let (traced, trace) = self.trace_routine(&takes.clone(), |this, entry| {
                let next = this.turn_on_state(frame, looping, &entry.values);
                let next = this.failure_of(next)?.unwrap_or_else(|_| entry.values.clone());
                let mut is_stable = true;
                for ((pattern, before), after) in takes.iter_mut().zip(&entry.values).zip(&next) {
                    let found = pattern_of(&mut this.builder, after)?;
                    let is_wider = widen(&mut this.builder, pattern, &found)?
                        | keep_packed(&this.builder, pattern, before);
                    if let Pattern::Items(ty, _) = *pattern
                        && is_wider
                        && widenings >= PATIENCE
                        && this.builder.env.types.is_complete(ty)
                    {
                        let opaque = opaque_pattern(&mut this.builder, ty)?;
                        widen(&mut this.builder, pattern, &opaque)?;
                    }
                    is_stable &= !is_wider;
                }
                is_stable
                    .then(|| Ok((entry.inputs, send_all(&mut this.builder, &takes, &next)?)))
                    .transpose()
            })?;
            widenings += 1;
            if let Some(traced) = traced {
                break (traced, trace);
            }
        };

        // The flag comes first even if a turn fails before it changes.
        let varies = |&hole: &usize| hole == 0 || inputs[hole].node != nexts[hole].node;
        let mut args: Vec<usize> = (0..inputs.len()).filter(varies).collect();
        let outputs: Vec<Passed> = args.iter().map(|&hole| nexts[hole]).collect();
        let mut origins: Vec<Origin> = (0..inputs.len()).map(Origin::Hole).collect();
        args.iter()
            .enumerate()
            .for_each(|(position, &hole)| origins[hole] = Origin::Result(position));
        let needed = needed(&trace, &outputs);
        args.extend(
            (0..inputs.len()).filter(|hole| !varies(hole) && needed.contains(inputs[*hole].node)),
        );

        let (id, results) =
            (self.staging.reserve(self.builder.env.field, self.builder.env.span), outputs.len());
        let inputs = args.iter().map(|&hole| inputs[hole]).collect();
        self.staging.publish(
            self.builder.env,
            id,
            trace,
            Interface { inputs, outputs, is_loop: true },
        );
        Ok(Staged { id, gives: takes.clone(), takes, args, origins, results, failure: None })
    }

    /// The state after one turn.
    fn turn_on_state(
        &mut self,
        frame: &mut Frame,
        looping: &Loop<'code>,
        state: &[Value],
    ) -> Result<Values> {
        let mut values = unspell(&mut self.builder, &looping.names, &state[1..], Values::new())?;
        looping
            .captures
            .iter()
            .zip(&values)
            .for_each(|(capture, value)| frame[capture.reg] = value.clone());
        let (span, mut carried) = (self.builder.env.span, values.drain(looping.outer..).collect());
        let again = self.turn(frame, looping.code, &mut carried)?;
        self.builder.env.span = span;
        values.extend(carried);
        values.resize(looping.names.len(), Value::EMPTY);
        let mut next = spell(&mut self.builder, &looping.names, &values, looping.need)?;
        next.insert(0, again);
        Ok(next)
    }
}
