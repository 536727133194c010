//! What an audit concludes.

use std::fmt;
use std::path::{Path, PathBuf};

use llzk_ir::field::Felt;
use llzk_ir::{Sources, Span};
use llzk_r1cs::iden3::Witness;
use llzk_runtime::Failure;

pub enum Verdict {
    /// Proved: the inputs determine the outputs, no choice of the prover's helps to pass a check, and
    /// the constraints imply each assertion.
    Safe {
        /// The assumptions that the proof needed.
        rests_on: Vec<Condition>,
    },
    Unsafe(Box<Evidence>),
    Unknown(Doubt),
}

impl Verdict {
    /// The assumptions that it needed.
    pub fn rests_on(&self) -> &[Condition] {
        match self {
            Self::Safe { rests_on } | Self::Unknown(Doubt { rests_on, .. }) => rests_on,
            Self::Unsafe(_) => &[],
        }
    }
}

/// Each witness has been checked against every row.
pub enum Evidence {
    /// The same inputs give different outputs.
    TwoWitnesses {
        witnesses: [Witness; 2],
        /// The first signal in which the prover had a choice.
        free: Difference,
        /// The first output that differs.
        output: Difference,
    },
    /// The circuit's own witness code refuses the inputs.
    Forgery {
        witness: Witness,
        /// As an input file has them.
        inputs: serde_json::Value,
        refusal: Failure,
        /// The first signal that is not what its witness code computes, if any is.
        free: Option<Named>,
    },
}

pub struct Difference {
    pub signal: Named,
    pub values: [Felt; 2],
}

#[derive(Clone)]
pub struct Named {
    pub name: String,
    pub span: Span,
}

pub struct Undetermined {
    pub signal: Named,
    /// Whether a constraint could state what computes it.
    pub is_polynomial: bool,
}

#[derive(Default)]
pub struct Doubt {
    /// With every signal kept, the circuit is past a limit. Nothing else is then known.
    pub is_too_large: bool,
    /// For each place in the source, the first signal there that is not proved to be determined.
    pub signals: Vec<Undetermined>,
    /// With all of these assumed the circuit is proved safe, and with any left out it is not.
    /// `None` if a signal of main's own is in doubt, which no condition covers.
    pub conditions: Option<Vec<Condition>>,
    /// The assumptions that were needed besides.
    pub rests_on: Vec<Condition>,
    /// Whether the search never had an input that satisfies the constraints.
    pub lacks_input: bool,
    pub is_out_of_time: bool,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Condition {
    pub kind: ConditionKind,
    pub span: Span,
    /// The template that it is in, or that it is about.
    pub template: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ConditionKind {
    DivisorIsNonzero,
    AssertionHolds,
    TemplateIsSafe,
}

/// What a user takes as given.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Assumption {
    /// The divisors at a line are not 0, and its assertions hold. The file may lack leading folders.
    Line { file: PathBuf, line: u32 },
    /// Every instance of a template is safe, with all that is below it.
    Template(String),
}

impl Assumption {
    pub fn covers(&self, condition: &Condition, sources: &Sources) -> bool {
        let is_whole = condition.kind == ConditionKind::TemplateIsSafe;
        match self {
            Self::Template(name) => is_whole && *name == condition.template,
            Self::Line { file, line } => sources.file_of(condition.span).is_some_and(|source| {
                let is_here = source.line_column(condition.span).line == *line;
                !is_whole && is_here && Path::new(&source.name).ends_with(file)
            }),
        }
    }
}

impl fmt::Display for Assumption {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Template(name) => out.write_str(name),
            Self::Line { file, line } => write!(out, "{}:{line}", file.display()),
        }
    }
}

impl std::str::FromStr for Assumption {
    type Err = std::convert::Infallible;

    /// `FILE:LINE`, or else a template's name.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let place = text
            .rsplit_once(':')
            .filter(|place| !place.0.is_empty())
            .and_then(|(file, line)| Some((file, line.parse().ok()?)));
        Ok(match place {
            Some((file, line)) => Self::Line { file: file.into(), line },
            None => Self::Template(text.to_owned()),
        })
    }
}
