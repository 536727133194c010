//! What all binaries share. Each includes this file with `#[path]`; it is not part of the library.

// No binary uses all of it.
#![allow(dead_code)]

#[path = "process/mod.rs"]
pub mod process;

use std::ffi::OsString;
use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::process::ExitCode;

use llzk_ir::{Located, Report};
use miette::GraphicalReportHandler;

/// Runs a tool. Its status is 0, or 1 after its report has been printed.
pub fn run(tool: impl FnOnce() -> Result<(), Report> + Send) -> ExitCode {
    let outcome = process::run(tool).unwrap_or_else(|error| Err(Report::message(error)));
    outcome.map_or_else(
        |report| {
            show(&report.0);
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

/// Parses the command line, where a long flag may have one dash or two. Wrong usage exits with 2.
pub fn arguments<A: clap::Parser>() -> A {
    A::parse_from(words(&mut A::command()))
}

/// The command line, with two dashes on each of the command's long flags.
pub fn words(command: &mut clap::Command) -> Vec<OsString> {
    command.build();
    let mut flags_ended = false;
    Vec::from_iter(std::env::args_os().map(|word| {
        flags_ended |= word == "--";
        let name = word.to_str().and_then(|word| word.strip_prefix('-')?.split('=').next());
        match name.filter(|name| !flags_ended && is_long_flag(command, name)) {
            Some(_) => OsString::from_iter(["-".as_ref(), word.as_os_str()]),
            None => word,
        }
    }))
}

fn is_long_flag(command: &clap::Command, name: &str) -> bool {
    let is_named = |flag: &clap::Arg| {
        flag.get_long() == Some(name)
            || flag.get_all_aliases().is_some_and(|all| all.contains(&name))
    };
    command.get_arguments().any(is_named)
        || command.get_subcommands().any(|subcommand| is_long_flag(subcommand, name))
}

/// Prints to standard error: with source excerpts on a terminal, and a line each off it.
pub fn show(diagnostics: &[Located]) {
    let mut out = io::stderr().lock();
    for diagnostic in diagnostics {
        let mut text = String::new();
        if !out.is_terminal()
            || GraphicalReportHandler::new().render_report(&mut text, diagnostic).is_err()
        {
            text = diagnostic.plain().to_string();
        }
        // There is nowhere left to report a failure to.
        let _ = writeln!(out, "{text}");
    }
}

/// Prints what a circuit logged to standard error. Failing to is no reason to lose the witness.
pub fn log(lines: &[String]) {
    let mut out = io::BufWriter::new(io::stderr().lock());
    let _ = lines.iter().try_for_each(|line| writeln!(out, "{line}"));
}

/// Writes to standard output. A reader that has closed the pipe has what it wanted.
pub fn print(bytes: impl AsRef<[u8]>) -> Result<(), Report> {
    let mut out = io::stdout().lock();
    match out.write_all(bytes.as_ref()).and_then(|()| out.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Report::message(format_args!("cannot write to standard output: {error}")))
        }
        _ => Ok(()),
    }
}

/// Prints a command's result, unless the `file` that it wrote went to standard output, where it
/// must be alone.
pub fn print_beside(file: Option<&Path>, bytes: impl AsRef<[u8]>) -> Result<(), Report> {
    if file.is_some_and(llzk::output::is_standard_output) { Ok(()) } else { print(bytes) }
}

/// Writes to a file, or to standard output for `-`.
pub fn write_output(path: &Path, bytes: &[u8]) -> Result<(), Report> {
    if path == "-" { print(bytes) } else { llzk::output::write(path, |out| out.write_all(bytes)) }
}

/// Reads a file, or standard input for `-`, and gives the name that messages call it by.
pub fn read_input(path: &Path) -> Result<(String, Vec<u8>), Report> {
    Ok((llzk::input::name(path), llzk::read_file(path)?))
}
