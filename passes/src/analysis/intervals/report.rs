//! The text of the report, in upstream's format.

use std::fmt::Write;

use dashu_int::IBig;
use llzk_dialects::function::FuncDef;
use llzk_dialects::scalar::Sort;
use llzk_facts::range::{Integers, Range, RangeId, unsigned};
use llzk_ir::{OpView, Verdict};
use rustc_hash::FxHashMap;

use super::details::Wanted;
use super::parts::Part;
use super::shapes::ScopeId;
use super::summary::{Analysis, Summary};
use crate::analysis::references::{Link, Reference, Selector, Spelling};

/// An interval, by the kind that upstream gives it.
fn interval(integers: &Integers, range: Option<&Range>) -> String {
    let Some(range) = range.filter(|it| it.width() + 1 < integers.prime) else {
        return "Entire".into();
    };
    let [low, high] = [&range.low, &range.high].map(|end| integers.element(end));
    let kind = match [low, high].map(|end| integers.field().is_negative(end)) {
        _ if low == high => return format!("Degenerate({low})"),
        _ if low > high => 'F',
        [false, false] => 'A',
        [true, _] => 'B',
        [false, true] => 'C',
    };
    format!("Type{kind}:[ {low}, {high} ]")
}

fn unreduced(Range { low, high }: &Range) -> String {
    format!("Unreduced:[ {low}, {high} ]")
}

pub struct Report<'a> {
    pub spelling: Spelling<'a>,
    pub wanted: Wanted,
    /// Writing a number in decimal is slow, and most signals have one of a few intervals.
    pub spelt: FxHashMap<RangeId, String>,
    pub spelt_unreduced: FxHashMap<Range, String>,
}

/// A part that is being visited, or one around it.
struct Named {
    /// `None` if the function never mentions it.
    reference: Option<Reference>,
    name_length: usize,
}

impl Report<'_> {
    /// A line for each scalar in a function's arguments and result, each after a line break.
    pub fn signals(
        &mut self,
        analysis: &mut Analysis<'_>,
        function: FuncDef,
        scope: ScopeId,
        summary: &Summary,
        indent: &str,
    ) -> Verdict<String> {
        let ir = analysis.ir;
        let (inputs, results) = ir.signature(function.ty(ir));
        let mut out = String::new();
        for (position, &ty) in inputs.iter().chain(results).enumerate() {
            let mut name = String::new();
            match summary.arguments.get(position) {
                Some(&argument) => self.spelling.selector(&mut name, argument),
                None => name += "%self",
            }
            let root = if summary.result.is_some() {
                Selector::Left(position as u32)
            } else {
                summary.arguments[position]
            };
            let (shape, mut path) = (analysis.shapes.of(ty, scope), Vec::<Named>::new());
            analysis.walk(
                root,
                shape,
                function.id(),
                &mut |analysis, Part { depth, selector, sort }| {
                    path.truncate(depth);
                    let whole = path.last().map(|whole| {
                        name.truncate(whole.name_length);
                        self.spelling.selector(&mut name, selector);
                        whole.reference
                    });
                    let is_mentioned = whole != Some(None);
                    let link = is_mentioned.then(|| Link { whole: whole.flatten(), selector });
                    let reference = link.and_then(|link| summary.references.find(link));
                    path.push(Named { reference, name_length: name.len() });
                    if let Some(sort) = sort {
                        out.extend(["\n", indent, &name, " in "]);
                        self.signal(&mut out, &analysis.integers, summary, reference, sort);
                    }
                },
            )?;
        }
        if self.wanted.formulas && !out.is_empty() {
            _ = write!(out, "\n\n{indent}Solver Constraints {{ ");
            for &(term, reference) in &summary.details.named {
                let mut name = String::new();
                self.spelling.reference(&mut name, &summary.references, reference);
                _ = write!(out, "\n{indent}    (= {term} {name:?})");
            }
            summary
                .details
                .formulas
                .iter()
                .for_each(|formula| _ = write!(out, "\n{indent}    {formula}"));
            out.extend(["\n", indent, "}"]);
        }
        Ok(out)
    }

    fn signal(
        &mut self,
        out: &mut String,
        integers: &Integers,
        summary: &Summary,
        signal: Option<Reference>,
        sort: Sort,
    ) {
        let by_sort = if sort == Sort::BOOL { RangeId::BIT } else { RangeId::ANY };
        let range = signal.and_then(|signal| summary.range(signal)).unwrap_or(by_sort);
        *out +=
            self.spelt.entry(range).or_insert_with(|| interval(integers, Some(&integers[range])));
        if self.wanted.unreduced {
            let all = match sort {
                Sort::Felt => unsigned(integers.field().prime()) - IBig::ONE,
                Sort::Int(width) => width.truncate(u64::MAX).into(),
            };
            let tracked = signal.and_then(|signal| summary.details.unreduced.get(&signal).cloned());
            let tracked = tracked.unwrap_or(Some(Range::new(0, all)));
            if let Some(range) = tracked {
                out.extend([
                    " ( ",
                    self.spelt_unreduced.entry(range).or_insert_with_key(unreduced),
                    " )",
                ]);
            }
        }
    }

    /// A line for each scalar argument and op result of a function, each after a line break.
    pub fn values(
        &mut self,
        analysis: &Analysis<'_>,
        function: FuncDef,
        summary: &Summary,
    ) -> String {
        let (ir, mut out) = (analysis.ir, String::new());
        let arguments = ir.entry(function.body(ir)).map_or(&[][..], |entry| ir.arguments(entry));
        let ops = ir.descendants(function.id());
        for &value in arguments.iter().chain(ops.iter().flat_map(|&op| ir.results(op))) {
            let Some(ranges) = summary.details.values.get(&value) else { continue };
            out.extend(["\n        ", self.spelling.excerpts().value(value)]);
            ir.defining_op(value)
                .into_iter()
                .for_each(|op| out.extend([" [", ir.def(op).name, "]"]));
            out.extend([" in ", &interval(&analysis.integers, ranges.reduced.as_ref())]);
            ranges
                .unreduced
                .iter()
                .for_each(|range| _ = write!(out, " ( unreduced: {} )", unreduced(range)));
        }
        out
    }
}
