//! What an op's own rules are given, and how they refuse it.

use crate::{Diagnostic, Ir, OpId, Symbols};

/// The surroundings of the op that is being verified.
#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub ir: &'a Ir,
    pub symbols: &'a Symbols,
    /// The module that paths start from; see [`Ir::root_of`].
    pub root: Option<OpId>,
    pub op: OpId,
}

pub type Verdict<T = ()> = Result<T, Diagnostic>;

impl Scope<'_> {
    /// An error at the op. The message continues a sentence that starts with the op's name.
    #[cold]
    pub fn error(&self, message: impl std::fmt::Display) -> Diagnostic {
        let name = self.ir.def(self.op).name;
        Diagnostic::error(self.ir.span(self.op), format!("`{name}` {message}"))
    }
}

/// Returns [`Scope::error`] unless a condition holds. After a `;` comes the op that a note points
/// at. Nothing is formatted while the condition holds.
#[macro_export]
macro_rules! require {
    ($scope:expr, $condition:expr, $($message:expr),+ $(; $related:expr => $note:expr)?) => {
        if !$condition {
            return Err($scope.error(format_args!($($message),+))
                $(.note($scope.ir.span($related), $note))?);
        }
    };
}
