//! The process that a tool runs in: its memory, its stack and its signals.

#[cfg(unix)]
mod address_space;
pub mod allocator;
#[cfg(unix)]
mod signals;

use std::io;

use llzk_ir::stack;

#[global_allocator]
static ALLOCATOR: allocator::Allocator = allocator::Allocator;

/// Runs a tool on a thread of its own, while this one waits for signals. `main` calls this first.
#[cfg(unix)]
#[allow(unsafe_code)]
pub fn run<T: Send>(tool: impl FnOnce() -> T + Send) -> io::Result<T> {
    // SAFETY: the first thread is started below.
    unsafe { address_space::fit() };
    let watch = signals::Watch::start()?;
    let stop = watch.stop();
    std::thread::scope(|scope| {
        let thread = stack::spawn(scope, || {
            let _stop = stop;
            tool()
        })?;
        watch.wait();
        Ok(thread.join())
    })
}

#[cfg(not(unix))]
pub fn run<T: Send>(tool: impl FnOnce() -> T + Send) -> io::Result<T> {
    Ok(stack::with_room(tool))
}
