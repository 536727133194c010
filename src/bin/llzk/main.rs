//! `llzk`: builds circuits, computes witnesses and checks them.

mod arguments;
mod audit;
#[path = "../../backend.rs"]
mod backend;
mod progress;
#[path = "../../terminal.rs"]
mod terminal;
#[path = "../../values.rs"]
mod values;

use std::path::Path;
use std::process::ExitCode;

use arguments::Command;
use indicatif::HumanCount;
use llzk::ir::Report;
use llzk::r1cs::Counts;
use llzk::witness::{Checks, Program, Runner};
use llzk::{Build, BuildOptions, Source};
use progress::Progress;

fn main() -> ExitCode {
    let command: Command = terminal::arguments();
    terminal::run(|| match command.values() {
        Some(values) => run(command).map_err(|report| values.word_all(report)),
        None => run(command),
    })
}

fn run(command: Command) -> Result<(), Report> {
    match command {
        Command::Build(arguments) => build(arguments),
        Command::Witness(arguments) => witness(arguments),
        Command::Check(arguments) => check(&arguments),
        Command::Profile(arguments) => profile(arguments),
        Command::Audit(arguments) => audit::run(arguments),
    }
}

fn compile(source: &Path, options: &BuildOptions) -> Result<Build, Report> {
    let built =
        Progress::during("compiling", |_| llzk::build(Source::load(source, options)?, options))?;
    terminal::show(&built.warnings);
    Ok(built)
}

fn build(arguments: arguments::Build) -> Result<(), Report> {
    let mut built = compile(&arguments.source, &arguments.compile.into())?;
    let (counts, stem) = (built.system.counts, arguments.source.file_stem().unwrap_or_default());
    Progress::during("writing constraints", |progress| {
        built.write_files(&arguments.output, stem, arguments.sym, |rows| {
            progress.reach(rows, counts.constraints.into())
        })
    })?;
    // The process is about to end, and freeing a large circuit takes noticeable time.
    std::mem::forget(built);
    let suffixes = if arguments.sym { "r1cs,wgen,abi.json,sym" } else { "r1cs,wgen,abi.json" };
    terminal::print(format!(
        "{}\nwrote {}.{{{suffixes}}}\n",
        summary(counts),
        arguments.output.join(stem).display()
    ))
}

fn summary(counts: Counts) -> String {
    let counted = |count: u32, noun| {
        format!("{} {noun}{}", HumanCount(count.into()), if count == 1 { "" } else { "s" })
    };
    format!(
        "{}, {} ({}, {}, {})",
        counted(counts.constraints, "constraint"),
        counted(counts.wires, "wire"),
        counted(counts.public_outputs, "public output"),
        counted(counts.public_inputs, "public input"),
        counted(counts.private_inputs, "private input"),
    )
}

fn load_program(path: &Path, options: &BuildOptions) -> Result<Program, Report> {
    match path.extension() {
        Some(extension) if extension == "wgen" => llzk::read_program(path),
        _ => Ok(compile(path, options)?.program()),
    }
}

fn witness(arguments: arguments::Witness) -> Result<(), Report> {
    arguments.backend.check()?;
    let options = arguments.compile.into();
    let mut program = load_program(&arguments.program, &options)?;
    program.raise_limits(options.limits);
    let program = arguments.backend.prepare(program)?;
    let Some(inputs) = arguments.inputs else {
        return batch(&program, &arguments.batch.unwrap_or_default(), arguments.output.as_deref());
    };
    let inputs = llzk::read_inputs(&program, &inputs)?;
    let mut runner = Runner::new(&program, Checks::On);
    let outcome = Progress::during("computing the witness", |_| runner.run(&inputs));
    terminal::log(&runner.take_log());
    let witness = outcome?;
    if let Some(path) = &arguments.output {
        llzk::write_witness(&witness, path)?;
    }
    terminal::print(format!("{:#}\n", program.outputs(&witness)))
}

fn batch(program: &Program, inputs: &Path, folder: Option<&Path>) -> Result<(), Report> {
    let outcomes = Progress::during("computing witnesses", |progress| {
        llzk::batch::run(program, inputs, folder, |total| progress.advance(total))
    })?;
    let (lines, mut printed, mut errors) = (outcomes.len(), String::new(), Vec::new());
    for outcome in outcomes {
        terminal::log(&outcome.log);
        match outcome.outputs {
            Ok(outputs) => {
                printed +=
                    &format!("{}\n", serde_json::json!({"line": outcome.line, "outputs": outputs}))
            }
            Err(error) => errors.push(error),
        }
    }
    terminal::print(printed)?;
    if errors.is_empty() {
        return Ok(());
    }
    errors.extend(
        Report::message(format_args!("{} of {lines} inputs have no witness", errors.len())).0,
    );
    Err(Report(errors))
}

fn profile(arguments: arguments::Profile) -> Result<(), Report> {
    let built = compile(&arguments.source, &arguments.compile.into())?;
    let (profile, counts) = (built.profile(), built.system.counts);
    if let Some(path) = &arguments.output {
        llzk::output::write(path, |out| profile.write_flame_graph(out))?;
    }
    let mut table = format!(
        "{}\n\n{:>13} {:>6} {:>13} {:>11}  component\n",
        summary(counts),
        "own",
        "",
        "with children",
        "copies"
    );
    for cost in profile.costs().into_iter().take(arguments.top) {
        let share = 100.0 * cost.own as f64 / f64::from(counts.constraints);
        let [own, total, copies] =
            [cost.own, cost.total, cost.copies].map(|count| HumanCount(count).to_string());
        table += &format!(
            "{own:>13} {share:>5.1}% {total:>13} {copies:>11}  {}\n",
            cost.name.escape_debug()
        );
    }
    terminal::print(table)
}

fn check(arguments: &arguments::Check) -> Result<(), Report> {
    let counts = Progress::during("checking constraints", |progress| {
        llzk::check(&arguments.r1cs, &llzk::read_witness(&arguments.wtns)?, |rows, total| {
            progress.reach(rows, total)
        })
    })?;
    terminal::print(format!("{}\nthe witness satisfies every constraint\n", summary(counts)))
}
