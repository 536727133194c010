//! From a source to a constraint system, a witness program, and their files.

mod audit;
mod probe;

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::io::Write;
use std::path::{Path, PathBuf};

use llzk_circom::NamedField;
use llzk_dialects::builtin::Module;
use llzk_eval::{Circuit, Limits};
use llzk_ir::{Diagnostic, Ir, Located, Report, Sources, Span, stack};
use llzk_r1cs::{Abi, OptLevel, ProofSystem, System};
use llzk_runtime::Program;
use llzk_runtime::schema::Digest;

pub use self::probe::{Setting, SignalPattern, SignalValue};
use crate::artifacts::{Artifacts, Destination};
use crate::output::{Medium, Readers, Staged, create_folder, stage, stage_with};
use crate::source::Source;
use crate::warnings::Warnings;

#[derive(Clone, Debug, Default)]
pub struct BuildOptions {
    /// Where includes are looked for, before the libraries of the source's `llzk.toml`.
    pub search_path: Vec<PathBuf>,
    /// Texts that stand for included files, by their canonical paths.
    pub unsaved: BTreeMap<PathBuf, String>,
    /// The field of a source that names none. The default is BN254.
    pub field: Option<NamedField>,
    pub level: OptLevel,
    pub prover: ProofSystem,
    pub limits: Limits,
    /// Spares the thread that looks for warnings, and so gives none.
    pub skip_warnings: bool,
    /// Signals such as `main.hasher.out`, and the values that they take in place of their own. Read
    /// the source with the same options. The system is then not the circuit's, and only the program
    /// is of use.
    pub set: Vec<Setting>,
}

impl BuildOptions {
    pub fn evaluation(&self) -> llzk_eval::Options {
        llzk_eval::Options {
            main: None,
            unrolls_hints: false,
            field: self.field.as_ref().map(|named| named.field),
            limits: self.limits,
        }
    }

    /// Compiles the Circom program that was read from `path`, without verifying the module.
    pub fn compile_circom(
        &self,
        ir: &mut Ir,
        path: &Path,
        bytes: Vec<u8>,
    ) -> Result<Module, Vec<Diagnostic>> {
        let name = crate::input::name(path);
        let text = String::from_utf8(bytes).map_err(|why| {
            vec![Diagnostic::error(Span::UNKNOWN, format!("{name} is not UTF-8 text: {why}"))]
        })?;
        let options = self.circom(path, ir)?;
        let path = if path == "-" { Path::new(&name) } else { path };
        llzk_circom::compile_text(ir, path, text, &options)
    }

    pub(crate) fn circom(
        &self,
        source: &Path,
        ir: &mut Ir,
    ) -> Result<llzk_circom::Options, Vec<Diagnostic>> {
        let defaults = llzk_circom::Options::default();
        Ok(llzk_circom::Options {
            libraries: llzk_project::search_path(source, &self.search_path, &mut ir.sources)?,
            unsaved: self.unsaved.clone(),
            field: self.field.clone().unwrap_or(defaults.field),
            max_steps: self.limits.scale(defaults.max_steps),
            holds_signals: !self.set.is_empty(),
        })
    }

    pub(crate) fn lowering(&self) -> llzk_r1cs::Options {
        llzk_r1cs::Options { level: self.level, prover: self.prover, record: false }
    }
}

/// A compiled circuit.
pub struct Build {
    /// Its `counts` are the sizes of the constraint system.
    pub system: System,
    pub(crate) circuit: Circuit,
    warnings: Warnings,
    sources: Sources,
    pub(crate) limits: Limits,
    /// The system at `-O0`, if an audit needed it and `system` is not that.
    unoptimised: Option<System>,
}

/// Evaluates a source's main struct and lowers its constraints.
pub fn build(source: Source, options: &BuildOptions) -> Result<Build, Report> {
    stack::with_room(|| lower(source, options))
}

/// The circuit with every constraint a polynomial, and the files that its spans point into.
pub(crate) fn evaluate(
    source: Source,
    options: &BuildOptions,
) -> Result<(Circuit, Sources), Report> {
    let sources = source.ir.sources.clone();
    let report = |error| Report::new([error], &sources);
    let mut circuit =
        llzk_eval::elaborate(&source.ir, source.module, &options.evaluation()).map_err(report)?;
    drop(source);
    probe::set_signals(&mut circuit, options)?;
    llzk_r1cs::make_polynomial(&mut circuit, options.limits).map_err(report)?;
    Ok((circuit, sources))
}

fn lower(mut source: Source, options: &BuildOptions) -> Result<Build, Report> {
    if !options.set.is_empty() {
        probe::hold_signals(&mut source);
    }
    let (circuit, sources) = evaluate(source, options)?;
    let lower =
        |circuit: &_| llzk_r1cs::lower_polynomial(circuit, options.lowering(), options.limits);
    let (system, warnings, mut circuit) = match options.skip_warnings {
        true => (lower(&circuit), Warnings::default(), circuit),
        false => Warnings::beside(circuit, &sources, options.limits, lower)?,
    };
    let mut system = system.map_err(|error| Report::new([error], &sources))?;
    system.compute_added_wires(&mut circuit);
    Ok(Build { circuit, system, warnings, sources, limits: options.limits, unoptimised: None })
}

impl Build {
    /// Waits for the search, which goes on beside whatever else is done with the build.
    pub fn warnings(&self) -> &[Located] {
        self.warnings.get(&self.circuit, &self.sources)
    }

    /// The files that the spans in a verdict or a profile point into.
    pub fn sources(&self) -> &Sources {
        &self.sources
    }

    /// Compiles a program whose witnesses fit the `.r1cs` that circom wrote with this `.sym` file.
    pub fn program_in_order_of(&mut self, symbols: &Path) -> Result<Program, Report> {
        if self.system.library.level != OptLevel::O0 {
            return Err(Report::message(
                "another compiler's wires can be any signals, so build at `OptLevel::O0`",
            ));
        }
        let text = String::from_utf8(crate::read_file(symbols)?)
            .map_err(crate::input::cannot_read(symbols))?;
        let symbols = llzk_witness::Symbols { name: &crate::input::name(symbols), text: &text };
        let Self { circuit, system, sources, .. } = self;
        stack::with_room(|| llzk_witness::compile_in_order_of(&symbols, circuit, system, sources))
            .map_err(|error| (*error).into())
    }

    /// Compiles the program that computes this system's witnesses.
    pub fn program(&mut self) -> Program {
        stack::with_room(|| llzk_witness::compile(&mut self.circuit, &self.system, &self.sources))
    }

    /// A larger [`Self::program`], whose failures name their signals however large a template is.
    pub fn verbose_program(&mut self) -> Program {
        stack::with_room(|| {
            llzk_witness::compile_verbose(&mut self.circuit, &self.system, &self.sources)
        })
    }

    /// Writes `STEM.r1cs`, `STEM.wgen`, `STEM.abi.json` and, with `symbols`, `STEM.sym`. Earlier
    /// files are replaced only once all have been written, and an earlier `STEM.sym` never stays.
    /// `progress` gets the rows done so far.
    pub fn write_files(
        &mut self,
        folder: &Path,
        stem: &OsStr,
        symbols: bool,
        progress: impl FnMut(u64),
    ) -> Result<(), Report> {
        self.write_with(
            llzk_witness::compile,
            &Artifacts { symbols, ..Artifacts::usual() },
            Destination { folder, stem },
            progress,
        )
    }

    /// Like [`Self::write_files`], for any choice of files. Since it ends the build, it needs less memory.
    /// Gives the [`Self::warnings`].
    pub fn write(
        mut self,
        artifacts: &Artifacts,
        to: Destination<'_>,
        progress: impl FnMut(u64),
    ) -> Result<Vec<Located>, Report> {
        self.write_with(llzk_witness::compile_last, artifacts, to, progress)?;
        Ok(self.warnings.take(&self.circuit, &self.sources))
    }

    fn write_with(
        &mut self,
        compile: fn(&mut Circuit, &System, &Sources) -> Program,
        artifacts: &Artifacts,
        to: Destination<'_>,
        progress: impl FnMut(u64),
    ) -> Result<(), Report> {
        create_folder(to.folder)?;
        let Self { circuit, system, sources, .. } = self;
        let (constraints, others) = std::thread::scope(|scope| {
            let others =
                stack::spawn(scope, || -> Result<(Option<Program>, Vec<Staged>), Report> {
                    let program =
                        artifacts.need_program().then(|| compile(circuit, system, sources));
                    let files = [
                        artifacts.abi.then(|| {
                            stage(&to.path(".abi.json"), |out| {
                                writeln!(out, "{:#}", serde_json::json!(Abi::new(circuit)))
                            })
                        }),
                        artifacts.symbols.then(|| {
                            stage(&to.path(".sym"), |out| system.write_symbols(circuit, out))
                        }),
                        artifacts.json.then(|| {
                            stage(&to.path("_constraints.json"), |out| system.write_json(out))
                        }),
                    ];
                    Ok((program, files.into_iter().flatten().collect::<Result<_, _>>()?))
                });
            let constraints =
                artifacts.r1cs.then(|| stage_system(system, &to.path(".r1cs"), progress));
            others.map(|others| (constraints.transpose(), others.join())).map_err(Report::message)
        })?;
        let ((constraints, digest), (program, others)) = (constraints?.unzip(), others?);
        let mut files = Vec::from_iter(constraints);
        if let Some(mut program) = program {
            digest.into_iter().for_each(|digest| program.bind_to_system(digest));
            files.extend(stack::with_room(|| artifacts.stage_program(&program, to))?);
        }
        files.extend(others);
        artifacts.commit(to, files)
    }
}

fn stage_system(
    system: &System,
    path: &Path,
    progress: impl FnMut(u64),
) -> Result<(Staged, Digest), Report> {
    let mut digest = Digest::default();
    let staged = stage_with(path, Readers::Usual, |out, medium| {
        digest = match medium {
            Medium::File => system.write(out, progress)?,
            Medium::Stream => system.write_in_order(out, progress)?,
        };
        Ok(())
    })?;
    Ok((staged, digest))
}
