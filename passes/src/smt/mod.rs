//! The way to SMT solvers. The encoding is that of [`llzk_smt::encode`].
//!
//! It starts from the evaluator's graphs, so it takes any circuit that `llzk build` takes, and leaves
//! no branch. [`FlattenBranches`] is for the modules of other tools, which do.

mod branches;

use llzk_dialects::func::Func;
use llzk_dialects::{llzk, smt};
use llzk_eval::Options;
use llzk_ir::{Diagnostic, OpId, OpView, UniqueNames, Verdict};
use llzk_smt::encode::{Encoder, Question, Reduction};

pub use self::branches::FlattenBranches;
use crate::lower::separate_products;
use crate::r1cs::mains;
use crate::support::fold::Folder;
use crate::{Context, choice, pass};

choice! {
    /// What the solver is asked.
    Ask { OutputsDiffer = "outputs-differ", Solvable = "solvable", }
}

pass! {
    /// Replaces the circuit by an `smt.solver` that asks a question about it.
    ///
    /// The symbols are those of `llzk-to-smt-no-cf`, and main's inputs under their own names.
    /// Upstream has no such pass.
    ToSmt = "llzk-to-smt" {
        /// `outputs-differ` is `unsat` if the constraints allow only the computed outputs.
        ask "ask": Ask = Ask::OutputsDiffer,
        /// The field of `!felt.type`s that name none.
        field "field": String = String::new(),
        /// Whether to encode witness functions with loops too, by unrolling them.
        unroll "unroll": bool = false,
    }
    run: |&ToSmt { ask, ref field, unroll }, context| {
        let question = Some(if ask == Ask::Solvable { Question::Solvable } else { Question::OutputsDiffer });
        lower(Lowering { field, unroll, reduction: Reduction::Lazy, question }, context).map_err(|it| vec![it])
    }
}

pass! {
    /// Replaces the circuit by `@smt_Main`, a function of its inputs that asserts it over integers.
    ///
    /// For a signal `x`, the constraints bind the symbol `x_c`, and the witness code defines `x_w`.
    /// Without `llzk.main`, each struct outside a template gets such a function. A value is reduced
    /// modulo the prime only where its range does not make that needless.
    ToSmtFunctions = "llzk-to-smt-no-cf" {
        /// The field of `!felt.type`s that name none.
        field "field": String = String::new(),
        /// Whether to encode witness functions with loops too, by unrolling them.
        unroll "unroll": bool = false,
    }
    run: |it, context| functions(&it.field, it.unroll, Reduction::Lazy, context)
}

pass! {
    /// The same as `llzk-to-smt-no-cf`, but reduces the result of every operation.
    ToSmtFunctionsNaively = "llzk-to-smt-no-cf-naive" {
        /// The field of `!felt.type`s that name none.
        field "field": String = String::new(),
        /// Whether to encode witness functions with loops too, by unrolling them.
        unroll "unroll": bool = false,
    }
    run: |it, context| functions(&it.field, it.unroll, Reduction::Eager, context)
}

struct Lowering<'a> {
    field: &'a str,
    unroll: bool,
    reduction: Reduction,
    question: Option<Question>,
}

fn functions(
    field: &str,
    unroll: bool,
    reduction: Reduction,
    context: &mut Context<'_>,
) -> crate::Outcome {
    lower(Lowering { field, unroll, reduction, question: None }, context).map_err(|it| vec![it])
}

fn lower(how: Lowering<'_>, context: &mut Context<'_>) -> Verdict {
    let (ir, module) = (&mut *context.ir, context.module);
    let span = ir.span(module.id());
    separate_products(ir, module.id())?;
    let field = (!how.field.is_empty()).then(|| {
        let name = ir.name(how.field);
        let field = Folder::new(ir, module).named_field(name);
        field.ok_or_else(|| Diagnostic::error(span, format!("unknown field `{}`", how.field)))
    });
    let (field, mains) = (field.transpose()?, mains(ir, module));
    if mains.is_empty() || mains.len() > 1 && how.question.is_some() {
        return Err(Diagnostic::error(span, "the module needs `llzk.main` to say what to lower"));
    }

    let stays = |&op: &OpId| ir.is::<Func>(op) || ir.is::<smt::Solver>(op);
    let (kept, replaced): (Vec<OpId>, Vec<OpId>) = ir.children(module.id()).partition(stays);
    let mut names = UniqueNames::default();
    kept.iter().filter_map(|&op| ir.symbol_name(op)).for_each(|name| names.reserve(&ir[name]));
    for main in mains {
        let options =
            Options { main: Some(main), field, limits: context.limits, unrolls_hints: how.unroll };
        let mut circuit = llzk_eval::elaborate(ir, module, &options)?;
        context.warnings.append(&mut circuit.warnings);
        let main = &circuit.instances[circuit.main];
        if how.question == Some(Question::OutputsDiffer) && main.outputs.is_empty() {
            let why = "main has no outputs to differ; try `ask=solvable`, or `llzk audit`";
            return Err(Diagnostic::error(main.span, why));
        }
        let mut encoder = Encoder::new(ir, &circuit, how.reduction, module.block(ir), &mut names);
        match how.question {
            Some(question) => encoder.solver(question),
            None => encoder.main_function(),
        }
        context.warnings.extend(encoder.warnings());
    }
    replaced.into_iter().for_each(|op| ir.detach(op));
    ir.set_discardable_attr(module.id(), llzk::MAIN, None);
    Ok(())
}
