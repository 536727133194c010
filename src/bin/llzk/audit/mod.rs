//! `llzk audit`: running the audit and reporting its verdict.

mod json;
mod text;

use std::path::Path;

use llzk::witness::{Checks, Inputs, Runner};
use llzk::{Build, BuildOptions, output};
use llzk_audit::{Condition, ConditionKind, Options, Verdict};
use llzk_ir::{Report, Sources};
use llzk_r1cs::OptLevel;
use llzk_runtime::Keep;

use crate::progress::Progress;
use crate::{arguments, compile, stem, terminal};

pub fn run(arguments: arguments::Audit) -> Result<(), Report> {
    let options = BuildOptions { level: OptLevel::O0, ..arguments.reading.into() };
    llzk::input::require_one_reader(
        [&*arguments.source].into_iter().chain(arguments.inputs.as_deref()),
    )?;
    let mut built = compile(&arguments.source, &options)?;
    if let Some(path) = &arguments.emit_smt {
        output::write(path, |out| llzk_audit::write_smt(&built.system, arguments.smt_logic, out))?;
    }
    let inputs = arguments.inputs.map(|path| valid_inputs(&mut built, &path)).transpose()?;
    // Witnesses that the audit made up are nobody's secret.
    let shows_values = inputs.is_none() || arguments.values.are_shown();
    let (time_limit, assumed) = (arguments.time_limit, arguments.assume);
    let options = Options { time_limit, inputs, assumed, ..Options::default() };
    let verdict = Progress::during("auditing", |_| built.audit(&options));
    if let (Verdict::Unsafe(evidence), Some(folder)) = (&verdict, &arguments.output) {
        built.write_evidence(evidence, folder, stem(&arguments.source))?;
    }

    let sources = built.sources();
    let printed = match arguments.json {
        true => format!("{:#}\n", json::verdict(&verdict, sources)),
        false => text::summary(&verdict, sources),
    };
    terminal::print_beside(arguments.emit_smt.as_deref(), printed)?;
    match verdict {
        Verdict::Safe { .. } => Ok(()),
        Verdict::Unsafe(evidence) => Err(text::explain(&evidence, shows_values, sources)),
        Verdict::Unknown(doubt) => Err(text::list(&doubt, sources)),
    }
}

/// Inputs that the witness code accepts. Only main's outputs are kept, which needs little memory.
fn valid_inputs(built: &mut Build, path: &Path) -> Result<Inputs, Report> {
    let program = built.program();
    let inputs = llzk::read_inputs(&program, path)?;
    let mut refusal = None;
    Runner::new(&program, Checks::On).run_each(&[&inputs], Keep::Outputs, |outcome, _| {
        refusal = outcome.err();
    });
    refusal.map_or(Ok(inputs), |failure| Err(llzk::witness::locate(&failure).into()))
}

/// What `--assume` takes for a condition.
fn assumption(condition: &Condition, sources: &Sources) -> String {
    match sources.file_of(condition.span) {
        Some(file) if condition.kind != ConditionKind::TemplateIsSafe => {
            format!("{}:{}", file.name, file.line_column(condition.span).line)
        }
        _ => condition.template.clone(),
    }
}
