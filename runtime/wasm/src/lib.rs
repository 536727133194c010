//! The runtime behind the interface of circom's WebAssembly modules. `llzk-wasm` adds a program to the
//! module that this compiles to. For any other target the crate is empty.
//!
//! The host's `exceptionHandler` throws, which unwinds past Rust's frames without restoring the stack
//! pointer or running destructors. So only an export that holds nothing calls it, as its last act.
#![cfg(target_arch = "wasm32")]
#![expect(unsafe_code, reason = "imports, exports and the linked program are foreign")]

mod host;
mod keys;
mod session;

use std::cell::RefCell;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use llzk_field::Felt;
use llzk_runtime::Program;
use llzk_runtime::iden3::element_size;

use self::host::{Exception, raise};
use self::keys::Key;
use self::session::Session;

/// The address and the length of the `.wgen` bytes, which the linker fills in.
#[unsafe(no_mangle)]
static llzk_program: [AtomicU32; 2] = [const { AtomicU32::new(0) }; 2];

/// Where one element passes in or out, lowest word first.
static SHARED: [AtomicU32; 8] = [const { AtomicU32::new(0) }; 8];

thread_local! {
    static SESSION: RefCell<Session> = RefCell::new(Session::new(Box::leak(Box::new(linked_program()))));
}

fn linked_program() -> Program {
    let [address, len] = llzk_program.each_ref().map(|it| it.load(Relaxed) as usize);
    // SAFETY: the linker put the bytes there, in pages that the allocator is never given.
    let bytes =
        unsafe { std::slice::from_raw_parts(std::ptr::with_exposed_provenance(address), len) };
    Program::from_bytes(bytes).expect("the linker stores a valid program")
}

fn share(value: Felt) {
    let limbs = <[u64; 4]>::from(value);
    SHARED
        .iter()
        .enumerate()
        .for_each(|(at, word)| word.store((limbs[at / 2] >> (at % 2 * 32)) as u32, Relaxed));
}

/// The first `words` of the shared memory.
fn shared(words: usize) -> Felt {
    let word = |at: usize| if at < words { u64::from(SHARED[at].load(Relaxed)) } else { 0 };
    std::array::from_fn(|at| word(2 * at) | word(2 * at + 1) << 32).into()
}

/// Takes a step of the session, which may end in a run, and passes on what that logged or why it failed.
#[inline(never)]
fn step(
    action: fn(&mut Session, Key, u32) -> Result<(), Exception>,
    key: Key,
    position: u32,
) -> Result<(), Exception> {
    let (outcome, log, error) =
        SESSION.with_borrow_mut(|it| (action(it, key, position), it.take_log(), it.error.take()));
    log.iter().for_each(|line| host::log(line));
    error.iter().for_each(|text| host::explain(text));
    outcome
}

macro_rules! exports {
    ($($(#[$meta:meta])* fn $name:ident($($parameter:ident: $type:ty),*) $(-> $result:ty)? $body:block)+) => {$(
        $(#[$meta])*
        #[unsafe(no_mangle)]
        extern "C" fn $name($($parameter: $type),*) $(-> $result)? $body
    )+};
}

exports! {
    fn getVersion() -> u32 { 2 }
    fn getMinorVersion() -> u32 { 2 }
    fn getPatchVersion() -> u32 { 3 }

    fn getSharedRWMemoryStart() -> *const AtomicU32 {
        SHARED.as_ptr()
    }

    fn readSharedRWMemory(at: usize) -> u32 {
        SHARED[at % 8].load(Relaxed)
    }

    fn writeSharedRWMemory(at: usize, word: u32) {
        SHARED[at % 8].store(word, Relaxed);
    }

    fn getFieldNumLen32() -> usize {
        SESSION.with_borrow(|it| element_size(&it.program.field()) / 4)
    }

    fn getRawPrime() {
        share(SESSION.with_borrow(|it| it.program.field().prime()));
    }

    fn getWitnessSize() -> u32 {
        SESSION.with_borrow(|it| it.program.counts().wires)
    }

    fn getInputSize() -> usize {
        SESSION.with_borrow(Session::input_count)
    }

    /// 0 for a name that is no input, as in circom.
    fn getInputSignalSize(high: u32, low: u32) -> usize {
        SESSION.with_borrow(|it| it.keys.find(Key::new(high, low)).map_or(0, |range| range.len()))
    }

    /// Every constraint is checked, whatever the host asks for.
    fn init(_sanity_check: u32) {
        step(|it, _, _| it.reset(), Key::default(), 0).unwrap_or_else(raise);
    }

    fn setInputSignal(high: u32, low: u32, position: u32) {
        let set = |it: &mut Session, key, position| it.set(key, position, shared(element_size(&it.program.field()) / 4));
        step(set, Key::new(high, low), position).unwrap_or_else(raise);
    }

    fn getWitness(wire: usize) {
        share(SESSION.with_borrow(|it| it.wires().get(wire).copied().unwrap_or_default()));
    }

    /// Not circom's: the address of the whole witness, with 32 bytes for each wire.
    fn getWitnessStart() -> *const Felt {
        SESSION.with_borrow(|it| it.wires().as_ptr())
    }

    fn getMessageChar() -> u32 {
        host::next_char().into()
    }
}
