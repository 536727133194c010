//! Writing a certificate's steps, and following their registers at a few random points.

use cranelift_entity::{EntityRef, EntitySet, entity_impl};
use fastrand::Rng;
use llzk_checker::r1cs::R1cs;
use llzk_checker::{MAGIC, Step, VERSION};
use llzk_ir::Interner;
use llzk_ir::field::{Felt, Field};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::zeros::{Reason, Zeros};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Register(u32);
entity_impl!(Register, "r");

impl Register {
    pub const ONE: Self = Self(0);
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct ConstantId(u32);
entity_impl!(ConstantId);

pub type Combination = Vec<(Felt, Register)>;

/// A polynomial's value at each point.
type Value = SmallVec<[Felt; 2]>;

/// In blocks, since a vector of gigabytes is slow to grow.
pub struct Values {
    points: usize,
    count: usize,
    blocks: Vec<Vec<Felt>>,
}

impl Values {
    const REGISTERS_PER_BLOCK: usize = 1 << 10;

    fn push(&mut self, value: &[Felt]) -> Register {
        if self.count.is_multiple_of(Self::REGISTERS_PER_BLOCK) {
            self.blocks.push(Vec::with_capacity(Self::REGISTERS_PER_BLOCK * self.points));
        }
        self.blocks[self.count / Self::REGISTERS_PER_BLOCK].extend_from_slice(value);
        self.count += 1;
        Register::new(self.count - 1)
    }
}

impl std::ops::Index<Register> for Values {
    type Output = [Felt];

    fn index(&self, register: Register) -> &[Felt] {
        let block = &self.blocks[register.index() / Self::REGISTERS_PER_BLOCK];
        &block[register.index() % Self::REGISTERS_PER_BLOCK * self.points..][..self.points]
    }
}

/// A lemma as the checker reads it. Its variables are numbered from the constant 1.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Lemma {
    pub bits: usize,
    pub premises: Vec<LemmaRow>,
    pub conclusions: Vec<LemmaRow>,
}

pub type LemmaRow = [Vec<(Felt, usize)>; 3];

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct LemmaId(u32);
entity_impl!(LemmaId);

pub struct Prover {
    pub field: Field,
    /// The empty sum.
    pub zero: Register,
    values: Values,
    rng: Rng,
    wires: Vec<Register>,
    zeros: Zeros,
    bits: EntitySet<Register>,
    constants: FxHashMap<Felt, ConstantId>,
    lemmas: Interner<LemmaId, Lemma>,
    out: Vec<u8>,
    /// The operands of the next step, which waits for the constants in them to be declared.
    operands: Vec<u8>,
}

impl Prover {
    pub fn new(optimised: &R1cs) -> Self {
        let field = optimised.field;
        // One point gives the scale, and the others tell polynomials apart.
        let points = match field.bits() {
            bits @ 30.. => 1 + 90usize.div_ceil(bits),
            bits => 8 + 256 / bits,
        };
        let mut constants = FxHashMap::default();
        for (id, value) in [Felt::ZERO, Felt::ONE, field.neg(Felt::ONE)].into_iter().enumerate() {
            // Modulo 2 the last is a repeat. It keeps its number under a key that is no element.
            let key = if constants.contains_key(&value) { field.prime() } else { value };
            constants.insert(key, ConstantId::new(id));
        }
        let mut this = Self {
            field,
            zero: Register::ONE,
            values: Values { points, count: 0, blocks: Vec::new() },
            rng: Rng::with_seed(0),
            wires: vec![Register::ONE],
            zeros: Zeros::default(),
            bits: EntitySet::new(),
            constants,
            lemmas: Interner::default(),
            out: [MAGIC, &VERSION.to_le_bytes()].concat(),
            operands: Vec::new(),
        };
        this.push(smallvec![Felt::ONE; points]);
        for _ in 1..optimised.wires {
            let wire = this.unknown();
            let wire = this.push(wire);
            this.wires.push(wire);
        }
        this.zero = this.new_sum(&[]);
        this
    }

    pub fn wire(&self, wire: usize) -> Register {
        self.wires[wire]
    }

    pub fn state_row(&mut self, optimised: &R1cs, row: usize) -> Register {
        self.number(row);
        self.step(Step::Row);
        self.push_zero(self.file_row(optimised, row, &self.wires))
    }

    pub fn rebind(&mut self, wire: usize, zero: Register) {
        self.number(wire);
        self.number(zero.index());
        self.step(Step::Rebind);
        self.wires[wire] =
            self.push(self.value([(Felt::ONE, self.wires[wire]), (Felt::ONE, zero)]));
    }

    pub fn sum(&mut self, terms: &[(Felt, Register)]) -> Register {
        match *terms {
            [] => self.zero,
            [(Felt::ONE, only)] => only,
            _ => self.new_sum(terms),
        }
    }

    fn new_sum(&mut self, terms: &[(Felt, Register)]) -> Register {
        self.terms(terms);
        self.step(Step::Sum);
        self.push(self.value(terms.iter().copied()))
    }

    /// A combination of proved zeros, which later steps may then find.
    pub fn conclude(&mut self, zeros: &[(Felt, Register)]) -> Register {
        let zero = self.sum(zeros);
        self.zeros.insert(&self.field, &self.values, zero);
        zero
    }

    pub fn product(&mut self, a: Register, b: Register) -> Register {
        self.number(a.index());
        self.number(b.index());
        self.step(Step::Product);
        self.push(self.row_value([a, b, self.zero].map(|it| self.values[it].into())))
    }

    /// An unknown that equals a register, and the zero `register − unknown`.
    pub fn name(&mut self, named: Register) -> [Register; 2] {
        self.number(named.index());
        self.step(Step::Name);
        let name = self.unknown();
        let name = self.push(name);
        [name, self.push_zero(self.value([(Felt::ONE, named), (self.field.neg(Felt::ONE), name)]))]
    }

    /// The inverse or 0, and the zero `x·(x·inverse − 1)`.
    pub fn inverse(&mut self, x: Register) -> [Register; 2] {
        self.number(x.index());
        self.step(Step::Inverse);
        let inverse = self.unknown();
        let inverse = self.push(inverse);
        let miss = self.row_value([x, inverse, Register::ONE].map(|it| self.values[it].into()));
        let zero = self.row_value([self.values[x].into(), miss, self.values[self.zero].into()]);
        [inverse, self.push_zero(zero)]
    }

    /// The `x` for which `A·B = rest + coeff·x`, which is then proved.
    pub fn solve(&mut self, [a, b, mut rest]: [Combination; 3], coeff: Felt) -> Register {
        let field = self.field;
        if !a.is_empty() && !b.is_empty() {
            let (a, b) = (self.sum(&a), self.sum(&b));
            let product = self.product(a, b);
            rest.push((field.neg(Felt::ONE), self.name(product)[0]));
        }
        let scale = field.neg(if coeff == field.neg(Felt::ONE) { coeff } else { field.inv(coeff) });
        rest.iter_mut().for_each(|term| term.0 = field.mul(term.0, scale));
        self.sum(&rest)
    }

    /// Why `A·B = C`, if that is known.
    pub fn reason(&mut self, row: [&[(Felt, Register)]; 3]) -> Option<Reason> {
        let claim = self.row_value(row.map(|side| self.value(side.iter().copied())));
        self.zeros.find(&self.field, &self.values, &claim)
    }

    /// Has the checker mark a register as a bit, if that is known.
    pub fn show_bit(&mut self, register: Register) -> Option<()> {
        if !self.bits.contains(register) {
            let reason = self.reason([&[(Felt::ONE, register)]; 3])?;
            self.number(register.index());
            self.give(reason);
            self.step(Step::Bit);
            self.bits.insert(register);
        }
        Some(())
    }

    pub fn declare(&mut self, lemma: Lemma) -> LemmaId {
        if let Some(known) = self.lemmas.find(&lemma) {
            return known;
        }
        self.number(lemma.bits);
        for rows in [&lemma.premises, &lemma.conclusions] {
            self.number(rows.len());
            for side in rows.as_flattened() {
                self.number(side.len());
                for &(coeff, variable) in side {
                    self.constant(coeff);
                    self.number(variable);
                }
            }
        }
        self.step(Step::Lemma);
        self.lemmas.intern(lemma)
    }

    /// `variables` starts with the constant 1.
    pub fn apply(&mut self, id: LemmaId, variables: &[Register]) -> Option<()> {
        variables[1..=self.lemmas[id].bits].iter().try_for_each(|&bit| self.show_bit(bit))?;
        let value = |row: &LemmaRow| {
            let side = |side: &Vec<(Felt, usize)>| {
                self.value(side.iter().map(|&(coeff, variable)| (coeff, variables[variable])))
            };
            self.row_value(row.each_ref().map(side))
        };
        let lemma = &self.lemmas[id];
        let [premises, conclusions]: [Vec<Value>; 2] =
            [&lemma.premises, &lemma.conclusions].map(|rows| rows.iter().map(value).collect());
        let reasons = premises.iter().map(|it| self.zeros.find(&self.field, &self.values, it));
        let reasons: SmallVec<[Reason; 4]> = reasons.collect::<Option<_>>()?;

        self.number(id.index());
        variables[1..].iter().for_each(|variable| self.number(variable.index()));
        reasons.into_iter().for_each(|reason| self.give(reason));
        self.step(Step::Apply);
        conclusions.into_iter().for_each(|value| _ = self.push_zero(value));
        Some(())
    }

    /// The digits of a combination of bits, which its own terms bound, or those of a multiple of it.
    pub fn split(
        &mut self,
        count: usize,
        integer: &Combination,
        multiple: Option<(Felt, Combination)>,
    ) -> Option<Vec<Register>> {
        let (divisor, dividend) = multiple.unwrap_or_default();
        let bits = integer.iter().chain(&dividend).map(|term| term.1);
        bits.filter(|&it| it != Register::ONE).try_for_each(|bit| self.show_bit(bit))?;
        let is_exact =
            self.reason([&[(divisor, Register::ONE)], integer, &dividend])?.scale.is_zero();
        is_exact.then_some(())?;

        self.number(count);
        self.terms(integer);
        self.constant(divisor);
        if !divisor.is_zero() {
            self.terms(&dividend);
        }
        self.step(Step::Split);
        let (field, mut weight) = (self.field, self.field.neg(Felt::ONE));
        let mut digits = vec![self.value(integer.iter().copied())];
        while digits.len() < count {
            let digit = self.unknown();
            weight = field.add(weight, weight);
            add_scaled(&field, &mut digits[0], weight, &digit);
            digits.push(digit);
        }
        let mut push = |digit: Value| {
            let register = self.push(digit.clone());
            self.bits.insert(register);
            self.push_zero(self.row_value([digit.clone(), digit.clone(), digit]));
            register
        };
        Some(digits.into_iter().map(&mut push).collect())
    }

    /// A row for which no reason is found gets a wrong one, so that the checker names it.
    pub fn finish(mut self, reference: &R1cs, wires: &[Register]) -> Vec<u8> {
        wires[reference.interface()..].iter().for_each(|wire| self.number(wire.index()));
        for row in 0..reference.rows() {
            let claim = self.file_row(reference, row, wires);
            let found = self.zeros.find(&self.field, &self.values, &claim);
            self.give(found.unwrap_or(Reason { scale: Felt::ZERO, zero: self.zero }));
        }
        self.step(Step::End);
        self.out
    }

    fn value(&self, terms: impl IntoIterator<Item = (Felt, Register)>) -> Value {
        let mut total: Value = smallvec![Felt::ZERO; self.values.points];
        for (scale, register) in terms {
            add_scaled(&self.field, &mut total, scale, &self.values[register]);
        }
        total
    }

    fn row_value(&self, [mut a, b, c]: [Value; 3]) -> Value {
        for ((a, &b), &c) in a.iter_mut().zip(&b).zip(&c) {
            *a = self.field.sub(self.field.mul(*a, b), c);
        }
        a
    }

    fn file_row(&self, file: &R1cs, row: usize, wires: &[Register]) -> Value {
        let sides = file.row(row);
        self.row_value(sides.map(|it| self.value(it.terms().map(|(wire, k)| (k, wires[wire])))))
    }

    fn unknown(&mut self) -> Value {
        // Fewer bits than a large prime has need no reduction, and tell polynomials apart as well.
        let words = if self.field.bits() > 192 { 3 } else { 2 };
        let mut limb = |at| if at < words { self.rng.u64(..) } else { 0 };
        (0..self.values.points)
            .map(|_| self.field.reduce([0, 1, 2, 3].map(&mut limb).into()))
            .collect()
    }

    fn push(&mut self, value: Value) -> Register {
        self.values.push(&value)
    }

    fn push_zero(&mut self, value: Value) -> Register {
        let zero = self.push(value);
        self.zeros.insert(&self.field, &self.values, zero);
        zero
    }

    fn step(&mut self, step: Step) {
        self.out.push(step as u8);
        self.out.append(&mut self.operands);
    }

    fn number(&mut self, mut number: usize) {
        while number >= 0x80 {
            self.operands.push(number as u8 | 0x80);
            number >>= 7;
        }
        self.operands.push(number as u8);
    }

    fn constant(&mut self, value: Felt) {
        let next = ConstantId::new(self.constants.len());
        let id = *self.constants.entry(value).or_insert(next);
        if id == next {
            self.out.push(Step::Constant as u8);
            self.out.extend_from_slice(&value.to_le_bytes()[..self.field.bits().div_ceil(8)]);
        }
        self.number(id.index());
    }

    fn terms(&mut self, terms: &[(Felt, Register)]) {
        self.number(terms.len());
        for &(coeff, register) in terms {
            self.constant(coeff);
            self.number(register.index());
        }
    }

    fn give(&mut self, Reason { scale, zero }: Reason) {
        self.constant(scale);
        if !scale.is_zero() {
            self.number(zero.index());
        }
    }
}

fn add_scaled(field: &Field, total: &mut [Felt], scale: Felt, value: &[Felt]) {
    // Most coefficients are 1 or -1, and only the first of those makes a product cheap.
    let is_minus_one = scale == field.neg(Felt::ONE);
    for (total, &value) in total.iter_mut().zip(value) {
        *total = if is_minus_one {
            field.sub(*total, value)
        } else {
            field.add(*total, field.mul(scale, value))
        };
    }
}
