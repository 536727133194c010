//! `llzk-circom`: stands in for `circom`.

mod arguments;
#[path = "../../summary.rs"]
mod summary;
#[path = "../../terminal.rs"]
mod terminal;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use arguments::Arguments;
use clap::Parser;
use llzk::{Artifacts, BuildOptions, Destination, Limits, Source};
use llzk_ir::Report;

/// The version of circom whose language and interfaces these are.
const STANDS_IN_FOR: &str = "2.2.3";

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    terminal::run(|| if arguments.version { terminal::print(version()) } else { run(&arguments) })
}

/// Tools parse what `circom --version` prints.
fn version() -> String {
    let called = PathBuf::from(std::env::args_os().next().unwrap_or_default());
    match called.file_stem().is_some_and(|name| name == "circom") {
        true => format!("circom compiler {STANDS_IN_FOR}\n"),
        false => format!(
            "llzk-circom {}, which stands in for circom {STANDS_IN_FOR}\n",
            env!("CARGO_PKG_VERSION")
        ),
    }
}

fn run(arguments: &Arguments) -> Result<(), Report> {
    terminal::print(arguments.idle.notes())?;
    let options = BuildOptions {
        search_path: arguments.libraries.clone(),
        field: Some(arguments.prime.clone()),
        level: arguments.level(),
        limits: Limits::scaled(arguments.limit_scale),
        skip_warnings: !arguments.inspect,
        ..BuildOptions::default()
    };
    let &Arguments { r1cs, sym: symbols, json, wasm, c, .. } = arguments;
    let artifacts = Artifacts {
        r1cs,
        symbols,
        json,
        wasm,
        generator: c.then(generator).transpose()?,
        ..Artifacts::default()
    };
    let built = llzk::build(Source::load_circom(&arguments.input, &options)?, &options)?;
    let to = Destination { folder: &arguments.output, stem: summary::stem(&arguments.input) };
    let counts = built.system.counts;
    terminal::show(&built.write(&artifacts, to, |_| ())?);
    terminal::print(format!("{}\n{}", summary::sizes(counts), summary::written(&artifacts, to)))
}

/// The tools are installed together.
fn generator() -> Result<PathBuf, Report> {
    let own = std::env::current_exe().and_then(std::fs::canonicalize).map_err(Report::message)?;
    Ok(own.with_file_name(
        Path::new("llzk-generator").with_extension(std::env::consts::EXE_EXTENSION),
    ))
}
