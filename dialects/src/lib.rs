//! The LLZK dialects, and the parts of MLIR's own dialects that LLZK uses.
//!
//! Each module declares one dialect's ops with [`llzk_ir::op!`]. Dialects know no pass and no back
//! end.

pub mod arith;
pub mod array;
pub mod boolean;
pub mod builtin;
pub mod cast;
pub mod cf;
mod checks;
pub mod constrain;
mod directives;
pub mod felt;
pub mod func;
pub mod function;
pub mod global;
pub mod include;
pub mod llzk;
pub mod map_operands;
pub mod pcl;
pub mod pod;
pub mod poly;
pub mod r1cs;
pub mod ram;
mod registry;
mod resolve;
pub mod scalar;
pub mod scf;
pub mod smt;
pub mod string;
pub mod structs;
pub mod type_rules;
pub mod unify;
pub mod verif;
mod verifier;
pub mod zklean;

pub use registry::{DIALECTS, Dialect, all_ops};
pub use verifier::{MAX_BLOCKS, verify};
