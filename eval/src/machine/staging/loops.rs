//! The remaining turns of a loop as a routine.
//!
//! The loop's *state* is whether it goes on, what it uses from outside, and what it carries. One turn
//! is evaluated on the state's patterns, which are widened until they fit what the turn leaves too.

use std::rc::Rc;

use llzk_dialects::scalar::{ScalarOp, Sort};
use rustc_hash::FxHashMap;

use super::names::{Name, spellings};
use super::patterns::Pattern;
use super::{Interface, Origin, Staged, Variants, needed};
use crate::code::{Capture, Control, Instr};
use crate::error::Result;
use crate::graph::NodeId;
use crate::hints::{Holds, Passed};
use crate::machine::loops::{LoopCode, Running};
use crate::machine::{Frame, Machine, Phase, ScopeId};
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

impl<'code> Machine<'code> {
    pub(super) fn captures(&mut self, instr: &Instr, control: &Control) -> Rc<[Capture]> {
        let known = self.staging.captures.entry(instr);
        Rc::clone(known.or_insert_with(|| control.kind.captures().into()))
    }

    pub(super) fn loop_captures(&mut self, code: LoopCode<'_>) -> Rc<[Capture]> {
        match code {
            LoopCode::Structured(instr, control) => self.captures(instr, control),
            // It carries all that it uses.
            LoopCode::Jumps(_) => Rc::default(),
        }
    }

    /// Leaves a loop to the witness program, to run if `enters` holds. Gives what it ends up carrying.
    pub(in crate::machine) fn leave_loop(
        &mut self,
        frame: &mut Frame,
        Running { code, span }: Running<'code>,
        need: Need,
        enters: NodeId,
        carried: &[Value],
    ) -> Result<Values> {
        self.span = span;
        let captures = self.loop_captures(code);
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
        let this = Loop { code, need, captures, names, outer };

        if self.runs_with_witness(|it| code.deeds(it))? {
            values = self.run_loop(frame, &this, enters, values)?;
        }
        if self.trace.phase == Phase::Constrain {
            self.obscure_state(&this, &mut values)?;
        }
        Ok(values.drain(outer..).collect())
    }

    /// In `@constrain`, a branch on a signal that states no constraint and fails on one side. It is
    /// dead code unless a constraint uses what it writes or yields, which is then refused.
    pub(in crate::machine) fn dead_branch(
        &mut self,
        frame: &mut Frame,
        instr: &'code Instr,
        control: &Control,
    ) -> Result<Values> {
        if self.deeds(instr).asserts {
            self.warn_of_assertion();
        }
        for capture in self.captures(instr, control).iter().filter(|capture| capture.is_shared) {
            if let Value::Object(object) = self.share(frame, capture.reg) {
                let obscured = self.obscure(&frame[capture.reg])?;
                self.overwrite(&object, &obscured, NodeId::ONE)?;
            }
        }
        let result = |&(_, ty): &(_, _)| {
            let ty = self.resolve(frame.scope, ty)?;
            self.obscure(&Value::Blank(ty, self.span))
        };
        control.results.iter().map(result).collect()
    }

    fn obscure_state(&mut self, this: &Loop<'_>, values: &mut [Value]) -> Result<()> {
        for (name, value) in this.names.iter().zip(values).filter(|it| it.0.is_shared) {
            let obscured = self.obscure(value)?;
            match value {
                Value::Object(object) if name.is_object => {
                    self.overwrite(object, &obscured, NodeId::ONE)?
                }
                _ => *value = obscured,
            }
        }
        Ok(())
    }

    fn run_loop(
        &mut self,
        frame: &mut Frame,
        this: &Loop<'code>,
        enters: NodeId,
        mut values: Values,
    ) -> Result<Values> {
        let mut state = self.spell(&this.names, &values, this.need)?;
        let enters = self.trace.graph.op(ScalarOp::AND, self.trace.guard, enters);
        state.insert(0, Value::Node(Sort::BOOL, enters));
        let (staged, entry) = (self.staged_loop(frame, this, &state)?, state.clone());

        let holes = self.send_all(&staged.takes, &state)?;
        let nodes = self.run_routine(&staged, NodeId::ONE, &holes);
        let (mut pairs, mut changed) = (holes.iter().zip(nodes), Vec::new());
        for (pattern, value) in staged.gives.iter().zip(&mut state) {
            let mut differs = false;
            let after = self.receive(pattern, &mut |machine, holds| {
                let (before, after) = pairs.next().expect("each hole has an origin");
                differs |= before.node != after;
                if holds == Holds::Array && before.node != after {
                    machine.trace.kept.note_amendment(after, before.node, machine.trace.arm);
                }
                after
            });
            // A name without content can get one that has no hole.
            if differs || matches!(value, Value::Blank(..)) {
                *value = after;
            }
            changed.push(differs);
        }

        values.truncate(this.outer);
        let contents = spellings(&this.names, &state[1..])
            .into_iter()
            .zip(spellings(&this.names, &changed[1..]));
        for ((value, (flags, _)), ((_, content), (_, &changed))) in
            values.iter().zip(spellings(&this.names, &entry[1..])).zip(contents)
        {
            // Only an object's first name has its content.
            let is_first = self.is_first(flags, content)?;
            if let (Value::Object(object), true) = (value, changed && is_first != NodeId::ZERO) {
                self.overwrite(object, content, is_first)?;
            }
        }
        self.unspell(&this.names, &state[1..], values)
    }

    fn staged_loop(
        &mut self,
        frame: &mut Frame,
        this: &Loop<'code>,
        state: &[Value],
    ) -> Result<Rc<Staged>> {
        let key = (this.code.address(), frame.scope);
        let exact = self.patterns(state)?;
        let mut variants = self.trace.loops.0.remove(&key).unwrap_or_default();
        let takes = match variants.by_patterns.contains_key(&exact) {
            true => exact,
            false => self.variant(&mut variants, &exact),
        };
        let staged = match variants.by_patterns.get(&takes) {
            Some(known) => Rc::clone(known),
            None => {
                let saved: Values = this.captures.iter().map(|it| frame[it.reg].clone()).collect();
                let staged = self.stage_loop(frame, this, takes.clone());
                this.captures
                    .iter()
                    .zip(saved)
                    .for_each(|(capture, value)| frame[capture.reg] = value);
                Rc::new(staged?)
            }
        };
        variants.by_patterns.insert(takes, Rc::clone(&staged));
        self.trace.loops.0.insert(key, variants);
        Ok(staged)
    }

    fn stage_loop(
        &mut self,
        frame: &mut Frame,
        this: &Loop<'code>,
        mut takes: Vec<Pattern>,
    ) -> Result<Staged> {
        let mut widenings = 0;
        let ((inputs, nexts), trace) = loop {
            let (traced, trace) = self.trace_routine(&takes.clone(), |machine, entry| {
                let next = machine.turn_on_state(frame, this, &entry.values);
                let next = machine.failure_of(next)?.unwrap_or_else(|_| entry.values.clone());
                let mut is_stable = true;
                for ((pattern, before), after) in takes.iter_mut().zip(&entry.values).zip(&next) {
                    let found = machine.pattern(after)?;
                    let is_wider =
                        machine.widen(pattern, &found)? | machine.keep_packed(pattern, before);
                    if let Pattern::Items(ty, _) = *pattern
                        && is_wider
                        && widenings >= PATIENCE
                        && machine.types.is_complete(ty)
                    {
                        let opaque = machine.opaque_pattern(ty)?;
                        machine.widen(pattern, &opaque)?;
                    }
                    is_stable &= !is_wider;
                }
                is_stable.then(|| Ok((entry.inputs, machine.send_all(&takes, &next)?))).transpose()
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

        let (id, results) = (self.reserve_routine(self.span), outputs.len());
        let inputs = args.iter().map(|&hole| inputs[hole]).collect();
        self.publish_routine(id, trace, Interface { inputs, outputs, is_loop: true });
        Ok(Staged { id, gives: takes.clone(), takes, args, origins, results, failure: None })
    }

    /// The state after one turn.
    fn turn_on_state(
        &mut self,
        frame: &mut Frame,
        this: &Loop<'code>,
        state: &[Value],
    ) -> Result<Values> {
        let mut values = self.unspell(&this.names, &state[1..], Values::new())?;
        this.captures
            .iter()
            .zip(&values)
            .for_each(|(capture, value)| frame[capture.reg] = value.clone());
        let (span, mut carried) = (self.span, values.drain(this.outer..).collect());
        let again = self.turn(frame, this.code, &mut carried)?;
        self.span = span;
        values.extend(carried);
        values.resize(this.names.len(), Value::EMPTY);
        let mut next = self.spell(&this.names, &values, this.need)?;
        next.insert(0, again);
        Ok(next)
    }
}
