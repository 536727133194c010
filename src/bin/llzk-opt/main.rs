//! `llzk-opt`: reads a module, verifies it and prints it.

mod expectations;
#[path = "../../terminal.rs"]
mod terminal;

use std::mem::ManuallyDrop;
use std::path::PathBuf;
use std::process::ExitCode;

use llzk::ir::{Diagnostic, Ir, OpView, Report};
use llzk::parser::PrintOptions;

/// Reads an LLZK module, verifies it and prints it. Flags take one dash or two.
#[derive(clap::Parser)]
#[command(name = "llzk-opt", version)]
struct Arguments {
    /// The file to read, or `-` for standard input
    #[arg(default_value = "-")]
    input: PathBuf,
    /// The file to write, or `-` for standard output
    #[arg(short, value_name = "FILE", default_value = "-")]
    output: PathBuf,
    /// Also look here for the files of `include.from`
    #[arg(short = 'I', value_name = "DIR")]
    include_dirs: Vec<PathBuf>,
    /// Treat the parts between `// -----` lines as separate files
    #[arg(long)]
    split_input_file: bool,
    /// Succeed if the diagnostics are those that `// expected-error {{...}}` comments announce
    #[arg(long)]
    verify_diagnostics: bool,
    /// Print MLIR's generic form
    #[arg(long)]
    mlir_print_op_generic: bool,
    /// Print the `loc(...)` annotations that were read
    #[arg(long)]
    mlir_print_debuginfo: bool,
}

const SEPARATOR: &str = "// -----";

fn main() -> ExitCode {
    terminal::run(|| run(&terminal::arguments()))
}

fn run(arguments: &Arguments) -> Result<(), Report> {
    let (name, bytes) = terminal::read_input(&arguments.input)?;
    let text = String::from_utf8(bytes)
        .map_err(|error| Report::message(format_args!("{name} is not UTF-8 text: {error}")))?;
    let output = match arguments.split_input_file {
        true => process_parts(arguments, &name, &text)?,
        false => {
            // The process is about to end, which frees the IR faster than dropping it does.
            process(arguments, &mut ManuallyDrop::new(Ir::default()), &name, text)?
        }
    };
    terminal::write_output(&arguments.output, output.as_bytes())
}

fn process_parts(arguments: &Arguments, name: &str, text: &str) -> Result<String, Report> {
    let (mut outputs, mut failures) = (Vec::new(), Vec::new());
    let lines: Vec<&str> = text.split_inclusive('\n').collect();
    let mut lines_before = 0;
    for part in lines.split(|line| line.trim() == SEPARATOR) {
        // Empty lines stand for the earlier parts, so that line numbers are those of the file.
        let text = "\n".repeat(lines_before) + &part.concat();
        lines_before += part.len() + 1;
        match process(arguments, &mut Ir::default(), name, text) {
            Ok(output) => outputs.push(output),
            Err(report) => failures.extend(report.0),
        }
    }
    if failures.is_empty() {
        Ok(outputs.join(&format!("{SEPARATOR}\n")))
    } else {
        Err(Report(failures))
    }
}

fn process(arguments: &Arguments, ir: &mut Ir, name: &str, text: String) -> Result<String, Report> {
    let outcome = transform(arguments, ir, name, text);
    let (output, mut errors) = match outcome {
        Ok(output) => (output, Vec::new()),
        Err(errors) => (String::new(), errors),
    };
    if arguments.verify_diagnostics {
        errors = expectations::discrepancies(&ir.sources, errors);
    }
    if errors.is_empty() { Ok(output) } else { Err(Report::new(errors, &ir.sources)) }
}

fn transform(
    arguments: &Arguments,
    ir: &mut Ir,
    name: &str,
    text: String,
) -> Result<String, Vec<Diagnostic>> {
    let module = llzk::parser::parse(ir, name, text, &arguments.include_dirs)?;
    llzk::dialects::verify(ir, module)?;
    let options = PrintOptions {
        generic: arguments.mlir_print_op_generic,
        locations: arguments.mlir_print_debuginfo,
    };
    Ok(llzk::parser::print(ir, module.id(), options) + "\n")
}
