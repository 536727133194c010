//! The header is what cbindgen makes of the source. `BLESS=1` rewrites it.

#[test]
fn the_header_matches_the_source() {
    let builder = cbindgen::Builder::new();
    let config = cbindgen::Config { usize_is_size_t: true, cpp_compat: true, ..Default::default() };
    let builder =
        builder.with_config(config).with_language(cbindgen::Language::C).with_src("src/lib.rs");
    let builder = builder
        .with_include_guard("LLZK_H")
        .with_header("/* Generated from src/lib.rs by cbindgen. */");
    let mut generated = Vec::new();
    builder.generate().unwrap().write(&mut generated);
    if std::env::var_os("BLESS").is_some() {
        std::fs::write("include/llzk.h", &generated).unwrap();
    }
    assert_eq!(
        std::fs::read_to_string("include/llzk.h").unwrap(),
        String::from_utf8(generated).unwrap()
    );
}
