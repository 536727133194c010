//! The partial evaluator.
//!
//! [`elaborate`] runs a circuit's functions with template arguments and constants known and signals
//! unknown. Loops unroll, arrays and pods dissolve, and each distinct struct instance is left once,
//! as a [`Graph`] of scalar operations with its children, constraints and checks. Witness-only
//! functions and loops stay whole, as [`Routine`]s, each with a graph of its own.
//!
//! This crate runs no witness, and knows nothing of any constraint system or file format.

mod circuit;
pub mod code;
mod error;
mod graph;
mod hints;
mod inlining;
mod limits;
mod machine;
mod options;
mod reach;
mod shape;
mod types;
mod value;
mod vector;

pub use circuit::{
    Child, Circuit, Constraint, Effect, Input, Instance, InstanceId, Part, Requirement,
};
pub use code::GlobalId;
pub use graph::{Demand, EffectId, Graph, ListId, Node, NodeId};
pub use hints::{Hint, Hints, Holds, InitialValue, Job, Passed, Routine, RoutineId};
pub use inlining::InlineFeatures;
pub use limits::Limits;
pub use machine::{Computation, Computed, Selection, Unwritten, detached, elaborate};
pub use options::Options;
pub use shape::{ComponentId, Entry, Run, Shape};
