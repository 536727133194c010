//! What the module imports, and the messages that it passes.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::RefCell;

#[link(wasm_import_module = "runtime")]
unsafe extern "C" {
    safe fn exceptionHandler(code: u32);
    safe fn printErrorMessage();
    safe fn writeBufferMessage();
}

/// The codes that loaders know.
#[derive(Clone, Copy)]
pub enum Exception {
    UnknownSignal = 1,
    TooManySignals = 2,
    SignalSetTwice = 3,
    Failed = 4,
    OutOfMemory = 5,
    PastSignalSize = 6,
}

#[inline(always)]
pub fn raise(exception: Exception) {
    exceptionHandler(exception as u32);
}

thread_local! {
    /// What the host has not read yet, in reverse.
    static MESSAGE: RefCell<Vec<u16>> = const { RefCell::new(Vec::new()) };
}

/// Loaders make a JavaScript string of the units, and stop at 0.
fn offer(text: &str) {
    let mut units = Vec::from_iter(text.encode_utf16().filter(|&unit| unit != 0));
    units.reverse();
    MESSAGE.set(units);
}

pub fn next_char() -> u16 {
    MESSAGE.with_borrow_mut(Vec::pop).unwrap_or(0)
}

pub fn log(line: &str) {
    for text in [line, "\n"] {
        offer(text);
        writeBufferMessage();
    }
}

pub fn explain(text: &str) {
    offer(text);
    printErrorMessage();
}

/// Tells the host when memory runs out, where Rust would only trap.
struct Reporting;

#[global_allocator]
static ALLOCATOR: Reporting = Reporting;

fn obtained(block: *mut u8) -> *mut u8 {
    if block.is_null() {
        raise(Exception::OutOfMemory);
    }
    block
}

// SAFETY: every call is passed on to the system's allocator.
unsafe impl GlobalAlloc for Reporting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        obtained(unsafe { System.alloc(layout) })
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        obtained(unsafe { System.realloc(block, layout, size) })
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        unsafe { System.dealloc(block, layout) }
    }
}
