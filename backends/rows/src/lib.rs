//! Rows `A·B = C` over interned coefficients, and the units that a circuit is a tree of.
//!
//! This is the data that lowering, the optimiser and the analyses share. It has no rewrite or proof.

pub mod linear;
pub mod occurrences;
pub mod rows;
pub mod unit;
