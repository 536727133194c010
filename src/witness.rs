//! Witness programs: what runs them, and what they give.

use llzk_ir::{LineColumn, Located};
pub use llzk_runtime::{
    Cause, Checks, Failure, InputError, Inputs, Keep, LoadError, Program, Runner, SourcePlace,
    Witness,
};
pub use llzk_witness::load;

/// A failure as a diagnostic. Only its `with_values` has the sides of a constraint.
pub fn locate(failure: &Failure) -> Located {
    let place = failure.place.clone();
    let place = place.map(|SourcePlace { file, line, column }| (file, LineColumn { line, column }));
    let mut error = Located::unquoted(place, failure.to_string());
    error.with_values = failure.sides().map(|[left, right]| {
        format!("{failure}: the left side is {left} and the right side is {right}").into()
    });
    error
}
