//! Taking the expectations out of a script leaves its lines where they were.
#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    match llzk_smt::stages::read(text) {
        Ok(staged) => assert_eq!(staged.script.matches('\n').count(), text.matches('\n').count()),
        Err(fault) => assert!(text.is_char_boundary(fault.offset)),
    }
});
