//! Whatever is read must be written and read again unchanged.
#![no_main]

use std::io::Cursor;

use llzk_r1cs::iden3::read_witness;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(witness) = read_witness(Cursor::new(bytes)) {
        let mut written = Vec::new();
        witness.write(&mut written).unwrap();
        assert_eq!(read_witness(Cursor::new(written)).unwrap().wires, witness.wires);
    }
});
