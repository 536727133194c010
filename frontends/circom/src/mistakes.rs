//! The messages that the interpreter and the translator of functions share.

use llzk_ir::{Diagnostic, Ir, Span};

use crate::arithmetic::Arithmetic;
use crate::layout::Part;
use crate::syntax::Call;
use crate::value::{Number, Scalar};
use crate::{Result, refuse};

pub const FALSE_ASSERTION: &str = "the assertion does not hold";

/// How many errors one run reports.
pub const MOST_ERRORS: usize = 20;

/// The errors that were met, and the `others` that are not inside one of those, in order of place.
pub fn report(mut met: Vec<Diagnostic>, mut others: Vec<Diagnostic>) -> Vec<Diagnostic> {
    met.truncate(MOST_ERRORS);
    let is_inside = |inner: Span, outer: Span| outer.start <= inner.start && inner.end <= outer.end;
    others.retain(|other| !met.iter().any(|it| is_inside(other.span, it.span)));
    others.sort_by_key(|other| other.span);
    met.extend(others.into_iter().take(MOST_ERRORS - met.len()));
    met.sort_by_key(|error| error.span.start);
    met.dedup_by_key(|error| error.span);
    met
}

/// How many calls and instances an error lists.
const MAX_NOTES: usize = 32;

/// Adds a link to the chain of calls and instances that an error shows.
pub fn led_here(
    mut error: Box<Diagnostic>,
    span: Span,
    note: impl FnOnce() -> String,
) -> Box<Diagnostic> {
    if error.notes.len() < MAX_NOTES && error.notes.last().is_none_or(|last| last.span != span) {
        *error = error.note(span, note());
    }
    error
}

pub fn in_call(ir: &Ir, error: Box<Diagnostic>, call: &Call) -> Box<Diagnostic> {
    led_here(error, call.span, || format!("in this call of `{}`", &ir[call.callee]))
}

#[cold]
pub fn mismatch<T>(ir: &Ir, left: Part<'_>, right: Part<'_>, span: Span) -> Result<T> {
    let (left, right) = (left.describe(ir), right.describe(ir));
    refuse(span, format!("the sizes do not match: one side is {left}, and the other is {right}"))
}

#[cold]
pub fn not_scalar<T>(ir: &Ir, found: Part<'_>, span: Span) -> Result<T> {
    refuse(span, format!("a single value is needed here, and this is {}", found.describe(ir)))
}

pub fn too_many_indices<T>(span: Span) -> Result<T> {
    refuse(span, "there are more indices than dimensions")
}

#[cold]
pub fn out_of_range(arithmetic: &Arithmetic, index: &Number, size: u32) -> String {
    format!("index {} is out of range for {size} elements", arithmetic.text(index))
}

/// One dimension of a declaration, if an array can have it.
pub fn size<N>(arithmetic: &Arithmetic, size: &Scalar<N>, span: Span) -> Result<u32> {
    match size {
        Scalar::Known(Number::Small(size)) if let Ok(size) = u32::try_from(*size) => Ok(size),
        Scalar::Known(number) => {
            refuse(span, format!("an array cannot have {} elements", arithmetic.text(number)))
        }
        Scalar::Unknown(_) => refuse(span, "the size of an array cannot depend on a signal"),
    }
}
