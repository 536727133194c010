//! Whatever the front end accepts must be valid LLZK.
#![no_main]

use std::io::Write;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(bytes).unwrap();
    let (mut ir, options) =
        (Default::default(), llzk_circom::Options { max_steps: 20_000, ..Default::default() });
    if let Ok(module) = llzk_circom::compile(&mut ir, file.path(), &options) {
        assert!(llzk_dialects::verify(&ir, module).is_ok());
    }
});
