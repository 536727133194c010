//! What the tools that build say about their files. Each includes this with `#[path]`.

use std::ffi::OsStr;
use std::path::Path;

use indicatif::HumanCount;
use llzk::{Artifacts, Counts, Destination};

/// What the files that are made from a source are called.
pub fn stem(source: &Path) -> &OsStr {
    if source == "-" { "stdin".as_ref() } else { source.file_stem().unwrap_or_default() }
}

pub fn counted(count: impl Into<u64>, noun: &str) -> String {
    let count = count.into();
    format!("{} {noun}{}", HumanCount(count), if count == 1 { "" } else { "s" })
}

pub fn sizes(counts: Counts) -> String {
    format!(
        "{}, {} ({}, {}, {})",
        counted(counts.constraints, "constraint"),
        counted(counts.wires, "wire"),
        counted(counts.public_outputs, "public output"),
        counted(counts.public_inputs, "public input"),
        counted(counts.private_inputs, "private input"),
    )
}

pub fn written(artifacts: &Artifacts, to: Destination<'_>) -> String {
    let &Artifacts { r1cs, program, abi, symbols, json, wasm, ref generator, .. } = artifacts;
    let chosen =
        |all: &[(bool, &'static str)]| Vec::from_iter(all.iter().filter(|it| it.0).map(|it| it.1));
    let extensions = match &chosen(&[
        (r1cs, "r1cs"),
        (program, "wgen"),
        (abi, "abi.json"),
        (symbols, "sym"),
    ])[..]
    {
        [] => None,
        [only] => Some(format!(".{only}")),
        several => Some(format!(".{{{}}}", several.join(","))),
    };
    let others =
        chosen(&[(json, "_constraints.json"), (wasm, "_js"), (generator.is_some(), "_cpp")]);
    let suffixes = extensions.as_deref().into_iter().chain(others);
    suffixes.map(|suffix| format!("wrote {}\n", to.path(suffix).display())).collect()
}
