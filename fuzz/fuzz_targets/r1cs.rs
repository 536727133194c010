//! Reading a constraint file, and checking a witness against it.
#![no_main]

use llzk_r1cs::iden3::{R1csReader, Witness};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(mut reader) = R1csReader::open(std::io::Cursor::new(bytes)) {
        let mut wires = vec![Default::default(); reader.counts.wires.clamp(1, 1 << 12) as usize];
        wires[0] = 1u64.into();
        let witness = Witness { field: reader.field(), wires };
        let _ = reader.check(&witness, |_| ());
    }
});
