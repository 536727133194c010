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
mod witness;

use std::path::Path;
use std::process::ExitCode;

use arguments::Command;
use llzk::{Build, BuildOptions, Source};
use llzk_ir::Report;
use progress::Progress;
use summary::stem;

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
        Command::Witness(arguments) => witness::run(arguments),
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
