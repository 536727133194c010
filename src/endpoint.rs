//! What a path stands for: a file, or a stream that cannot be replaced or read twice.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

#[derive(Clone, Copy)]
pub enum Direction {
    In,
    Out,
}

pub enum Endpoint {
    /// A copy of a descriptor that the process was given. Opening its path again would lose the
    /// position and the mode of `>>`, and fails for a socket.
    Inherited(File),
    /// A device, a FIFO, or a descriptor of another process.
    Stream,
    /// A regular file, which may not exist yet, at the end of all links.
    File(PathBuf),
}

impl Direction {
    /// What messages call a path.
    pub fn name(self, path: &Path) -> String {
        match self {
            Self::In if path == "-" => "<stdin>".into(),
            Self::Out if path == "-" => "<stdout>".into(),
            _ => path.display().to_string(),
        }
    }

    pub fn standard_stream(self) -> io::Result<File> {
        match self {
            Self::In => duplicate(io::stdin()),
            Self::Out => duplicate(io::stdout()),
        }
    }
}

impl Endpoint {
    pub fn of(path: &Path, direction: Direction) -> io::Result<Self> {
        /// As in Linux.
        const MOST_LINKS: usize = 40;
        if path == "-" {
            return direction.standard_stream().map(Self::Inherited);
        }
        // Links are followed one by one, since the last may lead nowhere, or name a descriptor.
        let mut path = std::path::absolute(path)?;
        for _ in 0..MOST_LINKS {
            #[cfg(unix)]
            if let Some(descriptor) = Self::descriptor(&path) {
                return descriptor;
            }
            match fs::symlink_metadata(&path) {
                Ok(found) if found.is_symlink() => path.set_file_name(fs::read_link(&path)?),
                Ok(found) if !found.is_file() => return Ok(Self::Stream),
                _ => return Ok(Self::File(path)),
            }
        }
        Err(io::Error::other("its symbolic links form a loop"))
    }

    /// For `/dev/fd/N` and `/proc/PROCESS/fd/N`.
    #[cfg(unix)]
    #[allow(unsafe_code)]
    fn descriptor(path: &Path) -> Option<io::Result<Self>> {
        use rustix::io::{FdFlags, fcntl_getfd};

        let number: std::os::fd::RawFd = path.file_name()?.to_str()?.parse().ok()?;
        let folder = path.parent()?.canonicalize().ok()?;
        if folder != Path::new("/dev/fd")
            && !(folder.starts_with("/proc") && folder.ends_with("fd"))
        {
            return None;
        }
        let is_ours = !folder.starts_with("/proc")
            || fs::canonicalize("/proc/self").is_ok_and(|own| folder.starts_with(own));
        if !is_ours || fs::symlink_metadata(path).is_err() {
            return Some(Ok(Self::Stream));
        }
        // SAFETY: the descriptor has an entry, so it is open, and it is only copied.
        let descriptor = unsafe { std::os::fd::BorrowedFd::borrow_raw(number) };
        // One that closes on `exec` was not inherited: some other part of this process owns it.
        Some(match fcntl_getfd(descriptor) {
            Ok(flags) if flags.contains(FdFlags::CLOEXEC) => Ok(Self::Stream),
            _ => duplicate(descriptor).map(Self::Inherited),
        })
    }
}

#[cfg(unix)]
fn duplicate(stream: impl std::os::fd::AsFd) -> io::Result<File> {
    stream.as_fd().try_clone_to_owned().map(File::from)
}

#[cfg(windows)]
fn duplicate(stream: impl std::os::windows::io::AsHandle) -> io::Result<File> {
    stream.as_handle().try_clone_to_owned().map(File::from)
}
