//! Why an input has no witness, and where in the source that shows.

use std::fmt;

use llzk_field::Felt;

/// A constraint or an assertion that does not hold, or witness code that fails. Neither `Display`
/// nor `Debug` shows a witness value; [`Self::sides`] gives them.
#[derive(Clone, PartialEq, Eq, thiserror::Error)]
#[error("in `{component}`: {cause}")]
pub struct Failure {
    pub place: Option<SourcePlace>,
    /// Such as `main.hashers[2]`.
    pub component: String,
    pub cause: Cause,
    pub(crate) details: Box<Details>,
}

#[derive(Clone, Default, PartialEq, Eq)]
pub(crate) struct Details {
    pub sides: Option<[Felt; 2]>,
    /// The same, with the elements just below the prime as negative numbers.
    pub readable_sides: Option<[String; 2]>,
    pub notes: Vec<Note>,
}

/// More about where a failure is. It holds no witness value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Note {
    pub place: Option<SourcePlace>,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourcePlace {
    pub file: String,
    pub line: u32,
    pub column: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Cause {
    #[error("this constraint does not hold")]
    Constraint,
    /// An assertion, a division or an index of the witness code.
    #[error("{0}")]
    Trap(String),
    #[error("witness code has not ended after {0} steps; `--limit-scale` raises the limit")]
    Steps(u64),
    #[error("calls nest more than {0} deep; `--limit-scale` raises the limit")]
    Depth(u64),
    #[error("expected {0} inputs, each below the prime")]
    Inputs(u32),
}

impl Failure {
    /// The message and its notes after their places, for a host that shows only text.
    pub fn with_place(&self) -> String {
        let line = |place: &Option<SourcePlace>, text: &dyn fmt::Display| match place {
            Some(SourcePlace { file, line, column }) => format!("{file}:{line}:{column}: {text}"),
            None => text.to_string(),
        };
        let notes = self.notes().iter().map(|note| line(&note.place, &note.text));
        notes.fold(line(&self.place, self), |text, note| text + "\n" + &note)
    }

    /// The signals of a constraint, and then where each component around it is made, from main down.
    pub fn notes(&self) -> &[Note] {
        &self.details.notes
    }

    /// The left and the right side of a constraint that does not hold. They may reveal private inputs.
    pub fn sides(&self) -> Option<[Felt; 2]> {
        self.details.sides
    }

    /// [`Self::sides`] as [`Field::readable`](llzk_field::Field::readable) writes them.
    pub fn readable_sides(&self) -> Option<&[String; 2]> {
        self.details.readable_sides.as_ref()
    }
}

impl fmt::Debug for Failure {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = out.debug_struct("Failure");
        fields.field("place", &self.place).field("component", &self.component);
        fields.field("cause", &self.cause).finish_non_exhaustive()
    }
}
