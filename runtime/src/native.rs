//! The place where a code generator plugs into a program.
//!
//! It compiles any procedures that do not recur. Compiled and interpreted ones share their frames, and call
//! each other. Compiled code only says whether its checks held. If one did not, the input is run
//! again with the interpreter alone, so both give the same message.

use std::ops::Range;

use cranelift_entity::{EntityRef, PrimaryMap};

use crate::program::Program;
pub use crate::run::Host;
use crate::schema::{Instr, Procedure, ProcedureId, Slot, WordReg};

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

/// Code without a branch, which is all of a procedure or each turn of it.
#[derive(Clone)]
pub struct Stretch {
    pub positions: Range<usize>,
    /// If given, the code runs for as long as [`Host::turns_again`] says so of this flag.
    pub flag: Option<WordReg>,
}

impl Procedure {
    /// `None` if its branches do anything but make one loop of it.
    pub fn stretch(&self) -> Option<Stretch> {
        let len = self.code.len();
        let stretch = match self.code[..] {
            [
                Instr::Branch { when: false, target: end, condition: flag },
                ..,
                Instr::Branch { when: true, target: start, condition },
            ] if (start.index(), end.index(), condition) == (1, len, flag) => {
                Stretch { positions: 1..len - 1, flag: Some(flag) }
            }
            _ => Stretch { positions: 0..len, flag: None },
        };
        let is_branch = |instr: &Instr| matches!(instr, Instr::Branch { .. });
        (!self.code[stretch.positions.clone()].iter().any(is_branch)).then_some(stretch)
    }
}

impl Program {
    /// Children come before their parents, and main is last.
    pub fn procedures(&self) -> &PrimaryMap<ProcedureId, Procedure> {
        &self.contents().procedures
    }

    /// Makes every later run use the compiled code. It is not stored with the program.
    pub fn accelerate(&mut self, procedures: PrimaryMap<ProcedureId, Option<Compiled>>) {
        let passed = self.procedures().values().map(|it| it.inputs.len.max(it.outputs.len));
        let packed_words = passed.max().unwrap_or(0).div_ceil(64) as usize;
        self.native =
            Native { procedures, packed_words, are_wires: self.contents().wires.clone().into() };
    }
}
