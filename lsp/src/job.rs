//! What the server and a compiling process say to each other, as lines of JSON.
//!
//! The process reads one [`Job`], writes [`Finding`]s as it has them, and ends if its input closes.
//! Both sides are the same executable, so there is no version.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct Job {
    pub file: PathBuf,
    pub task: Task,
    /// The editor's texts, by their canonical paths.
    pub unsaved: BTreeMap<PathBuf, String>,
}

#[derive(Serialize, Deserialize)]
pub enum Task {
    BuildCircom,
    /// Checks a Circom file that has no main component.
    CheckCircom {
        /// A main file that includes it, and so may define names that it uses.
        within: Option<PathBuf>,
        /// Templates that need no arguments, to try as main.
        trials: Vec<String>,
    },
    BuildLlzk,
    /// Verifies a module that names no main struct.
    CheckLlzk,
}

/// Each replaces the last of its kind.
#[derive(Serialize, Deserialize)]
pub enum Finding {
    Errors(Vec<Problem>),
    Warnings(Vec<Problem>),
    /// Of templates and components.
    Costs(Vec<Fact>),
    /// Of declarations of signals.
    Ranges(Vec<Fact>),
    /// A process that ends without this has crashed.
    Done,
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Place {
    pub file: PathBuf,
    pub bytes: Range<usize>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Problem {
    /// The stable name of a kind of warning.
    pub name: Option<String>,
    pub claim: Statement,
    pub notes: Vec<Statement>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Statement {
    pub place: Option<Place>,
    pub message: String,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Fact {
    pub place: Place,
    pub summary: String,
    /// Lines of Markdown.
    pub details: Vec<String>,
}
