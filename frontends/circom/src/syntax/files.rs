//! Finding and registering source files.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use llzk_ir::{Ir, SourceFile, Span};

use crate::{Result, refuse};

pub fn register(ir: &mut Ir, path: &Path, mut text: String) -> Result<Arc<SourceFile>> {
    if text.starts_with('\u{feff}') {
        text.remove(0);
    }
    let file = ir.sources.add(path.display().to_string(), text);
    file.map_or_else(|| refuse(Span::UNKNOWN, "the source files are larger than 4 GiB"), Ok)
}

/// Editors show a bare carriage return as a line break, but a `//` comment runs on past it and
/// would hide the code that follows.
pub fn check_line_ends(file: &SourceFile) -> Result<()> {
    if !file.text.contains('\r') {
        return Ok(());
    }
    let mut start = 0;
    for line in file.text.split_inclusive('\n') {
        if let Some(at) = line.trim_end().rfind('\r').filter(|&at| line[..at].contains("//")) {
            let span = file.span(start + at..start + at);
            return refuse(span, "a comment runs past a bare carriage return; use LF or CRLF");
        }
        start += line.len();
    }
    Ok(())
}

/// The file that an include in the file `from` names: beside that, or else in a library.
///
/// A link gives way to its target, so that its own includes are found beside that, as in circom.
/// Only the main file can still be a link. circom looks beside the link itself, so its target's
/// folder comes last.
pub fn find_include(name: &str, from: &Path, libraries: &[PathBuf]) -> Option<PathBuf> {
    let target = from.is_symlink().then(|| from.canonicalize().ok()).flatten();
    let libraries = libraries.iter().map(PathBuf::as_path);
    let folders =
        from.parent().into_iter().chain(libraries).chain(target.as_deref().and_then(Path::parent));
    let path = folders.map(|folder| folder.join(name)).find(|path| path.is_file())?;
    if path.is_symlink() { path.canonicalize().ok() } else { Some(path.components().collect()) }
}
