//! What compilations have found, kept in step with the edits since.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use llzk_ir::outline::{Declaration, Kind};
use lsp_types::{
    Diagnostic, DiagnosticRelatedInformation, DiagnosticSeverity, InlayHint, InlayHintTooltip,
    NumberOrString,
};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::file::File;
use crate::hover::markdown;
use crate::job::{Fact, Finding, Place, Problem, Statement};
use crate::uri;
use crate::workspace::Workspace;

/// By the file that was compiled.
#[derive(Default)]
pub struct Findings(BTreeMap<PathBuf, Found>);

/// Problems and costs stay until newer ones come, or else they would flicker with each key.
#[derive(Default)]
struct Found {
    errors: Vec<Problem>,
    warnings: Vec<Problem>,
    costs: Vec<Fact>,
    ranges: Vec<Fact>,
    has_new_warnings: bool,
    has_new_costs: bool,
    /// Whether the last compilation that ended gave no costs.
    is_outdated: bool,
}

impl Found {
    fn places(&mut self) -> impl Iterator<Item = &mut Place> {
        let problems = self.errors.iter_mut().chain(&mut self.warnings);
        let statements = problems.flat_map(|it| it.notes.iter_mut().chain([&mut it.claim]));
        let facts = self.costs.iter_mut().chain(&mut self.ranges);
        statements.filter_map(|it| it.place.as_mut()).chain(facts.map(|it| &mut it.place))
    }
}

impl Findings {
    /// A range is a claim about the text, so it goes as soon as that changes.
    pub fn expire(&mut self, compiled: &Path) {
        let found = self.0.entry(compiled.to_owned()).or_default();
        found.ranges.clear();
        (found.has_new_warnings, found.has_new_costs) = (false, false);
    }

    pub fn retain(&mut self, is_wanted: impl Fn(&Path) -> bool) {
        self.0.retain(|compiled, _| is_wanted(compiled));
    }

    pub fn record(&mut self, compiled: PathBuf, finding: Finding) {
        let found = self.0.entry(compiled).or_default();
        match finding {
            Finding::Errors(errors) => found.errors = errors,
            Finding::Warnings(warnings) => {
                (found.warnings, found.has_new_warnings) = (warnings, true)
            }
            Finding::Costs(costs) => {
                (found.costs, found.has_new_costs, found.is_outdated) = (costs, true, false)
            }
            Finding::Ranges(ranges) => found.ranges = ranges,
            Finding::Done => {
                found.warnings.retain(|_| found.has_new_warnings);
                found.is_outdated = !found.has_new_costs;
            }
        }
        let mut canonical = FxHashMap::default();
        for Place { file, .. } in found.places() {
            *file = canonical.entry(file.clone()).or_insert_with(|| uri::canonical(file)).clone();
        }
    }

    pub fn record_crash(&mut self, compiled: PathBuf, complaint: &str) {
        let message = match complaint {
            "" => "the compiler was killed, perhaps for lack of memory".into(),
            _ => format!("the compiler stopped: {complaint}"),
        };
        let crash =
            Problem { name: None, claim: Statement { place: None, message }, notes: Vec::new() };
        self.record(compiled.clone(), Finding::Errors(vec![crash]));
        self.record(compiled, Finding::Done);
    }

    /// Moves the places in a file along with its text. A cost goes if its place was rewritten.
    pub fn follow(&mut self, old: &File, new: &File) {
        let (before, after) = (old.text.as_bytes(), new.text.as_bytes());
        let start = before.iter().zip(after).take_while(|(a, b)| a == b).count();
        let ends = before[start..].iter().rev().zip(after[start..].iter().rev());
        let end = before.len() - ends.take_while(|(a, b)| a == b).count();
        let moved = |offset: usize| {
            if offset < end { offset.min(start) } else { offset + after.len() - before.len() }
        };
        for found in self.0.values_mut() {
            found.costs.retain(|it| {
                it.place.file != old.path || !(start..end).contains(&it.place.bytes.start)
            });
            for Place { bytes, .. } in found.places().filter(|place| place.file == old.path) {
                *bytes = moved(bytes.start)..moved(bytes.end);
            }
        }
    }

    /// The paragraphs that tell what a declaration costs, or what values it can have.
    pub fn about(&self, file: &Path, declaration: &Declaration) -> Vec<String> {
        let is_about = |Fact { place, .. }: &&Fact| {
            place.file == file
                && place.bytes.contains(&declaration.name.start)
                && (declaration.signature.start..=declaration.name.start)
                    .contains(&place.bytes.start)
        };
        let mut paragraphs = Vec::new();
        for (compiled, found) in &self.0 {
            let facts = match declaration.kind {
                Kind::Template | Kind::Struct if !found.is_outdated => &found.costs,
                Kind::Input | Kind::Output | Kind::Signal | Kind::Field => &found.ranges,
                _ => continue,
            };
            // What holds in one circuit need not in another.
            let circuit = match compiled.file_name().filter(|_| compiled != file) {
                Some(name) => format!("In `{}`: ", name.display()),
                None => String::new(),
            };
            let paragraph =
                |fact: &Fact| format!("{circuit}{}\n{}", fact.summary, fact.details.join("\n"));
            paragraphs.extend(facts.iter().find(is_about).map(paragraph));
        }
        paragraphs
    }

    /// Each cost at the end of its line. The file's own circuit comes before any that includes it.
    pub fn hints(&self, file: &File, within: &Range<usize>) -> Vec<InlayHint> {
        let mut hints = BTreeMap::new();
        for found in self.0.get(&file.path).into_iter().chain(self.0.values()) {
            for Fact { place, summary, details } in
                found.costs.iter().filter(|it| it.place.file == file.path)
            {
                let end = file.line_end(place.bytes.start);
                if (within.start..=within.end).contains(&end) {
                    let age = if found.is_outdated { " (outdated)" } else { "" };
                    hints.entry(place.bytes.start).or_insert_with(|| InlayHint {
                        position: file.position(end),
                        label: format!("{summary}{age}").into(),
                        tooltip: Some(InlayHintTooltip::MarkupContent(markdown(
                            details.join("\n"),
                        ))),
                        padding_left: Some(true),
                        padding_right: None,
                        kind: None,
                        text_edits: None,
                        data: None,
                    });
                }
            }
        }
        hints.into_values().collect()
    }

    /// By file. Several circuits can share a problem, which is shown once.
    pub fn diagnostics(&self, workspace: &mut Workspace) -> IndexMap<PathBuf, Vec<Diagnostic>> {
        let (mut all, mut seen) = (IndexMap::<_, Vec<_>>::new(), FxHashSet::default());
        for (compiled, found) in &self.0 {
            let errors = found.errors.iter().map(|it| (it, DiagnosticSeverity::ERROR));
            let warnings = found.warnings.iter().map(|it| (it, DiagnosticSeverity::WARNING));
            for (problem, severity) in errors.chain(warnings) {
                for place in anchors(workspace, compiled, problem, severity) {
                    if seen.insert((place.file.clone(), place.bytes.start, &problem.claim.message))
                    {
                        let diagnostic = diagnostic(workspace, &place, problem, severity);
                        all.entry(place.file).or_default().extend(diagnostic);
                    }
                }
            }
        }
        all
    }
}

/// Where to show a problem: at its place, and if that is in no open file, where one leads to it.
fn anchors(
    workspace: &Workspace,
    compiled: &Path,
    problem: &Problem,
    severity: DiagnosticSeverity,
) -> Vec<Place> {
    let is_open = |place: &Place| workspace.open.contains_key(&place.file);
    let mut anchors = Vec::from_iter(problem.claim.place.clone());
    if !anchors.iter().any(is_open) {
        let led_from = problem.notes.iter().filter_map(|note| note.place.clone()).find(is_open);
        let top = Place { file: compiled.to_owned(), bytes: 0..0 };
        let is_missed =
            anchors.is_empty() || severity == DiagnosticSeverity::ERROR && is_open(&top);
        anchors.extend(led_from.or(is_missed.then_some(top)));
    }
    anchors
}

fn diagnostic(
    workspace: &mut Workspace,
    anchor: &Place,
    Problem { name, claim, notes }: &Problem,
    severity: DiagnosticSeverity,
) -> Option<Diagnostic> {
    let elsewhere = claim.place.as_ref().filter(|place| place.file != anchor.file);
    let mut message = match elsewhere.and_then(|place| place.file.file_name()) {
        Some(file) => format!("in {}: {}", file.display(), claim.message),
        None => claim.message.clone(),
    };
    let mut related = Vec::new();
    for note in elsewhere.map(|_| claim).into_iter().chain(notes) {
        match note.place.as_ref().and_then(|place| first_line(workspace, place)) {
            Some(location) => related
                .push(DiagnosticRelatedInformation { location, message: note.message.clone() }),
            None => message.extend(["\n", &note.message]),
        }
    }
    Some(Diagnostic {
        range: first_line(workspace, anchor)?.range,
        severity: Some(severity),
        code: name.clone().map(NumberOrString::String),
        source: Some("llzk".into()),
        message,
        related_information: Some(related),
        ..Diagnostic::default()
    })
}

/// An op with regions spans many lines; its first one identifies it.
fn first_line(
    workspace: &mut Workspace,
    Place { file, bytes }: &Place,
) -> Option<lsp_types::Location> {
    let file = workspace.file(file)?;
    Some(file.location(&(bytes.start..bytes.end.min(file.line_end(bytes.start)).max(bytes.start))))
}
