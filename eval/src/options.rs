//! What to evaluate, and within which bounds.

use llzk_ir::Type;
use llzk_ir::field::Field;

use crate::limits::Limits;

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// The struct type to start from, in place of the module's `llzk.main`.
    pub main: Option<Type>,
    /// The field of `!felt.type`s that name none. It must agree with those that do.
    pub field: Option<Field>,
    pub limits: Limits,
    /// Whether to unroll all witness code that can be, where a routine would be smaller.
    pub unrolls_hints: bool,
}
