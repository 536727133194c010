//! Reading a file together with the files that it includes.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use llzk_dialects::builtin::Module;
use llzk_dialects::include::Include;
use llzk_ir::syntax::Parsed;
use llzk_ir::{Diagnostic, Ir, Name, OpView, Property, Span};
use rustc_hash::FxHashMap;

use crate::{MAX_NESTING, bytecode, reader};

/// [`read`], for text.
pub fn parse(
    ir: &mut Ir,
    name: &str,
    text: String,
    include_dirs: &[PathBuf],
) -> Result<Module, Vec<Diagnostic>> {
    read(ir, name, text.into(), include_dirs)
}

/// Reads a file that messages call `name`: bytecode if it starts with that format's magic number,
/// and otherwise text. Ops outside a module are wrapped in one.
///
/// The file of an `include.from` is looked for beside the file that includes it, then in
/// `include_dirs`, then in the working directory; [`Ir::included_module`] gives its module.
/// An include that fails to load is an error once a path leads through it, which the verifier finds.
/// Files may include each other, as upstream LLZK allows: follow includes with a visited set.
/// The result is not verified, and views of it are safe only once it is.
pub fn read(
    ir: &mut Ir,
    name: &str,
    bytes: Vec<u8>,
    include_dirs: &[PathBuf],
) -> Result<Module, Vec<Diagnostic>> {
    read_with(ir, name, bytes, Includes { folders: include_dirs, unsaved: &BTreeMap::new() })
}

#[derive(Clone, Copy)]
pub struct Includes<'a> {
    pub folders: &'a [PathBuf],
    /// Texts that stand for included files, by their canonical paths.
    pub unsaved: &'a BTreeMap<PathBuf, String>,
}

/// The file that an include in the file `from` names.
pub fn find_include(wanted: &str, from: &Path, folders: &[PathBuf]) -> Option<PathBuf> {
    let folders = from.parent().into_iter().chain(folders.iter().map(PathBuf::as_path));
    folders.chain([Path::new("")]).map(|folder| folder.join(wanted)).find(|path| path.is_file())
}

/// [`read`], with an editor's texts.
pub fn read_with(
    ir: &mut Ir,
    name: &str,
    bytes: Vec<u8>,
    includes: Includes<'_>,
) -> Result<Module, Vec<Diagnostic>> {
    let mut loader = Loader { ir, includes, modules: FxHashMap::default() };
    let (module, includes) = loader.read(Path::new(name), bytes)?;
    loader.load(includes, Path::new(name), 0);
    Ok(module)
}

struct Loader<'a> {
    ir: &'a mut Ir,
    includes: Includes<'a>,
    /// By canonical path. A file is read once, so files that include each other form a cycle.
    modules: FxHashMap<PathBuf, Parsed<Module>>,
}

impl Loader<'_> {
    fn read(
        &mut self,
        path: &Path,
        bytes: Vec<u8>,
    ) -> Result<(Module, Vec<Include>), Vec<Diagnostic>> {
        let refuse = |message: String| vec![Diagnostic::error(Span::UNKNOWN, message)];
        let name = path.display().to_string();
        if bytes.starts_with(bytecode::MAGIC) {
            return bytecode::read(self.ir, &name, &bytes).map_err(|error| vec![*error]);
        }
        let mut text = String::from_utf8(bytes)
            .map_err(|error| refuse(format!("{name} is not UTF-8 text: {error}")))?;
        if text.starts_with('\u{feff}') {
            text.remove(0);
        }
        let Some(file) = self.ir.sources.add(name, text) else {
            return Err(refuse("the sources are larger than 4 GiB together".into()));
        };
        reader::read(self.ir, &file)
    }

    fn load(&mut self, includes: Vec<Include>, path: &Path, depth: usize) {
        for include in includes {
            // The verifier refuses an include whose path is not a string.
            if let Some(wanted) = Name::read(self.ir, self.ir.property(include.id(), 1)) {
                match self.include(include, wanted, path, depth + 1) {
                    Ok(included) => self.ir.set_included_module(include.id(), included.id()),
                    Err(failure) => self.ir.set_include_failure(include.id(), *failure),
                }
            }
        }
    }

    fn include(
        &mut self,
        include: Include,
        wanted: Name,
        from: &Path,
        depth: usize,
    ) -> Parsed<Module> {
        let (span, wanted) = (self.ir.span(include.id()), self.ir[wanted].to_owned());
        let refuse = |why: &dyn std::fmt::Display| {
            Box::new(Diagnostic::error(span, format!("cannot include {wanted:?}: {why}")))
        };
        let path = find_include(&wanted, from, self.includes.folders);
        let path =
            path.ok_or_else(|| refuse(&"no such file beside this one or in an include directory"))?;
        let canonical = path.canonicalize().map_err(|error| refuse(&error))?;
        if let Some(outcome) = self.modules.get(&canonical) {
            return outcome.clone();
        }
        if depth > MAX_NESTING {
            return Err(refuse(&format_args!("includes may nest {MAX_NESTING} deep at most")));
        }
        let unsaved = self.includes.unsaved.get(&canonical).map(|text| text.clone().into());
        let bytes =
            unsaved.map_or_else(|| std::fs::read(&path), Ok).map_err(|error| refuse(&error))?;
        let outcome = self.read(&path, bytes).map_err(|mut errors| Box::new(errors.swap_remove(0)));
        self.modules.insert(canonical, outcome.as_ref().map(|read| read.0).map_err(Clone::clone));
        let (module, includes) = outcome?;
        self.load(includes, &path, depth);
        Ok(module)
    }
}
