//! Which values are small, for any input.
//!
//! Two things are inferred for each step: an interval of integers that holds its value, and, if it
//! depends on at most three bits, its truth table. Intervals alone would lose track of `a + b - 2ab`
//! being a bit. Nothing is assumed from constraints, since the checks run on these same values.

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap, entity_impl};
use llzk_eval::Holds;
use llzk_field::scalar::{IntOp, ScalarOp, Sort, Width};
use llzk_field::{Felt, Field};
use smallvec::SmallVec;

use super::body::{Body, CallId, Step, StepId, Unit};
use super::{Compiler, Version};

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Interval {
    pub low: i64,
    pub high: i64,
}

impl Interval {
    const ZERO: Self = Self { low: 0, high: 0 };
    const BIT: Self = Self { low: 0, high: 1 };

    fn hull(self, other: Self) -> Self {
        Self { low: self.low.min(other.low), high: self.high.max(other.high) }
    }

    pub fn is_bit(self) -> bool {
        self.low >= 0 && self.high <= 1
    }

    pub fn constant(self) -> Option<i64> {
        (self.low == self.high).then_some(self.low)
    }
}

/// A value for each setting of up to three bits. Entry `n` has `bits[k]` equal to bit `k` of `n`.
#[derive(Clone, Copy)]
pub struct Table {
    bits: [StepId; 3],
    len: u8,
    pub values: [i8; 8],
}

impl Table {
    pub fn bits(&self) -> &[StepId] {
        &self.bits[..self.len.into()]
    }

    fn of_bit(step: StepId) -> Self {
        Self { bits: [step; 3], len: 1, values: [0, 1, 0, 1, 0, 1, 0, 1] }
    }

    /// The value at an entry of a table over `bits`, which include this one's.
    fn at(&self, bits: &[StepId], entry: usize) -> i8 {
        let own = self.bits().iter().enumerate().map(|(position, bit)| {
            bits.iter()
                .position(|other| other == bit)
                .map_or(0, |theirs| (entry >> theirs & 1) << position)
        });
        self.values[own.sum::<usize>()]
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct IntervalId(u32);
entity_impl!(IntervalId);

#[derive(Clone, Copy, PartialEq, Eq)]
struct TableId(u32);
entity_impl!(TableId);

/// Most steps of a large body have neither, or share an interval.
#[derive(Clone, Copy, Default)]
struct Fact {
    interval: PackedOption<IntervalId>,
    table: PackedOption<TableId>,
}

pub struct Facts {
    facts: SecondaryMap<StepId, Fact>,
    intervals: PrimaryMap<IntervalId, Interval>,
    tables: PrimaryMap<TableId, Table>,
    /// Roughly the time spent on felts, children included.
    pub felt_work: u64,
}

struct Inference<'a> {
    field: Field,
    /// The largest magnitude of a word. Two different words are never the same field element.
    limit: i64,
    body: &'a Body,
    found: Facts,
}

impl Facts {
    pub fn infer(compiler: &mut Compiler<'_, '_>, version: Version) -> Self {
        let (field, body) = (compiler.field, &compiler.bodies[version.unit]);
        // Even the field of two elements needs its bits as words.
        let half = field.neg(Felt::ONE).shifted_right(1);
        let limit = half.clamp(Felt::ONE, (1u64 << 62).into()).low_word() as i64;
        let found = Self {
            facts: SecondaryMap::with_capacity(body.steps.len()),
            intervals: vec![Interval::BIT].into(),
            tables: PrimaryMap::new(),
            felt_work: 0,
        };
        let mut this = Inference { field, limit, body, found };
        for (id, &step) in body.steps.iter() {
            let work = match step {
                Step::Input(holds) => {
                    let holds = if version.on_bits { Holds::Scalar(Sort::BOOL) } else { holds };
                    this.found.bound(id, this.any_of(holds));
                    0
                }
                Step::Result { holds, .. } => {
                    this.found.bound(id, this.found.interval(id).or(this.any_of(holds)));
                    0
                }
                Step::Store(..) | Step::Check { .. } => 0,
                Step::Call(call) => this.call(compiler, id, call),
                _ => {
                    this.infer_step(id);
                    this.found.interval(id).is_none().into()
                }
            };
            this.found.felt_work = this.found.felt_work.saturating_add(work);
        }
        this.found
    }

    pub fn interval(&self, step: StepId) -> Option<Interval> {
        self.facts[step].interval.map(|id| self.intervals[id])
    }

    fn bound(&mut self, step: StepId, interval: Option<Interval>) {
        let id = interval
            .map(|it| if it == Interval::BIT { IntervalId(0) } else { self.intervals.push(it) });
        self.facts[step].interval = id.into();
    }

    pub fn is_bit(&self, step: StepId) -> bool {
        self.interval(step).is_some_and(Interval::is_bit)
    }

    pub fn table(&self, step: StepId) -> Option<&Table> {
        self.facts[step].table.map(|id| &self.tables[id])
    }

    /// The version of a callee that a call with these arguments runs.
    pub fn version(&self, unit: Unit, args: &[StepId]) -> Version {
        let may_be = matches!(unit, Unit::Instance(_)) && !args.is_empty();
        Version { unit, on_bits: may_be && args.iter().all(|&arg| self.is_bit(arg)) }
    }
}

impl Inference<'_> {
    fn interval(&self, low: i128, high: i128) -> Option<Interval> {
        let fits = |bound: i128| bound.abs() <= self.limit.into();
        (fits(low) && fits(high) && (low >= 0 || self.field.prime().bit(0)))
            .then_some(Interval { low: low as i64, high: high as i64 })
    }

    fn any_of(&self, holds: Holds) -> Option<Interval> {
        let Holds::Scalar(Sort::Int(width)) = holds else { return None };
        self.interval(0, width.truncate(u64::MAX).into())
    }

    fn call(&mut self, compiler: &mut Compiler<'_, '_>, id: StepId, call: CallId) -> u64 {
        let call = self.body.calls[call];
        let Some(unit) = call.target.unit() else { return 1 };
        let Some(facts) = compiler.facts(self.found.version(unit, self.body.list(call.args)))
        else {
            return 1;
        };
        let callee = &compiler.bodies[unit];
        // A loop that makes no turn gives back its arguments.
        for (position, &output) in callee.outputs.iter().enumerate().filter(|_| !callee.is_loop) {
            let or_skipped = |it: Interval| {
                if let Unit::Routine(_) = unit { it.hull(Interval::ZERO) } else { it }
            };
            self.found.bound(
                StepId::new(id.index() + 1 + position),
                facts.interval(output).map(or_skipped),
            );
        }
        facts.felt_work
    }

    fn infer_step(&mut self, id: StepId) {
        let Some(table) = self.table(id) else {
            return self.found.bound(id, self.bounds(id));
        };
        let (low, high) = table
            .values
            .iter()
            .fold((i8::MAX, i8::MIN), |(low, high), &value| (low.min(value), high.max(value)));
        self.found.facts[id].table = self.found.tables.push(table).into();
        self.found.bound(id, self.interval(low.into(), high.into()));
    }

    /// An operand as a table. With `as_leaf`, a bit stands for itself and not for what it is made of.
    fn operand_table(&self, step: StepId, as_leaf: bool) -> Option<Table> {
        let interval = self.found.interval(step)?;
        if let Some(constant) = interval.constant() {
            return Some(Table { bits: [step; 3], len: 0, values: [constant.try_into().ok()?; 8] });
        }
        let own = self.found.table(step).filter(|_| !(as_leaf && interval.is_bit()));
        own.copied().or_else(|| interval.is_bit().then(|| Table::of_bit(step)))
    }

    fn table(&self, id: StepId) -> Option<Table> {
        let step = self.body.steps[id];
        let operands = match step {
            Step::Op(_, a, b) => [a, b, b],
            Step::Select { condition, if_true, if_false } => [if_true, if_false, condition],
            _ => return None,
        };
        operands.iter().all(|&operand| self.found.interval(operand).is_some()).then_some(())?;
        let (tables, bits) = [[false; 3], [true, false, false], [false, true, true], [true; 3]]
            .into_iter()
            .find_map(|as_leaf| {
                let [a, b, c] = [0, 1, 2].map(|at| self.operand_table(operands[at], as_leaf[at]));
                let tables = [a?, b?, c?];
                let mut bits: SmallVec<[StepId; 9]> =
                    tables.iter().flat_map(Table::bits).copied().collect();
                bits.sort_unstable();
                bits.dedup();
                (bits.len() <= 3).then_some((tables, bits))
            })?;

        let mut table = Table { bits: [id; 3], len: bits.len() as u8, values: [0; 8] };
        table.bits[..bits.len()].copy_from_slice(&bits);
        for (entry, value) in table.values.iter_mut().enumerate() {
            let [a, b, c] = tables.each_ref().map(|operand| i64::from(operand.at(&bits, entry)));
            let exact = match step {
                Step::Op(ScalarOp::Add, ..) => a + b,
                Step::Op(ScalarOp::Sub, ..) => a - b,
                Step::Op(ScalarOp::Mul, ..) => a * b,
                Step::Op(op, ..) => {
                    let [a, b] = [a, b].map(|word| self.field.small_element(word));
                    self.field
                        .as_small(op.apply(&self.field, a, b).unwrap_or_default(), self.limit)?
                }
                _ => {
                    if c != 0 {
                        a
                    } else {
                        b
                    }
                }
            };
            *value = exact.try_into().ok().filter(|_| exact.abs() <= self.limit)?;
        }
        Some(table)
    }

    fn bounds(&self, id: StepId) -> Option<Interval> {
        let of = |step| self.found.interval(step);
        match self.body.steps[id] {
            Step::Const(_) => {
                let word = self.field.as_small(self.body.value(id)?, self.limit)?;
                Some(Interval { low: word, high: word })
            }
            Step::Op(op, a, b) => self.op_bounds(op, of(a), of(b)),
            Step::Compare(..) => self.interval(0, 1),
            Step::Select { if_true, if_false, .. } => Some(of(if_true)?.hull(of(if_false)?)),
            Step::Pick { items, .. } => self
                .body
                .list(items)
                .iter()
                .try_fold(Interval::ZERO, |all, &item| Some(all.hull(of(item)?))),
            _ => None,
        }
    }

    fn op_bounds(
        &self,
        op: ScalarOp,
        a: Option<Interval>,
        b: Option<Interval>,
    ) -> Option<Interval> {
        let ends = |interval: Option<Interval>| {
            interval.map(|Interval { low, high }| [low, high].map(i128::from))
        };
        // Only what is not negative is the same number as a word and as a field element.
        let max = |interval| ends(interval).filter(|[low, _]| *low >= 0).map(|[_, high]| high);
        match op {
            ScalarOp::Add | ScalarOp::Sub | ScalarOp::Mul => {
                let ([a0, a1], [b0, b1]) = (ends(a)?, ends(b)?);
                let corners = match op {
                    ScalarOp::Add => [a0 + b0, a1 + b1, a0 + b0, a1 + b1],
                    ScalarOp::Sub => [a0 - b1, a1 - b0, a0 - b1, a1 - b0],
                    _ => [a0 * b0, a0 * b1, a1 * b0, a1 * b1],
                };
                self.interval(*corners.iter().min()?, *corners.iter().max()?)
            }
            ScalarOp::Eq
            | ScalarOp::Ne
            | ScalarOp::Lt
            | ScalarOp::Le
            | ScalarOp::Int(IntOp::LtS | IntOp::LeS, _) => self.interval(0, 1),
            ScalarOp::Int(op, Width::BOOL) if op != IntOp::ExtendS => self.interval(0, 1),
            ScalarOp::BitAnd => self.interval(0, max(a).into_iter().chain(max(b)).min()?),
            ScalarOp::BitOr | ScalarOp::BitXor => {
                self.interval(0, (max(a)?.max(max(b)?) as u128 + 1).next_power_of_two() as i128 - 1)
            }
            ScalarOp::Shr => self.interval(0, max(a)? >> b.map_or(0, |b| b.low.clamp(0, 63))),
            ScalarOp::UMod => self.interval(0, max(a).into_iter().chain(max(b)).min()?),
            ScalarOp::UintDiv | ScalarOp::ToIndex | ScalarOp::ToFelt => self.interval(0, max(a)?),
            _ => None,
        }
    }
}
