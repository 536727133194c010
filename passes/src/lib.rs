//! Passes: rewrites and checks of a module, and the manager that runs them.
//!
//! A pass is a struct of its options, declared with [`pass!`] and listed in [`PASSES`]. It takes a
//! valid module and leaves a valid one, with the same meaning and the same public interface. What
//! it cannot transform it leaves in place. It takes time in proportion to its input and output.
//!
//! This crate touches neither files nor the terminal.

pub mod analysis;
pub mod check;
pub mod cleanup;
pub mod inline;
pub mod lean;
pub mod lower;
mod manager;
pub mod pcl;
pub mod pipelines;
pub mod r1cs;
mod registry;
pub mod smt;
pub mod split;
pub mod support;
pub mod templates;

pub use manager::{
    Context, Declared, Instruments, OptionDef, OptionValue, Outcome, Pass, PassDef, Pipeline,
    SavedGraph, Stream, reference,
};
pub use registry::PASSES;

#[doc(hidden)]
pub mod macro_support {
    pub use crate::manager::options::{settings, unknown};
}
