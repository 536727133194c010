//! What the rows of a circuit prove, for any prover.
//!
//! | Part | Proves |
//! |---|---|
//! | [`bits`] | That a variable is 0 or 1, from one or two rows |
//! | [`bounds`] | The range of integers that a variable is in, and so which sums cannot wrap the field |
//! | [`determine`] | That some variables fix others, within a [`region`] |
//!
//! Each distinct unit is studied once for each way in which it is used. This crate reads rows
//! alone: it knows no hint, tag or name, and no honest value.

pub mod algebra;
pub mod bits;
pub mod bounds;
mod deadline;
pub mod determine;
pub mod polynomial;
pub mod range;
pub mod region;

pub use deadline::Deadline;
