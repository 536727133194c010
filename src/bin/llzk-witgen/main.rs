//! `llzk-witgen`: runs main's `@compute` and prints what it gives.

mod compare;
#[path = "../../terminal.rs"]
mod terminal;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::ValueEnum;
use llzk::eval::{Computation, Selection, Unwritten};
use llzk::ir::Report;
use llzk::ir::field::Felt;
use llzk::r1cs::OptLevel;
use llzk::witness::{Checks, Runner, to_json};
use llzk::{BuildOptions, Source};
use serde_json::{Value, json};

/// Runs main's @compute and prints the result as JSON, without checking the constraints. Flags take
/// one dash or two.
#[derive(clap::Parser)]
#[command(name = "llzk-witgen", version)]
struct Arguments {
    /// The LLZK file, or `-` for standard input
    input: PathBuf,
    /// The inputs, as a JSON object or array, or `-` for standard input
    #[arg(long, value_name = "FILE")]
    inputs: PathBuf,
    /// Also look here for included files
    #[arg(short = 'I', value_name = "DIR")]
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
    /// How to run the code
    #[arg(long, value_name = "BACKEND", default_value = "interpreter")]
    backend: Backend,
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

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Backend {
    Interpreter,
}

fn main() -> ExitCode {
    terminal::run(|| run(&terminal::arguments()))
}

impl Arguments {
    fn selection(&self) -> Result<Selection, Report> {
        let Some(path) = &self.output_wtns else {
            return Ok(if self.output_scope == Some(Scope::FullWitness) {
                Selection::Signals
            } else {
                Selection::Public
            });
        };
        let conflict = match self {
            _ if path == "-" => "cannot go to standard output",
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
    let selection = arguments.selection()?;
    let (name, bytes) = terminal::read_input(&arguments.input)?;
    let source = Source::from_bytes(&name, bytes, &arguments.include_dirs)?;
    let report = |error| Report::new([error], &source.ir.sources);
    let mut computation =
        Computation::new(&source.ir, source.module, &Default::default()).map_err(report)?;

    let (name, bytes) = terminal::read_input(&arguments.inputs)?;
    let inputs = llzk::parse_inputs(&computation.inputs, computation.field(), &name, &bytes)?;
    let outcome = computation.run(&inputs, arguments.unwritten(), selection);
    terminal::log(&computation.log);
    let (shape, scalars) = outcome.map_err(report)?;

    let mut result = to_json(&shape, &mut scalars.into_iter());
    if selection != Selection::Public {
        let mut scalars = inputs.iter().copied();
        let named: Value = computation
            .inputs
            .iter()
            .map(|input| (input.name.clone(), to_json(&input.shape, &mut scalars)))
            .collect();
        result = json!({"inputs": named, "signals": result});
    }
    result.sort_all_objects();
    if let Some(path) = &arguments.output_wtns {
        write_wtns(source, &inputs, path)?;
    }
    match &arguments.check_output {
        Some(path) => compare::check(path, &result)
            .and_then(|()| terminal::print("output matched expected JSON\n")),
        None => terminal::print(format!("{result:#}\n")),
    }
}

fn write_wtns(source: Source, inputs: &[Felt], path: &std::path::Path) -> Result<(), Report> {
    let program =
        llzk::build(source, &BuildOptions { level: OptLevel::O0, ..Default::default() })?.program();
    llzk::write_witness(&Runner::new(&program, Checks::On).run(inputs)?, path)
}
