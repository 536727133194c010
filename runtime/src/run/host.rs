//! Running compiled code, and what it can ask for meanwhile.

use std::ops::Range;

use llzk_field::Felt;

use super::frame::narrow;
use super::unwinding::{Outcome, Unwinding};
use super::{Runner, Wires};
use crate::failure::Cause;
use crate::native::Compiled;
use crate::schema::{ProcedureId, Slot, WordReg};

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
        Err(Unwinding::new(None, Cause::Constraint))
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
        self.runner.program.contents().field.small_element(word)
    }

    #[inline]
    pub fn narrow(&self, felt: Felt) -> i64 {
        narrow(&self.runner.program.contents().field, felt)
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

    /// Whether a loop goes on. A turn counts against the limit on steps, past which the run fails.
    #[inline]
    pub fn turns_again(&mut self, id: ProcedureId, flag: WordReg) -> bool {
        let runner = &mut *self.runner;
        if self.failed || runner.frame(id)[flag] == 0 {
            return false;
        }
        self.failed = runner.state.steps > runner.setting.most_steps;
        runner.state.steps += runner.setting.contents.procedures[id].code.len() as u64 - 1;
        !self.failed
    }

    /// Runs some of a procedure's instructions on its frame, unless a check has already failed.
    #[inline]
    pub fn interpret(&mut self, id: ProcedureId, positions: Range<usize>, base: Slot) {
        self.failed =
            self.failed || self.runner.interpret(id, positions, base, &mut self.wires).is_err();
    }
}
