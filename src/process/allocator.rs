//! The binaries' allocator.
//!
//! Small blocks come from mimalloc. Large ones come straight from the system, which grows them
//! without copying. From 1 MB on they ask for huge pages, since page faults otherwise take half of
//! a witness's time. Running out of memory is a refusal with a message, like any other limit.

// An allocator can only be written in unsafe code.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::io::Write;

use mimalloc::MiMalloc;

pub struct Allocator;

const LARGE: usize = 4 << 20;

/// For work that frees as fast as it allocates. mimalloc keeps freed memory for a second, which
/// would double what such work holds.
#[allow(dead_code, reason = "not every binary has such work")]
pub fn release_promptly() {
    /// `mi_option_purge_delay`, which the bindings do not name.
    const PURGE_DELAY_MS: libmimalloc_sys::mi_option_t = 15;
    // SAFETY: this stores a number, which mimalloc reads whenever it schedules a purge.
    unsafe { libmimalloc_sys::mi_option_set(PURGE_DELAY_MS, 10) };
}

fn obtained(block: *mut u8, size: usize) -> *mut u8 {
    if block.is_null() {
        let _ = std::io::stderr().write_all(b"error: out of memory\n");
        llzk::output::abandon_at_once();
        std::process::exit(1);
    }
    #[cfg(target_os = "linux")]
    if size >= 1 << 20 {
        const HUGE_PAGE: usize = 2 << 20;
        let offset = block.addr() % HUGE_PAGE;
        let (start, len) =
            (block.wrapping_sub(offset), (size + offset).next_multiple_of(HUGE_PAGE));
        // SAFETY: this advice changes no contents, and skips whatever is not mapped.
        unsafe { libc::madvise(start.cast(), len, libc::MADV_HUGEPAGE) };
    }
    block
}

/// Calls the method of the allocator that serves this size.
macro_rules! by_size {
    ($size:expr, $method:ident($($argument:expr),*)) => {
        // SAFETY: the caller keeps the contract, and a block's size says which allocator made it.
        unsafe { if $size < LARGE { MiMalloc.$method($($argument),*) } else { System.$method($($argument),*) } }
    };
}

// SAFETY: every call is passed to one of two allocators, and each block goes back to its own.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        obtained(by_size!(layout.size(), alloc(layout)), layout.size())
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        obtained(by_size!(layout.size(), alloc_zeroed(layout)), layout.size())
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        by_size!(layout.size(), dealloc(block, layout));
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        if (layout.size() < LARGE) == (size < LARGE) {
            return obtained(by_size!(size, realloc(block, layout, size)), size);
        }
        // SAFETY: the caller promises a valid new size, and both blocks hold the bytes copied.
        unsafe {
            let moved = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
            moved.copy_from_nonoverlapping(block, layout.size().min(size));
            self.dealloc(block, layout);
            moved
        }
    }
}
