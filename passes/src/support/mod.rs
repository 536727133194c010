//! What passes share.

pub mod dead_code;
pub mod fold;
