//! How much stack code may count on.
//!
//! Most recursion is bounded by a limit on nesting, of components, regions or types, and fits in
//! [`SIZE`]. Every thread that we start has that much. Recursion that may go deeper, such as a
//! circuit's own calls, or that runs on a thread that is not ours, calls [`grow`] at each level.

use std::{io, thread};

/// Only the pages in use take memory, but all of it counts against a cap on address space.
pub const SIZE: usize = 32 << 20;

/// Starts a thread with a stack of [`SIZE`].
pub fn spawn<'scope, T: Send + 'scope>(
    scope: &'scope thread::Scope<'scope, '_>,
    work: impl FnOnce() -> T + Send + 'scope,
) -> io::Result<Thread<'scope, T>> {
    let started = thread::Builder::new().stack_size(SIZE).spawn_scoped(scope, work);
    started.map(Thread).map_err(cannot_start)
}

/// Like [`spawn`], for work that may outlive its caller.
pub fn spawn_detached<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> io::Result<thread::JoinHandle<T>> {
    thread::Builder::new().stack_size(SIZE).spawn(work).map_err(cannot_start)
}

fn cannot_start(why: io::Error) -> io::Error {
    io::Error::other(format!("cannot start a thread: {why}"))
}

pub struct Thread<'scope, T>(thread::ScopedJoinHandle<'scope, T>);

impl<T> Thread<'_, T> {
    /// Waits for the result, and passes a panic on.
    pub fn join(self) -> T {
        self.0.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}

/// Runs a whole stage, on a new stack unless most of [`SIZE`] is left.
pub fn with_room<T>(work: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(SIZE / 4 * 3, SIZE, work)
}

/// Runs one level of a recursion, on a new piece of stack if this one is nearly used up.
#[inline]
pub fn grow<T>(work: impl FnOnce() -> T) -> T {
    grow_by(0, work)
}

/// Like [`grow`], for a level that may take `extra` bytes more than an ordinary one.
#[inline]
pub fn grow_by<T>(extra: usize, work: impl FnOnce() -> T) -> T {
    const LEVEL: usize = 1 << 20;
    stacker::maybe_grow(LEVEL + extra, 8 * LEVEL + extra, work)
}
