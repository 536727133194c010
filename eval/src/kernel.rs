//! A routine as flat register code, which runs several times as fast as the general machine.
//!
//! A kernel has no effect but its results, and cannot say why it failed. The machine then runs the
//! routine again, to find the place and the cause.

use std::cell::Cell;
use std::rc::Rc;

use cranelift_entity::{EntityRef, PrimaryMap, entity_impl};
use llzk_dialects::scalar::ScalarOp;
use llzk_ir::field::{Felt, Field};

use crate::limits::extra_steps;

/// A register for a scalar of any sort.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Scalar(u32);
entity_impl!(Scalar, "s");

/// A register that names an array. The scalars of all its dimensions lie in one row.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Array(u32);
entity_impl!(Array, "a");

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Register {
    Scalar(Scalar),
    Array(Array),
}

/// A position in the code.
#[derive(Clone, Copy)]
pub struct Label(pub u32);

#[derive(Clone, Default)]
pub struct Kernel {
    pub code: Vec<Op>,
    /// What each register starts with. Constants are registers that nothing writes.
    pub scalars: PrimaryMap<Scalar, Felt>,
    /// How many scalars the arrays in each register have.
    pub sizes: PrimaryMap<Array, u32>,
    pub ports: Vec<Register>,
    pub outputs: Vec<Output>,
}

#[derive(Clone)]
pub enum Output {
    Content(Register),
    /// One more than the position of the first of `among` that is this array, or else 0.
    Identity {
        array: Array,
        among: Vec<Register>,
    },
}

#[derive(Clone, Copy)]
pub struct Binary {
    pub dst: Scalar,
    pub a: Scalar,
    pub b: Scalar,
}

/// The most common operations have variants of their own, which saves a second dispatch.
#[derive(Clone, Copy)]
pub enum Op {
    Add(Binary),
    Sub(Binary),
    Mul(Binary),
    BitAnd(Binary),
    Shr(Binary),
    Eq(Binary),
    Ne(Binary),
    Lt(Binary),
    Le(Binary),
    ToIndex(Binary),
    And(Binary),
    Xor(Binary),
    Apply(ScalarOp, Binary),
    Move {
        dst: Scalar,
        src: Scalar,
    },
    /// `choices` holds the value for true, then the value for false.
    Select {
        dst: Scalar,
        condition: Scalar,
        choices: [Scalar; 2],
    },
    Assert(Scalar),
    /// One step of indexing: `outer * len + index`, for an index below `len`.
    Descend {
        dst: Scalar,
        outer: Scalar,
        index: Scalar,
        len: u32,
    },
    Read {
        dst: Scalar,
        array: Array,
        position: Scalar,
    },
    Write {
        array: Array,
        position: Scalar,
        src: Scalar,
    },
    /// A new array from one of the equal parts of another.
    Extract {
        dst: Array,
        array: Array,
        part: Scalar,
    },
    Insert {
        array: Array,
        part: Scalar,
        src: Array,
    },
    Zeros(Array),
    /// Gives an array another name.
    Share {
        dst: Array,
        src: Array,
    },
    Jump(Label),
    JumpIf {
        condition: Scalar,
        is: bool,
        target: Label,
    },
    Call(Label),
    Return,
}

impl Op {
    pub fn binary(op: ScalarOp, registers: Binary) -> Self {
        match op {
            ScalarOp::Add => Self::Add(registers),
            ScalarOp::Sub => Self::Sub(registers),
            ScalarOp::Mul => Self::Mul(registers),
            ScalarOp::BitAnd => Self::BitAnd(registers),
            ScalarOp::Shr => Self::Shr(registers),
            ScalarOp::Eq => Self::Eq(registers),
            ScalarOp::Ne => Self::Ne(registers),
            ScalarOp::Lt => Self::Lt(registers),
            ScalarOp::Le => Self::Le(registers),
            ScalarOp::ToIndex => Self::ToIndex(registers),
            ScalarOp::AND => Self::And(registers),
            ScalarOp::XOR => Self::Xor(registers),
            _ => Self::Apply(op, registers),
        }
    }
}

/// How many scalars are copied in one step.
const PER_STEP: usize = 8;

type Cells = Rc<[Cell<Felt>]>;

struct Registers {
    scalars: Box<[Felt]>,
    arrays: Box<[Cells]>,
}

impl Kernel {
    /// Appends the results, or gives `None` if the routine fails or `steps` passes `most_steps`.
    pub fn run(
        &self,
        field: &Field,
        args: &[Felt],
        results: &mut Vec<Felt>,
        steps: &mut u64,
        most_steps: u64,
    ) -> Option<()> {
        let mut registers = Registers {
            scalars: self.scalars.values().as_slice().into(),
            arrays: vec![Cells::default(); self.sizes.len()].into(),
        };
        *steps += ((self.scalars.len() + args.len()) / PER_STEP) as u64;
        let mut args = args.iter().copied();
        for &port in &self.ports {
            match port {
                Register::Scalar(scalar) => registers.scalars[scalar.index()] = args.next()?,
                Register::Array(array) => {
                    let scalars = args.by_ref().take(self.sizes[array] as usize);
                    registers.arrays[array.index()] = scalars.map(Cell::new).collect();
                }
            }
        }
        self.execute(field, &mut registers, steps, most_steps)?;

        let cells = |array: Array| &registers.arrays[array.index()];
        for output in &self.outputs {
            match *output {
                Output::Content(Register::Scalar(scalar)) => {
                    results.push(registers.scalars[scalar.index()])
                }
                Output::Content(Register::Array(array)) => {
                    results.extend(cells(array).iter().map(Cell::get))
                }
                Output::Identity { array, ref among } => {
                    let position = among.iter().position(|&other| {
                        matches!(other, Register::Array(other) if Rc::ptr_eq(cells(other), cells(array)))
                    });
                    results.push(position.map_or(0, |position| position as u64 + 1).into());
                }
            }
        }
        Some(())
    }

    fn execute(
        &self,
        field: &Field,
        registers: &mut Registers,
        total_steps: &mut u64,
        most_steps: u64,
    ) -> Option<()> {
        let (code, field) = (&self.code[..], &field.clone());
        let (scalars, arrays) = (&mut registers.scalars[..], &mut registers.arrays[..]);
        let (mut next, mut steps, mut returns) = (0, *total_steps, Vec::new());
        macro_rules! s {
            ($scalar:expr) => {
                scalars[$scalar.index()]
            };
        }
        macro_rules! apply {
            ($op:expr, $registers:ident) => {
                s![$registers.dst] = $op.apply(field, s![$registers.a], s![$registers.b]).ok()?
            };
        }
        let index = |value: Felt| usize::try_from(value.to_u64()?).ok();
        loop {
            let op = &code[next];
            next += 1;
            steps += 1;
            match *op {
                Op::Add(it) => apply!(ScalarOp::Add, it),
                Op::Sub(it) => apply!(ScalarOp::Sub, it),
                Op::Mul(it) => apply!(ScalarOp::Mul, it),
                Op::BitAnd(it) => apply!(ScalarOp::BitAnd, it),
                Op::Shr(it) => apply!(ScalarOp::Shr, it),
                Op::Eq(it) => apply!(ScalarOp::Eq, it),
                Op::Ne(it) => apply!(ScalarOp::Ne, it),
                Op::Lt(it) => apply!(ScalarOp::Lt, it),
                Op::Le(it) => apply!(ScalarOp::Le, it),
                Op::ToIndex(it) => apply!(ScalarOp::ToIndex, it),
                Op::And(it) => apply!(ScalarOp::AND, it),
                Op::Xor(it) => apply!(ScalarOp::XOR, it),
                Op::Apply(op, Binary { dst, a, b }) => {
                    steps += extra_steps(op, s![b]);
                    s![dst] = apply_any(op, field, s![a], s![b])?;
                }
                Op::Move { dst, src } => s![dst] = s![src],
                Op::Select { dst, condition, choices } => {
                    s![dst] = s![choices[usize::from(s![condition].low_word() == 0)]]
                }
                Op::Assert(condition) => (s![condition].low_word() != 0).then_some(())?,
                Op::Descend { dst, outer, index, len } => {
                    let index = s![index].to_u64().filter(|&index| index < len.into())?;
                    s![dst] = (s![outer].low_word() * u64::from(len) + index).into();
                }
                Op::Read { dst, array, position } => {
                    s![dst] = arrays[array.index()].get(index(s![position])?)?.get()
                }
                Op::Write { array, position, src } => {
                    arrays[array.index()].get(index(s![position])?)?.set(s![src])
                }
                Op::Extract { dst, array, part } => {
                    let size = self.sizes[dst] as usize;
                    steps += (size / PER_STEP) as u64;
                    let part = arrays[array.index()].chunks(size).nth(index(s![part])?)?;
                    arrays[dst.index()] = part.into();
                }
                Op::Insert { array, part, src } => {
                    let size = self.sizes[src] as usize;
                    steps += (size / PER_STEP) as u64;
                    let part = arrays[array.index()].chunks(size).nth(index(s![part])?)?;
                    part.iter()
                        .zip(&*arrays[src.index()])
                        .for_each(|(to, from)| to.set(from.get()));
                }
                Op::Zeros(dst) => {
                    let size = self.sizes[dst] as usize;
                    steps += (size / PER_STEP) as u64;
                    arrays[dst.index()] = std::iter::repeat_n(Cell::default(), size).collect();
                }
                Op::Share { dst, src } => arrays[dst.index()] = Rc::clone(&arrays[src.index()]),
                Op::Jump(target) => next = target.0 as usize,
                // Only these two can make a run longer than the code.
                Op::JumpIf { .. } | Op::Call(_) if steps > most_steps => {
                    *total_steps = steps;
                    return None;
                }
                Op::JumpIf { condition, is, target } => {
                    if (s![condition].low_word() != 0) == is {
                        next = target.0 as usize;
                    }
                }
                Op::Call(target) => returns.push(std::mem::replace(&mut next, target.0 as usize)),
                Op::Return => match returns.pop() {
                    Some(caller) => next = caller,
                    None => {
                        *total_steps = steps;
                        return Some(());
                    }
                },
            }
        }
    }
}

/// Out of line, to keep the loop small.
#[inline(never)]
fn apply_any(op: ScalarOp, field: &Field, a: Felt, b: Felt) -> Option<Felt> {
    op.apply(field, a, b).ok()
}
