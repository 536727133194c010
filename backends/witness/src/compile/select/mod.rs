//! Ordering a body's steps and choosing instructions for them, over unlimited registers.
//!
//! A value is converted between felt and word only when something needs the other type, and then once.

mod arrays;
mod calls;
mod felts;
mod waves;
mod words;

use std::rc::Rc;

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, EntitySet, SecondaryMap};
use llzk_field::Field;
use llzk_field::scalar::ScalarOp;
use llzk_runtime::schema::{ArrayReg, Callee, FeltReg, Instr, List, Operand, WordReg};
use rustc_hash::FxHashMap;

use self::felts::Unreduced;
use super::body::{Body, CallId, Step, StepId};
use super::facts::{Facts, Interval};
use super::registers::Unallocated;
use super::{Compiler, Version};

/// The registers that hold a step's value so far.
#[derive(Clone, Copy, Default)]
struct Held {
    felt: PackedOption<FeltReg>,
    prepared: PackedOption<FeltReg>,
    word: PackedOption<WordReg>,
}

#[derive(Clone, Copy, Default)]
struct Uses {
    all: u8,
    /// By sums of words, which can take a sum apart.
    in_sums: u8,
    /// As a factor of a full product.
    as_factor: u8,
}

struct Selector<'a, 'b, 'sources> {
    compiler: &'a mut Compiler<'b, 'sources>,
    field: Field,
    body: &'b Body,
    facts: Rc<Facts>,
    uses: SecondaryMap<StepId, Uses>,
    held: SecondaryMap<StepId, Held>,
    arrays: FxHashMap<StepId, ArrayReg>,
    unreduced: FxHashMap<StepId, Unreduced>,
    out: Unallocated,
}

pub(super) fn select(compiler: &mut Compiler<'_, '_>, version: Version) -> Unallocated {
    let (field, body) = (compiler.field, &compiler.bodies[version.unit]);
    let facts = compiler.facts(version).expect("inference selects nothing");
    let (uses, held) = (
        SecondaryMap::with_capacity(body.steps.len()),
        SecondaryMap::with_capacity(body.steps.len()),
    );
    let (arrays, unreduced, out) = Default::default();
    let mut this = Selector { compiler, field, body, facts, uses, held, arrays, unreduced, out };
    (this.out.procedure.role, this.out.procedure.sites) = (body.role, body.sites.clone());
    this.out.is_loop = body.is_loop;
    this.count_uses();
    this.out.procedure.inputs = this.define_all((0..body.inputs).map(StepId::new));
    let schedule = this.schedule();
    for wave in schedule.order.chunk_by(|a, b| a.wave == b.wave) {
        this.wave(wave.iter().map(|entry| entry.step), &schedule.grouped);
    }
    this.out.procedure.outputs = this.operands(&body.outputs);
    this.out
}

impl Selector<'_, '_, '_> {
    fn count_uses(&mut self) {
        self.body.outputs.iter().for_each(|&output| self.uses[output].all = 2);
        for (id, step) in self.body.steps.iter() {
            let is_sum = self.is_word_sum(id);
            let is_product = matches!(step, Step::Op(ScalarOp::Mul, a, b) if self.is_wide(*a) && self.is_wide(*b));
            let is_square = matches!(step, Step::Op(_, a, b) if a == b);
            for (position, operand) in self.body.operands(id).enumerate() {
                let uses = &mut self.uses[operand];
                uses.all = uses.all.saturating_add(1);
                uses.in_sums = uses.in_sums.saturating_add(is_sum.into());
                uses.as_factor = uses
                    .as_factor
                    .saturating_add((is_product && !(is_square && position == 1)).into());
            }
        }
    }

    fn wave(&mut self, steps: impl Iterator<Item = StepId>, grouped: &EntitySet<CallId>) {
        let (mut inverted, mut calls) = (Vec::new(), Vec::new());
        for id in steps {
            match self.body.steps[id] {
                Step::Invert(value) => inverted.push((id, Operand::Felt(self.felt(value)))),
                Step::Call(call) if grouped.contains(call) => calls.extend(self.call(id, call)),
                Step::Call(call) => {
                    let call = self.call(id, call);
                    self.emit_calls(call.as_slice());
                }
                _ => self.step(id),
            }
        }
        if !inverted.is_empty() {
            let srcs = self.out.operands(inverted.iter().map(|entry| entry.1));
            let dsts = self.define_all(inverted.iter().map(|entry| entry.0));
            self.out.emit(Instr::Invert { dsts, srcs });
        }
        calls.sort_by_key(|call| {
            if let Callee::Child { base, .. } = call.callee { Some(base) } else { None }
        });
        self.emit_calls(&calls);
    }

    fn small_constant(&self, id: StepId) -> Option<i64> {
        self.facts.interval(id).and_then(Interval::constant)
    }

    fn is_wide(&self, id: StepId) -> bool {
        self.facts.interval(id).is_none()
    }

    fn felt(&mut self, id: StepId) -> FeltReg {
        let known = self
            .body
            .value(id)
            .or_else(|| self.small_constant(id).map(|word| self.field.small_element(word)));
        let reg = match (self.held[id].felt.expand(), known) {
            (Some(reg), _) => reg,
            (None, Some(value)) => self.out.felt_constant(value),
            (None, None) => match self.unreduced.remove(&id) {
                Some(sum) => self.reduce(sum),
                None => {
                    let src = self.held[id].word.expect("a step is computed before it is used");
                    self.out.define(|dst| Instr::Widen { dst, src })
                }
            },
        };
        self.held[id].felt = reg.into();
        reg
    }

    /// Only for a value that has an interval, or is a condition.
    fn word(&mut self, id: StepId) -> WordReg {
        let reg = match (self.held[id].word.expand(), self.small_constant(id)) {
            (Some(reg), _) => reg,
            (None, Some(value)) => self.out.word_constant(value),
            (None, None) => {
                let src = self.felt(id);
                self.out.define(|dst| Instr::Narrow { dst, src })
            }
        };
        self.held[id].word = reg.into();
        reg
    }

    fn prepared(&mut self, id: StepId) -> FeltReg {
        let reg = match (self.held[id].prepared.expand(), self.body.value(id)) {
            (Some(reg), _) => reg,
            (None, Some(value)) => self.out.felt_constant(self.field.prepare(value)),
            (None, None) => {
                let src = self.felt(id);
                self.out.define(|dst| Instr::Prepare { dst, src })
            }
        };
        self.held[id].prepared = reg.into();
        reg
    }

    /// The value in whichever type needs no conversion.
    fn operand(&mut self, id: StepId) -> Operand {
        if self.body.arrays.contains(id) {
            Operand::Array(self.array(id))
        } else if self.held[id].word.is_some() || self.small_constant(id).is_some() {
            Operand::Word(self.word(id))
        } else {
            Operand::Felt(self.felt(id))
        }
    }

    fn operands(&mut self, ids: &[StepId]) -> List<Operand> {
        let operands: Vec<Operand> = ids.iter().map(|&id| self.operand(id)).collect();
        self.out.operands(operands)
    }

    /// Gives registers to values that come from outside.
    fn define_all(&mut self, ids: impl Iterator<Item = StepId>) -> List<Operand> {
        let define = |id| {
            if self.body.arrays.contains(id) {
                self.arrays.insert(id, self.out.fresh());
            } else if self.is_wide(id) {
                self.held[id].felt = self.out.fresh::<FeltReg>().into();
            } else {
                self.held[id].word = self.out.fresh::<WordReg>().into();
            }
            self.operand(id)
        };
        let operands: Vec<Operand> = ids.map(define).collect();
        self.out.operands(operands)
    }

    fn step(&mut self, id: StepId) {
        match self.body.steps[id] {
            Step::Input(_)
            | Step::Const(_)
            | Step::Result { .. }
            | Step::Invert(_)
            | Step::Call(_) => {}
            Step::Store(slot, value) => {
                let instr = match self.operand(value) {
                    Operand::Word(src) => Instr::StoreWord { slot, src },
                    _ => Instr::Store { slot, src: self.felt(value) },
                };
                self.out.emit(instr);
            }
            Step::Check { check, site, sides } if sides.iter().any(|&side| self.is_wide(side)) => {
                let [a, b] = sides.map(|side| self.felt(side));
                self.out.emit(Instr::Check { check, site, a, b });
            }
            Step::Check { check, site, sides } => {
                let [a, b] = sides.map(|side| self.word(side));
                if a != b {
                    self.out.emit(Instr::CheckWords { check, site, a, b });
                }
            }
            _ if self.body.arrays.contains(id) => self.compute_array(id),
            _ if self.small_constant(id).is_some() || self.is_part_of_sum(id) => {}
            _ => match self.compute_word(id) {
                Some(word) => self.held[id].word = word.into(),
                None => self.compute_felt(id),
            },
        }
    }
}
