//! Whatever is read and verifies must print.
#![no_main]

use llzk_ir::OpView;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if bytes.starts_with(b"ML\xefR")
        && let Ok(source) = llzk::Source::from_bytes("fuzz.bc", bytes.into(), &[])
    {
        llzk_parser::print(&source.ir, source.module.id(), Default::default());
    }
});
