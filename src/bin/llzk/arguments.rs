//! The command line.

use std::num::NonZeroU32;
use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser};
use llzk::BuildOptions;
use llzk::circom::NamedField;
use llzk::eval::Limits;
use llzk::r1cs::OptLevel;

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
}

#[derive(Args)]
pub struct Build {
    /// An LLZK or Circom file
    pub source: PathBuf,
    /// The folder for the files, which is made if needed
    #[arg(short, long, value_name = "DIR", default_value = ".")]
    pub output: PathBuf,
    /// Also write STEM.sym, the names of the wires
    #[arg(long)]
    pub sym: bool,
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
    /// The .wtns file to write; with --batch, the folder for LINE.wtns
    #[arg(short, long, value_name = "PATH")]
    pub output: Option<PathBuf>,
    #[command(flatten, next_help_heading = "When compiling a source")]
    pub compile: Compile,
}

#[derive(Args)]
pub struct Check {
    /// The .r1cs file
    pub r1cs: PathBuf,
    /// The .wtns file
    pub wtns: PathBuf,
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
    #[command(flatten)]
    pub compile: Compile,
}

#[derive(Args)]
pub struct Compile {
    /// 0 keeps every signal, 1 removes copies and constants, 2 does everything
    #[arg(short = 'O', value_name = "LEVEL", default_value = "2", value_parser = level(), overrides_with = "level")]
    level: OptLevel,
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

impl From<Compile> for BuildOptions {
    fn from(Compile { level, libraries, field, limit_scale }: Compile) -> Self {
        Self { search_path: libraries, field, level, limits: Limits::scaled(limit_scale) }
    }
}
