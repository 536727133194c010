//! The process that compiles for the language server. It sends each kind of finding as soon as it
//! has it, since the next edit may end it.

mod facts;

use std::io::{self, BufRead, Write};
use std::path::Path;

use llzk_eval::Circuit;
use llzk_ir::{Ir, Located, Report, SourceFile, Sources, Span, stack};
use llzk_lint::Survey;
use llzk_lsp::job::{Finding, Job, Place, Problem, Statement, Task};

use self::facts::Costs;
use crate::build::evaluate;
use crate::{BuildOptions, Profile, Source};

/// Does the job on standard input. It ends the process if that closes, as the server has then gone.
pub fn compile_for_editor(options: BuildOptions) -> Result<(), Report> {
    let line = io::stdin().lock().lines().next().transpose().map_err(Report::message)?;
    let Job { file, task, unsaved } =
        serde_json::from_str(&line.unwrap_or_default()).map_err(Report::message)?;
    let watch = || {
        _ = io::copy(&mut io::stdin(), &mut io::sink());
        std::process::exit(0)
    };
    std::thread::Builder::new().spawn(watch).map_err(Report::message)?;
    if let Err(Report(errors)) = work(&file, task, &BuildOptions { unsaved, ..options }) {
        send(&Finding::Errors(errors.iter().map(problem).collect()));
    }
    send(&Finding::Done);
    Ok(())
}

fn send(finding: &Finding) {
    let line = serde_json::to_string(finding).expect("its paths were text") + "\n";
    // If the server has gone, this process is about to end.
    _ = io::stdout().lock().write_all(line.as_bytes());
}

fn work(file: &Path, task: Task, options: &BuildOptions) -> Result<(), Report> {
    let text = options
        .unsaved
        .get(file)
        .map_or_else(|| crate::read_file(file), |it| Ok(it.clone().into()))?;
    let source = match &task {
        Task::CheckCircom { within, trials } => {
            return check_library(
                file,
                &String::from_utf8_lossy(&text),
                within.as_deref(),
                trials,
                options,
            );
        }
        Task::BuildCircom => Source::from_circom(file, text, options)?,
        Task::BuildLlzk | Task::CheckLlzk => {
            Source::from_llzk(&file.to_string_lossy(), text, options)?
        }
    };
    send(&Finding::Errors(Vec::new()));
    if matches!(task, Task::CheckLlzk) {
        return Ok(());
    }
    let (circuit, sources) = &evaluate(source, options)?;
    std::thread::scope(|scope| {
        let thread = stack::spawn(scope, || send_warnings_and_ranges(circuit, sources, options));
        let thread = thread.map_err(Report::message)?;
        let mut costs = Costs::default();
        let outcome = add_costs(&mut costs, circuit, sources, options);
        let outcome = outcome.map(|()| send(&Finding::Costs(costs.facts())));
        thread.join();
        outcome
    })
}

fn send_warnings_and_ranges(circuit: &Circuit, sources: &Sources, options: &BuildOptions) {
    let system = llzk_lint::lower(circuit, options.limits);
    let warnings =
        Survey::new(circuit, system.as_ref(), sources).judge().warnings(circuit, sources);
    send(&Finding::Warnings(warnings.into_iter().map(|it| problem(&it.locate(sources))).collect()));
    if let Some(system) = system {
        send(&Finding::Ranges(facts::ranges(circuit, &system, sources)));
    }
}

fn add_costs(
    costs: &mut Costs,
    circuit: &Circuit,
    sources: &Sources,
    options: &BuildOptions,
) -> Result<(), Report> {
    let system = llzk_r1cs::lower_polynomial(circuit, options.lowering(), options.limits);
    let system = system.map_err(|error| Report::new([error], sources))?;
    costs.add(&Profile::new(circuit, &system), sources);
    Ok(())
}

/// It gives no warnings and no ranges, which depend on what a template's parent proves of its inputs.
fn check_library(
    file: &Path,
    text: &str,
    within: Option<&Path>,
    trials: &[String],
    options: &BuildOptions,
) -> Result<(), Report> {
    let include = within.map(|main| format!("\ninclude \"{}\";", main.display()));
    let mut ir = Ir::default();
    let whole = text.to_owned() + &include.unwrap_or_default();
    let mistakes =
        options.circom(file, &mut ir).map(|it| llzk_circom::check_text(&mut ir, file, whole, &it));
    let Report(mistakes) = Report::new(mistakes.unwrap_or_else(|errors| errors), &ir.sources);
    let mut errors = Vec::from_iter(mistakes.iter().map(problem));
    // What is in other files is for the main file's own build to report.
    errors
        .retain(|it| within.is_none() || it.claim.place.as_ref().is_some_and(|it| it.file == file));
    send(&Finding::Errors(errors));
    if !mistakes.is_empty() || trials.is_empty() {
        return Ok(());
    }
    let (mut errors, mut costs) = (Vec::new(), Costs::default());
    let is_written = |it: &Statement| {
        it.place.as_ref().is_none_or(|it| it.file != file || it.bytes.start < text.len())
    };
    for template in trials {
        let source =
            Source::from_circom(file, format!("{text}\ncomponent main = {template}();"), options);
        let evaluated = source.and_then(|source| evaluate(source, options));
        if let Err(Report(met)) = evaluated
            .and_then(|(circuit, sources)| add_costs(&mut costs, &circuit, &sources, options))
        {
            errors.extend(met.iter().map(problem).filter(|it| is_written(&it.claim)));
            errors.iter_mut().for_each(|error| error.notes.retain(is_written));
            send(&Finding::Errors(errors.clone()));
        }
    }
    send(&Finding::Costs(costs.facts()));
    Ok(())
}

fn problem(located: &Located) -> Problem {
    let statement = |it: &Located| Statement {
        place: it.source().map(|(file, span)| place(file, span)),
        message: it.message.clone(),
    };
    let notes = located.notes().iter().map(statement).collect();
    Problem { name: located.name.map(String::from), claim: statement(located), notes }
}

fn place(file: &SourceFile, span: Span) -> Place {
    Place { file: file.name.clone().into(), bytes: file.bytes(span) }
}
