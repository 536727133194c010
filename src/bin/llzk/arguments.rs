//! The command line.

use std::num::NonZeroU32;
use std::path::PathBuf;
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser};
use llzk::BuildOptions;
use llzk_audit::{Assumption, Logic};
use llzk_circom::NamedField;
use llzk_eval::Limits;
use llzk_r1cs::{OptLevel, ProofSystem};

use crate::values::Values;

/// Compiles LLZK and Circom circuits to R1CS, and computes their witnesses.
#[derive(Parser)]
#[command(name = "llzk", version)]
pub enum Command {
    /// Write STEM.r1cs, STEM.wgen and STEM.abi.json
    Build(Build),
    /// Compute a witness, check it, and print the public outputs
    Witness(Witness),
    /// Check a .wtns file against an .r1cs file
    Check(Check),
    /// Show which components the constraints come from
    Profile(Profile),
    /// Decide whether the inputs determine the outputs
    Audit(Audit),
    /// Prove that an optimised .r1cs file allows nothing that the unoptimised one does not
    Certify(Certify),
    /// Serve an editor, by the Language Server Protocol on standard input and output
    Lsp(Lsp),
}

impl Command {
    /// For the commands that handle witnesses.
    pub fn values(&self) -> Option<Values> {
        match self {
            Self::Witness(Witness { values, .. })
            | Self::Check(Check { values, .. })
            | Self::Audit(Audit { values, .. }) => Some(*values),
            Self::Build(_) | Self::Profile(_) | Self::Certify(_) | Self::Lsp(_) => None,
        }
    }
}

#[derive(Args)]
pub struct Build {
    /// An LLZK or Circom file, or a .wgen file to convert to this version or to WebAssembly
    pub source: PathBuf,
    /// The folder for the files, which is made if needed
    #[arg(short, long, value_name = "DIR", default_value = ".")]
    pub output: PathBuf,
    /// Also write STEM.sym, the names of the wires
    #[arg(long)]
    pub sym: bool,
    /// Also write STEM_js, with a WebAssembly module and its loader
    #[arg(long)]
    pub wasm: bool,
    /// Write only a witness program, for the .r1cs that circom wrote with this .sym file
    #[arg(long, value_name = "FILE", conflicts_with_all = ["sym", "level"])]
    pub wires_from: Option<PathBuf>,
    /// If there is a warning, fail and write no circuit
    #[arg(long)]
    pub deny_warnings: bool,
    /// Also write the warnings to this file, or `-` for standard output, in SARIF 2.1.0
    #[arg(long, value_name = "FILE")]
    pub sarif: Option<PathBuf>,
    #[command(flatten)]
    pub compile: Compile,
}

#[derive(Args)]
pub struct Witness {
    /// A .wgen file from `llzk build`, or a source to compile first
    pub program: PathBuf,
    /// The inputs, as a JSON object or array
    #[arg(long, value_name = "FILE", required_unless_present = "batch", conflicts_with = "batch")]
    pub inputs: Option<PathBuf>,
    /// Many inputs, one on each line, to compute on all cores
    #[arg(long, value_name = "FILE")]
    pub batch: Option<PathBuf>,
    /// Show the signals of this name, in which `*` is any text, even if a check fails. It needs a source
    #[arg(long, value_name = "PATTERN", conflicts_with = "batch")]
    pub print: Vec<String>,
    /// Give a signal this value, and compute the rest from it, as a cheating prover would. It needs a source
    #[arg(long, value_name = "NAME=VALUE", value_parser = setting, conflicts_with = "output")]
    pub set: Vec<llzk::Setting>,
    /// Succeed only if a constraint refuses the witness, and say which
    #[arg(long, conflicts_with_all = ["output", "batch"])]
    pub refused: bool,
    /// The .wtns file to write, or `-` for standard output; with --batch, the folder for LINE.wtns
    #[arg(short, long, value_name = "PATH")]
    pub output: Option<PathBuf>,
    #[command(flatten)]
    pub values: Values,
    #[command(flatten)]
    pub backend: crate::backend::Backend,
    #[command(flatten, next_help_heading = "Compiling a source, and limits")]
    pub compile: Compile,
}

#[derive(Args)]
pub struct Check {
    /// The .r1cs file
    pub r1cs: PathBuf,
    /// The .wtns file, or a .wgen file to check that it was built with these constraints
    pub wtns: PathBuf,
    #[command(flatten)]
    pub values: Values,
}

#[derive(Args)]
pub struct Profile {
    /// An LLZK or Circom file
    pub source: PathBuf,
    /// Also draw a flame graph into this SVG file
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// How many components to list
    #[arg(long, value_name = "N", default_value = "20")]
    pub top: usize,
    /// Print the whole profile as JSON
    #[arg(long)]
    pub json: bool,
    /// Show what has changed since this source, or this output of --json
    #[arg(long, value_name = "FILE")]
    pub against: Option<PathBuf>,
    #[command(flatten)]
    pub compile: Compile,
}

#[derive(Args)]
pub struct Audit {
    /// An LLZK or Circom file
    pub source: PathBuf,
    /// If it is unsafe, write STEM.r1cs and the witnesses that show it here
    #[arg(short, long, value_name = "DIR")]
    pub output: Option<PathBuf>,
    /// Print the verdict as JSON
    #[arg(long)]
    pub json: bool,
    /// An input to start the search from
    #[arg(long, value_name = "FILE")]
    pub inputs: Option<PathBuf>,
    /// How long to try before the verdict is `unknown`
    #[arg(long, value_name = "SECONDS", default_value = "20", value_parser = seconds)]
    pub time_limit: Duration,
    /// Take as given the condition at FILE:LINE, or that a template is safe
    #[arg(long, value_name = "FILE:LINE|TEMPLATE")]
    pub assume: Vec<Assumption>,
    /// Also write in SMT-LIB whether the inputs determine the outputs, which `unsat` confirms
    #[arg(long, value_name = "FILE")]
    pub emit_smt: Option<PathBuf>,
    /// `int` for any solver, or `ff` for cvc5's finite fields
    #[arg(long, value_name = "LOGIC", default_value = "int", value_parser = logic())]
    pub smt_logic: Logic,
    #[command(flatten)]
    pub values: Values,
    #[command(flatten)]
    pub reading: Reading,
}

#[derive(Args)]
pub struct Certify {
    /// An LLZK or Circom file; with --certificate, the unoptimised .r1cs file
    pub source: PathBuf,
    /// The .r1cs file to judge, which was built with the options that are given here
    pub r1cs: PathBuf,
    /// Compare with circom's --O0 output, whose .sym is beside it, and not with our -O0
    #[arg(long, value_name = "FILE.r1cs")]
    pub against: Option<PathBuf>,
    /// Keep the certificate in this file
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// Check a certificate that was kept
    #[arg(long, value_name = "FILE", conflicts_with_all = ["against", "output", "level", "prover"])]
    pub certificate: Option<PathBuf>,
    #[command(flatten)]
    pub compile: Compile,
}

#[derive(Args)]
pub struct Lsp {
    /// Clients add this, and there is no other way to serve
    #[arg(long = "stdio", hide = true)]
    _stdio: bool,
    /// Compile once for a server
    #[arg(long, hide = true)]
    pub one_job: bool,
    #[command(flatten)]
    pub compile: Compile,
}

#[derive(Args)]
pub struct Compile {
    /// 0 keeps every signal, 1 removes copies and constants, 2 does everything
    #[arg(short = 'O', value_name = "LEVEL", default_value = "2", value_parser = level(), overrides_with = "level")]
    level: OptLevel,
    /// The prover whose costs -O2 lowers; plonk is for fflonk too
    #[arg(long = "for", value_name = "PROVER", default_value = "groth16", value_parser = prover())]
    prover: ProofSystem,
    #[command(flatten)]
    reading: Reading,
}

#[derive(Args)]
pub struct Reading {
    /// A folder to look for includes in
    #[arg(short = 'l', short_alias = 'I', value_name = "DIR")]
    libraries: Vec<PathBuf>,
    /// The field, for a source that names none [default: bn254]
    #[arg(long, value_name = "NAME")]
    field: Option<NamedField>,
    /// Multiply the limits on steps, size and call depth
    #[arg(long, value_name = "N", default_value = "1")]
    limit_scale: NonZeroU32,
}

fn level() -> impl TypedValueParser<Value = OptLevel> {
    PossibleValuesParser::new(["0", "1", "2"]).map(|level| match &*level {
        "0" => OptLevel::O0,
        "1" => OptLevel::O1,
        _ => OptLevel::O2,
    })
}

fn prover() -> impl TypedValueParser<Value = ProofSystem> {
    PossibleValuesParser::new(["groth16", "plonk"])
        .map(|name| if name == "plonk" { ProofSystem::Plonk } else { ProofSystem::Groth16 })
}

fn setting(text: &str) -> Result<llzk::Setting, &'static str> {
    let (signal, value) = text.rsplit_once('=').ok_or("expected NAME=VALUE")?;
    Ok(llzk::Setting { signal: signal.trim().into(), value: value.to_owned().into() })
}

fn logic() -> impl TypedValueParser<Value = Logic> {
    PossibleValuesParser::new(["int", "ff"])
        .map(|logic| if logic == "ff" { Logic::FiniteField } else { Logic::Integers })
}

fn seconds(text: &str) -> Result<Duration, Box<dyn std::error::Error + Send + Sync>> {
    Ok(Duration::try_from_secs_f64(text.parse()?)?)
}

impl From<Reading> for BuildOptions {
    fn from(Reading { libraries, field, limit_scale }: Reading) -> Self {
        Self {
            search_path: libraries,
            field,
            limits: Limits::scaled(limit_scale),
            ..Self::default()
        }
    }
}

impl From<Compile> for BuildOptions {
    fn from(Compile { level, prover, reading }: Compile) -> Self {
        Self { level, prover, ..reading.into() }
    }
}
