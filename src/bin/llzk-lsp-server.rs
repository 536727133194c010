//! `llzk-lsp-server`: `llzk lsp`, under the name that editors know upstream's server by.

use std::env;
use std::io;
use std::path::Path;
use std::process::{Command, ExitCode};

fn main() -> ExitCode {
    run().unwrap_or_else(|why| {
        eprintln!("error: cannot run `llzk`, which must be installed beside this program: {why}");
        ExitCode::FAILURE
    })
}

fn run() -> io::Result<ExitCode> {
    let name = Path::new("llzk").with_extension(env::consts::EXE_EXTENSION);
    let mut command = Command::new(env::current_exe()?.canonicalize()?.with_file_name(name));
    command.arg("lsp").args(env::args_os().skip(1));
    #[cfg(unix)]
    return Err(std::os::unix::process::CommandExt::exec(&mut command));
    #[cfg(not(unix))]
    Ok(if command.status()?.success() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
