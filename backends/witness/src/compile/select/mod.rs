//! Ordering a body's steps and choosing instructions for them, over unlimited registers.
//!
//! Steps run in waves. A wave ends with all its inversions as one batch and all its long calls as
//! one parallel group, and whatever needs their results waits for the next. A value is converted
//! between felt and word only when something needs the other type, and then once.

mod felts;
mod words;

use std::rc::Rc;

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, SecondaryMap};
use llzk_dialects::scalar::ScalarOp;
use llzk_ir::field::{Felt, Field};
use rustc_hash::FxHashMap;

use super::body::{Body, Step, StepId, Target};
use super::facts::{Facts, Interval};
use super::{Compiler, Version};
use crate::code::{Call, Callee, FeltReg, Instr, List, Lists, Operand, Procedure, WordReg};
use felts::Unreduced;

/// A call with this much work is worth a task of its own.
const LONG_CALL: u64 = 20_000;

/// A procedure whose registers are each written once, and are numbered apart from its constants.
pub struct Selected {
    pub procedure: Procedure,
    pub registers: u32,
    pub felt_constants: Vec<(FeltReg, Felt)>,
    pub word_constants: Vec<(WordReg, i64)>,
}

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

struct Selector<'a, 'b> {
    compiler: &'a mut Compiler<'b>,
    field: Field,
    body: &'b Body,
    facts: Rc<Facts>,
    uses: SecondaryMap<StepId, Uses>,
    held: SecondaryMap<StepId, Held>,
    unreduced: FxHashMap<StepId, Unreduced>,
    felts: FxHashMap<Felt, FeltReg>,
    words: FxHashMap<i64, WordReg>,
    out: Selected,
}

pub fn select(compiler: &mut Compiler<'_>, version: Version) -> Selected {
    let (field, body, facts) =
        (compiler.field, &compiler.bodies[version.instance], compiler.facts(version));
    let procedure = Procedure {
        instance: version.instance,
        on_bits: None.into(),
        felt_constants: Vec::new(),
        word_constants: Vec::new(),
        felts: 0,
        words: 0,
        inputs: List::default(),
        outputs: List::default(),
        code: Vec::new(),
        lists: Lists::default(),
        sites: body.sites.clone(),
    };
    let out = Selected {
        procedure,
        registers: 0,
        felt_constants: Vec::new(),
        word_constants: Vec::new(),
    };
    let (uses, held) = (
        SecondaryMap::with_capacity(body.steps.len()),
        SecondaryMap::with_capacity(body.steps.len()),
    );
    let mut this = Selector {
        compiler,
        field,
        body,
        facts,
        uses,
        held,
        unreduced: FxHashMap::default(),
        felts: FxHashMap::default(),
        words: FxHashMap::default(),
        out,
    };
    this.count_uses();
    this.out.procedure.inputs = this.define_all((0..body.inputs).map(StepId::new));
    for wave in this.schedule().chunk_by(|a, b| a.0 == b.0) {
        this.wave(wave.iter().map(|entry| entry.1));
    }
    this.out.procedure.outputs = this.operands(&body.outputs);
    this.out
}

impl Selector<'_, '_> {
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

    /// The steps with their waves, in the order in which they run.
    fn schedule(&self) -> Vec<(u32, StepId)> {
        let mut ready = SecondaryMap::<StepId, u32>::with_capacity(self.body.steps.len());
        let mut last_call = 0;
        let steps = self.body.steps.iter().skip(self.body.inputs).map(|(id, step)| {
            let mut wave = self.body.operands(id).map(|operand| ready[operand]).max().unwrap_or(0);
            if self.compiler.is_ordered && matches!(step, Step::Call(_)) {
                wave = wave.max(last_call);
                last_call = wave;
            }
            ready[id] = wave + u32::from(self.ends_wave(id));
            (wave, id)
        });
        let mut steps: Vec<_> = steps.collect();
        steps.sort_by_key(|step| step.0);
        steps
    }

    fn ends_wave(&self, id: StepId) -> bool {
        match self.body.steps[id] {
            Step::Invert(_) => true,
            Step::Call(call) => match self.body.calls[call as usize].target {
                Target::Child { instance, .. } => {
                    !self.compiler.is_ordered && self.compiler.bodies[instance].work >= LONG_CALL
                }
                Target::Hint(_) => false,
            },
            _ => false,
        }
    }

    fn wave(&mut self, steps: impl Iterator<Item = StepId>) {
        let (mut inverted, mut calls) = (Vec::new(), Vec::new());
        for id in steps {
            match self.body.steps[id] {
                Step::Invert(value) => inverted.push((id, Operand::Felt(self.felt(value)))),
                Step::Call(call) if self.ends_wave(id) => calls.push(self.call(id, call)),
                Step::Call(call) => {
                    let call = self.call(id, call);
                    self.emit_calls([call]);
                }
                _ => self.step(id),
            }
        }
        if !inverted.is_empty() {
            let srcs = List::append(
                &mut self.out.procedure.lists.operands,
                inverted.iter().map(|entry| entry.1),
            );
            let dsts = self.define_all(inverted.iter().map(|entry| entry.0));
            self.emit(Instr::Invert { dsts, srcs });
        }
        if !calls.is_empty() {
            calls.sort_by_key(|call| {
                if let Callee::Child { base, .. } = call.callee { Some(base) } else { None }
            });
            self.emit_calls(calls);
        }
    }

    fn emit(&mut self, instr: Instr) {
        self.out.procedure.code.push(instr);
    }

    fn emit_calls(&mut self, calls: impl IntoIterator<Item = Call>) {
        let calls = List::append(&mut self.out.procedure.lists.calls, calls);
        self.emit(Instr::Call { calls });
    }

    fn fresh<R: EntityRef>(&mut self) -> R {
        self.out.registers += 1;
        R::new(self.out.registers as usize - 1)
    }

    fn new_felt(&mut self, instr: impl FnOnce(FeltReg) -> Instr) -> FeltReg {
        let dst = self.fresh();
        self.emit(instr(dst));
        dst
    }

    fn new_word(&mut self, instr: impl FnOnce(WordReg) -> Instr) -> WordReg {
        let dst = self.fresh();
        self.emit(instr(dst));
        dst
    }

    fn felt_constant(&mut self, value: Felt) -> FeltReg {
        self.felts.get(&value).copied().unwrap_or_else(|| {
            let reg = self.fresh();
            self.out.felt_constants.push((reg, value));
            self.felts.insert(value, reg);
            reg
        })
    }

    fn word_constant(&mut self, value: i64) -> WordReg {
        self.words.get(&value).copied().unwrap_or_else(|| {
            let reg = self.fresh();
            self.out.word_constants.push((reg, value));
            self.words.insert(value, reg);
            reg
        })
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
            (None, Some(value)) => self.felt_constant(value),
            (None, None) => match self.unreduced.remove(&id) {
                Some(sum) => self.reduce(sum),
                None => {
                    let src = self.held[id].word.expect("a step is computed before it is used");
                    self.new_felt(|dst| Instr::Widen { dst, src })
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
            (None, Some(value)) => self.word_constant(value),
            (None, None) => {
                let src = self.felt(id);
                self.new_word(|dst| Instr::Narrow { dst, src })
            }
        };
        self.held[id].word = reg.into();
        reg
    }

    fn prepared(&mut self, id: StepId) -> FeltReg {
        let reg = match (self.held[id].prepared.expand(), self.body.value(id)) {
            (Some(reg), _) => reg,
            (None, Some(value)) => self.felt_constant(self.field.prepare(value)),
            (None, None) => {
                let src = self.felt(id);
                self.new_felt(|dst| Instr::Prepare { dst, src })
            }
        };
        self.held[id].prepared = reg.into();
        reg
    }

    /// The value in whichever type needs no conversion.
    fn operand(&mut self, id: StepId) -> Operand {
        match self.held[id].word.is_some() || self.small_constant(id).is_some() {
            true => Operand::Word(self.word(id)),
            false => Operand::Felt(self.felt(id)),
        }
    }

    fn operands(&mut self, ids: &[StepId]) -> List {
        let operands: Vec<Operand> = ids.iter().map(|&id| self.operand(id)).collect();
        List::append(&mut self.out.procedure.lists.operands, operands)
    }

    /// Gives registers to values that come from outside.
    fn define_all(&mut self, ids: impl Iterator<Item = StepId>) -> List {
        let operands = ids.map(|id| match self.is_wide(id) {
            true => {
                self.held[id].felt = self.fresh::<FeltReg>().into();
                Operand::Felt(self.felt(id))
            }
            false => {
                self.held[id].word = self.fresh::<WordReg>().into();
                Operand::Word(self.word(id))
            }
        });
        let operands: Vec<Operand> = operands.collect();
        List::append(&mut self.out.procedure.lists.operands, operands)
    }

    fn call(&mut self, id: StepId, call: u32) -> Call {
        let call = self.body.calls[call as usize];
        let args = &self.body.lists[call.args.range()];
        let (callee, args) = match call.target {
            Target::Child { instance, base, component } => {
                let procedure = self.compiler.procedure(self.facts.version(instance, args));
                (Callee::Child { procedure, base, component }, args)
            }
            Target::Hint(routine) => {
                (Callee::Hint { routine, guard: self.word(args[0]) }, &args[1..])
            }
        };
        let args = self.operands(args);
        let results =
            self.define_all((1..=call.results).map(|position| StepId::new(id.index() + position)));
        Call { callee, site: call.site, args, results }
    }

    fn step(&mut self, id: StepId) {
        match self.body.steps[id] {
            Step::Input
            | Step::Const(_)
            | Step::Result { .. }
            | Step::Invert(_)
            | Step::Call(_) => {}
            Step::Store(slot, value) => {
                let instr = match self.operand(value) {
                    Operand::Felt(src) => Instr::Store { slot, src },
                    Operand::Word(src) => Instr::StoreWord { slot, src },
                };
                self.emit(instr);
            }
            Step::Check { check, site, sides } if sides.iter().any(|&side| self.is_wide(side)) => {
                let [a, b] = sides.map(|side| self.felt(side));
                self.emit(Instr::Check { check, site, a, b });
            }
            Step::Check { check, site, sides } => {
                let [a, b] = sides.map(|side| self.word(side));
                if a != b {
                    self.emit(Instr::CheckWords { check, site, a, b });
                }
            }
            _ if self.small_constant(id).is_some() || self.is_part_of_sum(id) => {}
            _ => match self.compute_word(id) {
                Some(word) => self.held[id].word = word.into(),
                None => self.compute_felt(id),
            },
        }
    }
}
