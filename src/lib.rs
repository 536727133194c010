//! A compiler for LLZK, the IR for zero-knowledge circuits.
//!
//! Read a [`Source`], [`build`] it into a constraint system and a witness program, and run the
//! program on inputs:
//!
//! ```
//! use llzk::witness::{Checks, Runner};
//! use llzk::{BuildOptions, Source};
//!
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let options = BuildOptions::default();
//! let source = Source::load("examples/multiplier/multiplier.llzk".as_ref(), &options)?;
//! let mut built = llzk::build(source, &options)?;
//! assert_eq!(built.system.counts.constraints, 1);
//!
//! let program = built.program();
//! let inputs = program.read_inputs(r#"{"a": 3, "b": "11"}"#)?;
//! let witness = Runner::new(&program, Checks::On).run(&inputs)?;
//! assert_eq!(program.outputs(&witness)["product"], "33");
//!
//! let folder = tempfile::tempdir()?;
//! built.write_files(folder.path(), "multiplier".as_ref(), false, |_rows| ())?;
//! llzk::check(&folder.path().join("multiplier.r1cs"), &witness, |_rows, _total| ())?;
//! # Ok(()) }
//! ```
//!
//! [`Source::from_circom`] compiles a string, and [`witness::Program::inputs_from`] takes values
//! instead of JSON. Failures are [`ir::Report`]s, whose diagnostics print as plain lines or through
//! `miette`. Wherever a path is taken, `-` is standard input or output.
//!
//! `Display` and `Debug` show no witness value. An error that has some gives them in `with_values`.

mod artifacts;
pub mod batch;
mod build;
mod certify;
mod editor;
mod endpoint;
mod files;
pub mod input;
pub mod output;
mod profile;
mod sarif;
mod source;
mod warnings;
pub mod witness;

pub use artifacts::{Artifacts, Destination};
pub use build::{Build, BuildOptions, Setting, SignalPattern, SignalValue, build};
pub use certify::{Certified, check_certificate};
#[doc(hidden)]
pub use editor::compile_for_editor;
pub use files::{
    check, check_files, check_program, parse_inputs, read_inputs, read_program, read_witness,
    write_witness,
};
pub use input::read_file;
pub use llzk_circom::NamedField;
pub use llzk_eval::Limits;
pub use llzk_ir::field::{Felt, Field};
pub use llzk_r1cs::{Counts, OptLevel, ProofSystem, Setup};
pub use profile::{
    Change, Cost, Profile, ProfileRecord, RecordedComponent, RecordedSite, Site, SourceLine,
};
pub use sarif::to_sarif;
pub use source::{Runnable, Source, is_circom};

/// How failures are reported.
pub mod ir {
    pub use llzk_ir::{LineColumn, Located, Report};
}

/// What [`Build::audit`] takes and gives.
pub mod audit {
    pub use llzk_audit::{
        Assumption, Condition, ConditionKind, Difference, Doubt, Evidence, Logic, Named, Options,
        Undetermined, Verdict,
    };
}
