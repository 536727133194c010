//! Output files that appear whole or not at all.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use llzk_ir::Report;
use tempfile::TempPath;

/// A file that has been written under a temporary name. Dropping it removes it.
///
/// To replace several files together, stage them all and then commit each.
#[must_use = "the file has its name only after `commit`"]
pub struct Staged {
    /// `None` for a device or a pipe, which was written directly.
    temporary: Option<TempPath>,
    path: PathBuf,
}

/// Replaces the file at `path` with what `contents` writes. On failure an earlier file stays intact.
pub fn write(
    path: &Path,
    contents: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>,
) -> Result<(), Report> {
    stage(path, contents)?.commit()
}

/// Like [`write`], but a new file can be read only by its owner.
pub fn write_secret(
    path: &Path,
    contents: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>,
) -> Result<(), Report> {
    stage_with(path, 0o600, contents)?.commit()
}

/// Streams `contents` into a temporary file beside `path`.
pub fn stage(
    path: &Path,
    contents: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>,
) -> Result<Staged, Report> {
    stage_with(path, 0o666, contents)
}

/// `mode` is a new file's Unix permissions, before the umask.
fn stage_with(
    path: &Path,
    mode: u32,
    contents: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>,
) -> Result<Staged, Report> {
    let attempt = || {
        let (file, staged) = open(path, mode)?;
        let mut out = BufWriter::with_capacity(1 << 18, file);
        contents(&mut out)?;
        out.flush().map(|()| staged)
    };
    attempt().map_err(|error| failure(path, error))
}

impl Staged {
    pub fn commit(self) -> Result<(), Report> {
        let renamed = self.temporary.map_or(Ok(()), |temporary| temporary.persist(&self.path));
        renamed.map_err(|refusal| failure(&self.path, refusal.error))
    }
}

#[cfg_attr(not(unix), expect(unused_variables))]
fn open(path: &Path, mode: u32) -> io::Result<(File, Staged)> {
    let existing = fs::metadata(path).ok();
    if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
        return Ok((File::create(path)?, Staged { temporary: None, path: path.into() }));
    }
    // Renaming onto a symbolic link would replace the link and leave its file as it was.
    let path = if existing.is_some() { path.canonicalize()? } else { std::path::absolute(path)? };
    let mut options = File::options();
    options.write(true).create_new(true);
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, mode);
    let temporary = tempfile::Builder::new()
        .make_in(path.parent().unwrap_or(&path), |name| options.open(name))?;
    if let Some(existing) = existing {
        temporary.as_file().set_permissions(existing.permissions())?;
    }
    let (file, temporary) = temporary.into_parts();
    Ok((file, Staged { temporary: Some(temporary), path }))
}

fn failure(path: &Path, error: io::Error) -> Report {
    Report::message(format_args!("cannot write {}: {error}", path.display()))
}

#[test]
fn a_failed_write_leaves_the_earlier_file_and_nothing_else() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out");
    write(&path, |out| out.write_all(b"first")).unwrap();
    let failed = write(&path, |out| out.write_all(b"second").and(Err(io::Error::other("full"))));
    assert!(failed.unwrap_err().to_string().contains("out: full"));
    assert_eq!(fs::read(&path).unwrap(), b"first");
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
}
