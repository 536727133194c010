//! Exact arithmetic on terms. Each knows a range that holds in every solution, and an op whose
//! result the ranges decide is not built.

use dashu_int::IBig;
use dashu_int::ops::{BitTest, DivEuclid, RemEuclid};
use llzk_dialects::smt::{self, Numeral, Order, Truth};
use llzk_facts::range::Range;
use llzk_ir::{BigInt, Builder, Ir, OpDef, OpView, SmtSort, Type, TypeKind, Value};
use rustc_hash::FxHashMap;

#[derive(Clone)]
pub struct Int {
    /// A constant has none until it is used.
    value: Option<Value>,
    pub range: Range,
}

impl Int {
    pub fn new(value: Value, range: Range) -> Self {
        Self { value: Some(value), range }
    }

    pub fn constant(value: impl Into<IBig>) -> Self {
        Self { value: None, range: Range::point(value.into()) }
    }

    pub fn power_of_two(exponent: usize) -> Self {
        Self::constant(IBig::ONE << exponent)
    }

    pub fn known(&self) -> Option<&IBig> {
        self.range.is_point().then_some(&self.range.low)
    }

    /// The same term, which is known to be in another range too.
    pub fn within(self, Range { low, high }: Range) -> Self {
        Self { range: Range::new(self.range.low.max(low), self.range.high.min(high)), ..self }
    }

    fn is(&self, number: u8) -> bool {
        self.known() == Some(&number.into())
    }

    /// How many bits its magnitude can have.
    pub fn bits(&self) -> usize {
        self.range.low.bit_len().max(self.range.high.bit_len())
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Bool {
    Known(bool),
    Open(Value),
}

/// Builds terms at the end of one block.
pub struct Integers<'a> {
    pub at: Builder<'a>,
    constants: FxHashMap<IBig, Value>,
}

pub fn int_type(ir: &mut Ir) -> Type {
    ir.ty(TypeKind::Smt(SmtSort::Int))
}

impl<'a> Integers<'a> {
    pub fn new(at: Builder<'a>) -> Self {
        Self { at, constants: FxHashMap::default() }
    }

    pub fn value(&mut self, int: &Int) -> Value {
        int.value.unwrap_or_else(|| {
            *self.constants.entry(int.range.low.clone()).or_insert_with(|| {
                let number = BigInt::from_signed_bytes_le(&int.range.low.to_le_bytes());
                smt::IntConstant::build(&mut self.at, Numeral(number)).result(self.at.ir)
            })
        })
    }

    pub fn formula(&mut self, bool: Bool) -> Value {
        match bool {
            Bool::Known(truth) => {
                smt::Constant::build(&mut self.at, Truth(truth)).result(self.at.ir)
            }
            Bool::Open(value) => value,
        }
    }

    /// A new symbol, which nothing binds yet.
    pub fn declare(&mut self, name: &str) -> Value {
        let (name, ty) = (self.at.ir.name(name), int_type(self.at.ir));
        smt::DeclareFun::build(&mut self.at, Some(name), ty).result(self.at.ir)
    }

    /// A new symbol that is equal to a term.
    pub fn name(&mut self, name: &str, term: &Int) -> Int {
        let operands = [self.declare(name), self.value(term)];
        let same = self.at.apply(smt::Eq::def(), &operands);
        self.assert(Bool::Open(same));
        Int::new(operands[0], term.range.clone())
    }

    /// Asserts that a value is in a range.
    pub fn confine(&mut self, value: Value, range: Range) -> Int {
        for (order, end) in [(Order::Ge, &range.low), (Order::Le, &range.high)] {
            let end = self.value(&Int::constant(end.clone()));
            let holds = smt::IntCmp::build(&mut self.at, value, end, order).result(self.at.ir);
            self.assert(Bool::Open(holds));
        }
        Int::new(value, range)
    }

    pub fn assert(&mut self, holds: Bool) {
        if holds != Bool::Known(true) {
            let holds = self.formula(holds);
            smt::Assert::build(&mut self.at, holds);
        }
    }

    fn binary(&mut self, operator: &'static OpDef, a: &Int, b: &Int, range: Range) -> Int {
        if range.is_point() {
            return Int { value: None, range };
        }
        let operands = [self.value(a), self.value(b)];
        Int::new(self.at.apply(operator, &operands), range)
    }

    pub fn add(&mut self, a: &Int, b: &Int) -> Int {
        if a.is(0) || b.is(0) {
            return if a.is(0) { b } else { a }.clone();
        }
        let mut range = a.range.clone();
        range.add_scaled(&b.range, &IBig::ONE);
        self.binary(smt::IntAdd::def(), a, b, range)
    }

    pub fn sub(&mut self, a: &Int, b: &Int) -> Int {
        let mut range = a.range.clone();
        range.add_scaled(&b.range, &IBig::NEG_ONE);
        if b.is(0) { a.clone() } else { self.binary(smt::IntSub::def(), a, b, range) }
    }

    pub fn mul(&mut self, a: &Int, b: &Int) -> Int {
        if a.is(1) || b.is(1) {
            return if a.is(1) { b } else { a }.clone();
        }
        self.binary(smt::IntMul::def(), a, b, a.range.times(&b.range))
    }

    pub fn negate_if(&mut self, condition: Bool, a: &Int) -> Int {
        if condition == Bool::Known(false) {
            return a.clone();
        }
        let negated = self.sub(&Int::constant(0), a);
        self.choose(condition, &negated, a)
    }

    /// The quotient, rounded down. It means something only where the divisor is positive.
    pub fn div(&mut self, a: &Int, b: &Int) -> Int {
        let Range { low, high } = &a.range;
        let range = match b.known() {
            Some(divisor) if divisor.is_one() => return a.clone(),
            Some(divisor) if *divisor > IBig::ZERO => {
                Range::new(low.div_euclid(divisor), high.div_euclid(divisor))
            }
            _ => a.range.clone().hull(Range::new(0, 0)),
        };
        self.binary(smt::IntDiv::def(), a, b, range)
    }

    /// The remainder of [`Self::div`].
    pub fn rem(&mut self, a: &Int, b: &Int) -> Int {
        if a.range.is_natural() && a.range.high < b.range.low {
            return a.clone();
        }
        self.explicit_rem(a, b)
    }

    /// The same, even where the ranges show that it changes nothing.
    pub fn explicit_rem(&mut self, a: &Int, b: &Int) -> Int {
        match (a.known(), b.known()) {
            (Some(a), Some(b)) if *b > IBig::ZERO => Int::constant(a.rem_euclid(b)),
            _ => {
                let high = (&b.range.high - IBig::ONE).max(IBig::ZERO);
                self.binary(smt::IntMod::def(), a, b, Range::new(0, high))
            }
        }
    }

    pub fn bit(&mut self, a: &Int, position: usize) -> Int {
        let shifted = self.div(a, &Int::power_of_two(position));
        self.rem(&shifted, &Int::constant(2))
    }

    pub fn choose(&mut self, condition: Bool, if_true: &Int, if_false: &Int) -> Int {
        match condition {
            Bool::Known(truth) => if truth { if_true } else { if_false }.clone(),
            Bool::Open(condition) => {
                let operands = [condition, self.value(if_true), self.value(if_false)];
                let range = if_true.range.clone().hull(if_false.range.clone());
                Int::new(self.at.apply(smt::Ite::def(), &operands), range)
            }
        }
    }

    /// `case(index)` for an index from 0 to below `count`, and `otherwise` for a greater one.
    pub fn pick(
        &mut self,
        index: &Int,
        count: usize,
        otherwise: Int,
        mut case: impl FnMut(&mut Self, usize) -> Int,
    ) -> Int {
        (0..count).rev().fold(otherwise, |rest, position| {
            let is_chosen = self.equal(index, &Int::constant(position));
            if is_chosen == Bool::Known(false) {
                return rest;
            }
            let item = case(self, position);
            self.choose(is_chosen, &item, &rest)
        })
    }

    pub fn equal(&mut self, a: &Int, b: &Int) -> Bool {
        if a.range.high < b.range.low || b.range.high < a.range.low {
            return Bool::Known(false);
        }
        if a.known().is_some() && b.known().is_some() {
            return Bool::Known(true);
        }
        let operands = [self.value(a), self.value(b)];
        Bool::Open(self.at.apply(smt::Eq::def(), &operands))
    }

    pub fn less(&mut self, a: &Int, b: &Int) -> Bool {
        if a.range.high < b.range.low || a.range.low >= b.range.high {
            return Bool::Known(a.range.high < b.range.low);
        }
        let [a, b] = [a, b].map(|side| self.value(side));
        Bool::Open(smt::IntCmp::build(&mut self.at, a, b, Order::Lt).result(self.at.ir))
    }

    pub fn not(&mut self, a: Bool) -> Bool {
        self.xor(a, Bool::Known(true))
    }

    pub fn xor(&mut self, a: Bool, b: Bool) -> Bool {
        match (a, b) {
            (Bool::Known(a), Bool::Known(b)) => Bool::Known(a != b),
            (Bool::Known(false), other) | (other, Bool::Known(false)) => other,
            (Bool::Known(true), Bool::Open(other)) | (Bool::Open(other), Bool::Known(true)) => {
                Bool::Open(self.at.apply(smt::Not::def(), &[other]))
            }
            (Bool::Open(a), Bool::Open(b)) => Bool::Open(self.at.apply(smt::Xor::def(), &[a, b])),
        }
    }

    pub fn all(&mut self, parts: &[Bool]) -> Bool {
        self.junction(smt::And::def(), false, parts)
    }

    pub fn any(&mut self, parts: &[Bool]) -> Bool {
        self.junction(smt::Or::def(), true, parts)
    }

    fn junction(&mut self, operator: &'static OpDef, decisive: bool, parts: &[Bool]) -> Bool {
        if parts.contains(&Bool::Known(decisive)) {
            return Bool::Known(decisive);
        }
        let open =
            parts.iter().filter_map(|&it| if let Bool::Open(it) = it { Some(it) } else { None });
        match open.collect::<Vec<_>>()[..] {
            [] => Bool::Known(!decisive),
            [only] => Bool::Open(only),
            ref several => Bool::Open(self.at.apply(operator, several)),
        }
    }
}
