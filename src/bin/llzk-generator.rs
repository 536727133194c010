//! `llzk-generator`: what `make` turns into a witness generator, in the folder of `llzk-circom --c`.

#[path = "../terminal.rs"]
mod terminal;

use std::path::PathBuf;
use std::process::ExitCode;

use llzk::witness::{Checks, Program, Runner, locate};
use llzk_ir::Report;

/// Computes a witness with the program that lies beside this file, under its name with `.dat` added.
#[derive(clap::Parser)]
#[command(version)]
struct Arguments {
    /// The inputs, as JSON
    inputs: PathBuf,
    /// The .wtns file to write
    output: PathBuf,
}

fn main() -> ExitCode {
    let arguments: Arguments = terminal::arguments();
    terminal::run(|| run(&arguments))
}

fn run(arguments: &Arguments) -> Result<(), Report> {
    let path = std::env::current_exe().map_err(Report::message)?.with_added_extension("dat");
    // This file is copied with each program, so it can do without the reader of earlier versions.
    let program = Program::from_bytes(&llzk::read_file(&path)?)
        .map_err(|why| Report::message(format_args!("cannot read {}: {why}", path.display())))?;
    let (inputs, mut runner) =
        (llzk::read_inputs(&program, &arguments.inputs)?, Runner::new(&program, Checks::On));
    let outcome = runner.run(&inputs);
    // Test tools take anything on standard error for a failure.
    terminal::print_beside(
        Some(&arguments.output),
        runner.take_log().into_iter().map(|line| line + "\n").collect::<String>(),
    )?;
    llzk::write_witness(&outcome.map_err(|failure| locate(&failure))?, &arguments.output)
}
