//! Running compiled code, and what it can ask for meanwhile.

use std::ops::Range;

use llzk_ir::Span;
use llzk_ir::field::Felt;
use llzk_r1cs::Slot;

use super::{Outcome, Runner, Unwinding, Wires, narrow};
use crate::code::ProcedureId;
use crate::native::Compiled;

/// Compiled code's only way to the frames, the wires and the interpreter.
pub struct Host<'a, 'program> {
    runner: &'a mut Runner<'program>,
    wires: Wires<'a>,
    /// Compiled code does not look at this, and runs to its end all the same.
    failed: bool,
}

impl Runner<'_> {
    #[inline]
    pub(super) fn run_compiled(
        &mut self,
        compiled: &Compiled,
        base: Slot,
        wires: &mut Wires<'_>,
    ) -> Outcome {
        let mut host = Host { runner: self, wires: wires.reborrow(), failed: false };
        (compiled.code)(&mut host, base);
        if !host.failed {
            return Ok(());
        }
        Err(Unwinding::new(Span::UNKNOWN, String::new(), None))
    }
}

impl Host<'_, '_> {
    /// All of a procedure's felts. They stay at this address while the runner lives.
    #[inline]
    pub fn felts(&mut self, id: ProcedureId) -> &mut [Felt] {
        &mut self.runner.frame(id).felts
    }

    /// All of its words, likewise.
    #[inline]
    pub fn words(&mut self, id: ProcedureId) -> &mut [i64] {
        &mut self.runner.frame(id).words
    }

    /// Has room for the inputs or the outputs of any compiled procedure, and does not move either.
    #[inline]
    pub fn packed(&mut self) -> &mut [u64] {
        &mut self.runner.packed
    }

    #[inline]
    pub fn widen(&self, word: i64) -> Felt {
        self.runner.program.field.small_element(word)
    }

    #[inline]
    pub fn narrow(&self, felt: Felt) -> i64 {
        narrow(&self.runner.program.field, felt)
    }

    #[inline]
    pub fn check(&mut self, holds: bool) {
        self.failed |= !holds;
    }

    #[inline]
    pub fn store(&mut self, slot: Slot, value: Felt) {
        self.wires.store(slot, value);
    }

    /// Stores bit `i` of `bits` at the slot `start + i`, for each bit `i` that is set in `stored`.
    #[inline]
    pub fn store_bits(&mut self, start: Slot, stored: u64, bits: u64) {
        let are_wires = self.runner.program.native.wires_from(start);
        self.wires.store_bits(start, are_wires, stored, bits);
    }

    /// Runs some of a procedure's instructions on its frame, unless a check has already failed.
    #[inline]
    pub fn interpret(&mut self, id: ProcedureId, positions: Range<usize>, base: Slot) {
        self.failed =
            self.failed || self.runner.interpret(id, positions, base, &mut self.wires).is_err();
    }
}
