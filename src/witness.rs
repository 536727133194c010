//! Witness programs: what runs them, and what they give.

use llzk_ir::{LineColumn, Located};
pub use llzk_runtime::{
    Cause, Checks, Failure, InputError, Inputs, Keep, LoadError, Note, Program, Runner,
    SourcePlace, Witness,
};
pub use llzk_witness::load;

/// A failure as a diagnostic. Only its `with_values` has the sides of a constraint.
pub fn locate(failure: &Failure) -> Located {
    let position = |place: &Option<SourcePlace>| {
        place.clone().map(|SourcePlace { file, line, column }| (file, LineColumn { line, column }))
    };
    let mut error = Located::unquoted(position(&failure.place), failure.to_string());
    failure
        .notes()
        .iter()
        .for_each(|note| error.add_note(position(&note.place), note.text.clone()));
    error.with_values = failure.readable_sides().map(|[left, right]| {
        format!("{failure}: the left side is {left} and the right side is {right}").into()
    });
    error
}
