//! Reading a circuit from any of the formats that it comes in.

use std::path::{Path, PathBuf};

use llzk_dialects::builtin::Module;
use llzk_ir::{Diagnostic, Ir, Report};

use crate::build::BuildOptions;
use crate::files::read_file;

/// A verified module, with the IR that holds it.
pub struct Source {
    pub ir: Ir,
    pub module: Module,
}

impl Source {
    /// Reads Circom from a file named `*.circom`, and LLZK from any other.
    pub fn load(path: &Path, options: &BuildOptions) -> Result<Self, Report> {
        if path.extension().is_none_or(|extension| !extension.eq_ignore_ascii_case("circom")) {
            return Self::from_bytes(
                &path.display().to_string(),
                read_file(path)?,
                &options.search_path,
            );
        }
        let defaults = llzk_circom::Options::default();
        let options = llzk_circom::Options {
            libraries: options.search_path.clone(),
            field: options.field.clone().unwrap_or(defaults.field),
            max_steps: options.limits.scale(defaults.max_steps),
        };
        Self::read(|ir| llzk_circom::compile(ir, path, &options))
    }

    /// Reads LLZK text or bytecode. Messages call the file `name`, and includes are also looked
    /// for beside it.
    pub fn from_bytes(
        name: &str,
        bytes: Vec<u8>,
        include_dirs: &[PathBuf],
    ) -> Result<Self, Report> {
        Self::read(|ir| llzk_parser::read(ir, name, bytes, include_dirs))
    }

    fn read(
        reader: impl FnOnce(&mut Ir) -> Result<Module, Vec<Diagnostic>>,
    ) -> Result<Self, Report> {
        let mut ir = Ir::default();
        match reader(&mut ir).and_then(|module| llzk_dialects::verify(&ir, module).map(|()| module))
        {
            Ok(module) => Ok(Self { ir, module }),
            Err(diagnostics) => Err(Report::new(diagnostics, &ir.sources)),
        }
    }
}
