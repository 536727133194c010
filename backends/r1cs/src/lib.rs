//! The R1CS back end: from an evaluated [`Circuit`](llzk_eval::Circuit) to rows `A·B = C`.
//!
//! Each distinct instance is lowered and simplified once, into a *unit* whose interface variables
//! are left for its parent to bind. A [`System`] is a tree of such units, and rows get their final
//! wire numbers only as they stream out.
//!
//! Wires are numbered in two steps. Every value that could become a wire has a [`Slot`] in its
//! instance's [`Layout`], whatever its ancestors later eliminate, and a [`WireMap`] says which slots
//! survive. The witness back end needs only those two, and knows nothing of simplification.

mod abi;
mod added;
pub mod arkworks;
mod certificate;
mod costs;
pub mod dialect;
mod draft;
mod eliminate;
mod gadgets;
pub mod iden3;
mod journal;
mod layout;
mod library;
mod linearise;
mod lower;
mod nodes;
mod propagate;
mod refine;
mod setup;
mod share;
mod stamp;
mod symbols;

pub use abi::Abi;
pub use certificate::{Claim, certificate};
pub use layout::Layout;
pub use library::Library;
pub use llzk_runtime::schema::{Counts, Slot, Wire, WireMap};
pub use lower::{OptLevel, Options, ProofSystem, System, lower, lower_polynomial, make_polynomial};
pub use setup::Setup;
pub use stamp::{Row, WireTerm, violation};
pub use symbols::Signal;
