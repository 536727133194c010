//! The witness program, as it is run and stored.

use cranelift_entity::{PrimaryMap, entity_impl};
use llzk_dialects::scalar::ScalarOp;
use llzk_eval::{ComponentId, Hints, Input, RoutineId, Shape};
use llzk_ir::Span;
use llzk_ir::field::{Felt, Field};
use llzk_r1cs::{Counts, Slot, WireMap};
use serde::{Deserialize, Serialize};

use crate::failure::Places;

/// Computes the witnesses of one constraint system. It needs no source file, and threads can share
/// it.
#[derive(Serialize, Deserialize)]
pub struct Program {
    pub(crate) field: Field,
    pub(crate) counts: Counts,
    pub(crate) inputs: Vec<Input>,
    /// Callees come before their callers, and main is last.
    pub(crate) procedures: PrimaryMap<ProcedureId, Procedure>,
    pub(crate) wires: WireMap,
    pub(crate) hints: Hints,
    pub(crate) places: Places,
}

impl Program {
    pub fn field(&self) -> Field {
        self.field
    }

    /// The sizes of the constraint system that the witnesses fit.
    pub fn counts(&self) -> Counts {
        self.counts
    }

    pub(crate) fn main(&self) -> (ProcedureId, &Procedure) {
        self.procedures.last().expect("a valid program has a main procedure")
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ProcedureId(u32);
entity_impl!(ProcedureId, "procedure");

/// A place in a procedure's frame, which starts with its constants and then its inputs.
#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reg(u32);
entity_impl!(Reg, "r");

/// A range of a procedure's `lists`.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct List {
    pub start: u32,
    pub len: u32,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct CheckId(u32);
entity_impl!(CheckId, "check");

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct CallId(u32);
entity_impl!(CallId, "call");

#[derive(Serialize, Deserialize)]
pub struct Procedure {
    /// Names the components in messages.
    pub shape: Shape,
    pub constants: Vec<Felt>,
    pub inputs: u32,
    pub registers: u32,
    pub code: Vec<Instr>,
    pub outputs: List,
    pub lists: Vec<Reg>,
    pub checks: PrimaryMap<CheckId, Check>,
    pub calls: PrimaryMap<CallId, Call>,
}

impl Procedure {
    #[inline]
    pub fn list(&self, list: List) -> &[Reg] {
        &self.lists[list.start as usize..][..list.len as usize]
    }
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Instr {
    Add {
        dst: Reg,
        a: Reg,
        b: Reg,
    },
    Sub {
        dst: Reg,
        a: Reg,
        b: Reg,
    },
    Mul {
        dst: Reg,
        a: Reg,
        b: Reg,
    },
    Bit {
        dst: Reg,
        src: Reg,
        position: u8,
    },
    Op {
        op: ScalarOp,
        dst: Reg,
        a: Reg,
        b: Reg,
    },
    /// `choices` holds the value for false, then the value for true.
    Select {
        dst: Reg,
        condition: Reg,
        choices: [Reg; 2],
    },
    Pick {
        dst: Reg,
        index: Reg,
        items: List,
    },
    Store {
        slot: Slot,
        src: Reg,
    },
    /// Fails unless the registers are equal.
    Check {
        check: CheckId,
        a: Reg,
        b: Reg,
    },
    Call(CallId),
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Check {
    pub span: Span,
    pub component: ComponentId,
    /// `None` for a constraint.
    pub message: Option<Box<str>>,
}

#[derive(Serialize, Deserialize)]
pub struct Call {
    pub callee: Callee,
    pub args: List,
    pub results: List,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Callee {
    Child { procedure: ProcedureId, base: Slot, component: ComponentId },
    Hint { routine: RoutineId, guard: Reg },
}
