//! Whatever `--wires-from` accepts gives a program that runs.
#![no_main]

use llzk::witness::{Checks, Runner};
use llzk::{BuildOptions, OptLevel, Source};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let options = BuildOptions { level: OptLevel::O0, ..Default::default() };
    let text = include_str!("../../tests/build/wires_from.circom");
    let source = Source::from_circom("main.circom".as_ref(), text, &options).unwrap();
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    if let Ok(program) = llzk::build(source, &options).unwrap().program_in_order_of(file.path()) {
        let witness = Runner::new(&program, Checks::On).run(&[3u64.into(), 4u64.into()]).unwrap();
        assert_eq!(program.outputs(&witness)["out"], "147");
    }
});
