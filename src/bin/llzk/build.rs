//! `llzk build`: writing a circuit's files, and reporting its warnings.

use std::path::Path;

use llzk::witness::Program;
use llzk::{Artifacts, BuildOptions, Destination, OptLevel, ProofSystem, Runnable, Setup};
use llzk_ir::{Located, Report};

use crate::progress::Progress;
use crate::{arguments, reading, summary, terminal};

pub fn run(arguments: arguments::Build) -> Result<(), Report> {
    let arguments::Build { source, output, sym, wasm, wires_from, deny_warnings, sarif, compile } =
        arguments;
    llzk::input::require_one_reader(std::iter::once(&*source).chain(wires_from.as_deref()))?;
    let (mut options, sarif) = (BuildOptions::from(compile), sarif.as_deref());
    let to = Destination { folder: &output, stem: summary::stem(&source) };
    let source = match reading(&source, |path| Runnable::load(path, &options))? {
        Runnable::Source(source) => *source,
        Runnable::Program(_) if sym || wires_from.is_some() => {
            return Err(Report::message(
                "`--sym` and `--wires-from` need a source, and not a `.wgen` file",
            ));
        }
        Runnable::Program(_) if deny_warnings || sarif.is_some() => {
            return Err(Report::message(
                "`--deny-warnings` and `--sarif` need a source, and not a `.wgen` file",
            ));
        }
        Runnable::Program(mut program) => {
            program.raise_limits(options.limits.factor());
            return terminal::print(convert(&program, &source, wasm, to)?);
        }
    };
    if wires_from.is_some() {
        options.level = OptLevel::O0;
    }
    let mut built = Progress::during("compiling", |_| llzk::build(source, &options))?;
    if deny_warnings && let found @ [_, ..] = built.warnings() {
        report(found, sarif)?;
        let count = summary::counted(found.len() as u32, "warning");
        return Err(Report::message(format_args!(
            "`--deny-warnings` stops the build, for {count}"
        )));
    }

    if let Some(symbols) = wires_from {
        let program = built.program_in_order_of(&symbols)?;
        report(built.warnings(), sarif)?;
        let artifacts =
            Artifacts { program: true, wasm, removes_stale: true, ..Artifacts::default() };
        return terminal::print_beside(sarif, write_program(&program, &artifacts, to)?);
    }
    let artifacts = Artifacts { symbols: sym, wasm, ..Artifacts::usual() };
    let (counts, setup) = (built.system.counts, describe_setup(built.system.setup()));
    let warnings = Progress::during("writing constraints", |progress| {
        built.write(&artifacts, to, |rows| progress.reach(rows, counts.constraints.into()))
    })?;
    report(&warnings, sarif)?;
    let written = summary::written(&artifacts, to);
    terminal::print_beside(sarif, format!("{}\n{setup}\n{written}", summary::sizes(counts)))
}

fn describe_setup(setup: Setup) -> String {
    let power = setup.power();
    let (need, noun) = match setup.prover {
        ProofSystem::Groth16 => (format!("Groth16 needs a setup of 2^{power}"), "constraint"),
        ProofSystem::Plonk => {
            let gates = summary::counted(setup.size, "gate");
            (format!("PLONK needs a setup of 2^{power} for {gates}"), "gate")
        }
    };
    match setup.excess() {
        Some(excess) => {
            format!("{need}; {} too many for 2^{}", summary::counted(excess, noun), power - 1)
        }
        None => need,
    }
}

fn report(warnings: &[Located], sarif: Option<&Path>) -> Result<(), Report> {
    terminal::show(warnings);
    let Some(path) = sarif else { return Ok(()) };
    terminal::write_output(path, format!("{:#}\n", llzk::to_sarif(warnings)).as_bytes())
}

/// Writes a program that was read from `path` in this release's version, or as a module.
fn convert(
    program: &Program,
    path: &Path,
    wasm: bool,
    to: Destination<'_>,
) -> Result<String, Report> {
    let target = to.path(".wgen").canonicalize();
    if !wasm && target.is_ok_and(|it| path.canonicalize().is_ok_and(|own| it == own)) {
        return Err(Report::message(
            "this would replace the `.wgen` file; name another folder with `-o`",
        ));
    }
    write_program(program, &Artifacts { program: !wasm, wasm, ..Artifacts::default() }, to)
}

/// Gives the summary to print.
fn write_program(
    program: &Program,
    artifacts: &Artifacts,
    to: Destination<'_>,
) -> Result<String, Report> {
    artifacts.write_for(program, to)?;
    let wires = summary::counted(program.counts().wires, "wire");
    Ok(format!("{wires}\n{}", summary::written(artifacts, to)))
}
