//! From a source to a constraint system, a witness program, and their files.

use std::ffi::{OsStr, OsString};
use std::io::Write;
use std::path::{Path, PathBuf};

use llzk_audit::{Counterexample, Verdict};
use llzk_circom::NamedField;
use llzk_eval::{Circuit, Limits};
use llzk_ir::{Located, Report, Sources};
use llzk_r1cs::{Abi, OptLevel, System};
use llzk_witness::Program;

use crate::files::{create_folder, write_witness};
use crate::output::{Staged, stage};
use crate::source::Source;

#[derive(Clone, Debug, Default)]
pub struct BuildOptions {
    /// Where includes are looked for.
    pub search_path: Vec<PathBuf>,
    /// The field of a source that names none. The default is BN254.
    pub field: Option<NamedField>,
    pub level: OptLevel,
    pub limits: Limits,
}

impl BuildOptions {
    pub fn evaluation(&self) -> llzk_eval::Options {
        llzk_eval::Options {
            main: None,
            field: self.field.as_ref().map(|named| named.field),
            limits: self.limits,
        }
    }
}

/// A compiled circuit.
pub struct Build {
    pub circuit: Circuit,
    pub system: System,
    pub warnings: Vec<Located>,
    pub sources: Sources,
}

/// Evaluates a source's main struct and lowers its constraints.
pub fn build(source: Source, options: &BuildOptions) -> Result<Build, Report> {
    let sources = source.ir.sources.clone();
    let report = |error| Report::new([error], &sources);
    let mut circuit =
        llzk_eval::elaborate(&source.ir, source.module, &options.evaluation()).map_err(report)?;
    drop(source);
    circuit.warnings.extend(llzk_audit::unmentioned(&circuit));
    let system = llzk_r1cs::lower(&mut circuit, options.level, options.limits).map_err(report)?;
    let warnings = circuit.warnings.drain(..).map(|warning| warning.locate(&sources)).collect();
    Ok(Build { circuit, system, warnings, sources })
}

impl Build {
    /// Compiles the program that computes this system's witnesses.
    pub fn program(&mut self) -> Program {
        Program::compile(&mut self.circuit, &self.system, &self.sources)
    }

    /// Decides whether the inputs determine the outputs. The build must be at [`OptLevel::O0`].
    /// Without a `program` from [`Self::program`], one is compiled only if a search needs it.
    pub fn audit(&mut self, program: Option<Program>, options: &llzk_audit::Options) -> Verdict {
        let Self { circuit, system, sources, .. } = self;
        let program = |circuit: &mut Circuit| {
            program.unwrap_or_else(|| Program::compile(circuit, system, sources))
        };
        llzk_audit::audit(circuit, system, program, options)
    }

    /// Writes `STEM.r1cs`, `first.wtns` and `second.wtns`, with which anyone can confirm a finding.
    pub fn write_counterexample(
        &self,
        found: &Counterexample,
        folder: &Path,
        stem: &OsStr,
    ) -> Result<(), Report> {
        create_folder(folder)?;
        let constraints =
            stage(&file_name(folder, stem, ".r1cs"), |out| self.system.write(out, |_| ()))?;
        for (name, witness) in ["first.wtns", "second.wtns"].into_iter().zip(&found.witnesses) {
            write_witness(witness, &folder.join(name))?;
        }
        constraints.commit()
    }

    /// Writes `STEM.r1cs`, `STEM.wgen`, `STEM.abi.json` and, with `symbols`, `STEM.sym`. Earlier
    /// files are replaced only once all have been written. `progress` gets the rows done so far.
    pub fn write_files(
        &mut self,
        folder: &Path,
        stem: &OsStr,
        symbols: bool,
        progress: impl FnMut(u64),
    ) -> Result<(), Report> {
        create_folder(folder)?;
        let path = |suffix| file_name(folder, stem, suffix);
        let Self { circuit, system, sources, .. } = self;
        let (constraints, others) = std::thread::scope(|scope| {
            let others = scope.spawn(|| -> Result<Vec<Staged>, Report> {
                let program = Program::compile(circuit, system, sources);
                let mut staged = vec![
                    stage(&path(".wgen"), |out| out.write_all(&program.to_bytes()))?,
                    stage(&path(".abi.json"), |out| {
                        writeln!(out, "{:#}", serde_json::json!(Abi::new(circuit)))
                    })?,
                ];
                if symbols {
                    staged.push(stage(&path(".sym"), |out| system.write_symbols(circuit, out))?);
                }
                Ok(staged)
            });
            let constraints = stage(&path(".r1cs"), |out| system.write(out, progress));
            (constraints, others.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        });
        std::iter::once(constraints?).chain(others?).try_for_each(Staged::commit)
    }
}

fn file_name(folder: &Path, stem: &OsStr, suffix: &str) -> PathBuf {
    folder.join(OsString::from_iter([stem, suffix.as_ref()]))
}
