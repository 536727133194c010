//! `llzk`: builds circuits, computes witnesses and checks them.

mod arguments;
mod progress;
#[path = "../../terminal.rs"]
mod terminal;

use std::io::Write;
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
    let command = terminal::arguments();
    terminal::run(|| match command {
        Command::Build(arguments) => build(arguments),
        Command::Witness(arguments) => witness(arguments),
        Command::Check(arguments) => check(&arguments),
    })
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
    Progress::during("writing", |progress| {
        built.write_files(&arguments.output, stem, arguments.sym, |rows| {
            progress.rows(rows, counts.constraints.into())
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
    let program = load_program(&arguments.program, &arguments.compile.into())?;
    let inputs = llzk::read_inputs(&program, &arguments.inputs)?;
    let mut runner = Runner::new(&program, Checks::On);
    let outcome = Progress::during("computing the witness", |_| runner.run(&inputs));
    for line in runner.take_log() {
        // A closed standard error is no reason to lose the witness.
        let _ = writeln!(std::io::stderr(), "{line}");
    }
    let witness = outcome.map_err(Report::from)?;
    if let Some(path) = &arguments.output {
        llzk::write_witness(&witness, path)?;
    }
    terminal::print(format!("{:#}\n", program.outputs(&witness)))
}

fn check(arguments: &arguments::Check) -> Result<(), Report> {
    let counts = Progress::during("checking", |progress| {
        llzk::check(&arguments.r1cs, &llzk::read_witness(&arguments.wtns)?, |rows, total| {
            progress.rows(rows, total)
        })
    })?;
    terminal::print(format!("{}\nthe witness satisfies every constraint\n", summary(counts)))
}
