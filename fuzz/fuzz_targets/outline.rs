//! Any text has an outline in both languages, whose ranges are parts of the text.
#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    for outline in [llzk_circom::outline(text), llzk_parser::outline(text)] {
        for it in outline.declarations.values() {
            assert!(
                [&it.name, &it.signature, &it.extent]
                    .iter()
                    .all(|&bytes| text.get(bytes.clone()).is_some())
            );
            assert!(it.extent.start <= it.name.start && it.name.end <= it.extent.end);
        }
        assert!(outline.mentions.values().all(|it| text.get(it.name.clone()).is_some()));
        assert!(outline.includes.iter().all(|it| text.get(it.path.clone()).is_some()));
    }
});
