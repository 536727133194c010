//! Hints that nothing ties to the values that they were meant to have.
//!
//! A tie is a check that is close to the hint, and that also sees all that the hint's value is
//! computed from. A check of the hint alone, such as of its range, is none.

use std::collections::VecDeque;

use llzk_eval::{Graph, Instance, Node, NodeId};
use llzk_ir::Span;
use llzk_ir::remarks::Assignment;
use llzk_rows::linear::Var;
use llzk_rows::occurrences::Occurrences;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::finding::{Finding, Kind, Subject};
use crate::flow::{Flow, Role};
use crate::sums::atoms;

/// How many products and children may lie between a hint and its check.
const FARTHEST: u8 = 3;
/// A search that meets more variables than this gives up, and the hint counts as tied.
const MOST_STEPS: usize = 1 << 12;
/// How many of the signals of one statement are tried, from each end of a run.
pub const MOST_SAMPLES: usize = 8;

pub fn untied(instance: &Instance, flow: &Flow) -> Vec<Finding> {
    let is_suspect = |it: &&Assignment| it.is_quadratic || it.is_argument;
    let mut suspects = instance.remarks.assignments.iter().filter(is_suspect).peekable();
    if suspects.peek().is_none() {
        return Vec::new();
    }
    let (ties, vars) = (Ties::new(&instance.graph, flow), flow.signals());
    let (mut findings, mut samples) = (Vec::new(), FxHashMap::<Span, usize>::default());
    for assignment in suspects {
        let tried = samples.entry(assignment.span).or_default();
        for position in [assignment.signals.start, assignment.signals.end - 1] {
            let Some(signal) = instance.signal(position) else { continue };
            let Some(&var) = vars.get(&signal).filter(|_| *tried < MOST_SAMPLES) else { continue };
            *tried += 1;
            if ties.is_tied(var, assignment.is_quadratic) == Some(false) {
                *tried = MOST_SAMPLES;
                findings.push(Finding {
                    kind: if assignment.is_argument {
                        Kind::UntiedInput
                    } else {
                        Kind::NeedlessHint
                    },
                    origin: assignment.span,
                    subject: Subject::Signal(flow.id, signal),
                });
            }
        }
    }
    findings
}

pub struct Ties<'a> {
    flow: &'a Flow<'a>,
    graph: &'a Graph,
    rows: Occurrences,
    children: Occurrences,
}

/// The variables within [`FARTHEST`] of some others.
#[derive(Default)]
struct Reach {
    seen: FxHashSet<Var>,
    pending: VecDeque<(Var, u8)>,
    steps: usize,
}

struct Surroundings {
    /// A variable, and what is computed from it.
    after: FxHashSet<Var>,
    /// The rows that check any of those.
    checks: Vec<usize>,
    /// All that such rows, and children with no outputs, depend on.
    checked: FxHashSet<Var>,
}

impl Reach {
    /// `None` once the search has taken too long.
    fn add(&mut self, vars: impl IntoIterator<Item = Var>, distance: u8) -> Option<()> {
        for var in vars {
            self.steps += 1;
            (self.steps <= MOST_STEPS).then_some(())?;
            if distance <= FARTHEST && self.seen.insert(var) {
                self.pending.push_back((var, distance));
            }
        }
        Some(())
    }
}

impl<'a> Ties<'a> {
    pub fn new(graph: &'a Graph, flow: &'a Flow) -> Self {
        let passed = || {
            (0..flow.children.len())
                .flat_map(|child| flow.arguments(child).flat_map(atoms).map(move |it| (it, child)))
        };
        let (rows, vars) = (&flow.unit.rows, flow.nodes.len());
        let (rows, children) = (Occurrences::new(rows, vars), Occurrences::of(vars, passed));
        Self { flow, graph, rows, children }
    }

    fn search(&self, start: Var) -> Option<Surroundings> {
        let flow = self.flow;
        let (mut after, mut checked) = (Reach::default(), Reach::default());
        let mut checks = Vec::new();
        after.add([start], 0)?;
        while let Some((var, distance)) = after.pending.pop_front() {
            for row in self.rows.of_var(var) {
                match flow.subjects[row] {
                    Some(subject) if subject == var => {}
                    Some(subject) => {
                        after.add([subject], distance + u8::from(flow.is_product(row)))?
                    }
                    None => {
                        checks.push(row);
                        checked.add(flow.variables(row), 0)?;
                    }
                }
            }
            for child in self.children.of_var(var) {
                match flow.results(child).is_empty() {
                    true => checked.add(flow.arguments(child).flat_map(atoms), 0)?,
                    false => after.add(flow.results(child).iter().copied(), distance + 1)?,
                }
            }
        }
        while let Some((var, distance)) = checked.pending.pop_front() {
            match flow.roles[var] {
                Role::Defined { row } => {
                    let further = distance + u8::from(flow.is_product(row as usize));
                    checked.add(flow.variables(row as usize), further)?;
                }
                Role::Result { child, .. } => {
                    checked.add(flow.arguments(child as usize).flat_map(atoms), distance + 1)?;
                }
                _ => {}
            }
        }
        Some(Surroundings { after: after.seen, checks, checked: checked.seen })
    }

    fn is_tied(&self, hint: Var, is_quadratic: bool) -> Option<bool> {
        let Surroundings { after, checked, .. } = self.search(hint)?;
        // Any check sees all that a constant is computed from, so it must see nothing else.
        if self.graph.value(self.value(hint)).is_some() {
            return self.is_checked_alone(hint);
        }
        let others = checked.difference(&after);
        let known: FxHashSet<NodeId> = others.map(|&var| self.value(var)).collect();
        Some(match is_quadratic {
            true => self.follows(self.value(hint), known),
            false => !known.is_empty(),
        })
    }

    /// Whether some check sees nothing but a signal and what is computed from it.
    pub fn is_checked_alone(&self, signal: Var) -> Option<bool> {
        let Surroundings { after, checks, .. } = self.search(signal)?;
        Some(checks.into_iter().any(|row| self.flow.variables(row).all(|var| after.contains(&var))))
    }

    /// Whether the checks that are close to the first of some signals see the others too.
    pub fn are_checked_together(&self, signals: &[Var]) -> Option<bool> {
        let checked = self.search(signals[0])?.checked;
        let values: FxHashSet<NodeId> = checked.into_iter().map(|var| self.value(var)).collect();
        Some(signals.iter().all(|&var| values.contains(&self.value(var))))
    }

    /// What the witness code computes for a variable.
    pub fn value(&self, var: Var) -> NodeId {
        let node = self.flow.nodes[var];
        self.graph[node].honest_source().unwrap_or(node)
    }

    /// Whether a value is computed from known ones alone.
    fn follows(&self, value: NodeId, mut known: FxHashSet<NodeId>) -> bool {
        let (graph, mut pending) = (self.graph, vec![value]);
        while let Some(node) = pending.pop().filter(|_| known.len() <= 4 * MOST_STEPS) {
            match graph[node] {
                _ if !known.insert(node) => {}
                Node::Input(_) | Node::Result(..) => return false,
                Node::Provided { value, .. } => pending.push(value),
                _ => pending.extend(graph.operands(node)),
            }
        }
        true
    }
}
