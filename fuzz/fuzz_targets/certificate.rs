//! Checking a certificate. A sample is two `.r1cs` files and a certificate, end to end.
#![no_main]

use llzk_checker::r1cs::R1cs;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let find = |magic: &[u8]| bytes.windows(magic.len()).rposition(|window| window == magic);
    let (Some(second), Some(third)) = (find(b"r1cs"), find(llzk_checker::MAGIC)) else { return };
    let files = [&bytes[..second], bytes.get(second..third).unwrap_or_default()];
    if let [Ok(optimised), Ok(reference)] = files.map(R1cs::read) {
        let _ = llzk_checker::check_to_within(1, &optimised, &reference, &bytes[third..]);
    }
});
