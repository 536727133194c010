//! A compiler for LLZK, the IR for zero-knowledge circuits.

pub mod output;

pub use llzk_dialects as dialects;
pub use llzk_ir as ir;
pub use llzk_parser as parser;
