//! Bytecode that is cut off, garbled or absurd is refused, and never panics or hangs the reader,
//! the verifier, the printer or the writer.

use std::path::Path;

use llzk_dialects::builtin::Module;
use llzk_dialects::verify;
use llzk_ir::{Attr, AttrKind, Builder, Ir, OpView, Position, Report, Span};
use llzk_parser::{MAX_NESTING, PrintOptions, print, read, write_bytecode};

/// The module's text and its bytecode.
fn rewrite(bytes: &[u8]) -> Result<(String, Vec<u8>), String> {
    let mut ir = Ir::default();
    match read(&mut ir, "file", bytes.into(), &[]).and_then(|it| verify(&ir, it).map(|()| it)) {
        Ok(module) => {
            Ok((print(&ir, module.id(), PrintOptions::default()), write_bytecode(&mut ir, module)))
        }
        Err(errors) => Err(Report::new(errors, &ir.sources).to_string()),
    }
}

fn files(folder: &str) -> Vec<Vec<u8>> {
    let entries = Path::new(env!("CARGO_MANIFEST_DIR")).join(folder).read_dir().unwrap();
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths.iter().map(|path| std::fs::read(path).unwrap()).collect()
}

/// Files that we wrote, and files that MLIR wrote.
fn samples() -> impl Iterator<Item = Vec<u8>> {
    let ours = files("tests/syntax/dialects").into_iter().map(|text| rewrite(&text).unwrap().1);
    ours.chain(files("tests/bytecode/Inputs"))
}

#[test]
fn every_truncation_is_refused() {
    for bytes in samples() {
        rewrite(&bytes).unwrap();
        for end in 4..bytes.len() {
            assert!(rewrite(&bytes[..end]).unwrap_err().contains("as bytecode: at byte"), "{end}");
        }
    }
}

#[test]
fn what_survives_garbling_round_trips() {
    let mut random = fastrand::Rng::with_seed(0);
    let mut below = |bound: usize| random.usize(..bound);
    let rounds = std::env::var("GARBLE_ROUNDS").map_or(1000, |rounds| rounds.parse().unwrap());
    for bytes in samples() {
        for _ in 0..rounds {
            let mut garbled = bytes.clone();
            for _ in 0..=below(2) {
                let (at, other) = (below(bytes.len()), below(bytes.len()));
                match below(5) {
                    0 => garbled[at] ^= 1 << below(8),
                    // Another small number, and then a huge one.
                    1 => garbled[at] = 2 * below(20) as u8 + 1,
                    2 => garbled[at..]
                        .iter_mut()
                        .zip([0, 255, 255, 255, 255])
                        .for_each(|(a, b)| *a = b),
                    _ => garbled[at] = bytes[other],
                }
            }
            if let Ok((text, written)) = rewrite(&garbled) {
                assert_eq!(rewrite(&written).map(|again| again.0), Ok(text), "{garbled:?}");
            }
        }
    }
}

/// Reads the bytecode of a module that `fill` may take past the limits of the text format.
fn reread(fill: impl FnOnce(&mut Ir, Module)) -> Result<(), String> {
    let ir = &mut Ir::default();
    let module = Module::build_root(&mut Builder::new(ir, Position::Detached, Span::UNKNOWN), None);
    fill(ir, module);
    rewrite(&write_bytecode(ir, module)).map(drop)
}

#[test]
fn limits_admit_much_and_refuse_more() {
    let arrays = |width: usize, depth: usize| {
        reread(|ir, module| {
            let attr = (0..depth)
                .fold(Attr::UNIT, |inner, _| ir.attr(AttrKind::Array(vec![inner; width].into())));
            ir.set_discardable_attr(module.id(), "a.b", Some(attr));
        })
    };
    arrays(1, MAX_NESTING - 4).unwrap();
    assert!(arrays(1, MAX_NESTING + 4).unwrap_err().contains("attributes may nest"));
    assert!(arrays(2, 100).unwrap_err().contains("expand to more than"));

    let modules = |depth: usize| {
        reread(|ir, module| {
            let mut block = module.block(ir);
            for _ in 0..depth {
                let mut builder = Builder::new(ir, Position::Detached, Span::UNKNOWN);
                block = Module::build_root(&mut builder.at_end(block), None).block(ir);
            }
        })
    };
    modules(MAX_NESTING - 4).unwrap();
    assert!(modules(MAX_NESTING + 4).unwrap_err().contains("regions may nest"));
}
