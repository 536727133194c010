//! circom's command line.

use std::path::PathBuf;

use clap::ArgAction;
use llzk::{NamedField, OptLevel};

/// Compiles Circom, with circom's command line and file names. Link it as `circom` to stand in for that.
#[derive(clap::Parser)]
#[command(name = "llzk-circom", disable_version_flag = true, args_override_self = true)]
pub struct Arguments {
    /// The file with the main component
    #[arg(default_value = "./circuit.circom")]
    pub input: PathBuf,
    /// The folder for the files, which is made if needed
    #[arg(short, long, value_name = "DIR", default_value = ".")]
    pub output: PathBuf,
    /// A folder to look for includes in
    #[arg(short = 'l', value_name = "DIR")]
    pub libraries: Vec<PathBuf>,
    /// The field
    #[arg(short, long, value_name = "NAME", default_value = "bn128")]
    pub prime: NamedField,
    /// Write STEM.r1cs
    #[arg(long)]
    pub r1cs: bool,
    /// Write STEM.sym
    #[arg(long)]
    pub sym: bool,
    /// Write STEM_js, with a WebAssembly module and its loader
    #[arg(long)]
    pub wasm: bool,
    /// Write STEM_cpp, in which `make` gives a native witness generator
    #[arg(short, long)]
    pub c: bool,
    /// Write STEM_constraints.json
    #[arg(long)]
    pub json: bool,
    /// Keep every signal
    #[arg(long = "O0", group = "level")]
    keeps_all: bool,
    /// Remove copies and constants, which is the default
    #[arg(long = "O1", group = "level")]
    removes_copies: bool,
    /// Simplify fully
    #[arg(long = "O2", group = "level")]
    simplifies: bool,
    /// As --O2, unless ROUNDS is 0, which is --O1
    #[arg(long = "O2round", value_name = "ROUNDS", group = "level")]
    rounds: Option<u64>,
    /// Warn of constraints that seem to be missing, as `llzk build` does
    #[arg(long)]
    pub inspect: bool,
    /// Multiply the limits on steps, size and call depth
    #[arg(long, value_name = "N", default_value = "1")]
    pub limit_scale: std::num::NonZeroU32,
    /// Print the version
    #[arg(short = 'V', long, action = ArgAction::SetTrue)]
    pub version: bool,
    #[command(flatten, next_help_heading = "Accepted, with no effect")]
    pub idle: Idle,
}

#[derive(clap::Args)]
#[command(rename_all = "snake_case")]
pub struct Idle {
    #[arg(long)]
    verbose: bool,
    #[arg(long)]
    wat: bool,
    #[arg(long)]
    no_asm: bool,
    #[arg(long)]
    no_init: bool,
    #[arg(long, value_name = "LEVEL")]
    sanity_check: Option<u8>,
    #[arg(long)]
    simplification_substitution: bool,
    #[arg(long)]
    use_old_simplification_heuristics: bool,
}

impl Arguments {
    /// The default is not ours: test tools assume that the wires of an array lie together.
    pub fn level(&self) -> OptLevel {
        match self {
            Self { keeps_all: true, .. } => OptLevel::O0,
            Self { simplifies: true, .. } | Self { rounds: Some(1..), .. } => OptLevel::O2,
            _ => OptLevel::O1,
        }
    }
}

impl Idle {
    /// A line for each flag that was given.
    pub fn notes(&self) -> String {
        let flags = [
            (self.verbose, "--verbose", "there is nothing more to show"),
            (self.wat, "--wat", "a module has no text form here"),
            (self.no_asm, "--no_asm", "no assembler is needed"),
            (self.no_init, "--no_init", "variables start as 0, at no cost"),
            (self.sanity_check.is_some(), "--sanity_check", "every constraint is always checked"),
            (
                self.simplification_substitution,
                "--simplification_substitution",
                "no such file is written",
            ),
            (
                self.use_old_simplification_heuristics,
                "--use_old_simplification_heuristics",
                "there is one method",
            ),
        ];
        flags
            .iter()
            .filter(|flag| flag.0)
            .map(|(_, flag, why)| format!("note: {flag} has no effect: {why}\n"))
            .collect()
    }
}
