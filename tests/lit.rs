//! Runs every `.llzk` and `.circom` file under `tests/` that has `RUN:` lines, as LLVM's lit would.
//!
//! A `RUN:` line is a shell command, continued by a trailing `\`. In it `%s` is the file, `%S` its
//! folder, `%t` a path of its own in an empty folder, `%T` that folder and `%%` a percent sign. Our
//! binaries are on the `PATH`, with `not` and `FileCheck`, for which this program stands in. Folders
//! named `Inputs` are skipped. `cargo test --test lit WORD` runs the files with WORD in their path.

#[path = "lit/file_check.rs"]
mod file_check;

use std::env;
use std::ffi::OsString;
use std::path::Path;
use std::process::{Command, ExitCode, Stdio};

use libtest_mimic::{Arguments, Failed, Trial};
use regex_lite::{Captures, Regex};
use walkdir::WalkDir;

fn main() -> ExitCode {
    let words: Vec<String> = env::args().collect();
    let outcome = match Path::new(&words[0]).file_name().and_then(|name| name.to_str()) {
        Some("FileCheck") => file_check::main(&words[1..]),
        Some("not") => not(&words[1..]),
        _ => return run_all(),
    };
    outcome.map_or_else(
        |why| {
            eprintln!("{why}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

/// Succeeds if the command refuses its input or its arguments. A crash is no refusal.
fn not(words: &[String]) -> Result<(), String> {
    let status =
        Command::new(&words[0]).args(&words[1..]).status().map_err(|why| why.to_string())?;
    match status.code() {
        Some(1 | 2) => Ok(()),
        _ => Err(format!("not: `{}` ended with {status}", words[0])),
    }
}

fn run_all() -> ExitCode {
    let tools = tempfile::tempdir().unwrap();
    for name in ["FileCheck", "not"] {
        std::os::unix::fs::symlink(env::current_exe().unwrap(), tools.path().join(name)).unwrap();
    }
    let ours = [tools.path(), Path::new(env!("CARGO_BIN_EXE_llzk-opt")).parent().unwrap()];
    let others = env::var_os("PATH").unwrap_or_default();
    let search =
        env::join_paths(ours.map(Into::into).into_iter().chain(env::split_paths(&others))).unwrap();

    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests");
    let files = WalkDir::new(&root).sort_by_file_name().into_iter();
    let files = files
        .filter_entry(|entry| entry.file_name() != "Inputs")
        .map(|entry| entry.unwrap().into_path());
    let sources =
        files.filter(|file| file.extension().is_some_and(|it| it == "llzk" || it == "circom"));
    let trials = sources.filter_map(|file| {
        let (name, search) =
            (file.strip_prefix(&root).unwrap().display().to_string(), search.clone());
        let commands = run_lines(&String::from_utf8_lossy(&std::fs::read(&file).unwrap()));
        (!commands.is_empty()).then(|| Trial::test(name, move || run(&file, &commands, &search)))
    });
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit_code()
}

fn run_lines(text: &str) -> Vec<String> {
    let lines: Vec<_> =
        text.lines().filter_map(|line| Some(line.split_once("RUN:")?.1.trim())).collect();
    lines.join("\n").replace("\\\n", " ").lines().map(String::from).collect()
}

fn run(file: &Path, commands: &[String], search: &OsString) -> Result<(), Failed> {
    let scratch = tempfile::tempdir()?;
    let (placeholder, temporary) = (Regex::new("%[sStT%]")?, scratch.path().join("t"));
    for command in commands {
        let command = placeholder.replace_all(command, |found: &Captures<'_>| match &found[0] {
            "%s" => file.display().to_string(),
            "%S" => file.parent().unwrap().display().to_string(),
            "%t" => temporary.display().to_string(),
            "%T" => scratch.path().display().to_string(),
            _ => "%".into(),
        });
        let done = Command::new("bash")
            .args(["-o", "pipefail", "-c", &command])
            .env("PATH", search)
            .current_dir(&scratch)
            .stdin(Stdio::null())
            .output()?;
        if !done.status.success() {
            let [out, err] =
                [&done.stdout, &done.stderr].map(|bytes| String::from_utf8_lossy(bytes));
            return Err(format!("$ {command}\n{}\n{out}{err}", done.status).into());
        }
    }
    Ok(())
}
