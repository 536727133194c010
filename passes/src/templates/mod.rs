//! Passes that instantiate templates and make types more precise.
//!
//! The passes are thin drivers over shared steps:
//!
//! - `instances` and `calls` find what to instantiate; `copy`, `substitute` and `naming` make it.
//! - `equations` solves for type variables.
//! - `simplify` folds constants and unrolls loops.
//! - `refine` fills the `holes` in types, such as affine maps, along the `flows` of values.
//! - `cleanup` takes back the instances that do not fit, and erases what is no longer used.

mod calls;
mod cleanup;
mod copy;
mod definitions;
mod drop_empty;
mod equations;
mod flatten;
mod flows;
mod holes;
mod infer;
mod instances;
mod limits;
mod naming;
mod refine;
mod simplify;
mod substitute;
mod types;
mod wildcards;

pub use drop_empty::DropEmptyTemplates;
pub use flatten::{CleanupMode, Flatten};
pub use infer::InferTypeVariables;
pub use wildcards::SpecializeWildcardArrays;
