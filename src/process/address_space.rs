//! Living within `ulimit -v`, which counts what threads reserve and never use.

use std::num::NonZeroUsize;

use llzk_ir::stack;
use rustix::process::{Resource, getrlimit};

const THREADS: &str = "RAYON_NUM_THREADS";

/// Keeps threads to a quarter of the cap, if there is one.
///
/// # Safety
///
/// The process must have no other thread yet.
#[allow(unsafe_code)]
pub unsafe fn fit() {
    let Some(cap) = getrlimit(Resource::As).current else { return };
    let most = usize::try_from(cap / 4).unwrap_or(usize::MAX).div_ceil(stack::SIZE);
    let asked = std::env::var(THREADS).ok().and_then(|count| count.parse::<NonZeroUsize>().ok());
    let wanted = asked.or_else(|| std::thread::available_parallelism().ok());
    if wanted.is_some_and(|wanted| wanted.get() > most) {
        // SAFETY: no other thread can be reading the environment.
        unsafe { std::env::set_var(THREADS, most.to_string()) };
    }
    // Otherwise glibc reserves 64 MiB for each thread.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: this sets a number, and no other thread is allocating.
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 1)
    };
}
