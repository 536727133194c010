//! A verdict in words.

use llzk_audit::{Condition, ConditionKind, Difference, Doubt, Evidence, Verdict};
use llzk_ir::{Diagnostic, Report, Sources, Span};

use super::assumption;
use crate::values::Values;

/// More signals or conditions than this are counted and not listed.
const MOST_LISTED: usize = 10;

pub fn summary(verdict: &Verdict, sources: &Sources) -> String {
    let (headline, rests_on) = match verdict {
        Verdict::Safe { rests_on } => (
            "safe: the inputs determine every output, no choice of the prover's helps to pass a \
             check, and the constraints imply every assertion",
            &rests_on[..],
        ),
        Verdict::Unsafe(evidence) => match **evidence {
            Evidence::TwoWitnesses { .. } => {
                ("unsafe: two witnesses have the same inputs and different outputs", &[][..])
            }
            Evidence::Forgery { .. } => (
                "unsafe: a witness satisfies the constraints for inputs that the witness code refuses",
                &[][..],
            ),
        },
        Verdict::Unknown(doubt) => {
            ("unknown: neither a proof nor a forgery was found", &doubt.rests_on[..])
        }
    };
    let assumed = rests_on
        .iter()
        .map(|it| format!("assuming that {} ({})\n", wording(it), assumption(it, sources)));
    format!("{headline}\n{}", String::from_iter(assumed))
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
            let mut refusal = llzk::witness::locate(refusal);
            refusal.message.insert_str(0, "only an honest prover stops here, ");
            Report(cause.chain([refusal]).collect())
        }
    }
}

pub fn list(doubt: &Doubt, sources: &Sources) -> Report {
    if doubt.is_too_large {
        return Report::message("with every signal kept, the circuit is past a limit");
    }
    let count = doubt.conditions.len();
    let mut message =
        format!("the rest is proved under {count} condition{}", if count == 1 { "" } else { "s" });
    message.extend(
        (count.max(doubt.signals.len()) > MOST_LISTED).then_some("; `--json` lists everything"),
    );
    message.extend(
        doubt
            .lacks_input
            .then_some("; the search found no valid input, and `--inputs` gives it one"),
    );
    message.extend(doubt.is_out_of_time.then_some("; `--time-limit` stopped the audit early"));
    let signals = doubt.signals.iter().take(MOST_LISTED);
    let signals =
        signals.map(|it| (it.span, format!("`{}` is not proved to be determined", it.name)));
    let conditions =
        doubt.conditions.iter().take(MOST_LISTED).map(|it| {
            (it.span, format!("if {}: `--assume {}`", wording(it), assumption(it, sources)))
        });
    let error = Diagnostic::error(Span::UNKNOWN, message);
    Report::new(
        [signals.chain(conditions).fold(error, |error, (span, note)| error.note(span, note))],
        sources,
    )
}
