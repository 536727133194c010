//! The partial evaluator.
//!
//! [`elaborate`] runs a circuit's functions with template arguments and constants known and signals
//! unknown. Loops unroll, arrays and pods dissolve, and each distinct struct instance is left once,
//! as a [`Graph`] of scalar operations with its children, constraints and checks. What cannot be
//! unrolled, such as a loop that depends on a signal, becomes a [`Hint`]: code that an
//! [`Interpreter`] runs once every value is known, as a compiled kernel or else on the same machine.
//!
//! This crate knows nothing of any constraint system or file format.

mod circuit;
mod code;
mod error;
mod graph;
mod hints;
mod inlining;
mod kernel;
mod limits;
mod machine;
mod options;
mod reach;
mod shape;
mod types;
mod value;
mod vector;

pub use circuit::{
    Child, Circuit, Constraint, Effect, Hint, Input, Instance, InstanceId, Part, Requirement,
};
pub use graph::{Demand, EffectId, Graph, ListId, Node, NodeId};
pub use hints::{Hints, RoutineId};
pub use inlining::InlineFeatures;
pub use limits::Limits;
pub use machine::{Computation, Interpreter, Selection, Unwritten, elaborate};
pub use options::Options;
pub use shape::{ComponentId, Entry, Run, Shape};
