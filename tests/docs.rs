//! Runs the examples in the manual. Each page has a folder of its own, with `examples` in it, where
//! `tests/docs/PAGE.sh` first makes whatever the page takes for granted.
//!
//! | Block | What is done |
//! |---|---|
//! | `sh` | Each command must succeed |
//! | `console` | Each command after `$` must print the lines below it |
//! | `text` | Each line must have been printed before |
//! | Any with a file's name after its language | It is saved, for later commands |
//! | Any other | It is saved as `block-N.LANGUAGE`, counting those from 1, for `tests/docs/PAGE.sh` to use |
//!
//! Commands that install or build this project do not run. Those that need other programs run with
//! `--ignored`. The examples of ops are run by `dialect_reference.rs`.

use std::path::Path;
use std::process::{Command, Stdio};
use std::{env, fs};

use libtest_mimic::{Arguments, Failed, Trial};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const INSTALLERS: [&str; 7] =
    ["apt-get ", "cargo ", "examples/run ", "export MLIR", "export LIBCLANG", "ln -s", "npm "];
const OTHER_PROGRAMS: [&str; 7] =
    ["cc", "hx", "llzk-smt-check", "mlir-opt", "node", "nvim", "snarkjs"];

struct Block<'a> {
    language: &'a str,
    file: Option<&'a str>,
    text: &'a str,
}

fn blocks(page: &str) -> impl Iterator<Item = Block<'_>> {
    page.split("\n```").skip(1).step_by(2).map(|block| {
        let (heading, text) = block.split_once('\n').unwrap();
        let mut words = heading.split(' ');
        Block { language: words.next().unwrap(), file: words.next(), text }
    })
}

struct Session<'a> {
    folder: &'a Path,
    has_other_programs: bool,
    printed: String,
}

impl Session<'_> {
    /// What a command printed, and whether it succeeded. `None` if it is not to run.
    fn run(&mut self, command: &str) -> Option<(String, bool)> {
        let needs_others = command.split_whitespace().any(|word| OTHER_PROGRAMS.contains(&word));
        if INSTALLERS.iter().any(|it| command.contains(it))
            || needs_others && !self.has_other_programs
        {
            return None;
        }
        let ours = Path::new(env!("CARGO_BIN_EXE_llzk")).parent().unwrap().to_owned();
        let others = env::var_os("PATH").unwrap_or_default();
        let done = Command::new("bash")
            .args(["-e", "-o", "pipefail", "-c", &format!("exec 2>&1\n{command}")])
            .env(
                "PATH",
                env::join_paths([ours].into_iter().chain(env::split_paths(&others))).unwrap(),
            )
            .env("ROOT", ROOT)
            .current_dir(self.folder)
            .stdin(Stdio::null())
            .output()
            .unwrap();
        let printed = String::from_utf8_lossy(&done.stdout).into_owned();
        self.printed += &printed;
        Some((printed, done.status.success()))
    }

    /// A command goes on after a line that ends in `\` or `|`, and in a here-document.
    fn script(&mut self, text: &str) -> Result<(), Failed> {
        let mut command = String::new();
        for line in text.lines() {
            command.extend([line, "\n"]);
            if line.ends_with(['\\', '|']) || command.contains("<<'END'") && line != "END" {
                continue;
            }
            if let Some((printed, false)) = self.run(&command) {
                return Err(format!("$ {command}{printed}").into());
            }
            command.clear();
        }
        Ok(())
    }

    fn console(&mut self, text: &str) -> Result<(), Failed> {
        for exchange in format!("\n{text}").split("\n$ ").skip(1) {
            let (command, shown) = exchange.split_once('\n').unwrap_or((exchange, ""));
            if let Some((printed, _)) =
                self.run(command).filter(|it| it.0.trim_end() != shown.trim_end())
            {
                return Err(format!("$ {command}\n{printed}but the page has:\n{shown}").into());
            }
        }
        Ok(())
    }
}

fn run(page: &Path, has_other_programs: bool) -> Result<(), Failed> {
    let (text, folder) = (fs::read_to_string(page)?, tempfile::tempdir()?);
    let mut session = Session { folder: folder.path(), has_other_programs, printed: String::new() };
    std::os::unix::fs::symlink(Path::new(ROOT).join("examples"), folder.path().join("examples"))?;
    let is_loose =
        |it: &Block| it.file.is_none() && !["", "sh", "console", "text"].contains(&it.language);
    let preparation = fs::read_to_string(preparation(page)).unwrap_or_default();
    for (number, block) in (1..).zip(blocks(&text).filter(is_loose)) {
        let name = format!("block-{number}.{}", block.language);
        if !preparation.contains(&name) {
            return Err(format!("nothing tests {name}:\n{}", block.text).into());
        }
        fs::write(folder.path().join(name), format!("{}\n", block.text))?;
    }
    session.script(&preparation)?;
    for Block { language, file, text } in blocks(&text) {
        match (language, file) {
            (_, Some(file)) => fs::write(folder.path().join(file), text)?,
            ("sh", _) => session.script(text)?,
            ("console", _) => session.console(text)?,
            ("text", _)
                if let Some(line) = text.lines().find(|line| !session.printed.contains(line)) =>
            {
                return Err(format!("nothing printed\n{line}\nin:\n{}", session.printed).into());
            }
            _ => {}
        }
    }
    Ok(())
}

fn preparation(page: &Path) -> std::path::PathBuf {
    Path::new(ROOT).join("tests/docs").join(page.file_name().unwrap()).with_extension("sh")
}

fn main() -> std::process::ExitCode {
    let pages =
        fs::read_dir(Path::new(ROOT).join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages = pages
        .filter(|it| it.extension().is_some_and(|it| it == "md") && !it.ends_with("dialects.md"));
    let mut trials = Vec::new();
    for page in pages.chain([Path::new(ROOT).join("README.md")]) {
        for has_other_programs in [false, true] {
            let name = format!(
                "{}{}",
                page.file_name().unwrap().display(),
                if has_other_programs { ", in full" } else { "" }
            );
            let page = page.clone();
            trials.push(
                Trial::test(name, move || run(&page, has_other_programs))
                    .with_ignored_flag(has_other_programs),
            );
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}
