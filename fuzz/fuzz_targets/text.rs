//! Whatever parses and verifies must print as text that does so too, and must not crash a printer.
#![no_main]

use llzk::Source;
use llzk_ir::OpView;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(source) = Source::from_bytes("fuzz.llzk", bytes.into(), &[]) {
        let text = llzk_parser::print(&source.ir, source.module.id(), Default::default());
        Source::from_bytes("printed.llzk", text.into(), &[]).unwrap();
        _ = llzk_smt::to_smtlib(&source.ir, source.module);
        _ = llzk_lean::to_lean(&source.ir, source.module);
    }
});
