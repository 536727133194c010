//! The native back end against the interpreter, and our generic form against real MLIR.
#![cfg(feature = "mlir")]

use std::path::PathBuf;

use llzk::ir::OpView;
use llzk::ir::field::Felt;
use llzk::parser::{PrintOptions, print};
use llzk::witness::{Checks, Program, Runner};
use llzk::{BuildOptions, Source};

fn examples(extensions: &[&str]) -> Vec<PathBuf> {
    let folders = std::fs::read_dir("examples").unwrap().map(|entry| entry.unwrap().path());
    let sources = folders.flat_map(|folder| {
        let stem = folder.join(folder.file_name().unwrap());
        extensions.iter().map(move |extension| stem.with_extension(extension))
    });
    sources.filter(|source| source.exists()).collect()
}

#[test]
fn examples_give_the_same_witnesses_and_the_same_refusals() {
    let (options, mut refusals) = (BuildOptions::default(), 0);
    for path in examples(&["llzk", "circom"]) {
        let mut built = llzk::build(Source::load(&path, &options).unwrap(), &options).unwrap();
        let (interpreted, mut native) = (built.program(), built.program());
        llzk::mlir::compile(&mut native, |_, _| ()).unwrap();

        let valid = llzk::read_inputs(&native, &path.with_file_name("input.json")).unwrap();
        let field = native.field();
        let changed = (0..valid.len()).flat_map(|at| {
            [Felt::ZERO, field.neg(Felt::ONE), field.inv(7u64.into())]
                .map(|value| [&valid[..at], &[value], &valid[at + 1..]].concat())
        });
        for inputs in changed.chain([valid.clone()]) {
            let run = |program: &Program| {
                Runner::new(program, Checks::On)
                    .run(&inputs)
                    .map(|witness| witness.wires)
                    .map_err(|failure| failure.to_string())
            };
            let expected = run(&interpreted);
            assert_eq!(run(&native), expected, "{}", path.display());
            refusals += usize::from(expected.is_err());
        }
    }
    assert!(refusals > 10);
}

#[test]
fn mlir_reads_our_generic_form_and_we_read_its_reprint() {
    for path in examples(&["llzk"]) {
        let source = Source::load(&path, &BuildOptions::default()).unwrap();
        let generic = |source: &Source| {
            print(
                &source.ir,
                source.module.id(),
                PrintOptions { generic: true, inline_maps: true, ..Default::default() },
            )
        };
        let reprint = llzk::mlir::reprint(&generic(&source)).expect("MLIR reads it");
        let again = Source::from_bytes(path.to_str().unwrap(), reprint.into(), &[]).unwrap();
        assert_eq!(generic(&again), generic(&source));
    }
}
