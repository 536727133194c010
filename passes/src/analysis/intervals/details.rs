//! What only some options of the report need: unreduced intervals, each value's, and the facts.

use std::fmt::Write;

use cranelift_entity::{EntitySet, PrimaryMap};
use dashu_int::ops::BitTest;
use llzk_dialects::scalar::ScalarOp;
use llzk_facts::range::{Range, RangeId};
use llzk_ir::Value;
use rustc_hash::FxHashMap;

use super::rules::sum;
use super::solve::Solver;
use super::terms::{Fact, Term, TermId, Terms};
use crate::analysis::references::Reference;

/// Repeated squaring doubles the digits of an unreduced interval, so a longer one is dropped.
const MOST_BITS: usize = 2048;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Wanted {
    pub unreduced: bool,
    pub values: bool,
    pub formulas: bool,
}

/// What one SSA value can be, over all the times that its op runs.
pub struct ValueRanges {
    /// Its integers modulo the prime, unless nothing is known.
    pub reduced: Option<Range>,
    pub unreduced: Option<Range>,
}

#[derive(Default)]
pub struct Details {
    pub unreduced: FxHashMap<Reference, Option<Range>>,
    pub values: FxHashMap<Value, ValueRanges>,
    /// S-expressions over terms, which [`Self::named`] ties to the signals.
    pub formulas: Vec<String>,
    pub named: Vec<(TermId, Reference)>,
}

impl Details {
    pub fn new(
        terms: &Terms,
        solver: &Solver<'_>,
        history: Vec<(Value, TermId)>,
        wanted: Wanted,
    ) -> Self {
        let mut details = Self::default();
        let signals = || {
            terms
                .signals
                .iter()
                .filter_map(|(reference, signal)| Some((signal.as_ref()?.term, reference)))
        };
        let unreduced = if wanted.unreduced { unreduced(terms, solver) } else { PrimaryMap::new() };
        if wanted.unreduced {
            details.unreduced = signals().map(|(term, it)| (it, unreduced[term].clone())).collect();
        }
        let join = |a: Option<Range>, b: Option<Range>| Some(a?.hull(b?));
        for (value, term) in history {
            let mut reduced =
                solver.modular(term).map(|it| solver.unwrapped(it).unwrap_or(it.clone()));
            let mut unreduced = unreduced.get(term).cloned().flatten();
            if let Some(old) = details.values.remove(&value) {
                (reduced, unreduced) = (join(reduced, old.reduced), join(unreduced, old.unreduced));
            }
            details.values.insert(value, ValueRanges { reduced, unreduced });
        }
        if wanted.formulas {
            let used;
            (details.formulas, used) = formulas(terms, solver);
            details.named = signals()
                .filter(|&(term, _)| used.contains(term) && terms.value(term).is_none())
                .collect();
        }
        details
    }
}

/// The range of each term if sums and products were taken in the integers.
fn unreduced(terms: &Terms, solver: &Solver<'_>) -> PrimaryMap<TermId, Option<Range>> {
    let mut ranges = PrimaryMap::<TermId, Option<Range>>::new();
    for (term, &kind) in terms.all.iter() {
        let both = |pair: [TermId; 2]| ranges[pair[0]].as_ref().zip(ranges[pair[1]].as_ref());
        let range = match kind {
            Term::Apply { op: ScalarOp::Add, operands, .. } => {
                both(operands).map(|(a, b)| sum(a, 1, b))
            }
            Term::Apply { op: ScalarOp::Sub, operands, .. } => {
                both(operands).map(|(a, b)| sum(a, -1, b))
            }
            Term::Apply { op: ScalarOp::Mul, operands, .. } => {
                both(operands).map(|(a, b)| a.times(b))
            }
            Term::Select { condition, arms: arms @ [first, second], .. } => {
                match solver.range(condition) {
                    RangeId::ONE => ranges[first].clone(),
                    RangeId::ZERO => ranges[second].clone(),
                    _ => both(arms).map(|(a, b)| a.clone().hull(b.clone())),
                }
            }
            _ => Some(
                solver
                    .modular(term)
                    .filter(|it| solver.unwrapped(it).is_none())
                    .cloned()
                    .unwrap_or_else(|| solver.unsigned(term)),
            ),
        };
        ranges.push(range.filter(|it| it.low.bit_len().max(it.high.bit_len()) <= MOST_BITS));
    }
    ranges
}

/// The facts, after the definitions of the terms that they use, and those terms.
fn formulas(terms: &Terms, solver: &Solver<'_>) -> (Vec<String>, EntitySet<TermId>) {
    let mut used = EntitySet::new();
    let name =
        |term| terms.value(term).map_or_else(|| format!("{term}"), |value| value.to_string());
    let mut lines = Vec::new();
    for &fact in terms.facts.iter().rev() {
        lines.push(match fact {
            Fact::Equal(sides @ [a, b]) => {
                used.extend(sides);
                format!("(= {} {})", name(a), name(b))
            }
            Fact::Within(term, range) => {
                used.insert(term);
                let Range { low, high } = &solver.integers[range];
                format!("(within {} {low} {high})", name(term))
            }
        });
    }
    for (term, kind) in terms.all.iter().rev() {
        let operation = match kind {
            _ if !used.contains(term) => continue,
            Term::Apply { op: ScalarOp::Int(op, width), .. } => {
                format!("i{}.{op:?}", u32::from(*width))
            }
            Term::Apply { op, .. } => format!("{op:?}"),
            Term::Select { .. } => "ite".into(),
            Term::Constant(_) | Term::Unknown(_) => continue,
        };
        let mut line = format!("(= {term} ({}", operation.to_lowercase());
        terms.operands(term).for_each(|operand| _ = write!(line, " {}", name(operand)));
        used.extend(terms.operands(term));
        lines.push(line + "))");
    }
    lines.reverse();
    (lines, used)
}
