//! `llzk-print-interval-analysis`.
//!
//! 1. [`trace`] and [`control`] run a function with its signals unknown. That leaves [`terms`] for
//!    its scalars, and facts from its constraints and assertions. Aggregates live in [`memory`].
//! 2. [`solve`] narrows a range for each term, by the [`rules`] of each operation.
//! 3. A [`summary`] keeps the ranges and the equalities that a caller can see. There is one for each
//!    distinct instance of a struct, and a call states it as facts.
//!
//! Each struct is analysed by itself, for any inputs, even if `llzk build` would refuse it.

mod budget;
mod control;
mod details;
mod memory;
mod parts;
mod report;
mod rules;
mod shapes;
mod solve;
mod summary;
mod terms;
mod trace;

use std::rc::Rc;

use llzk_dialects::function::{COMPUTE, CONSTRAIN};
use llzk_dialects::llzk;
use llzk_dialects::poly::Template;
use llzk_dialects::structs::StructDef;
use llzk_eval::Limits;
use llzk_ir::field::Field;
use llzk_ir::{Diagnostic, Ir, OpId, OpView, Verdict};
use rustc_hash::FxHashMap;

use self::details::Wanted;
use self::report::Report;
use self::shapes::{ScopeId, Shape};
use self::summary::Analysis;
use super::Subject;
use super::references::{Spelling, full_name, name_through};
use crate::support::fold::Folder;
use crate::support::symbols::definitions;
use crate::{Context, Stream, pass};

pass! {
    /// Prints, for each struct, an interval that each of its signals must be in.
    ///
    /// [Analyses](analyses.md#intervals) explains the report.
    PrintIntervals = "llzk-print-interval-analysis" {
        /// Where to print.
        stream "stream": Stream = Stream::Err,
        /// The field, in place of the one that the module names. With neither it is `bn128`.
        field "field": String = String::new(),
        /// In `@compute`, assume what `@constrain` proves of the inputs.
        propagate_input_constraints "propagate-input-constraints": bool = false,
        /// Also print the equations that the intervals follow from.
        print_solver_constraints "print-solver-constraints": bool = false,
        /// Also print the intervals of `@compute`.
        print_compute_intervals "print-compute-intervals": bool = false,
        /// Also print each interval as it would be if sums and products were not reduced.
        print_unreduced_intervals "print-unreduced-intervals": bool = false,
        /// Also print the interval of each scalar argument and result of an op.
        print_ssa_intervals "print-ssa-intervals": bool = false,
        /// Leave out the private members of subcomponents, which are most of a large report.
        public_only "public-only": bool = false,
    }
    run: |options, context| print(options, context).map_err(|error| vec![error])
}

fn field(name: &str, context: &mut Context<'_>) -> Verdict<Field> {
    let (ir, folder) = (&*context.ir, Folder::new(context.ir, context.module));
    let span = ir.span(context.module.id());
    if !name.is_empty() {
        let field =
            ir.find_name(name).and_then(|name| folder.named_field(name)).or(Field::built_in(name));
        return field.ok_or_else(|| Diagnostic::error(span, format!("unknown field {name:?}")));
    }
    Ok(folder.sole_field(ir).unwrap_or_else(|| {
        let message = "the module names no single field, so the intervals are those in `bn128`";
        context.warnings.push(Diagnostic::warning(span, message));
        Field::BN254
    }))
}

fn print(options: &PrintIntervals, context: &mut Context<'_>) -> Verdict {
    let field = field(&options.field, context)?;
    let (target, limits) = (context.target, context.limits);
    let (ir, print) = context.reader();
    let Subject { ref ir, ref symbols, mut warnings } = Subject::new(ir, target);
    let wanted = Wanted {
        unreduced: options.print_unreduced_intervals,
        values: options.print_ssa_intervals,
        formulas: options.print_solver_constraints,
    };
    let mut analysis = Analysis::new(ir, symbols, field, limits, options.public_only);
    let mut report = Report {
        spelling: Spelling::new(ir, symbols, target),
        wanted,
        spelt: Default::default(),
        spelt_unreduced: Default::default(),
    };
    let structs = definitions::<StructDef>(ir, target);
    for (&def, name) in structs.iter().zip(headings(ir, &structs)) {
        let scope = scope_of(def, target, &mut analysis);
        for text in describe(def, &name, scope, options, &mut analysis, &mut report)? {
            print(options.stream, &text);
        }
    }
    warnings.append(&mut analysis.warnings);
    warnings.extend(analysis.budget.exceeded_at.map(|span| {
        let message =
            format!("this is too long to follow, so intervals may be wider; {}", Limits::ADVICE);
        Diagnostic::warning(span, message)
    }));
    drop(report);
    context.warnings.append(&mut warnings);
    Ok(())
}

/// A struct's path, without its template unless that tells it from another.
fn headings(ir: &Ir, structs: &[StructDef]) -> Vec<String> {
    let short = |def: &StructDef| {
        name_through(ir, ir.ancestors(def.id()).filter(|&op| !ir.is::<Template>(op)))
    };
    let mut counts = FxHashMap::<String, u32>::default();
    structs.iter().for_each(|def| *counts.entry(short(def)).or_default() += 1);
    let heading = |def| {
        Some(short(def)).filter(|it| counts[it] == 1).unwrap_or_else(|| full_name(ir, def.id()))
    };
    structs.iter().map(heading).collect()
}

/// The main struct has the template arguments that the module gives it. Any other has none.
fn scope_of(def: StructDef, module: OpId, analysis: &mut Analysis<'_>) -> ScopeId {
    let (ir, shapes) = (analysis.ir, &mut analysis.shapes);
    let outermost = shapes.generic_scope(module);
    let main = llzk::main_type(ir, module).map(|ty| shapes.of(ty, outermost));
    match main.map(|main| &shapes[main]) {
        Some(&Shape::Struct { def: main, scope }) if main == def => scope,
        _ => shapes.generic_scope(def.id()),
    }
}

/// The pieces of the text for one struct.
fn describe(
    def: StructDef,
    name: &str,
    scope: ScopeId,
    options: &PrintIntervals,
    analysis: &mut Analysis<'_>,
    report: &mut Report<'_>,
) -> Verdict<Vec<String>> {
    let (ir, wanted) = (analysis.ir, report.wanted);
    let mut functions = Vec::new();
    if let Some(constrain) = def.function(ir, CONSTRAIN) {
        let constraints = match wanted == Wanted::default() {
            true => analysis.summary(constrain, scope)?,
            false => Rc::new(analysis.study(constrain, scope, None, wanted)?),
        };
        if let Some(compute) = def.function(ir, COMPUTE).filter(|_| options.print_compute_intervals)
        {
            let assumed = options.propagate_input_constraints.then_some(&*constraints);
            functions.push((compute, Rc::new(analysis.study(compute, scope, assumed, wanted)?)));
        }
        functions.push((constrain, constraints));
    }

    let (mut pieces, mut is_empty) = (vec![format!("{name} StructIntervals {{ ")], true);
    for (function, summary) in &functions {
        let indent = if options.print_compute_intervals { "        " } else { "    " };
        let lines = report.signals(analysis, *function, scope, summary, indent)?;
        is_empty &= lines.is_empty();
        if options.print_compute_intervals {
            let end = if lines.is_empty() { "}" } else { "\n    }" };
            pieces.extend([format!("\n    {} {{", &ir[function.name(ir)]), lines, end.into()]);
        } else {
            pieces.push(lines);
        }
    }
    if is_empty {
        pieces.truncate(1);
    }
    pieces.push(if is_empty { "}\n" } else { "\n}\n" }.into());
    if wanted.values {
        pieces.push(format!("{name} SSAIntervals {{"));
        for (function, summary) in &functions {
            let lines = report.values(analysis, *function, summary);
            pieces.push(format!("\n    {} {{{lines}\n    }}", &ir[function.name(ir)]));
        }
        pieces.push("\n}\n".into());
    }
    Ok(pieces)
}
