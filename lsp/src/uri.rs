//! Between the protocol's names for files and paths.

use std::path::{Path, PathBuf};

use lsp_types::Uri;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, percent_encode};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

/// A text that is no file, such as a new buffer, goes by a path that names none.
pub fn to_path(uri: &Uri) -> PathBuf {
    if !uri.scheme().is_some_and(|scheme| scheme.eq_lowercase("file")) {
        return percent_encode(uri.as_str().as_bytes(), NON_ALPHANUMERIC).to_string().into();
    }
    let path = percent_decode_str(uri.path().as_str()).decode_utf8_lossy();
    canonical(Path::new(if cfg!(windows) { path.trim_start_matches('/') } else { &path }))
}

pub fn from_path(path: &Path) -> Uri {
    let path = path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
    let encoded = percent_encode(path.trim_start_matches('/').as_bytes(), ESCAPED);
    format!("file:///{encoded}").parse().expect("all that is special is escaped")
}

/// The same path for a file before and after it is first saved.
pub fn canonical(path: &Path) -> PathBuf {
    let unsaved = || Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?));
    path.canonicalize().ok().or_else(unsaved).unwrap_or_else(|| path.to_owned())
}
