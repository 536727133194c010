//! Whatever parses and verifies must print as text that does so too.
#![no_main]

use llzk::Source;
use llzk_ir::OpView;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(source) = Source::from_bytes("fuzz.llzk", bytes.into(), &[]) {
        let text = llzk_parser::print(&source.ir, source.module.id(), Default::default());
        Source::from_bytes("printed.llzk", text.into(), &[]).unwrap();
    }
});
