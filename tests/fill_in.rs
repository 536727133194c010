//! `-O2` removes the linear rows that are cheap, never multiplies the terms, and loses no constraint.

#[path = "circom/support/mod.rs"]
mod support;

use std::fs::{self, File};
use std::io::BufReader;

use llzk_r1cs::iden3::{R1csReader, ReadError};
use support::{Built, Compiler, in_project, llzk, run, saved};

#[derive(Debug)]
struct Size {
    rows: usize,
    /// Without the constant ones.
    terms: usize,
    /// The wires but for the constant and the inputs.
    defined: usize,
}

fn size(built: &Built) -> Size {
    let file = BufReader::new(File::open(built.file("r1cs")).unwrap());
    let (mut reader, mut terms) = (R1csReader::open(file).unwrap(), 0);
    let counted = reader.try_for_each_row(|row| {
        terms += row.iter().copied().flatten().filter(|(wire, _)| wire.as_u32() > 0).count();
        Ok::<_, ReadError>(())
    });
    counted.unwrap();
    let counts = reader.counts;
    let defined = counts.wires as usize - 1 - counts.inputs().len();
    Size { rows: counts.constraints as usize, terms, defined }
}

/// Checks a template of `sums.circom` that has `n` inputs, and gives its rows at `-O2`.
fn optimised_rows(main: &str, n: usize) -> usize {
    let library = in_project("tests/circom/Inputs/sums.circom");
    let (_folder, path) = saved(format!("include {library:?}; component main = {main};"));
    let [plain, built, again] =
        [1, 2, 2].map(|level| Compiler::Llzk.build(&path, "bn128", level).unwrap());
    let [before, after] = [&plain, &built].map(size);
    assert!(2 * after.terms <= 7 * before.terms, "{main}: {before:?} became {after:?}");
    assert!(after.rows < before.rows, "{main}: {before:?} became {after:?}");
    assert_eq!(after.rows, after.defined, "{main}: a row went without its wire");
    assert!(fs::read(built.file("r1cs")).unwrap() == fs::read(again.file("r1cs")).unwrap());

    let input = serde_json::json!({"in": (0..n).map(|i| i * i + 3).collect::<Vec<_>>()});
    let [expected, outputs] = [&plain, &built].map(|it| it.first_wires(&input.to_string(), n));
    assert_eq!(outputs.unwrap(), expected.unwrap(), "{main}");

    let (honest, wires) = (fs::read(built.file("wtns")).unwrap(), after.defined + n);
    for from_end in (1..=wires).step_by(wires / 12) {
        let mut forged = honest.clone();
        forged[honest.len() - 32 * from_end] ^= 1;
        fs::write(built.file("wtns"), forged).unwrap();
        let checked = run(llzk().arg("check").args(["r1cs", "wtns"].map(|it| built.file(it))));
        assert!(checked.is_err(), "{main} takes a change {from_end} wires from the end");
    }
    after.rows
}

#[test]
fn running_sums_keep_a_few_of_their_rows() {
    for main in
        ["Running(3000, 1)", "Running(3000, 5)", "RunningProduct(3000)", "Blocks(3000, 100)"]
    {
        assert!(optimised_rows(main, 3000) < 3300, "{main}");
    }
}

#[test]
fn sums_that_pass_through_components_are_bounded() {
    optimised_rows("Chained(400)", 400);
    optimised_rows("Nested(100)", 100);
    optimised_rows("Halving(512)", 512);
}

#[test]
fn networks_of_many_small_steps_are_bounded() {
    optimised_rows("Transform(9)", 512);
    optimised_rows("Layers(300, 3, 12)", 300);
}

#[test]
fn rows_go_where_their_terms_merge_or_are_used_once() {
    assert_eq!(optimised_rows("Layers(24, 24, 5)", 24), 24);
    assert_eq!(optimised_rows("PartialRounds(4, 40)", 4), 2 * 40 + 4);
    assert_eq!(optimised_rows("Total(20000)", 20000), 20000);
}
