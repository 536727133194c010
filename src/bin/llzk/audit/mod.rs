//! `llzk audit`: running the audit and reporting its verdict.

mod json;
mod text;

use std::path::Path;

use llzk::witness::{Checks, Inputs, Runner};
use llzk::{Build, BuildOptions};
use llzk_audit::{Condition, ConditionKind, Options, Verdict};
use llzk_ir::{Located, Report, Sources};
use llzk_r1cs::OptLevel;
use llzk_runtime::Keep;

use crate::progress::Progress;
use crate::{arguments, compile, stem, terminal};

pub fn run(arguments: arguments::Audit) -> Result<(), Report> {
    let options = BuildOptions { level: OptLevel::O0, ..arguments.reading.into() };
    let read = [&*arguments.source].into_iter().chain(arguments.inputs.as_deref());
    llzk::input::require_one_reader(read.clone())?;
    llzk::input::require_spared(arguments.emit_smt.as_deref(), read)?;
    let mut built = compile(&arguments.source, &options)?;
    if let Some(path) = &arguments.emit_smt {
        let script = llzk_audit::smt_question(&built.system, arguments.smt_logic);
        terminal::write_output(
            path,
            script.map_err(|error| Report::message(error.message))?.as_bytes(),
        )?;
    }
    let given = arguments.inputs.map(|path| Given::read(&mut built, &path)).transpose()?;
    let (inputs, refusal) = given.map(|given| (given.inputs, given.refusal)).unzip();
    // Witnesses that the audit made up are nobody's secret.
    let shows_values = inputs.is_none() || arguments.values.are_shown();
    let (time_limit, assumed) = (arguments.time_limit, arguments.assume);
    let options = Options { time_limit, inputs, assumed, ..Options::default() };
    let verdict = Progress::during("auditing", |_| built.audit(&options));
    match (&verdict, &arguments.output, refusal.flatten()) {
        (Verdict::Unsafe(evidence), Some(folder), _) => {
            built.write_evidence(evidence, folder, stem(&arguments.source))?
        }
        (Verdict::Unsafe(_), ..) | (.., None) => {}
        (.., Some(refusal)) => return Err(refusal.into()),
    }

    let sources = built.sources();
    let printed = match &verdict {
        _ if arguments.json => format!("{:#}\n", json::verdict(&verdict, sources)),
        Verdict::Unsafe(evidence) => {
            text::summary(&verdict, sources) + &text::pointer(evidence, arguments.output.as_deref())
        }
        _ => text::summary(&verdict, sources) + &text::idle(&options.assumed, &verdict, sources),
    };
    terminal::print_beside(arguments.emit_smt.as_deref(), printed)?;
    match verdict {
        Verdict::Safe { .. } => Ok(()),
        Verdict::Unsafe(evidence) => Err(text::explain(&evidence, shows_values, sources)),
        Verdict::Unknown(doubt) => Err(text::list(&doubt, sources)),
    }
}

struct Given {
    inputs: Inputs,
    /// Refused inputs are an error, unless they lead to a forgery.
    refusal: Option<Located>,
}

impl Given {
    fn read(built: &mut Build, path: &Path) -> Result<Self, Report> {
        let program = built.program();
        let (inputs, mut refusal) = (llzk::read_inputs(&program, path)?, None);
        Runner::new(&program, Checks::On).run_each(&[&inputs], Keep::Outputs, |outcome, _| {
            let failure = outcome.err().map(|failure| llzk::witness::locate(&failure));
            refusal = failure.map(|it| it.between("the witness code refuses `--inputs`, ", ""));
        });
        Ok(Self { inputs, refusal })
    }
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
