//! What a front end knows of a struct that its ops do not say. Only messages may depend on it.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::Span;

/// Signals are counted from 0 through the struct's members, scalar by scalar.
#[derive(Debug, Default)]
pub struct Remarks {
    /// Where each of the struct's arguments is declared.
    pub inputs: Vec<Span>,
    /// In the order of their signals.
    pub assignments: Vec<Assignment>,
    pub promises: Vec<Promise>,
    /// Where the subcomponents are made whose outputs the author has said are not needed.
    pub discarded: Vec<Span>,
    /// What the struct is an instance of.
    pub template: Option<String>,
    /// That with its arguments, such as `Poseidon(2)`.
    pub written: Option<Arc<str>>,
    /// What the author calls the members whose names end in `$` and a number.
    pub renamed: FxHashMap<String, String>,
}

impl Remarks {
    /// A path from one of the struct's members down, such as `c.in$0`, as the author would write it.
    pub fn as_written(&self, path: &str) -> String {
        let ends = path.match_indices(['.', '[']).map(|(at, _)| at).chain([path.len()]);
        let renamed =
            ends.rev().find_map(|end| Some((self.renamed.get(&path[..end])?, &path[end..])));
        renamed.map_or_else(|| path.to_owned(), |(member, rest)| format!("{member}{rest}"))
    }
}

/// Signals that get their values with no constraint, as by Circom's `<--`.
#[derive(Debug)]
pub struct Assignment {
    pub signals: Range<usize>,
    pub span: Span,
    /// Whether the source language could have stated it as a constraint.
    pub is_quadratic: bool,
    /// Whether the signals stand for inputs of a subcomponent.
    pub is_argument: bool,
}

/// Signals that are declared to be below a power of two, as by Circom's `binary` and `maxbit` tags.
#[derive(Debug)]
pub struct Promise {
    pub signals: Range<usize>,
    pub span: Span,
    pub bits: usize,
    /// Whether the values came with the promise, so that it is another's to keep.
    pub is_inherited: bool,
}
