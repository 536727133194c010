//! Runs a certificate at one random point. Each step's comment says why it keeps the promises.

use llzk_field::{Felt, Field};

use crate::bytes::{Bytes, integer};
use crate::cases::Lemma;
use crate::chance::Dice;
use crate::r1cs::R1cs;
use crate::{Fault, Refusal, require};

pub const MAGIC: &[u8] = b"llzkcert";
pub const VERSION: u32 = 1;

/// The highest degree in an identity. Tiny fields need exponentially many points for it.
const MOST_DEGREE: u8 = 6;

/// Time and memory are bounded by the size of the three files. This is the work that a byte buys.
const WORK_PER_BYTE: usize = 32;
const FREE_WORK: usize = 1 << 25;
const WORK_PER_REGISTER: usize = 16;

/// The first byte of a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    End = 0,
    Constant,
    Row,
    Sum,
    Product,
    Rebind,
    Bit,
    Name,
    Inverse,
    Lemma,
    Apply,
    Split,
}

impl Step {
    const ALL: [Self; 12] = {
        use Step::*;
        [End, Constant, Row, Sum, Product, Rebind, Bit, Name, Inverse, Lemma, Apply, Split]
    };
}

/// A polynomial, as its value at the random point.
#[derive(Clone, Copy)]
pub struct Poly {
    value: Felt,
    /// No less than its degree, or else 255.
    degree: u8,
    /// Its true value is 0.
    is_zero: bool,
    /// Its true value is 0 or 1.
    pub is_bit: bool,
}

impl Poly {
    pub const ZERO: Self = Self { value: Felt::ZERO, degree: 0, is_zero: true, is_bit: false };
    pub const ONE: Self = Self { value: Felt::ONE, degree: 0, is_zero: false, is_bit: false };

    /// `self + scale·other`.
    pub fn plus(self, field: &Field, scale: Felt, other: Self) -> Self {
        Self {
            value: field.add(self.value, field.mul(scale, other.value)),
            degree: self.degree.max(other.degree),
            is_zero: self.is_zero && other.is_zero,
            is_bit: false,
        }
    }

    pub fn minus(self, field: &Field, other: Self) -> Self {
        Self { value: field.sub(self.value, other.value), ..self.plus(field, Felt::ZERO, other) }
    }

    pub fn times(self, field: &Field, other: Self) -> Self {
        Self {
            value: field.mul(self.value, other.value),
            degree: self.degree.saturating_add(other.degree),
            is_zero: self.is_zero || other.is_zero,
            is_bit: false,
        }
    }

    pub fn sum(field: &Field, terms: impl Iterator<Item = (Felt, Self)>) -> Self {
        terms.fold(Self::ZERO, |sum, (scale, term)| sum.plus(field, scale, term))
    }

    /// `A·B − C`.
    pub fn row(field: &Field, [a, b, c]: [Self; 3]) -> Self {
        a.times(field, b).minus(field, c)
    }

    /// The caller has shown that its true value is 0.
    pub fn proved_zero(self) -> Self {
        Self { is_zero: true, ..self }
    }
}

pub struct Machine<'a> {
    pub field: Field,
    optimised: &'a R1cs<'a>,
    reference: &'a R1cs<'a>,
    certificate: &'a [u8],
    dice: &'a mut Dice,
    /// The rest of the certificate.
    pub input: Bytes<'a>,
    pub constants: Vec<Felt>,
    pub registers: Vec<Poly>,
    pub lemmas: Vec<Lemma>,
    /// For each optimised wire, a register whose true value is the wire's.
    wires: Vec<usize>,
    spare_work: usize,
    /// Among the identities so far.
    pub highest_degree: u8,
}

impl<'a> Machine<'a> {
    pub fn new(
        optimised: &'a R1cs,
        reference: &'a R1cs,
        certificate: &'a [u8],
        dice: &'a mut Dice,
    ) -> Self {
        let (field, size) =
            (optimised.field, optimised.file_size + reference.file_size + certificate.len());
        Self {
            field,
            optimised,
            reference,
            certificate,
            dice,
            input: Bytes(certificate),
            constants: vec![Felt::ZERO, Felt::ONE, field.neg(Felt::ONE)],
            registers: vec![Poly::ONE],
            lemmas: Vec::new(),
            wires: (0..optimised.wires).collect(),
            spare_work: size.saturating_mul(WORK_PER_BYTE).saturating_add(FREE_WORK),
            highest_degree: 0,
        }
    }

    pub fn run(&mut self) -> Result<(), Refusal> {
        match self.steps().and_then(|()| self.first_unproved_row()) {
            Ok(None) => Ok(()),
            Ok(Some(row)) => Err(Refusal::Row(row)),
            Err(fault) => {
                let offset = self.certificate.len() - self.input.0.len();
                Err(Refusal::Certificate { offset, fault })
            }
        }
    }

    fn steps(&mut self) -> Result<(), Fault> {
        require(self.input.take(MAGIC.len()) == Ok(MAGIC), "it is not a certificate")?;
        require(self.input.u32()? == VERSION as usize, "its format version is not 1")?;
        for _ in 1..self.optimised.wires {
            let wire = self.unknown();
            self.push(wire)?;
        }
        loop {
            match self.input.one_of(&Step::ALL)? {
                Step::End => return Ok(()),
                Step::Constant => self.add_constant(),
                Step::Row => self.optimised_row(),
                Step::Sum => self.sum(),
                Step::Product => self.product(),
                Step::Rebind => self.rebind(),
                Step::Bit => self.bit(),
                Step::Name => self.name(),
                Step::Inverse => self.inverse(),
                Step::Lemma => self.add_lemma(),
                Step::Apply => self.apply_lemma(),
                Step::Split => self.split(),
            }?;
        }
    }

    /// The certificate has no say in the reference's constant, outputs and inputs.
    fn first_unproved_row(&mut self) -> Result<Option<usize>, Fault> {
        let mut wires = self.wires[..self.reference.interface()].to_vec();
        while wires.len() < self.reference.wires {
            wires.push(self.position()?);
        }
        for position in 0..self.reference.rows() {
            if !self.follows(self.row(self.reference, position, &wires))? {
                return Ok(Some(position));
            }
        }
        require(self.input.0.is_empty(), "there are bytes after its end").map(|()| None)
    }

    fn add_constant(&mut self) -> Result<(), Fault> {
        let value = integer(self.input.take(self.field.bits().div_ceil(8))?);
        self.constants.push(value);
        self.spend(WORK_PER_REGISTER)?;
        require(value < self.field.prime(), "a number is not below the prime")
    }

    /// The solution satisfies every optimised row.
    fn optimised_row(&mut self) -> Result<(), Fault> {
        let position = self.input.number()?;
        require(position < self.optimised.rows(), "it refers to a constraint that does not exist")?;
        self.spend(self.optimised.row(position).iter().map(|side| side.terms().len()).sum())?;
        self.push(self.row(self.optimised, position, &self.wires).proved_zero())
    }

    /// A combination of zeros is a zero.
    fn sum(&mut self) -> Result<(), Fault> {
        let mut sum = Poly::ZERO;
        for _ in 0..self.input.number()? {
            let (scale, term) = (self.constant()?, self.register()?);
            sum = sum.plus(&self.field, scale, term);
        }
        self.push(sum)
    }

    /// A multiple of a zero is a zero.
    fn product(&mut self) -> Result<(), Fault> {
        let (a, b) = (self.register()?, self.register()?);
        self.push(a.times(&self.field, b))
    }

    /// Adding a zero to a wire's register changes the polynomial, and not its true value. That is how
    /// a linear row is solved, after which all that it implies is an identity.
    fn rebind(&mut self) -> Result<(), Fault> {
        let (wire, zero) = (self.input.number()?, self.register()?);
        require(wire < self.wires.len(), "it refers to a wire that does not exist")?;
        require(zero.is_zero, "a register is not a proved zero")?;
        let rebound = self.registers[self.wires[wire]].plus(&self.field, Felt::ONE, zero);
        self.wires[wire] = self.registers.len();
        self.push(rebound)
    }

    /// In a field, x² − x is 0 only at 0 and 1.
    fn bit(&mut self) -> Result<(), Fault> {
        let position = self.position()?;
        let check = Poly::row(&self.field, [self.registers[position]; 3]);
        require(self.follows(check)?, "a register is not shown to be a bit")?;
        self.registers[position].is_bit = true;
        Ok(())
    }

    /// The new unknown's true value is that of the register.
    fn name(&mut self) -> Result<(), Fault> {
        let (named, name) = (self.register()?, self.unknown());
        self.push(name)?;
        self.push(named.minus(&self.field, name).proved_zero())
    }

    /// The new unknown's true value is 1/x, or 0 if x is 0. Either way x·(x·inverse − 1) is 0.
    fn inverse(&mut self) -> Result<(), Fault> {
        let (x, inverse, field) = (self.register()?, self.unknown(), self.field);
        self.push(inverse)?;
        self.push(x.times(&field, Poly::row(&field, [x, inverse, Poly::ONE])).proved_zero())
    }

    fn row(&self, system: &R1cs, position: usize, wires: &[usize]) -> Poly {
        let sides = system.row(position).map(|side| {
            let terms = side.terms().map(|(wire, scale)| (scale, self.registers[wires[wire]]));
            Poly::sum(&self.field, terms)
        });
        Poly::row(&self.field, sides)
    }

    /// Reads a *reason*, which is a constant and, unless that is constant 0, a zero. If `claim` is
    /// the same polynomial as their product, its true value is 0.
    pub fn follows(&mut self, claim: Poly) -> Result<bool, Fault> {
        let scale = self.constant()?;
        let zero = if scale.is_zero() { Poly::ZERO } else { self.register()? };
        require(zero.is_zero, "a register is not a proved zero")?;
        self.are_identical(claim, Poly::ZERO.plus(&self.field, scale, zero))
    }

    /// This is the only place where a register's value decides anything.
    pub fn are_identical(&mut self, a: Poly, b: Poly) -> Result<bool, Fault> {
        let degree = a.degree.max(b.degree);
        require(degree <= MOST_DEGREE, "an identity's degree is too high")?;
        self.highest_degree = self.highest_degree.max(degree);
        Ok(a.value == b.value)
    }

    pub fn unknown(&mut self) -> Poly {
        Poly { value: self.dice.roll(), degree: 1, is_zero: false, is_bit: false }
    }

    pub fn push(&mut self, register: Poly) -> Result<(), Fault> {
        self.registers.push(register);
        self.spend(WORK_PER_REGISTER)
    }

    pub fn spend(&mut self, work: usize) -> Result<(), Fault> {
        self.spare_work =
            self.spare_work.checked_sub(work).ok_or("it asks for too much work for its size")?;
        Ok(())
    }

    pub fn constant(&mut self) -> Result<Felt, Fault> {
        self.input.one_of(&self.constants).copied()
    }

    pub fn position(&mut self) -> Result<usize, Fault> {
        let position = self.input.number()?;
        require(position < self.registers.len(), "it refers to a register that does not exist")?;
        Ok(position)
    }

    pub fn register(&mut self) -> Result<Poly, Fault> {
        self.position().map(|position| self.registers[position])
    }
}
