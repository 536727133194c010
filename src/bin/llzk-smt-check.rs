//! `llzk-smt-check`: runs a solver on a script, and compares its answers with those that are expected.

#[path = "../terminal.rs"]
mod terminal;

use std::fmt::Display;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::{Command, ExitCode, Stdio};

use llzk_ir::{Diagnostic, Report, Sources};
use llzk_smt::stages::{self, Answer, Staged};

/// Runs an SMT solver on a script, and checks each answer against the `(set-info :status ...)` before
/// it. Flags take one dash or two.
#[derive(clap::Parser)]
#[command(name = "llzk-smt-check", version)]
struct Arguments {
    /// The script in SMT-LIB, or `-` for standard input
    input: PathBuf,
    /// The solver, which is given the name of a script
    #[arg(long, value_name = "PROGRAM", default_value = "z3")]
    solver_binary: PathBuf,
    /// Print no line for each check
    #[arg(long)]
    quiet: bool,
    /// Also print all that the solver said, such as models
    #[arg(long)]
    dump_raw_output: bool,
}

fn main() -> ExitCode {
    terminal::run(|| {
        let arguments: Arguments = terminal::arguments();
        let Staged { stages, script } = read(&arguments)?;
        let said = solve(&arguments, &script)?;
        let lines = || said.lines().map(str::trim).filter(|line| !line.is_empty());
        if arguments.dump_raw_output {
            terminal::print(format!("--- raw solver stdout ---\n{said}"))?;
        } else if lines().any(|line| Answer::from_word(line).is_none()) {
            return Err(failure(format_args!("the solver said more than its answers:\n{said}")));
        }
        let answers: Vec<Answer> = lines().filter_map(Answer::from_word).collect();
        if answers.len() != stages.len() {
            let (given, asked) = (answers.len(), stages.len());
            return Err(failure(format_args!("the solver gave {given} answers to {asked} checks")));
        }

        let (mut summary, mut mismatches) = (String::new(), String::new());
        for (stage, answer) in stages.iter().zip(answers) {
            let wish = stage.expected.map_or(String::new(), |it| format!(" (expected {it})"));
            summary += &format!("{}: {answer}{wish}\n", stage.label);
            if let Some(expected) = stage.expected.filter(|&expected| expected != answer) {
                mismatches += &format!("\n{}: got {answer}, expected {expected}", stage.label);
            }
        }
        terminal::print(if arguments.quiet { "" } else { &summary })?;
        match mismatches.is_empty() {
            true => Ok(()),
            false => Err(failure(format_args!("stage result mismatch:{mismatches}"))),
        }
    })
}

/// The tests of upstream's tool look for its name in each message.
fn failure(message: impl Display) -> Report {
    Report::message(format_args!("llzk-smt-check: {message}"))
}

fn read(arguments: &Arguments) -> Result<Staged, Report> {
    let (name, bytes) = terminal::read_input(&arguments.input)?;
    let text =
        String::from_utf8(bytes).map_err(|_| failure(format_args!("{name} is not UTF-8")))?;
    let mut sources = Sources::default();
    let file = sources
        .add(name, text.trim_start_matches('\u{feff}').into())
        .ok_or_else(|| failure("the script is over 4 GiB long"))?;
    stages::read(&file.text).map_err(|fault| {
        let message = format!("llzk-smt-check: {}", fault.message);
        Report::new([Diagnostic::error(file.span(fault.offset..fault.offset), message)], &sources)
    })
}

/// What the solver prints.
fn solve(arguments: &Arguments, script: &str) -> Result<String, Report> {
    let saved = tempfile::Builder::new().suffix(".smt2").tempfile();
    let saved = saved.and_then(|mut file| file.write_all(script.as_bytes()).map(|()| file));
    let saved = saved.map_err(|error| failure(format_args!("cannot save the script: {error}")))?;
    let solver = arguments.solver_binary.display();
    let run =
        Command::new(&arguments.solver_binary).arg(saved.path()).stdin(Stdio::null()).output();
    let run = run.map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => failure(format_args!("failed to find solver binary '{solver}'")),
        _ => failure(format_args!("cannot run '{solver}': {error}")),
    })?;
    let [said, complaints] = [&run.stdout, &run.stderr].map(|it| String::from_utf8_lossy(it));
    match run.status.code() {
        Some(0) => Ok(said.into_owned()),
        Some(code) => {
            Err(failure(format_args!("solver exited with code {code}\n{said}{complaints}")))
        }
        None => Err(failure(format_args!("the solver was stopped ({})\n{complaints}", run.status))),
    }
}
