//! `llzk-translate`: converts between LLZK and other languages.

mod r1cs;
#[path = "../../terminal.rs"]
mod terminal;

use std::mem::ManuallyDrop;
use std::num::NonZeroU32;
use std::path::PathBuf;
use std::process::ExitCode;

use llzk::{BuildOptions, Source};
use llzk_circom::NamedField;
use llzk_dialects::builtin::Module;
use llzk_eval::Limits;
use llzk_ir::{Ir, OpView, Report, Verdict};
use llzk_parser::PrintOptions;

/// Converts between LLZK and other languages. Flags take one dash or two.
#[derive(clap::Parser)]
#[command(name = "llzk-translate", version)]
struct Arguments {
    /// The file to read, or `-` for standard input
    #[arg(default_value = "-")]
    input: PathBuf,
    /// The file to write, or `-` for standard output
    #[arg(short, value_name = "FILE", default_value = "-")]
    output: PathBuf,
    #[command(flatten)]
    translation: Translation,
    /// Also look here for included files
    #[arg(short = 'l', short_alias = 'I', value_name = "DIR")]
    libraries: Vec<PathBuf>,
    /// The field of a Circom program, by LLZK's name or circom's
    #[arg(long, value_name = "NAME", default_value = "bn128")]
    field: NamedField,
    /// Multiply the limit on steps
    #[arg(long, value_name = "N", default_value = "1")]
    limit_scale: NonZeroU32,
    /// The prime to export for, in decimal [default: the one that the lowering recorded]
    #[arg(long, value_name = "PRIME")]
    r1cs_prime: Option<String>,
    /// The circuit to export, if the module has several
    #[arg(long, value_name = "NAME")]
    r1cs_circuit_name: Option<String>,
    /// Put no empty lines between the modules for Picus
    #[arg(long)]
    lisp_compressed_lines: bool,
}

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
struct Translation {
    /// Read a Circom program and print it as LLZK
    #[arg(long)]
    circom_to_llzk: bool,
    /// Write an `r1cs.circuit` as an .r1cs file
    #[arg(long)]
    r1cs_to_binary: bool,
    /// Write the result of `llzk-opt -llzk-to-pcl` as the text that Picus reads
    #[arg(long)]
    pcl_to_lisp: bool,
    /// Write an `smt.solver` as an SMT-LIB script
    #[arg(long)]
    smt_to_smtlib: bool,
    /// Write the result of `llzk-opt -convert-llzk-to-zklean` as Lean
    #[arg(long)]
    zklean_to_lean: bool,
}

fn main() -> ExitCode {
    terminal::run(|| {
        let arguments: Arguments = terminal::arguments();
        let bytes = match arguments.translation {
            Translation { circom_to_llzk: true, .. } => circom_to_llzk(&arguments)?.into_bytes(),
            Translation { pcl_to_lisp: true, .. } => print(&arguments, |ir, module| {
                llzk_picus::to_lisp(ir, module.id(), !arguments.lisp_compressed_lines)
            })?,
            Translation { smt_to_smtlib: true, .. } => print(&arguments, llzk_smt::to_smtlib)?,
            Translation { zklean_to_lean: true, .. } => print(&arguments, llzk_lean::to_lean)?,
            _ => r1cs::to_binary(
                &read_llzk(&arguments)?,
                arguments.r1cs_prime.as_deref(),
                arguments.r1cs_circuit_name.as_deref(),
            )?,
        };
        terminal::write_output(&arguments.output, &bytes)
    })
}

fn print(
    arguments: &Arguments,
    printer: impl FnOnce(&Ir, Module) -> Verdict<String>,
) -> Result<Vec<u8>, Report> {
    let Source { ir, module } = &read_llzk(arguments)?;
    printer(ir, *module).map(String::into_bytes).map_err(|error| Report::new([error], &ir.sources))
}

fn read_llzk(arguments: &Arguments) -> Result<Source, Report> {
    let (name, bytes) = terminal::read_input(&arguments.input)?;
    Source::from_bytes(&name, bytes, &arguments.libraries)
}

fn circom_to_llzk(arguments: &Arguments) -> Result<String, Report> {
    let options = BuildOptions {
        search_path: arguments.libraries.clone(),
        field: Some(arguments.field.clone()),
        limits: Limits::scaled(arguments.limit_scale),
        ..BuildOptions::default()
    };
    // The process is about to end, which frees the IR faster than dropping it does.
    let ir = &mut *ManuallyDrop::new(Ir::default());
    let module = options
        .compile_circom(ir, &arguments.input, llzk::read_file(&arguments.input)?)
        .map_err(|errors| Report::new(errors, &ir.sources))?;
    Ok(llzk_parser::print(ir, module.id(), PrintOptions::default()))
}
