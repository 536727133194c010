//! The files that are made from a circuit, which appear together or not at all.

use std::ffi::{OsStr, OsString};
use std::io::Write;
use std::path::{Path, PathBuf};

use llzk_ir::Report;
use llzk_runtime::Program;

use crate::output::{Staged, commit_together, create_folder, stage};

/// Which files to write.
#[derive(Clone, Debug, Default)]
pub struct Artifacts {
    /// `STEM.r1cs`.
    pub r1cs: bool,
    /// `STEM.wgen`.
    pub program: bool,
    /// `STEM.abi.json`.
    pub abi: bool,
    /// `STEM.sym`.
    pub symbols: bool,
    /// `STEM_constraints.json`.
    pub json: bool,
    /// `STEM_js`, with a WebAssembly module and its loader.
    pub wasm: bool,
    /// `STEM_cpp`, in which `make` gives a copy of this program, which is `llzk-generator`.
    pub generator: Option<PathBuf>,
    /// Whether to remove an earlier `STEM.sym`, `STEM.abi.json` or module of ours that is not written again, and so would not fit.
    pub removes_stale: bool,
}

/// Where the files go.
#[derive(Clone, Copy)]
pub struct Destination<'a> {
    pub folder: &'a Path,
    pub stem: &'a OsStr,
}

/// It names no file, since a name could hold what make would read as syntax.
const MAKEFILE: &str = "\
# Makes a witness generator beside each program. It looks for its own name with `.dat` added.
.PHONY: all
all:
\tfor program in *.dat; do cp -f ./generator.bin \"./$${program%.dat}\" && chmod +x \"./$${program%.dat}\" || exit 1; done
";

impl Destination<'_> {
    /// The stem with a suffix.
    pub fn path(&self, suffix: &str) -> PathBuf {
        self.folder.join(OsString::from_iter([self.stem, suffix.as_ref()]))
    }

    fn module(&self) -> PathBuf {
        Destination { folder: &self.path("_js"), ..*self }.path(".wasm")
    }
}

impl Artifacts {
    /// What `llzk build` writes by default.
    pub fn usual() -> Self {
        Self { r1cs: true, program: true, abi: true, removes_stale: true, ..Self::default() }
    }

    pub(crate) fn need_program(&self) -> bool {
        self.program || self.wasm || self.generator.is_some()
    }

    /// Writes those of the files that need only a program.
    pub fn write_for(&self, program: &Program, to: Destination<'_>) -> Result<(), Report> {
        create_folder(to.folder)?;
        self.commit(to, self.stage_program(program, to)?)
    }

    pub(crate) fn stage_program(
        &self,
        program: &Program,
        to: Destination<'_>,
    ) -> Result<Vec<Staged>, Report> {
        let mut files = Vec::new();
        let mut add = |path: PathBuf, bytes: &[u8]| {
            stage(&path, |out| out.write_all(bytes)).map(|it| files.push(it))
        };
        if self.wasm {
            let (module, folder) =
                (llzk_wasm::link(program).map_err(Report::message)?, to.path("_js"));
            create_folder(&folder)?;
            add(to.module(), &module)?;
            llzk_wasm::SCRIPTS
                .iter()
                .try_for_each(|(name, text)| add(folder.join(name), text.as_bytes()))?;
        }
        if let Some(generator) = &self.generator {
            let (generator, folder) = (crate::read_file(generator)?, &*to.path("_cpp"));
            create_folder(folder)?;
            add(Destination { folder, ..to }.path(".dat"), &program.to_bytes())?;
            add(folder.join("generator.bin"), &generator)?;
            add(folder.join("Makefile"), MAKEFILE.as_bytes())?;
        }
        if self.program {
            add(to.path(".wgen"), &program.to_bytes())?;
        }
        Ok(files)
    }

    pub(crate) fn commit(&self, to: Destination<'_>, files: Vec<Staged>) -> Result<(), Report> {
        let is_ours = |module: &PathBuf| {
            module.is_file() && std::fs::read(module).is_ok_and(|it| llzk_wasm::is_ours(&it))
        };
        let symbols = (self.removes_stale && self.r1cs && !self.symbols).then(|| to.path(".sym"));
        let module = (self.removes_stale && !self.wasm).then(|| to.module()).filter(is_ours);
        let abi = (self.removes_stale && !self.abi).then(|| to.path(".abi.json"));
        commit_together(
            to.folder,
            files,
            &Vec::from_iter([symbols, module, abi].into_iter().flatten()),
        )
    }
}
