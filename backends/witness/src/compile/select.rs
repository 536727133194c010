//! Ordering a body's steps and choosing instructions for them, over unlimited registers.
//!
//! Steps run in waves. A wave ends with all its inversions as one batch and all its long calls as
//! one parallel group, and whatever needs their results waits for the next. A value is converted
//! between felt and word only when something needs the other type, and then once.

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
            (None, None) => {
                let src = self.held[id].word.expect("a step is computed before it is used");
                self.new_felt(|dst| Instr::Widen { dst, src })
            }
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
                None => self.held[id].felt = self.compute_felt(id).into(),
            },
        }
    }

    /// The bits that a step is a function of and its table, if one lookup computes it.
    fn lookup(&self, id: StepId) -> Option<([StepId; 3], u8)> {
        let table = self.facts.table(id).filter(|_| self.facts.is_bit(id))?;
        let first = *table.bits().first()?;
        let packed = table.values.iter().rev().fold(0, |packed, &value| packed << 1 | value as u8);
        Some((
            [0, 1, 2].map(|position| table.bits().get(position).copied().unwrap_or(first)),
            packed,
        ))
    }

    /// Whether a step is a linear function of words that is not done by lookup.
    fn is_word_sum(&self, id: StepId) -> bool {
        let Step::Op(op @ (ScalarOp::Add | ScalarOp::Sub | ScalarOp::Mul), a, b) =
            self.body.steps[id]
        else {
            return false;
        };
        [id, a, b].iter().all(|&step| !self.is_wide(step))
            && (op != ScalarOp::Mul || self.small_constant(a).or(self.small_constant(b)).is_some())
            && self.small_constant(id).is_none()
            && !self.facts.is_bit(id)
    }

    fn is_part_of_sum(&self, id: StepId) -> bool {
        let uses = self.uses[id];
        (uses.all, uses.in_sums) == (1, 1) && self.is_word_sum(id)
    }

    fn compute_word(&mut self, id: StepId) -> Option<WordReg> {
        const FIRST_BIT: u8 = 0b1010_1010;
        self.facts.interval(id)?;
        if let Some((bits, table)) = self.lookup(id) {
            let bits = bits.map(|bit| self.word(bit));
            return Some(if table == FIRST_BIT {
                bits[0]
            } else {
                self.new_word(|dst| Instr::Lookup { dst, bits, table })
            });
        }
        let Step::Op(op, a, b) = self.body.steps[id] else { return None };
        match op {
            _ if self.is_word_sum(id) => Some(self.sum(id)),
            ScalarOp::Mul if !self.is_wide(a) && !self.is_wide(b) => {
                let (a, b) = (self.word(a), self.word(b));
                Some(self.new_word(|dst| Instr::Product { dst, a, b }))
            }
            ScalarOp::Shr => self.extract(id, 63),
            ScalarOp::BitAnd => {
                let width = |mask| {
                    self.small_constant(mask)
                        .filter(|&mask| mask > 0 && mask & (mask + 1) == 0)
                        .map(i64::count_ones)
                };
                let (value, width) = width(a)
                    .map(|width| (b, width))
                    .or_else(|| width(b).map(|width| (a, width)))?;
                self.extract(value, width as u8)
            }
            _ => None,
        }
    }

    /// The low `width` bits of a value, which may be another shifted right.
    fn extract(&mut self, value: StepId, width: u8) -> Option<WordReg> {
        let shifted = match self.body.steps[value] {
            Step::Op(ScalarOp::Shr, whole, amount) => self
                .small_constant(amount)
                .and_then(|shift| Some((whole, u8::try_from(shift).ok()?))),
            _ => None,
        };
        let (whole, shift) = shifted.or((width < 63).then_some((value, 0)))?;
        if self.facts.interval(whole).is_some_and(|interval| interval.low >= 0) {
            let (src, shift) = (self.word(whole), shift.min(63));
            return Some(self.new_word(|dst| Instr::Extract { dst, src, shift, width }));
        }
        let src = (width == 1).then(|| self.felt(whole))?;
        Some(self.new_word(|dst| Instr::Bit { dst, src, position: shift }))
    }

    /// Partial sums may wrap, since the whole is known to fit.
    fn sum(&mut self, root: StepId) -> WordReg {
        let (mut terms, mut constant, mut pending) = (Vec::new(), 0i64, vec![(root, 1i64)]);
        while let Some((id, scale)) = pending.pop() {
            match (self.small_constant(id), self.body.steps[id]) {
                (Some(value), _) => constant = constant.wrapping_add(value.wrapping_mul(scale)),
                (None, Step::Op(op, a, b)) if id == root || self.is_part_of_sum(id) => {
                    match (op, self.small_constant(a), self.small_constant(b)) {
                        (ScalarOp::Mul, Some(factor), _) => {
                            pending.push((b, scale.wrapping_mul(factor)))
                        }
                        (ScalarOp::Mul, _, Some(factor)) => {
                            pending.push((a, scale.wrapping_mul(factor)))
                        }
                        _ => pending.extend([
                            (a, scale),
                            (b, if op == ScalarOp::Sub { scale.wrapping_neg() } else { scale }),
                        ]),
                    }
                }
                _ => terms.push((self.word(id), scale)),
            }
        }
        if constant != 0 {
            terms.push((self.word_constant(1), constant));
        }
        let terms = List::append(&mut self.out.procedure.lists.terms, terms);
        self.new_word(|dst| Instr::Sum { dst, terms })
    }

    fn compute_felt(&mut self, id: StepId) -> FeltReg {
        match self.body.steps[id] {
            Step::Op(ScalarOp::Mul, a, b) => self.product(a, b),
            Step::Op(op, a, b) => {
                let (a, b) = (self.felt(a), self.felt(b));
                self.new_felt(|dst| match op {
                    ScalarOp::Add => Instr::Add { dst, a, b },
                    ScalarOp::Sub => Instr::Sub { dst, a, b },
                    _ => Instr::Op { op, dst, a, b },
                })
            }
            Step::Select { condition, if_true, if_false } => {
                let (condition, choices) =
                    (self.word(condition), [self.felt(if_false), self.felt(if_true)]);
                self.new_felt(|dst| Instr::Select { dst, condition, choices })
            }
            Step::Pick { index, items } => {
                let (index, items) =
                    (self.felt(index), self.operands(&self.body.lists[items.range()]));
                self.new_felt(|dst| Instr::Pick { dst, index, items })
            }
            _ => unreachable!("only operations are computed"),
        }
    }

    /// A full product costs two Montgomery products, or one if a factor is already prepared. That is
    /// free for a constant, and worth doing once for a factor of several products.
    fn product(&mut self, a: StepId, b: StepId) -> FeltReg {
        if let Some((bit, other)) =
            [(a, b), (b, a)].into_iter().find(|pair| self.facts.is_bit(pair.0))
        {
            let zero = self.felt_constant(Felt::ZERO);
            let (condition, choices) = (self.word(bit), [zero, self.felt(other)]);
            return self.new_felt(|dst| Instr::Select { dst, condition, choices });
        }
        let benefit =
            |id: StepId| match self.held[id].prepared.is_some() || self.body.value(id).is_some() {
                true => u8::MAX,
                false => self.uses[id].as_factor,
            };
        let (best, other) = if benefit(a) >= benefit(b) { (a, b) } else { (b, a) };
        if self.is_wide(a) && self.is_wide(b) && benefit(best) > 1 {
            let (prepared, b) = (self.prepared(best), self.felt(other));
            return self.new_felt(|dst| Instr::MulPrepared { dst, prepared, b });
        }
        let (a, b) = (self.felt(a), self.felt(b));
        self.new_felt(|dst| Instr::Mul { dst, a, b })
    }
}
