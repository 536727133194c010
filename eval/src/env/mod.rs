//! What lasts for a whole evaluation and belongs to no graph.

mod templates;
mod types;

use llzk_ir::field::Field;
use llzk_ir::{Diagnostic, Span};
use rustc_hash::FxHashMap;

use self::templates::Templates;
pub use self::templates::{MapOperands, ScopeId, UNDEFINED_MAP};
use crate::budget::Budget;
use crate::code::{Code, Function, GlobalId};
use crate::error::{Error, Kind, Result};
use crate::limits::Limits;
use crate::types::Types;
use crate::value::{Value, Values};

/// What storage holds before anything writes it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Unwritten {
    #[default]
    Zero,
    Random {
        seed: u64,
    },
    /// Using it is an error.
    Fail,
}

/// Runs a template's expression, which is code like any other.
type RunExpr<'code> = fn(&mut Env<'code>, &'code Function, ScopeId) -> Result<Values>;

pub struct Env<'code> {
    pub code: &'code Code,
    pub field: Field,
    /// The code's types, and those that template arguments make from them.
    pub types: Types,
    pub budget: Budget,
    pub unwritten: Unwritten,
    pub initial_values: FxHashMap<GlobalId, Value>,
    /// The instruction being run.
    pub span: Span,
    templates: Templates,
    layouts: types::Layouts,
    run_expr: RunExpr<'code>,
}

/// A part that recurses as deeply as the program tells it to.
pub trait Nest<'code>: Sized {
    fn env(&mut self) -> &mut Env<'code>;

    /// Runs `work` one level deeper, on a new piece of stack if need be.
    #[inline]
    fn nest<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let env = self.env();
        env.budget.descend(env.span)?;
        let result = llzk_ir::stack::grow(|| work(self));
        self.env().budget.ascend();
        result
    }
}

impl<'code> Nest<'code> for Env<'code> {
    fn env(&mut self) -> &mut Self {
        self
    }
}

impl<'code> Env<'code> {
    pub fn new(code: &'code Code, limits: Limits, run_expr: RunExpr<'code>) -> Self {
        Self {
            code,
            field: code.field,
            types: code.types.clone(),
            budget: Budget::new(limits),
            unwritten: Unwritten::Zero,
            initial_values: FxHashMap::default(),
            span: Span::UNKNOWN,
            templates: Templates::default(),
            layouts: types::Layouts::default(),
            run_expr,
        }
    }

    #[cold]
    pub fn unexpected(&self, value: &Value, wanted: &str) -> Error {
        match value {
            Value::Hidden(def) => self.error(Kind::Inline(*def), "this uses a private member"),
            _ => self.refuse(format!(
                "with these template arguments, this needs {wanted} and gets something else"
            )),
        }
    }

    #[cold]
    pub fn out_of_bounds(&self, position: u64, len: usize) -> Error {
        self.error(
            Kind::Trap,
            format!("index {} is out of bounds for a dimension of {len}", position as i64),
        )
    }

    #[cold]
    pub fn error(&self, kind: Kind, message: impl Into<String>) -> Error {
        Error::new(kind, Diagnostic::error(self.span, message))
    }

    #[cold]
    pub fn refuse(&self, message: impl Into<String>) -> Error {
        self.error(Kind::Refusal, message)
    }
}
