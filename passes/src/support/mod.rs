//! What passes share.

pub mod call_graph;
pub mod carried;
pub mod conditions;
pub mod control;
pub mod copies;
pub mod dead_code;
pub mod fold;
pub mod mentions;
pub mod objects;
pub mod partition;
pub mod scoped;
pub mod symbols;
