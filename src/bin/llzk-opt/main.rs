//! `llzk-opt`: reads a module, verifies it, runs passes on it and prints it.

mod expectations;
mod flags;
#[path = "../../terminal.rs"]
mod terminal;

use std::io::Write;
use std::mem::ManuallyDrop;
use std::num::NonZeroU32;
use std::path::PathBuf;
use std::process::ExitCode;

use llzk_eval::Limits;
use llzk_ir::{Diagnostic, Ir, OpView, Report, Severity, Span};
use llzk_parser::PrintOptions;
use llzk_passes::{Context, Instruments, Pipeline, SavedGraph, Stream};

/// Reads an LLZK module or a Circom program, verifies it, runs the passes in order and prints it.
///
/// Flags take one dash or two. A pass takes its options as in `-PASS='NAME=VALUE NAME=VALUE'`.
#[derive(clap::Parser)]
#[command(name = "llzk-opt", version)]
struct Arguments {
    /// The file to read, or `-` for standard input
    #[arg(default_value = "-")]
    input: PathBuf,
    /// The file to write, or `-` for standard output
    #[arg(short, value_name = "FILE", default_value = "-")]
    output: PathBuf,
    /// Also look here for the files of `include.from`, or of Circom's `include`
    #[arg(short = 'I', value_name = "DIR")]
    include_dirs: Vec<PathBuf>,
    /// Treat the parts between `// -----` lines as separate files
    #[arg(long)]
    split_input_file: bool,
    /// Succeed if the diagnostics are those that `// expected-error {{...}}` comments announce
    #[arg(long)]
    verify_diagnostics: bool,
    /// Write MLIR bytecode instead of text
    #[arg(long, conflicts_with = "split_input_file")]
    emit_bytecode: bool,
    /// Print MLIR's generic form
    #[arg(long)]
    mlir_print_op_generic: bool,
    /// Print the `loc(...)` annotations that were read
    #[arg(long)]
    mlir_print_debuginfo: bool,
    /// Print affine maps in place, with no aliases
    #[arg(long)]
    mlir_print_local_scope: bool,
    /// Print the module to standard error before each pass
    #[arg(long)]
    mlir_print_ir_before_all: bool,
    /// Print the module to standard error after each pass
    #[arg(long)]
    mlir_print_ir_after_all: bool,
    /// Print the time that each pass takes to standard error
    #[arg(long)]
    mlir_timing: bool,
    /// Verify the module after each pass
    #[arg(long, value_name = "BOOL", default_value = "true", default_missing_value = "true")]
    #[arg(num_args = 0..=1, require_equals = true, action = clap::ArgAction::Set)]
    #[arg(value_parser = clap::builder::BoolishValueParser::new(), hide_possible_values = true)]
    verify_each: bool,
    /// Multiply the limits on steps, size and call depth, in the passes that evaluate a circuit
    #[arg(long, value_name = "N", default_value = "1")]
    limit_scale: NonZeroU32,
    /// List the name of every op, and exit
    #[arg(long)]
    print_llzk_ops: bool,
    /// Accepted for MLIR's sake: the output never depends on threads
    #[arg(long, hide = true)]
    mlir_disable_threading: bool,
    #[arg(skip)]
    pipeline: Pipeline,
}

const SEPARATOR: &str = "// -----";

fn main() -> ExitCode {
    terminal::run(|| run(&flags::parse()))
}

fn run(arguments: &Arguments) -> Result<(), Report> {
    if arguments.print_llzk_ops {
        let mut names: Vec<_> = llzk_dialects::all_ops().map(|def| def.name).collect();
        names.sort_unstable();
        return terminal::print(names.join("\n") + "\n");
    }
    let (name, bytes) = terminal::read_input(&arguments.input)?;
    let output = match arguments.split_input_file.then(|| str::from_utf8(&bytes)) {
        Some(Ok(text)) => process_parts(arguments, &name, text)?,
        _ => {
            // The process is about to end, which frees the IR faster than dropping it does.
            process(arguments, &mut ManuallyDrop::new(Ir::default()), &name, bytes)?
        }
    };
    terminal::write_output(&arguments.output, &output)
}

fn process_parts(arguments: &Arguments, name: &str, text: &str) -> Result<Vec<u8>, Report> {
    let (mut outputs, mut failures) = (Vec::new(), Vec::new());
    let lines: Vec<&str> = text.split_inclusive('\n').collect();
    let mut lines_before = 0;
    for part in lines.split(|line| line.trim() == SEPARATOR) {
        // Empty lines stand for the earlier parts, so that line numbers are those of the file.
        let text = "\n".repeat(lines_before) + &part.concat();
        lines_before += part.len() + 1;
        match process(arguments, &mut Ir::default(), name, text.into()) {
            Ok(output) => outputs.push(output),
            Err(report) => failures.extend(report.0),
        }
    }
    if failures.is_empty() {
        Ok(outputs.join(format!("{SEPARATOR}\n").as_bytes()))
    } else {
        Err(Report(failures))
    }
}

fn process(
    arguments: &Arguments,
    ir: &mut Ir,
    name: &str,
    bytes: Vec<u8>,
) -> Result<Vec<u8>, Report> {
    let mut diagnostics = Vec::new();
    let outcome = transform(arguments, ir, name, bytes, &mut diagnostics);
    let output = outcome.map_err(|errors| diagnostics.extend(errors)).unwrap_or_default();
    if arguments.verify_diagnostics {
        diagnostics = expectations::discrepancies(&ir.sources, diagnostics);
    }
    let report = Report::new(diagnostics, &ir.sources);
    if report.0.iter().any(|diagnostic| diagnostic.severity == Severity::Error) {
        return Err(report);
    }
    terminal::show(&report.0);
    Ok(output)
}

fn transform(
    arguments: &Arguments,
    ir: &mut Ir,
    name: &str,
    bytes: Vec<u8>,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Vec<u8>, Vec<Diagnostic>> {
    let limits = Limits::scaled(arguments.limit_scale);
    let module = if llzk::is_circom(&arguments.input, &bytes) {
        let search_path = arguments.include_dirs.clone();
        let options = llzk::BuildOptions { search_path, limits, ..Default::default() };
        options.compile_circom(ir, &arguments.input, bytes)?
    } else {
        let given = &arguments.include_dirs;
        let folders = llzk_project::search_path(&arguments.input, given, &mut ir.sources)?;
        llzk_parser::read(ir, name, bytes, &folders)?
    };
    llzk_dialects::verify(ir, module)?;
    let print = PrintOptions {
        generic: arguments.mlir_print_op_generic,
        locations: arguments.mlir_print_debuginfo,
        inline_maps: arguments.mlir_print_local_scope,
    };
    let mut report = |stream, text: &str| match stream {
        // If the stream is broken, writing the module will say so.
        Stream::Out => drop(terminal::print(text)),
        Stream::Err | Stream::Debug => drop(std::io::stderr().write_all(text.as_bytes())),
    };
    let mut context = Context::new(ir, module, &mut report);
    context.limits = limits;
    context.instruments = Instruments {
        skip_verifier: !arguments.verify_each,
        print_before: arguments.mlir_print_ir_before_all.then_some(print),
        print_after: arguments.mlir_print_ir_after_all.then_some(print),
        timing: arguments.mlir_timing,
    };
    let outcome = arguments.pipeline.run(&mut context);
    *warnings = context.warnings;
    outcome?;
    context.graphs.iter().try_for_each(save).map_err(|why| {
        vec![Diagnostic::error(Span::UNKNOWN, format!("cannot save a graph: {why}"))]
    })?;
    Ok(match arguments.emit_bytecode {
        true => llzk_parser::write_bytecode(ir, module),
        false => (llzk_parser::print(ir, module.id(), print) + "\n").into(),
    })
}

/// Like upstream, this makes a new file each time, and says where.
fn save(graph: &SavedGraph) -> std::io::Result<()> {
    let prefix = format!("{}-", graph.name);
    let mut file = tempfile::Builder::new().prefix(&prefix).suffix(".dot").tempfile()?;
    file.write_all(graph.text.as_bytes())?;
    writeln!(std::io::stderr(), "Writing '{}'... done.", file.keep()?.1.display())
}
