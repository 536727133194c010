//! `llzk audit`: running the audit and reporting its verdict.

use std::path::Path;

use llzk::witness::{Checks, Inputs, Program, Runner};
use llzk::{Build, BuildOptions, output};
use llzk_audit::{Counterexample, Difference, Doubt, Named, Options, Verdict};
use llzk_ir::field::Felt;
use llzk_ir::{Diagnostic, Report, Sources, Span};
use llzk_r1cs::OptLevel;
use serde_json::{Value, json};

use crate::progress::Progress;
use crate::values::Values;
use crate::{arguments, compile, stem, terminal};

/// More undecided signals or components than this are counted and not listed, except in JSON.
const MOST_LISTED: usize = 10;

pub fn run(arguments: arguments::Audit) -> Result<(), Report> {
    let options = BuildOptions { level: OptLevel::O0, ..arguments.reading.into() };
    llzk::input::require_one_reader(
        [&*arguments.source].into_iter().chain(arguments.inputs.as_deref()),
    )?;
    let mut built = compile(&arguments.source, &options)?;
    if let Some(path) = &arguments.emit_smt {
        output::write(path, |out| llzk_audit::write_smt(&built.system, arguments.smt_logic, out))?;
    }
    let given = arguments.inputs.map(|path| valid_inputs(&mut built, &path)).transpose()?;
    let (program, inputs) = given.unzip();
    // Witnesses that the audit made up are nobody's secret.
    let are_secret = inputs.is_some() && !arguments.values.are_shown();
    let verdict = Progress::during("auditing", |_| {
        built.audit(program, &Options { time_limit: arguments.time_limit, inputs })
    });
    if let (Verdict::Unsafe(found), Some(folder)) = (&verdict, &arguments.output) {
        built.write_counterexample(found, folder, stem(&arguments.source))?;
    }

    let summary = match &verdict {
        Verdict::Safe => "safe: the inputs determine every output",
        Verdict::Unsafe(_) => "unsafe: two witnesses have the same inputs and different outputs",
        Verdict::Unknown { reason, .. } => match reason {
            Doubt::Undecided => "unknown: neither a proof nor a second witness was found",
            Doubt::NoOutputs => "unknown: the circuit has no outputs",
            Doubt::TooLarge => "unknown: the circuit is too large",
        },
    };
    terminal::print_beside(
        arguments.emit_smt.as_deref(),
        if arguments.json {
            format!("{:#}\n", to_json(&verdict, built.sources()))
        } else {
            format!("{summary}\n")
        },
    )?;
    match verdict {
        Verdict::Safe => Ok(()),
        Verdict::Unsafe(found) if are_secret => {
            let mut error = explain(&found, |_| "have two values".into());
            error.message += Values::ADVICE;
            Err(Report::new([error], built.sources()))
        }
        Verdict::Unsafe(found) => {
            let error = explain(&found, |[first, second]| format!("be {first} or {second}"));
            Err(Report::new([error], built.sources()))
        }
        Verdict::Unknown { reason: Doubt::NoOutputs, .. } => Err(Report::message(
            "the audit asks whether the inputs determine the outputs, so it cannot tell whether a \
             circuit with no outputs accepts inputs that it should refuse",
        )),
        Verdict::Unknown { outputs, components, .. } => {
            Err(Report::new([list_undecided(&outputs, &components)], built.sources()))
        }
    }
}

/// The witness program, and inputs that it accepts.
fn valid_inputs(built: &mut Build, path: &Path) -> Result<(Program, Inputs), Report> {
    let program = built.program();
    let inputs = llzk::read_inputs(&program, path)?;
    Runner::new(&program, Checks::On)
        .run(&inputs)
        .map_err(|failure| llzk::witness::locate(&failure))?;
    Ok((program, inputs))
}

fn explain(
    Counterexample { free, output, .. }: &Counterexample,
    describe: impl Fn([Felt; 2]) -> String,
) -> Diagnostic {
    let values = |Difference { signal, values }: &Difference| {
        format!("`{}` can {}", signal.name, describe(*values))
    };
    let error =
        Diagnostic::error(free.signal.span, format!("for the same inputs, {}", values(free)));
    match output.signal.name == free.signal.name {
        true => error,
        false => error.note(output.signal.span, format!("so the output {}", values(output))),
    }
}

fn list_undecided(outputs: &[Named], components: &[Named]) -> Diagnostic {
    let message = format!(
        "{} of the outputs could not be decided; the search can start from `--inputs`, and stops at `--time-limit`",
        outputs.len()
    );
    let outputs = outputs
        .iter()
        .take(MOST_LISTED)
        .map(|output| (output.span, format!("`{}` is undecided", output.name)));
    let components = components
        .iter()
        .take(MOST_LISTED)
        .map(|it| (it.span, format!("the inputs of `{}` may not determine its outputs", it.name)));
    outputs
        .chain(components)
        .fold(Diagnostic::error(Span::UNKNOWN, message), |error, (span, note)| {
            error.note(span, note)
        })
}

fn to_json(verdict: &Verdict, sources: &Sources) -> Value {
    let named = |Named { name, span }: &Named| {
        let file = sources.file_of(*span);
        json!({"name": name, "file": file.map(|file| &file.name), "line": file.map(|file| file.line_column(*span).line)})
    };
    let difference = |Difference { signal, values }: &Difference| {
        let mut described = named(signal);
        described["values"] = values.iter().map(|value| value.to_string()).collect();
        described
    };
    match verdict {
        Verdict::Safe => json!({"version": 1, "verdict": "safe"}),
        Verdict::Unsafe(found) => {
            json!({"version": 1, "verdict": "unsafe", "free": difference(&found.free), "output": difference(&found.output)})
        }
        Verdict::Unknown { reason, outputs, components } => {
            let reason = match reason {
                Doubt::Undecided => "undecided",
                Doubt::NoOutputs => "no outputs",
                Doubt::TooLarge => "too large",
            };
            let [outputs, components]: [Value; 2] =
                [outputs, components].map(|list| list.iter().map(named).collect());
            json!({"version": 1, "verdict": "unknown", "reason": reason, "outputs": outputs, "components": components})
        }
    }
}
