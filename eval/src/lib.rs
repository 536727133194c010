//! The partial evaluator.
//!
//! [`elaborate`] runs a circuit's functions with template arguments and constants known and signals
//! unknown. Loops unroll, arrays and pods dissolve, and each distinct struct instance is left once,
//! as a [`Graph`] of scalar operations with its children, constraints and checks. Witness-only
//! functions and loops stay whole, as [`Routine`]s, each with a graph of its own.
//!
//! | Part | Owns | Lasts for |
//! |---|---|---|
//! | `Budget` | The steps, nodes and depth that are used up | The evaluation |
//! | `Env` | Types, template scopes and the budget | The evaluation |
//! | `Builder` | One graph with its effects and guard. It knows values, and no registers or instructions | An instance or a routine |
//! | `Journal` | The writes to objects that a branch must undo | An instance or a routine |
//! | `Recorder` | Constraints and warnings | One `@constrain` |
//! | `Executor` | The calls in progress. It runs instructions on a builder, a journal and a recorder | An instance or a routine |
//! | `Staging` | The routines | The evaluation |
//! | `Children` | How an instance has used its subcomponents | An instance |
//! | `Library` | The instances, which an `Elaborator` adds by running an executor for each | The evaluation |
//!
//! This crate runs no witness, and knows nothing of any constraint system or file format.

mod budget;
mod builder;
mod circuit;
pub mod code;
mod computation;
mod elaborate;
mod env;
mod error;
mod executor;
mod graph;
mod hints;
mod inlining;
mod journal;
mod limits;
mod options;
mod reach;
mod recorder;
mod setting;
mod shape;
mod types;
mod value;
mod vector;

pub use circuit::{
    Child, Circuit, Constraint, Effect, Input, Instance, InstanceId, Part, RequiredBy, Requirement,
};
pub use code::GlobalId;
pub use computation::{Computation, Computed, Selection};
pub use elaborate::elaborate;
pub use env::Unwritten;
pub use executor::detached;
pub use graph::{Demand, EffectId, Graph, ListId, Node, NodeId};
pub use hints::{Hint, Hints, Holds, InitialValue, Job, Passed, Routine, RoutineId};
pub use inlining::InlineFeatures;
pub use limits::Limits;
pub use options::Options;
pub use setting::Unsettable;
pub use shape::{ComponentId, Entry, Run, Shape};
