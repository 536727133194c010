//! The place where a code generator plugs into a program.
//!
//! It replaces stretches of instructions, and the interpreter still makes the calls between them.
//! Compiled code only says whether its checks held. If one did not, the input is run again with the
//! interpreter alone, so both give the same message.

use std::ops::Range;

use cranelift_entity::PrimaryMap;
use llzk_ir::field::Felt;
use llzk_r1cs::{Slot, WireMap};

use crate::code::{Procedure, ProcedureId};
use crate::program::Program;

/// What a stretch reads and writes.
pub struct Memory<'a> {
    pub felts: &'a mut [Felt],
    pub words: &'a mut [i64],
    /// What the procedure's slots are relative to.
    pub base: Slot,
    /// The wires from `first_wire` on. A store to any other is ignored.
    pub wires: &'a mut [Felt],
    pub first_wire: usize,
}

/// Compiled code, which returns whether every check held.
pub type Code = Box<dyn Fn(Memory<'_>) -> bool + Send + Sync>;

pub struct Stretch {
    /// The positions of the instructions that it replaces.
    pub replaces: Range<usize>,
    pub code: Code,
}

/// The stretches of each procedure, in order.
pub type Stretches = PrimaryMap<ProcedureId, Vec<Stretch>>;

impl Program {
    /// Callees come before their callers, and main is last.
    pub fn procedures(&self) -> &PrimaryMap<ProcedureId, Procedure> {
        &self.procedures
    }

    pub fn wires(&self) -> &WireMap {
        &self.wires
    }

    /// Makes every later run use the compiled code. It is not stored with the program.
    pub fn accelerate(&mut self, stretches: Stretches) {
        self.native = stretches;
    }
}
