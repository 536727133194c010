//! The programs in `tests/circom/programs` state their inputs and public signals in comments.

#[path = "circom/support/mod.rs"]
mod support;

use std::fs;
use std::path::{Path, PathBuf};

use llzk::ir::{BigInt, BigUint};
use support::{Compiler, compilers, in_project, prime, saved};

fn program(name: &str) -> PathBuf {
    in_project(&format!("tests/circom/programs/{name}.circom"))
}

fn stated<'a>(text: &'a str, label: &'a str) -> impl Iterator<Item = &'a str> {
    text.lines().filter_map(move |line| line.strip_prefix("// ")?.strip_prefix(label))
}

fn elements(list: &str) -> Vec<BigUint> {
    let prime = BigInt::from(prime("bn128"));
    let element = |word: &str| ((word.parse::<BigInt>().unwrap() + &prime) % &prime).into_parts().1;
    list.split_whitespace().map(element).collect()
}

fn check(path: &Path) {
    let text = fs::read_to_string(path).unwrap();
    assert_eq!(stated(&text, "INPUT:").count(), stated(&text, "PUBLIC:").count().max(1));
    let ours = Compiler::Llzk.build(path, "bn128", 0).unwrap().signal_names();
    for name in stated(&text, "SYM:").flat_map(str::split_whitespace) {
        assert!(ours.contains(name), "no signal {name} among {ours:?}");
    }
    for (compiler, level) in compilers().flat_map(|it| [(it.clone(), 0), (it, 2)]) {
        let built = compiler.build(path, "bn128", level).unwrap();
        for (input, public) in stated(&text, "INPUT:").zip(stated(&text, "PUBLIC:")) {
            let expected = elements(public);
            assert_eq!(
                built.first_wires(input, expected.len()),
                Ok(expected),
                "{compiler:?} {input}"
            );
        }
        for input in stated(&text, "REFUSED INPUT:") {
            assert!(built.witness(input).is_err(), "{compiler:?} took {input}");
        }
        let is_ours = |name: &String| {
            ours.contains(name) || ours.iter().any(|it| it.starts_with(&format!("{name}$")))
        };
        assert_eq!(built.signal_names().into_iter().find(|name| !is_ours(name)), None);
    }
}

macro_rules! programs {
    ($($name:ident)*) => {$(
        #[test]
        fn $name() {
            check(&program(stringify!($name)));
        }
    )*};
}

programs!(long_arrays long_calls partly_assigned anonymous branches buses functions operators tags templates);

#[test]
fn the_sudoku_example_takes_a_solution_and_nothing_else() {
    let input = fs::read_to_string(in_project("examples/sudoku/input.json")).unwrap();
    let json: serde_json::Value = serde_json::from_str(&input).unwrap();
    // Swapping two cells of a row spoils their columns, whatever the puzzle gives.
    let mut swapped = json.clone();
    swapped["puzzle"] = serde_json::json!(vec![0; 81]);
    swapped["solution"][0].as_array_mut().unwrap().swap(0, 1);
    let mut other_puzzle = json.clone();
    other_puzzle["puzzle"][0][0] = json["solution"][0][1].clone();
    for compiler in compilers() {
        let built =
            compiler.build(&in_project("examples/sudoku/sudoku.circom"), "bn128", 2).unwrap();
        built.witness(&input).unwrap();
        assert!(built.witness(&swapped.to_string()).is_err());
        assert!(built.witness(&other_puzzle.to_string()).is_err());
    }
}

#[test]
fn logs_print_in_order_and_only_when_reached() {
    let (_folder, path) = saved(
        r#"function noisy(x) { log("known", x); return x; }
        template Child() { signal input in; log("child", in); }
        template Main() {
            signal input a;
            var x = noisy(1) + noisy(1);
            Child()(a * a);
            if (a == 3) log("three"); else log("other");
            for (var i = 0; i < a; i++) { if (i != 1) log(i, "of", a); }
            log();
        }
        component main = Main();"#,
    );
    let printed = Compiler::Llzk.build(&path, "bn128", 2).unwrap().witness(r#"{"a": 3}"#).unwrap();
    assert!(printed.contains("known 1\nknown 1\nchild 9\nthree\n0 of 3\n2 of 3\n\n"), "{printed}");
}

#[test]
fn a_byte_order_mark_and_crlf_change_nothing() {
    let text = fs::read_to_string(program("tags")).unwrap();
    let [clean, windows] =
        [text.clone(), format!("\u{feff}{}", text.replace('\n', "\r\n"))].map(|text| {
            let (_folder, path) = saved(text);
            fs::read(Compiler::Llzk.build(&path, "bn128", 2).unwrap().file("r1cs")).unwrap()
        });
    assert_eq!(clean, windows);
}

#[test]
fn the_printed_ir_verifies_and_builds_the_same_system() {
    for name in ["anonymous", "branches", "buses", "functions", "operators", "tags", "templates"] {
        let folder = tempfile::tempdir().unwrap();
        let printed = folder.path().join("printed.llzk");
        let mut translate = std::process::Command::new(env!("CARGO_BIN_EXE_llzk-translate"));
        support::run(translate.arg("--circom-to-llzk").arg(program(name)).arg("-o").arg(&printed))
            .unwrap();
        let [direct, reread] = [program(name), printed].map(|path| {
            fs::read(Compiler::Llzk.build(&path, "bn128", 2).unwrap().file("r1cs")).unwrap()
        });
        assert_eq!(direct, reread, "{name}");
    }
}
