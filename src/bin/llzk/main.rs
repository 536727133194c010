//! `llzk`: builds circuits, computes witnesses and checks them.

mod arguments;
mod audit;
#[path = "../../backend.rs"]
mod backend;
mod build;
mod certify;
mod lsp;
mod profile;
mod progress;
#[path = "../../summary.rs"]
mod summary;
#[path = "../../terminal.rs"]
mod terminal;
#[path = "../../values.rs"]
mod values;

use std::path::Path;
use std::process::ExitCode;

use arguments::Command;
use llzk::batch::Outcome;
use llzk::witness::{Checks, Program, Runner};
use llzk::{Build, BuildOptions, Runnable, Source};
use llzk_ir::{Located, Report};
use progress::Progress;
use summary::stem;
use values::Values;

fn main() -> ExitCode {
    let command: Command = terminal::arguments();
    terminal::run(|| match command.values() {
        Some(values) => run(command).map_err(|report| values.word_all(report)),
        None => run(command),
    })
}

fn run(command: Command) -> Result<(), Report> {
    match command {
        Command::Build(arguments) => build::run(arguments),
        Command::Witness(arguments) => witness(arguments),
        Command::Check(arguments) => check(&arguments),
        Command::Profile(arguments) => profile::run(arguments),
        Command::Audit(arguments) => audit::run(arguments),
        Command::Certify(arguments) => certify::run(arguments),
        Command::Lsp(arguments) => lsp::run(arguments),
    }
}

fn compile(source: &Path, options: &BuildOptions) -> Result<Build, Report> {
    lower(reading(source, |path| Source::load(path, options))?, options)
}

/// Reads a source, which for Circom is much of the work. A spinner would garble what is typed.
fn reading<T>(path: &Path, read: impl FnOnce(&Path) -> T) -> T {
    if path == "-" { read(path) } else { Progress::during("reading", |_| read(path)) }
}

fn lower(source: Source, options: &BuildOptions) -> Result<Build, Report> {
    let built = Progress::during("compiling", |_| llzk::build(source, options))?;
    terminal::show(Progress::during("looking for mistakes", |_| built.warnings()));
    Ok(built)
}

fn load_program(path: &Path, options: &BuildOptions) -> Result<Program, Report> {
    let mut program = match reading(path, |path| Runnable::load(path, options))? {
        Runnable::Program(program) => *program,
        Runnable::Source(source) => lower(*source, options)?.program(),
    };
    program.raise_limits(options.limits.factor());
    Ok(program)
}

fn witness(arguments: arguments::Witness) -> Result<(), Report> {
    arguments.backend.check()?;
    let inputs = arguments.batch.clone().or(arguments.inputs).unwrap_or_default();
    llzk::input::require_one_reader([&*arguments.program, &inputs])?;
    let program = load_program(&arguments.program, &arguments.compile.into())?;
    let program = arguments.backend.prepare(program)?;
    if arguments.batch.is_some() {
        return batch(&program, &inputs, arguments.output.as_deref(), arguments.values);
    }
    let inputs = llzk::read_inputs(&program, &inputs)?;
    let mut runner = Runner::new(&program, Checks::On);
    let outcome = Progress::during("computing the witness", |_| runner.run(&inputs));
    terminal::log(&runner.take_log());
    let witness = outcome.map_err(|failure| llzk::witness::locate(&failure))?;
    if let Some(path) = &arguments.output {
        llzk::write_witness(&witness, path)?;
    }
    terminal::print_beside(
        arguments.output.as_deref(),
        format!("{:#}\n", program.outputs(&witness)),
    )
}

fn batch(
    program: &Program,
    inputs: &Path,
    folder: Option<&Path>,
    values: Values,
) -> Result<(), Report> {
    struct Answer {
        log: Vec<String>,
        printed: Result<String, Located>,
    }
    let answer = |Outcome { line, log, outputs }| Answer {
        log,
        printed: match outputs {
            Ok(outputs) => Ok(format!("{{\"line\":{line},\"outputs\":{outputs}}}\n")),
            Err(error) => Err(values.word(error)),
        },
    };
    terminal::process::allocator::release_promptly();
    let (mut lines, mut failed) = (0u64, 0u64);
    Progress::during("computing witnesses", |progress| {
        llzk::batch::stream(program, inputs, folder, answer, |Answer { log, printed }| {
            lines += 1;
            progress.count(lines);
            progress.aside(|| {
                terminal::log(&log);
                printed.map(terminal::print).unwrap_or_else(|error| {
                    failed += 1;
                    terminal::show(&[error]);
                    Ok(())
                })
            })
        })
    })?;
    match failed {
        0 => Ok(()),
        _ => Err(Report::message(format_args!("{failed} of {lines} inputs have no witness"))),
    }
}

fn check(arguments: &arguments::Check) -> Result<(), Report> {
    llzk::input::require_one_reader([&*arguments.r1cs, &arguments.wtns])?;
    if arguments.wtns.extension().is_some_and(|it| it.eq_ignore_ascii_case("wgen")) {
        let counts = llzk::check_program(&arguments.r1cs, &llzk::read_program(&arguments.wtns)?)?;
        return terminal::print(format!(
            "{}\nthe witness program fits these constraints\n",
            summary::sizes(counts)
        ));
    }
    let counts = Progress::during("checking constraints", |progress| {
        llzk::check_files(&arguments.r1cs, &arguments.wtns, |rows, total| {
            progress.reach(rows, total)
        })
    })?;
    terminal::print(format!("{}\nthe witness satisfies every constraint\n", summary::sizes(counts)))
}
