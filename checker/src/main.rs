//! The checker alone, for whoever would rather not build the compiler.

use std::path::PathBuf;
use std::process::ExitCode;

use llzk_checker::r1cs::R1cs;

fn main() -> ExitCode {
    let paths: Vec<PathBuf> = std::env::args_os().skip(1).map(PathBuf::from).collect();
    let Ok(paths) = paths.try_into() else {
        eprintln!("usage: llzk-checker REFERENCE.r1cs OPTIMISED.r1cs CERTIFICATE");
        return ExitCode::from(2);
    };
    match run(&paths) {
        Ok(()) => ExitCode::SUCCESS,
        Err(message) => {
            eprintln!("error: {message}");
            ExitCode::FAILURE
        }
    }
}

fn run(paths: &[PathBuf; 3]) -> Result<(), String> {
    let unreadable = |at: usize, why: &str| format!("cannot read {}: {why}", paths[at].display());
    let read = |at| std::fs::read(&paths[at]).map_err(|why| unreadable(at, &why.to_string()));
    let files = [read(0)?, read(1)?, read(2)?];
    let system = |at: usize| R1cs::read(&files[at]).map_err(|why| unreadable(at, why));
    llzk_checker::check(&system(1)?, &system(0)?, &files[2]).map_err(|why| why.to_string())
}
