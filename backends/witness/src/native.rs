//! The place where a code generator plugs into a program.
//!
//! It compiles any of the procedures. Compiled and interpreted ones share their frames, and call
//! each other. Compiled code only says whether its checks held. If one did not, the input is run
//! again with the interpreter alone, so both give the same message.

use cranelift_entity::{EntityRef, PrimaryMap};
use llzk_r1cs::Slot;
use smallvec::SmallVec;

use crate::code::{Access, Operand, Procedure, ProcedureId};
use crate::program::Program;
pub use crate::run::Host;

/// Whether a compiled procedure's inputs and outputs are bits, in [`Host::packed`], 64 to a word and
/// lowest first. If not they are in its frame, as an interpreted one's are.
#[derive(Clone, Copy)]
pub struct Convention {
    pub takes_bits: bool,
    pub gives_bits: bool,
}

/// Runs a procedure, given the slot that its own are relative to.
pub type Code = Box<dyn Fn(&mut Host<'_, '_>, Slot) + Send + Sync>;

pub struct Compiled {
    pub convention: Convention,
    pub code: Code,
}

#[derive(Default)]
pub(crate) struct Native {
    /// Empty if the program is only interpreted.
    pub procedures: PrimaryMap<ProcedureId, Option<Compiled>>,
    /// The length of [`Host::packed`].
    pub packed_words: usize,
    /// One bit for each slot.
    are_wires: Vec<u64>,
}

impl Native {
    /// Which of the 64 slots from `start` on are wires.
    #[inline]
    pub fn wires_from(&self, start: Slot) -> u64 {
        let word = |at: usize| u128::from(self.are_wires.get(at).copied().unwrap_or(0));
        let (at, shift) = (start.index() / 64, start.index() % 64);
        ((word(at + 1) << 64 | word(at)) >> shift) as u64
    }
}

/// The registers that an instruction uses.
#[derive(Default)]
pub struct Registers {
    pub read: SmallVec<[Operand; 4]>,
    pub written: SmallVec<[Operand; 2]>,
}

impl Procedure {
    /// For each instruction, in order.
    pub fn registers(&self) -> impl Iterator<Item = Registers> {
        let mut lists = self.lists.clone();
        self.code.iter().copied().map(move |mut instr| {
            let mut registers = Registers::default();
            instr.renumber(&mut lists, &mut |operand, access| {
                match access {
                    Access::Read => registers.read.push(operand),
                    Access::Write => registers.written.push(operand),
                }
                operand.number()
            });
            registers
        })
    }
}

impl Program {
    /// Callees come before their callers, and main is last.
    pub fn procedures(&self) -> &PrimaryMap<ProcedureId, Procedure> {
        &self.procedures
    }

    /// Makes every later run use the compiled code. It is not stored with the program.
    pub fn accelerate(&mut self, procedures: PrimaryMap<ProcedureId, Option<Compiled>>) {
        let passed = self.procedures.values().map(|it| it.inputs.len.max(it.outputs.len));
        let packed_words = passed.max().unwrap_or(0).div_ceil(64) as usize;
        self.native = Native { procedures, packed_words, are_wires: self.wires.clone().into() };
    }
}
