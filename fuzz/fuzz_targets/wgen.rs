//! Whatever loads must run, or fail with a message.
#![no_main]

use llzk::witness::{Checks, Runner, load};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // With the checksum repaired, mutations reach the decoder.
    let Some((header, payload)) = bytes.split_at_checked(12) else { return };
    let repaired = [&header[..8], &crc32fast::hash(payload).to_le_bytes(), payload].concat();
    let Ok(program) = load(&repaired) else { return };
    let count = program.inputs().iter().map(|input| input.shape.signals()).sum();
    if let Ok(witness) = Runner::new(&program, Checks::Off).run(&vec![1u64.into(); count]) {
        program.outputs(&witness);
    }
});
