//! Reading a circuit from any of the formats that it comes in.

use std::path::{Path, PathBuf};

use llzk_dialects::builtin::Module;
use llzk_ir::{Diagnostic, Ir, OpView, Report, stack};
use llzk_parser::Includes;
use llzk_passes::lower::separate_products;
use llzk_runtime::Program;

use crate::build::BuildOptions;
use crate::files::parse_program;
use crate::input::{self, read_file};

/// A verified module, with the IR that holds it. A struct with only `@product` has been given a
/// `@compute` and a `@constrain`.
pub struct Source {
    pub ir: Ir,
    pub module: Module,
}

/// What a witness can be computed from.
pub enum Runnable {
    Program(Box<Program>),
    Source(Box<Source>),
}

impl Runnable {
    /// Reads a `.wgen` file, or else what [`Source::load`] reads.
    pub fn load(path: &Path, options: &BuildOptions) -> Result<Self, Report> {
        let bytes = read_file(path)?;
        Ok(if has_extension(path, "wgen") || bytes.starts_with(b"wgen") {
            Self::Program(parse_program(path, &bytes)?.into())
        } else {
            Self::Source(Source::parse(path, bytes, options)?.into())
        })
    }
}

fn has_extension(path: &Path, wanted: &str) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(wanted))
}

/// Whether a file is named `*.circom` or starts like Circom.
pub fn is_circom(path: &Path, bytes: &[u8]) -> bool {
    has_extension(path, "circom") || looks_like_circom(bytes)
}

/// Whether the text starts as only Circom can. A pipe has no extension to tell by.
fn looks_like_circom(bytes: &[u8]) -> bool {
    let text = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    let mut lines = text.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii);
    let line = lines.find(|line| !line.is_empty() && !line.starts_with(b"//")).unwrap_or_default();
    let word = line.split(|&byte| !byte.is_ascii_alphanumeric() && byte != b'.').next();
    line.starts_with(b"/*")
        || matches!(
            word.unwrap_or_default(),
            b"pragma" | b"include" | b"template" | b"function" | b"bus" | b"component"
        )
}

impl Source {
    /// Reads Circom from a file that is named `*.circom` or starts like Circom, and LLZK from any
    /// other.
    pub fn load(path: &Path, options: &BuildOptions) -> Result<Self, Report> {
        Self::parse(path, read_file(path)?, options)
    }

    /// Reads Circom, whatever the file is called.
    pub fn load_circom(path: &Path, options: &BuildOptions) -> Result<Self, Report> {
        Self::from_circom(path, read_file(path)?, options)
    }

    /// Compiles Circom text. Messages call it `path`, and includes are also looked for beside that.
    pub fn from_circom(
        path: &Path,
        text: impl Into<Vec<u8>>,
        options: &BuildOptions,
    ) -> Result<Self, Report> {
        Self::read(|ir| options.compile_circom(ir, path, text.into()))
    }

    /// Like [`Self::load`], given the bytes of the file.
    pub fn parse(path: &Path, bytes: Vec<u8>, options: &BuildOptions) -> Result<Self, Report> {
        if !is_circom(path, &bytes) {
            return Self::from_llzk(&input::name(path), bytes, options);
        }
        Self::from_circom(path, bytes, options)
    }

    /// Reads LLZK text or bytecode. Messages call the file `name`, and includes are also looked
    /// for beside it.
    pub fn from_bytes(
        name: &str,
        bytes: Vec<u8>,
        include_dirs: &[PathBuf],
    ) -> Result<Self, Report> {
        Self::from_llzk(
            name,
            bytes,
            &BuildOptions { search_path: include_dirs.into(), ..Default::default() },
        )
    }

    pub(crate) fn from_llzk(
        name: &str,
        bytes: Vec<u8>,
        options: &BuildOptions,
    ) -> Result<Self, Report> {
        Self::read(|ir| {
            let folders =
                &llzk_project::search_path(name.as_ref(), &options.search_path, &mut ir.sources)?;
            llzk_parser::read_with(ir, name, bytes, Includes { folders, unsaved: &options.unsaved })
        })
    }

    fn read(
        reader: impl FnOnce(&mut Ir) -> Result<Module, Vec<Diagnostic>>,
    ) -> Result<Self, Report> {
        let mut ir = Ir::default();
        let verified = stack::with_room(|| {
            let module = reader(&mut ir)?;
            llzk_dialects::verify(&ir, module)?;
            separate_products(&mut ir, module.id()).map_err(|error| vec![error])?;
            Ok::<_, Vec<Diagnostic>>(module)
        });
        match verified {
            Ok(module) => Ok(Self { ir, module }),
            Err(diagnostics) => Err(Report::new(diagnostics, &ir.sources)),
        }
    }
}
