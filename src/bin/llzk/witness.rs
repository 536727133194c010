//! `llzk witness`: one witness, with what explains it, or a batch.

use std::io::IsTerminal;
use std::path::Path;

use llzk::batch::Outcome;
use llzk::witness::{Cause, Checks, Failure, Program, Runner};
use llzk::{Build, BuildOptions, OptLevel, Runnable, SignalPattern};
use llzk_ir::field::Felt;
use llzk_ir::{Located, Report};

use crate::progress::Progress;
use crate::values::Values;
use crate::{arguments, lower, reading, terminal};

pub fn run(arguments: arguments::Witness) -> Result<(), Report> {
    arguments.backend.check()?;
    let (path, output) = (&arguments.program, arguments.output.as_deref());
    let inputs = arguments.batch.clone().or(arguments.inputs).unwrap_or_default();
    llzk::input::require_one_reader([&**path, &inputs])?;
    if !arguments.print.is_empty() && output.is_some_and(llzk::output::is_standard_output) {
        return Err(Report::message("`--print` and the witness cannot both go to standard output"));
    }
    let mut options = BuildOptions { set: arguments.set, ..arguments.compile.into() };
    if !options.set.is_empty() {
        (options.level, options.skip_warnings) = (OptLevel::O0, true);
    }
    let (program, built) = load(path, &options, !arguments.print.is_empty())?;
    let program = arguments.backend.prepare(program)?;
    if arguments.batch.is_some() {
        return batch(&program, &inputs, output, arguments.values);
    }

    let inputs = llzk::read_inputs(&program, &inputs)?;
    let mut runner = Runner::new(&program, Checks::On);
    let outcome = Progress::during("computing the witness", |_| runner.run(&inputs));
    terminal::log(&runner.take_log());
    if let Some(built) = built {
        print_signals(built, &inputs, &arguments.print)?;
    }
    if arguments.refused {
        return match outcome {
            Err(failure) if failure.cause == Cause::Constraint => {
                terminal::print(format!("{}\n", failure.with_place()))
            }
            Err(failure) => {
                let mut error = explain(&failure, path);
                error.add_note(None, "this is no constraint, so a prover can skip it".into());
                Err(error.into())
            }
            Ok(_) => Err(Report::message("no constraint refuses this witness")),
        };
    }
    let witness = outcome.map_err(|failure| explain(&failure, path))?;
    if let Some(path) = output {
        llzk::write_witness(&witness, path)?;
    }
    terminal::print_beside(output, format!("{:#}\n", program.outputs(&witness)))
}

/// Gives the build too, if it `prints`.
fn load(
    path: &Path,
    options: &BuildOptions,
    prints: bool,
) -> Result<(Program, Option<Build>), Report> {
    let (mut program, built) = match reading(path, |path| Runnable::load(path, options))? {
        Runnable::Program(_) if prints || !options.set.is_empty() => {
            return Err(Report::message(
                "`--print` and `--set` need the source, and not a `.wgen` file",
            ));
        }
        Runnable::Program(program) => (*program, None),
        Runnable::Source(source) => {
            let mut built = lower(*source, options)?;
            (built.verbose_program(), prints.then_some(built))
        }
    };
    program.raise_limits(options.limits.factor());
    Ok((program, built))
}

/// On a terminal it shows the lines, unless their files have changed since the program was built.
fn explain(failure: &Failure, program: &Path) -> Located {
    let mut error = llzk::witness::locate(failure);
    let changed_at = |path: &Path| path.metadata().ok().filter(|it| it.is_file())?.modified().ok();
    let is_source = program.extension().is_none_or(|it| !it.eq_ignore_ascii_case("wgen"));
    if std::io::stderr().is_terminal() {
        error.quote(&|name| {
            let changed = changed_at(name.as_ref())?;
            (is_source || changed <= changed_at(program)?)
                .then(|| std::fs::read_to_string(name).ok())?
        });
    }
    error
}

fn print_signals(built: Build, inputs: &[Felt], texts: &[String]) -> Result<(), Report> {
    let patterns = texts.iter().map(|text| SignalPattern::new(text));
    let patterns = patterns.collect::<Result<Vec<_>, _>>()?;
    let signals = built.signals(inputs, |name| patterns.iter().any(|it| it.matches(name)))?;
    terminal::print(signals.iter().map(|signal| format!("{signal}\n")).collect::<String>())?;
    let is_idle = |(_, pattern): &(_, &SignalPattern)| {
        !signals.iter().any(|signal| pattern.matches(&signal.name))
    };
    match texts.iter().zip(&patterns).find(is_idle) {
        Some((pattern, _)) => Err(Report::message(format_args!(
            "no signal matches `{pattern}`; `--print '*'` shows all"
        ))),
        None => Ok(()),
    }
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
