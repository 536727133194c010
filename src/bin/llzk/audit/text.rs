//! A verdict in words.

use std::path::Path;

use llzk_audit::{Assumption, Condition, ConditionKind, Difference, Doubt, Evidence, Verdict};
use llzk_ir::{Diagnostic, Report, Sources, Span};

use super::assumption;
use crate::values::Values;

/// More signals or conditions than this are counted and not listed.
const MOST_LISTED: usize = 10;

pub fn summary(verdict: &Verdict, sources: &Sources) -> String {
    let headline = match verdict {
        Verdict::Safe { .. } => {
            "safe: the inputs determine every output, no choice of the prover's helps to pass a \
             check, and the constraints imply every assertion"
        }
        Verdict::Unsafe(evidence) if matches!(**evidence, Evidence::Forgery { .. }) => {
            "unsafe: a witness satisfies the constraints for inputs that the witness code refuses"
        }
        Verdict::Unsafe(_) => "unsafe: two witnesses have the same inputs and different outputs",
        Verdict::Unknown(_) => "unknown: neither a proof nor a forgery was found",
    };
    let assumed = verdict.rests_on().iter().map(|it| match it.kind {
        ConditionKind::TemplateIsSafe => format!("assuming that {}\n", wording(it)),
        _ => format!("assuming that {}, at {}\n", wording(it), assumption(it, sources)),
    });
    format!("{headline}\n{}", String::from_iter(assumed))
}

/// The assumptions that the verdict did not need.
pub fn idle(assumed: &[Assumption], verdict: &Verdict, sources: &Sources) -> String {
    let is_used = |it: &Assumption| verdict.rests_on().iter().any(|used| it.covers(used, sources));
    let unused = assumed.iter().filter(|it| !is_used(it));
    unused.map(|it| format!("`--assume {it}` names no condition of this circuit\n")).collect()
}

/// Where the evidence is, or how to get it.
pub fn pointer(evidence: &Evidence, folder: Option<&Path>) -> String {
    let files = match evidence {
        Evidence::TwoWitnesses { .. } => "first.wtns and second.wtns, which `llzk check` accepts",
        Evidence::Forgery { .. } => {
            "forged.wtns, which `llzk check` accepts, and its inputs as forged.json"
        }
    };
    match folder {
        Some(folder) => format!("{} has {files}\n", folder.display()),
        None => format!("`-o DIR` writes {files}\n"),
    }
}

fn wording(Condition { kind, template, .. }: &Condition) -> String {
    match kind {
        ConditionKind::DivisorIsNonzero => format!("a divisor in `{template}` is not zero"),
        ConditionKind::AssertionHolds => format!("an assertion in `{template}` holds"),
        ConditionKind::TemplateIsSafe => format!("`{template}` is safe"),
    }
}

pub fn explain(evidence: &Evidence, shows_values: bool, sources: &Sources) -> Report {
    match evidence {
        Evidence::TwoWitnesses { free, output, .. } => {
            let values =
                |Difference { signal, values: [first, second] }: &Difference| match shows_values {
                    true => format!("`{}` can be {first} or {second}", signal.name),
                    false => format!("`{}` can have two values", signal.name),
                };
            let advice = if shows_values { "" } else { Values::ADVICE };
            let message = format!("for the same inputs, {}{advice}", values(free));
            let mut error = Diagnostic::error(free.signal.span, message);
            if output.signal.name != free.signal.name {
                error = error.note(output.signal.span, format!("so the output {}", values(output)));
            }
            Report::new([error], sources)
        }
        Evidence::Forgery { refusal, free, .. } => {
            let cause = free.iter().map(|free| {
                let message =
                    format!("a prover can give `{}` another value than this computes", free.name);
                Diagnostic::error(free.span, message).locate(sources)
            });
            let refusal =
                llzk::witness::locate(refusal).between("only an honest prover stops here, ", "");
            Report(cause.chain([refusal]).collect())
        }
    }
}

pub fn list(doubt: &Doubt, sources: &Sources) -> Report {
    if doubt.is_too_large {
        return Report::message("with every signal kept, the circuit is past a limit");
    }
    let conditions = doubt.conditions.as_deref().unwrap_or_default();
    let mut message = match (&doubt.conditions, conditions.len()) {
        (None, _) => "signals of main's own are in doubt".to_owned(),
        (_, 1) => "the circuit is proved safe only under 1 condition".to_owned(),
        (_, count) => format!("the circuit is proved safe only under {count} conditions"),
    };
    if conditions.len().max(doubt.signals.len()) > MOST_LISTED {
        message += "; `--json` lists everything";
    }
    let signals = doubt.signals.iter().take(MOST_LISTED).map(|it| {
        let why = if it.is_polynomial { ": no constraint states what computes it" } else { "" };
        (it.signal.span, format!("`{}` is not proved to be determined{why}", it.signal.name))
    });
    let conditions = conditions.iter().take(MOST_LISTED).map(|it| {
        let risk = match it.kind {
            ConditionKind::AssertionHolds => ", which a prover can skip unless it is a constraint",
            _ => "",
        };
        let (wording, assumption) = (wording(it), assumption(it, sources));
        (
            it.span,
            format!("that {wording}{risk}; if you know that it is so, `--assume {assumption}`"),
        )
    });
    let advice = [
        doubt.lacks_input.then_some("to search for a forgery, give a valid input with `--inputs`"),
        doubt.is_out_of_time.then_some("`--time-limit` stopped the audit early"),
    ];
    let advice = advice.into_iter().flatten().map(|it| (Span::UNKNOWN, it.to_owned()));
    let notes = signals.chain(conditions).chain(advice);
    let error = Diagnostic::error(Span::UNKNOWN, message);
    Report::new([notes.fold(error, |error, (span, note)| error.note(span, note))], sources)
}
