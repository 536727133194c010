//! A verdict as JSON.

use llzk_audit::{Condition, ConditionKind, Difference, Evidence, Named, Verdict};
use llzk_ir::{Sources, Span};
use serde_json::{Value, json};

const VERSION: u32 = 2;

pub fn verdict(verdict: &Verdict, sources: &Sources) -> Value {
    let located = |mut value: Value, span: Span| {
        let file = sources.file_of(span);
        value["file"] = json!(file.map(|file| &file.name));
        value["line"] = json!(file.map(|file| file.line_column(span).line));
        value
    };
    let named = |Named { name, span }: &Named| located(json!({"name": name}), *span);
    let difference = |Difference { signal, values }: &Difference| {
        let mut described = named(signal);
        described["values"] = values.iter().map(|value| value.to_string()).collect();
        described
    };
    let conditions = |all: &[Condition]| -> Value {
        let described = all.iter().map(|it| {
            let kind = match it.kind {
                ConditionKind::DivisorIsNonzero => "divisor",
                ConditionKind::AssertionHolds => "assertion",
                ConditionKind::TemplateIsSafe => "template",
            };
            let assume = super::assumption(it, sources);
            located(json!({"kind": kind, "template": it.template, "assume": assume}), it.span)
        });
        described.collect()
    };
    match verdict {
        Verdict::Safe { rests_on } => {
            json!({"version": VERSION, "verdict": "safe", "assumed": conditions(rests_on)})
        }
        Verdict::Unsafe(evidence) => match &**evidence {
            Evidence::TwoWitnesses { free, output, .. } => json!({
                "version": VERSION, "verdict": "unsafe", "evidence": "two witnesses",
                "free": difference(free), "output": difference(output),
            }),
            Evidence::Forgery { refusal, free, .. } => json!({
                "version": VERSION, "verdict": "unsafe", "evidence": "forgery",
                "free": free.as_ref().map(named),
                "refusal": {
                    "name": refusal.component,
                    "message": refusal.cause.to_string(),
                    "file": refusal.place.as_ref().map(|place| &place.file),
                    "line": refusal.place.as_ref().map(|place| place.line),
                },
            }),
        },
        Verdict::Unknown(doubt) => json!({
            "version": VERSION, "verdict": "unknown",
            "reason": if doubt.is_too_large { "too large" } else { "undecided" },
            "signals": Value::from_iter(doubt.signals.iter().map(|it| named(&it.signal))),
            "conditions": doubt.conditions.as_deref().map(conditions),
            "assumed": conditions(&doubt.rests_on),
            "lacks_input": doubt.lacks_input,
            "out_of_time": doubt.is_out_of_time,
        }),
    }
}
