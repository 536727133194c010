//! Witness-only code that is left as functions and loops, and the state that only it touches.

use std::sync::Arc;

use cranelift_entity::{PrimaryMap, entity_impl};
use llzk_dialects::scalar::Sort;
use llzk_ir::Span;
use llzk_ir::field::Felt;

use crate::circuit::Effect;
use crate::code::GlobalId;
use crate::graph::{EffectId, Graph, NodeId};
use crate::limits::Limits;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct RoutineId(u32);
entity_impl!(RoutineId, "routine");

/// What a circuit's [`Hint`]s refer to.
pub struct Hints {
    /// May include routines that nothing calls.
    pub routines: PrimaryMap<RoutineId, Routine>,
    pub globals: PrimaryMap<GlobalId, InitialValue>,
    pub limits: Limits,
    /// The signals that the circuit declares, which the limit on steps grows with.
    pub signals: u64,
}

/// A mutable global, as an array of `len` cells that starts with `cells` and goes on with zeros.
#[derive(Default)]
pub struct InitialValue {
    pub len: u32,
    pub cells: Box<[Felt]>,
}

/// Something that is done when the witness is computed, if `guard` holds. Otherwise its results are 0.
#[derive(Clone)]
pub struct Hint {
    pub job: Job,
    pub guard: NodeId,
    pub args: Box<[NodeId]>,
    pub results: u32,
}

#[derive(Clone)]
pub enum Job {
    Routine(RoutineId),
    /// From an address to a value. This and the next three have no guard.
    LoadRam,
    /// Takes an address and a value.
    StoreRam,
    /// Gives an array.
    LoadGlobal(GlobalId),
    StoreGlobal(GlobalId),
    /// Takes a value for each word that is `None`.
    Log(Arc<[Option<Box<str>>]>),
}

/// A function, or the body of a loop, with what is known of its arguments built in.
pub struct Routine {
    pub span: Span,
    pub graph: Graph,
    pub effects: PrimaryMap<EffectId, Effect>,
    pub inputs: Vec<Passed>,
    pub outputs: Vec<Passed>,
    /// A loop runs for as long as its first input is true. After each turn its outputs replace as
    /// many of its first inputs, and those are its results.
    pub is_loop: bool,
}

/// An input or an output of a routine.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Passed {
    pub node: NodeId,
    pub holds: Holds,
}

/// What a node stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Holds {
    Scalar(Sort),
    Array,
}
