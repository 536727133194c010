//! Output files that appear whole or not at all.
//!
//! Links are followed. A pipe, a device, `/dev/fd/N` and `-`, which is standard output, cannot be
//! replaced, and are written as they are.

mod temporary;

use std::fs::{self, File, TryLockError};
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use llzk_ir::Report;

use crate::endpoint::{Direction, Endpoint};
use temporary::{Hidden, Temporary};
pub use temporary::{abandon, abandon_at_once};

/// A file that has been written, but does not have its name yet. Dropping it removes it.
#[must_use = "the file has its name only after `commit`"]
pub struct Staged {
    /// `None` for a stream, which was written directly.
    temporary: Option<Temporary>,
    path: PathBuf,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Readers {
    /// Those of the file that is replaced, or else all that the umask allows.
    Usual,
    Owner,
}

/// Whether what is being written can be changed by seeking back.
#[derive(Clone, Copy)]
pub(crate) enum Medium {
    File,
    Stream,
}

/// Replaces the file at `path` with what `contents` writes. On failure an earlier file stays intact.
pub fn write(
    path: &Path,
    contents: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>,
) -> Result<(), Report> {
    stage(path, contents)?.commit()
}

/// Streams `contents` into a temporary file beside `path`.
pub fn stage(
    path: &Path,
    contents: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>,
) -> Result<Staged, Report> {
    stage_with(path, Readers::Usual, |out, _| contents(out))
}

pub(crate) fn stage_with(
    path: &Path,
    readers: Readers,
    contents: impl FnOnce(&mut BufWriter<File>, Medium) -> io::Result<()>,
) -> Result<Staged, Report> {
    let attempt = || {
        let (file, staged) = open(path, readers)?;
        let medium = if staged.temporary.is_some() { Medium::File } else { Medium::Stream };
        let mut out = BufWriter::with_capacity(1 << 18, file);
        contents(&mut out, medium)?;
        out.flush()?;
        // Otherwise a power cut could lose both files. A first file is not worth the wait.
        if staged.temporary.is_some() && staged.path.exists() {
            out.get_ref().sync_data()?;
        }
        Ok(staged)
    };
    attempt().map_err(cannot_write(path))
}

fn open(path: &Path, readers: Readers) -> io::Result<(File, Staged)> {
    let stream = match Endpoint::of(path, Direction::Out)? {
        Endpoint::Inherited(stream) => stream,
        Endpoint::Stream => File::options().append(true).open(path)?,
        Endpoint::File(path) => {
            let mode = if readers == Readers::Owner { 0o600 } else { 0o666 };
            let (file, temporary) = Temporary::create(folder_of(&path), mode)?;
            if readers == Readers::Usual
                && let Ok(earlier) = fs::metadata(&path)
            {
                file.set_permissions(earlier.permissions())?;
            }
            return Ok((file, Staged { temporary: Some(temporary), path }));
        }
    };
    if readers == Readers::Owner && stream.is_terminal() {
        return Err(io::Error::other("it is a terminal; name a file, or use a pipe"));
    }
    Ok((stream, Staged { temporary: None, path: path.into() }))
}

/// Asks for the room at once, which makes writing a quarter faster. Where that fails, writing will tell.
pub(crate) fn reserve(file: &File, size: u64) {
    #[cfg(target_os = "linux")]
    let _ = rustix::fs::fallocate(file, rustix::fs::FallocateFlags::KEEP_SIZE, 0, size);
    let _ = (file, size);
}

fn folder_of(file: &Path) -> &Path {
    file.parent().unwrap_or(file)
}

impl Staged {
    pub fn commit(self) -> Result<(), Report> {
        self.finish()?.map_or(Ok(()), Finished::rename)
    }

    fn finish(self) -> Result<Option<Finished>, Report> {
        let Self { temporary: Some(temporary), path } = self else { return Ok(None) };
        let name = temporary.name(folder_of(&path)).map_err(cannot_write(&path))?;
        Ok(Some(Finished { name, path }))
    }
}

/// A file that is one rename away from its place, which a full disk no longer prevents.
struct Finished {
    name: Hidden,
    path: PathBuf,
}

impl Finished {
    fn rename(self) -> Result<(), Report> {
        self.name.rename(&self.path).map_err(cannot_write(&self.path))
    }
}

/// Commits files of `folder` that belong together, and removes the `stale` ones that would not fit
/// them. Another process that does the same waits its turn.
pub(crate) fn commit_together(
    folder: &Path,
    files: impl IntoIterator<Item = Staged>,
    stale: &[PathBuf],
) -> Result<(), Report> {
    let _lock = lock(folder).map_err(cannot_write(folder))?;
    let finished = files.into_iter().filter_map(|file| file.finish().transpose());
    let finished = finished.collect::<Result<Vec<_>, _>>()?;
    temporary::uninterrupted(|| {
        stale.iter().try_for_each(|stale| remove(stale).map_err(cannot_write(stale)))?;
        finished.into_iter().try_for_each(Finished::rename)
    })
}

/// Locks the folder itself, which needs no lock file. `None` where the system cannot.
fn lock(folder: &Path) -> io::Result<Option<File>> {
    // The holder may be waiting for us, as in `flock DIR llzk build -o DIR`.
    const PATIENCE: Duration = Duration::from_secs(60);
    let (Ok(file), start) = (File::open(folder), Instant::now()) else { return Ok(None) };
    while start.elapsed() < PATIENCE {
        match file.try_lock() {
            Ok(()) => return Ok(Some(file)),
            Err(TryLockError::Error(_)) => return Ok(None),
            Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(2)),
        }
    }
    Err(io::Error::other("another process has kept it locked for a minute"))
}

/// Removes the file that writing to `path` would replace.
fn remove(path: &Path) -> io::Result<()> {
    match Endpoint::of(path, Direction::Out)? {
        Endpoint::File(file) if file.exists() => fs::remove_file(file),
        _ => Ok(()),
    }
}

/// Makes a folder for outputs, if there is none.
pub(crate) fn create_folder(path: &Path) -> Result<(), Report> {
    if path == "-" {
        return Err(Report::message("`-` is standard output, but these files need a folder"));
    }
    let attempt = || match Endpoint::of(&PathBuf::from_iter(path.components()), Direction::Out)? {
        Endpoint::File(target) => fs::create_dir_all(target),
        _ => fs::create_dir_all(path),
    };
    // An empty path is the working folder.
    if path.as_os_str().is_empty() { Ok(()) } else { attempt() }
        .map_err(|error| Report::message(format_args!("cannot create {}: {error}", path.display())))
}

/// Whether what is written to `path` goes where standard output does.
pub fn is_standard_output(path: &Path) -> bool {
    #[cfg(unix)]
    if let Ok(file) = fs::metadata(path)
        && let Ok(stdout) = Direction::Out.standard_stream().and_then(|out| out.metadata())
    {
        use std::os::unix::fs::MetadataExt;
        return path == "-" || (file.dev(), file.ino()) == (stdout.dev(), stdout.ino());
    }
    path == "-"
}

fn cannot_write(path: &Path) -> impl Fn(io::Error) -> Report {
    move |error| {
        Report::message(format_args!("cannot write {}: {error}", Direction::Out.name(path)))
    }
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
