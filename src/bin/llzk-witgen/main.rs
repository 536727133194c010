//! `llzk-witgen`: runs main's `@compute` and prints what it gives.

#[path = "../../backend.rs"]
mod backend;
mod compare;
#[path = "../../terminal.rs"]
mod terminal;
#[path = "../../values.rs"]
mod values;

use std::num::NonZeroU32;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::ValueEnum;
use llzk::witness::{Checks, Runner, locate};
use llzk::{BuildOptions, Source};
use llzk_eval::{Computation, Computed, Limits, Selection, Unwritten};
use llzk_ir::field::Felt;
use llzk_ir::{Located, Report, Sources};
use llzk_r1cs::OptLevel;
use serde_json::{Value, json};

/// Runs main's @compute and prints the result as JSON, without checking the constraints. Flags take
/// one dash or two.
#[derive(clap::Parser)]
#[command(name = "llzk-witgen", version)]
struct Arguments {
    /// The LLZK or Circom file, or `-` for standard input
    input: PathBuf,
    /// The inputs, as a JSON object or array, or `-` for standard input
    #[arg(long, value_name = "FILE")]
    inputs: PathBuf,
    /// Also look here for included files
    #[arg(short = 'I', short_alias = 'l', value_name = "DIR")]
    include_dirs: Vec<PathBuf>,
    /// What to print [default: public]
    #[arg(long, value_name = "SCOPE")]
    output_scope: Option<Scope>,
    /// Check the constraints, and write the witness for `llzk-opt -llzk-full-r1cs-lowering`
    #[arg(long, value_name = "FILE")]
    output_wtns: Option<PathBuf>,
    /// Compare the result with this JSON file, and do not print it
    #[arg(long, value_name = "FILE")]
    check_output: Option<PathBuf>,
    /// What storage holds before it is written
    #[arg(long, value_name = "BEHAVIOR", default_value = "zero")]
    uninitialized_behavior: Behavior,
    /// The seed for `--uninitialized-behavior=random` [default: a new one on each run]
    #[arg(long, value_name = "N")]
    uninitialized_seed: Option<u64>,
    /// Multiply the limits on steps, size and call depth
    #[arg(long, value_name = "N", default_value = "1")]
    limit_scale: NonZeroU32,
    #[command(flatten)]
    values: values::Values,
    #[command(flatten)]
    backend: backend::Backend,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Scope {
    /// Main's public members
    Public,
    /// The inputs, and every member that is marked as a signal
    FullWitness,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Behavior {
    Zero,
    Random,
    Fail,
}

fn main() -> ExitCode {
    let arguments: Arguments = terminal::arguments();
    terminal::run(move || run(&arguments).map_err(|report| arguments.values.word_all(report)))
}

impl Arguments {
    fn selection(&self) -> Result<Selection, Report> {
        if self.output_wtns.is_none() {
            return Ok(if self.output_scope == Some(Scope::FullWitness) {
                Selection::Signals
            } else {
                Selection::Public
            });
        }
        let conflict = match self {
            Self { output_scope: Some(Scope::Public), .. } => {
                "needs `--output-scope=full-witness`, or no scope"
            }
            Self { uninitialized_behavior: Behavior::Random, .. } => {
                "takes unwritten storage to be 0, and not random"
            }
            _ => return Ok(Selection::SignalsAndFelts),
        };
        Err(Report::message(format_args!("`--output-wtns` {conflict}")))
    }

    fn options(&self) -> BuildOptions {
        let limits = Limits::scaled(self.limit_scale);
        BuildOptions {
            search_path: self.include_dirs.clone(),
            level: OptLevel::O0,
            limits,
            skip_warnings: true,
            ..Default::default()
        }
    }

    fn unwritten(&self) -> Unwritten {
        match self.uninitialized_behavior {
            Behavior::Zero => Unwritten::Zero,
            Behavior::Random => Unwritten::Random {
                seed: self.uninitialized_seed.unwrap_or_else(|| fastrand::u64(..)),
            },
            Behavior::Fail => Unwritten::Fail,
        }
    }
}

fn run(arguments: &Arguments) -> Result<(), Report> {
    arguments.backend.check()?;
    let selection = arguments.selection()?;
    let files = [&*arguments.input, &arguments.inputs];
    llzk::input::require_one_reader(files.into_iter().chain(arguments.check_output.as_deref()))?;
    let source = Source::load(&arguments.input, &arguments.options())?;
    let report = |error| Report::new([error], &source.ir.sources);
    let computation =
        Computation::new(&source.ir, source.module, &arguments.options().evaluation())
            .map_err(report)?;

    let (name, bytes) = terminal::read_input(&arguments.inputs)?;
    let declared = llzk_witness::shapes::inputs(&computation.inputs);
    let inputs = llzk::parse_inputs(&declared, computation.field(), &name, &bytes)?;
    // Only the evaluator knows the other members' names, and whether storage was written.
    let needs_evaluator = !arguments.backend.is_native()
        || selection != Selection::Public
        || arguments.uninitialized_behavior == Behavior::Fail;
    let mut result = Value::Null;
    if needs_evaluator {
        result =
            finish(computation.on(&inputs, arguments.unwritten(), selection), &source.ir.sources)?;
    }
    if selection != Selection::Public {
        let mut scalars = inputs.iter().copied();
        let named: Value =
            declared.iter().map(|it| (it.name.clone(), it.shape.to_json(&mut scalars))).collect();
        result = json!({"inputs": named, "signals": result});
    }

    if arguments.output_wtns.is_some() || arguments.backend.is_native() {
        let outputs = run_program(arguments, source, &inputs, !needs_evaluator)?;
        if selection == Selection::Public {
            result = outputs;
        }
    }
    result.sort_all_objects();
    let printed = match &arguments.check_output {
        Some(path) => {
            compare::check(path, &result, selection)?;
            "output matched expected JSON\n".into()
        }
        None => format!("{result:#}\n"),
    };
    terminal::print_beside(arguments.output_wtns.as_deref(), printed)
}

/// Runs what the evaluator left of a computation, and returns the selected members.
fn finish(Computed { mut circuit, failure }: Computed, sources: &Sources) -> Result<Value, Report> {
    let program = llzk_witness::compile_remainder(&mut circuit, sources);
    let mut runner = Runner::new(&program, Checks::Off);
    let outcome = runner.run(&[]);
    terminal::log(&runner.take_log());
    let witness = outcome.map_err(|failure| locate(&failure))?;
    failure.map_or_else(
        || Ok(program.outputs(&witness)),
        |error| Err(conceal_values(error.locate(sources)).into()),
    )
}

/// Takes the numbers out of a message that the evaluator made with the inputs known, since any of them
/// may be a witness value.
fn conceal_values(mut error: Located) -> Located {
    let is_numeric = |word: &str| word.contains(|c: char| c.is_ascii_digit());
    if is_numeric(&error.message) && !error.message.ends_with(Limits::ADVICE) {
        let words =
            error.message.split(' ').map(|word| if is_numeric(word) { "..." } else { word });
        let concealed = words.collect::<Vec<_>>().join(" ");
        error.with_values = Some(std::mem::replace(&mut error.message, concealed).into());
    }
    error
}

/// Runs the witness program, for `--output-wtns` and for the execution engine, and returns its public
/// outputs.
fn run_program(
    arguments: &Arguments,
    source: Source,
    inputs: &[Felt],
    shows_log: bool,
) -> Result<Value, Report> {
    if arguments.uninitialized_behavior == Behavior::Random {
        return Err(Report::message(
            "the execution engine takes unwritten storage to be 0, and not random",
        ));
    }
    let program =
        arguments.backend.prepare(llzk::build(source, &arguments.options())?.program())?;
    let checks = if arguments.output_wtns.is_some() { Checks::On } else { Checks::Off };
    let mut runner = Runner::new(&program, checks);
    let outcome = runner.run(inputs);
    if shows_log {
        terminal::log(&runner.take_log());
    }
    let witness = outcome.map_err(|failure| locate(&failure))?;
    arguments.output_wtns.iter().try_for_each(|path| llzk::write_witness(&witness, path))?;
    Ok(program.outputs(&witness))
}
