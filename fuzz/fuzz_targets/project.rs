//! A mistake in a project file has a place in it.
#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Err(mistake) = llzk_project::Project::parse(text, ".".as_ref()) {
        assert!(mistake.bytes.start <= mistake.bytes.end && mistake.bytes.end <= text.len());
    }
});
