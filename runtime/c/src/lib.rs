//! The runtime as a C library. `include/llzk.h` is generated from this file.
#![expect(unsafe_code, reason = "this is the C interface")]

use std::ffi::{CString, c_char};
use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::{null, null_mut};

use llzk_runtime::{Checks, LoadError, Program, Runner};
use zeroizing_alloc::ZeroAlloc;

/// Inputs, registers and wires are all private, so whatever is freed is cleared.
#[global_allocator]
static ALLOCATOR: ZeroAlloc<std::alloc::System> = ZeroAlloc(std::alloc::System);

/// A witness program. Any number of threads may use one at once.
pub struct LlzkProgram(Program);

/// The contents of a `.wtns` file, and what the circuit logged.
pub struct LlzkWitness {
    bytes: Vec<u8>,
    log: CString,
}

/// Why a call failed.
pub struct LlzkError(CString);

fn text(message: impl Display) -> CString {
    CString::new(message.to_string().replace('\0', "")).unwrap_or_default()
}

/// Runs `work` with room on the stack, and stores what it makes. No panic leaves this.
///
/// # Safety
/// `out` is null, or can be written.
unsafe fn create<T>(out: *mut *mut T, work: impl FnOnce() -> Result<T, CString>) -> *mut LlzkError {
    /// A phone's threads have less than the deepest program needs.
    const STACK: usize = 4 << 20;
    // SAFETY: the caller promises it.
    let outcome = unsafe { out.as_mut() }
        .ok_or_else(|| text("the result's address is null"))
        .and_then(|out| {
            *out = null_mut();
            let caught = catch_unwind(AssertUnwindSafe(|| stacker::maybe_grow(STACK, STACK, work)));
            caught
                .unwrap_or_else(|_| Err(text("internal error")))
                .map(|made| *out = Box::into_raw(made.into()))
        });
    outcome.err().map_or(null_mut(), |why| Box::into_raw(LlzkError(why).into()))
}

/// # Safety
/// `start` is null, or has `len` bytes that outlive the result.
unsafe fn slice<'a>(start: *const u8, len: usize) -> &'a [u8] {
    // SAFETY: the caller promises it.
    if start.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(start, len) } }
}

/// Loads the contents of a `.wgen` file. Returns null, or an error to free.
///
/// # Safety
/// `bytes` has `size` bytes, which are not needed afterwards, and `program` can be written.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn llzk_program_load(
    bytes: *const u8,
    size: usize,
    program: *mut *mut LlzkProgram,
) -> *mut LlzkError {
    let explain = |error| match error {
        LoadError::Version(1) => {
            text("the program has format version 1; `llzk build FILE.wgen -o DIR` converts it")
        }
        other => text(format_args!("cannot load the program: {other}")),
    };
    // SAFETY: the caller promises both.
    unsafe {
        create(program, || {
            Program::from_bytes(slice(bytes, size)).map(LlzkProgram).map_err(explain)
        })
    }
}

/// Computes the witness for the contents of an input file, and checks every constraint. Returns
/// null, or an error to free.
///
/// # Safety
/// `json` has `size` bytes, and `witness` can be written.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn llzk_witness_compute(
    program: Option<&LlzkProgram>,
    json: *const u8,
    size: usize,
    witness: *mut *mut LlzkWitness,
) -> *mut LlzkError {
    let compute = |json| {
        let LlzkProgram(program) = program.ok_or_else(|| text("the program is null"))?;
        let inputs = program
            .read_inputs(json)
            .map_err(|error| text(format_args!("in the inputs: {error}")))?;
        let mut runner = Runner::new(program, Checks::On);
        let computed =
            runner.run_in_place(&inputs).map_err(|failure| text(failure.with_place()))?;
        let mut bytes = Vec::with_capacity(computed.file_size() as usize);
        computed.write(&mut bytes).map_err(text)?;
        Ok(LlzkWitness {
            bytes,
            log: text(runner.take_log().into_iter().map(|line| line + "\n").collect::<String>()),
        })
    };
    // SAFETY: the caller promises both.
    unsafe { create(witness, || compute(slice(json, size))) }
}

/// The contents of the `.wtns` file, which last until the witness is freed.
#[unsafe(no_mangle)]
pub extern "C" fn llzk_witness_bytes(witness: Option<&LlzkWitness>) -> *const u8 {
    witness.map_or(null(), |it| it.bytes.as_ptr())
}

/// How many bytes those are.
#[unsafe(no_mangle)]
pub extern "C" fn llzk_witness_size(witness: Option<&LlzkWitness>) -> usize {
    witness.map_or(0, |it| it.bytes.len())
}

/// The lines that the circuit logged, in UTF-8. They last until the witness is freed.
#[unsafe(no_mangle)]
pub extern "C" fn llzk_witness_log(witness: Option<&LlzkWitness>) -> *const c_char {
    witness.map_or(null(), |it| it.log.as_ptr())
}

/// The message, in UTF-8. It holds no witness value, and lasts until the error is freed.
#[unsafe(no_mangle)]
pub extern "C" fn llzk_error_text(error: Option<&LlzkError>) -> *const c_char {
    error.map_or(null(), |it| it.0.as_ptr())
}

/// Frees a program that no thread is using. Null is ignored.
#[unsafe(no_mangle)]
pub extern "C" fn llzk_program_free(program: Option<Box<LlzkProgram>>) {
    drop(program);
}

/// Clears and frees a witness. Null is ignored.
#[unsafe(no_mangle)]
pub extern "C" fn llzk_witness_free(witness: Option<Box<LlzkWitness>>) {
    drop(witness);
}

/// Frees an error. Null is ignored.
#[unsafe(no_mangle)]
pub extern "C" fn llzk_error_free(error: Option<Box<LlzkError>>) {
    drop(error);
}
