//! The witness program, as it is run and stored.

use cranelift_entity::PrimaryMap;
use llzk_eval::{Hints, Input, InstanceId, Limits, Shape};
use llzk_ir::field::Field;
use llzk_r1cs::{Counts, WireMap};

use crate::code::{Check, CheckId, Procedure, ProcedureId};
use crate::failure::Places;
use crate::native::Native;

/// Computes the witnesses of one constraint system. It needs no source file, and threads can share
/// it.
pub struct Program {
    pub(crate) field: Field,
    pub(crate) counts: Counts,
    pub(crate) inputs: Vec<Input>,
    /// Callees come before their callers, and main is last.
    pub(crate) procedures: PrimaryMap<ProcedureId, Procedure>,
    pub(crate) wires: WireMap,
    pub(crate) hints: Hints,
    pub(crate) checks: PrimaryMap<CheckId, Check>,
    /// Names main's outputs, and the components in messages.
    pub(crate) shapes: PrimaryMap<InstanceId, Shape>,
    pub(crate) places: Places,
    pub(crate) native: Native,
}

impl Program {
    pub fn field(&self) -> Field {
        self.field
    }

    /// Main's arguments, in order.
    pub fn inputs(&self) -> &[Input] {
        &self.inputs
    }

    /// The sizes of the constraint system that the witnesses fit.
    pub fn counts(&self) -> Counts {
        self.counts
    }

    /// Raises the limits on witness code, where they are above those that it was built with.
    pub fn raise_limits(&mut self, limits: Limits) {
        self.hints.raise_limits(limits);
    }

    pub(crate) fn main(&self) -> (ProcedureId, &Procedure) {
        self.procedures.last().expect("a valid program has a main procedure")
    }
}
