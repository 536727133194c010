//! Files that are still being written, and that must not outlive the process.
//!
//! On Linux such a file has no name until it is finished, so not even `SIGKILL` leaves it behind.
//! Where that is not possible it has a hidden name, which is listed here for a dying process to
//! remove.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError, RwLock};

static HIDDEN: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// Shared by the threads that are replacing files.
static REPLACING: RwLock<()> = RwLock::new(());

fn hidden() -> MutexGuard<'static, Vec<PathBuf>> {
    HIDDEN.lock().unwrap_or_else(PoisonError::into_inner)
}

/// For a process that is about to end: waits for files that are being replaced together, removes
/// the unfinished ones, and blocks every thread that would make or replace another.
pub fn abandon() {
    std::mem::forget(REPLACING.write());
    remove_for_good(hidden());
}

/// Like [`abandon`], but it neither waits nor allocates, so an allocator can call it.
pub fn abandon_at_once() {
    if let Ok(hidden) = HIDDEN.try_lock() {
        remove_for_good(hidden);
    }
}

fn remove_for_good(hidden: MutexGuard<'_, Vec<PathBuf>>) {
    hidden.iter().for_each(|path| drop(fs::remove_file(path)));
    std::mem::forget(hidden);
}

/// Runs `replace`, which [`abandon`] does not cut short.
pub fn uninterrupted<T>(replace: impl FnOnce() -> T) -> T {
    let _replacing = REPLACING.read();
    replace()
}

/// A hidden name. Dropping it removes its file.
pub struct Hidden(PathBuf);

impl Hidden {
    fn make<T>(folder: &Path, make: impl FnMut(&Path) -> io::Result<T>) -> io::Result<(T, Self)> {
        let mut hidden = hidden();
        let (made, path) = tempfile::Builder::new().make_in(folder, make)?.keep()?;
        hidden.push(path.clone());
        Ok((made, Self(path)))
    }

    pub fn rename(self, path: &Path) -> io::Result<()> {
        fs::rename(&self.0, path)
    }
}

impl Drop for Hidden {
    fn drop(&mut self) {
        // It is gone already if it was renamed.
        let _ = fs::remove_file(&self.0);
        hidden().retain(|path| *path != self.0);
    }
}

pub enum Temporary {
    #[cfg(target_os = "linux")]
    Unnamed(File),
    Named(Hidden),
}

impl Temporary {
    /// `mode` is the Unix permissions, before the umask.
    pub fn create(folder: &Path, mode: u32) -> io::Result<(File, Self)> {
        #[cfg(target_os = "linux")]
        if let Some(file) = unnamed::create(folder, mode) {
            return Ok((file.try_clone()?, Self::Unnamed(file)));
        }
        Self::create_named(folder, mode)
    }

    #[cfg_attr(not(unix), expect(unused_variables))]
    fn create_named(folder: &Path, mode: u32) -> io::Result<(File, Self)> {
        let mut options = File::options();
        options.write(true).create_new(true);
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, mode);
        let (file, name) = Hidden::make(folder, |path| options.open(path))?;
        Ok((file, Self::Named(name)))
    }

    /// Only a file with a name can replace another.
    #[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
    pub fn name(self, folder: &Path) -> io::Result<Hidden> {
        match self {
            #[cfg(target_os = "linux")]
            Self::Unnamed(file) => {
                Hidden::make(folder, |path| unnamed::link(&file, path)).map(|((), name)| name)
            }
            Self::Named(name) => Ok(name),
        }
    }
}

#[cfg(target_os = "linux")]
mod unnamed {
    use std::fs::File;
    use std::io;
    use std::os::fd::AsRawFd;
    use std::path::{Path, PathBuf};

    use rustix::fs::{AtFlags, CWD, OFlags};

    fn entry(file: &File) -> PathBuf {
        format!("/proc/self/fd/{}", file.as_raw_fd()).into()
    }

    /// `None` if the file system has no such files, or there is no `/proc` to link one through.
    pub fn create(folder: &Path, mode: u32) -> Option<File> {
        let flags = OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC;
        let file = File::from(rustix::fs::open(folder, flags, mode.into()).ok()?);
        entry(&file).exists().then_some(file)
    }

    pub fn link(file: &File, path: &Path) -> io::Result<()> {
        Ok(rustix::fs::linkat(CWD, entry(file), CWD, path, AtFlags::SYMLINK_FOLLOW)?)
    }
}

/// Abandoning is for good, so the test runs itself in a process of its own.
#[test]
fn a_named_file_goes_when_it_is_dropped_or_abandoned() {
    const FOLDER: &str = "LLZK_TEST_FOLDER";
    let count = |folder: &Path| fs::read_dir(folder).unwrap().count();
    if let Some(folder) = std::env::var_os(FOLDER).map(PathBuf::from) {
        drop(Temporary::create_named(&folder, 0o600).unwrap());
        let _unfinished = Temporary::create_named(&folder, 0o600).unwrap();
        assert_eq!(count(&folder), 1);
        abandon();
        std::process::exit(7);
    }
    let folder = tempfile::tempdir().unwrap();
    let mut child = std::process::Command::new(std::env::current_exe().unwrap());
    let done = child.arg("dropped_or_abandoned").env(FOLDER, folder.path()).output().unwrap();
    assert_eq!((done.status.code(), count(folder.path())), (Some(7), 0));
}
