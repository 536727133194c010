//! The programs in `tests/circom/programs` state their inputs and public signals in comments.
//! `CIRCOM IS WRONG:` skips circom's witnesses and `CIRCOM REFUSES:` skips circom, each with a reason.

#[path = "circom/support/mod.rs"]
mod support;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use llzk_ir::{BigInt, BigUint};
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
    let is_marked = |label| stated(&text, label).next().is_some();
    let compilers = compilers().filter(|it| *it == Compiler::Llzk || !is_marked("CIRCOM REFUSES:"));
    for (compiler, level) in compilers.flat_map(|it| [(it.clone(), 0), (it, 2)]) {
        let built = compiler.build(path, "bn128", level).unwrap();
        let is_ours = |name: &String| {
            ours.contains(name) || ours.iter().any(|it| it.starts_with(&format!("{name}$")))
        };
        assert_eq!(built.signal_names().into_iter().find(|name| !is_ours(name)), None);
        if compiler != Compiler::Llzk && is_marked("CIRCOM IS WRONG:") {
            continue;
        }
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
programs!(array_copies child_tags looped_hints spellings tuples unchosen_branches unchosen_operands);
programs!(kept_functions kept_loops);

#[test]
fn an_include_through_a_link_looks_beside_the_target() {
    let (folder, main) = saved(
        r#"include "linked.circom"; include "store/scale.circom"; include "folder/scale.circom";
        component main = Scale();"#,
    );
    let at = |name| folder.path().join(name);
    fs::create_dir(at("store")).unwrap();
    let scale = r#"include "factor.circom";
        template Scale() { signal input in; signal output out <== in * factor(); }"#;
    fs::write(at("store/scale.circom"), scale).unwrap();
    fs::write(at("store/factor.circom"), "function factor() { return 5; }").unwrap();
    fs::write(at("factor.circom"), "function factor() { return 6; }").unwrap();
    std::os::unix::fs::symlink("store/scale.circom", at("linked.circom")).unwrap();
    std::os::unix::fs::symlink("store", at("folder")).unwrap();
    for compiler in compilers() {
        let built = compiler.build(&main, "bn128", 1).unwrap();
        assert_eq!(built.first_wires(r#"{"in": 2}"#, 1), Ok(elements("10")), "{compiler:?}");
    }
}

#[test]
fn every_wire_has_a_name_and_every_label_is_counted() {
    let (_folder, path) = saved(
        "template Square() { signal input in; signal output out <== in * in; }
        template Sum() { signal input a, b; signal output out <== Square()(a * b + 1); }
        template Main() { signal input a, b; signal output out <== Sum()(a * a, Sum()(b * b, a)); }
        component main = Main();",
    );
    for level in 0..=2 {
        let built = Compiler::Llzk.build(&path, "bn128", level).unwrap();
        let header = fs::read(built.file("r1cs")).unwrap().split_off(60);
        let wires = u32::from_le_bytes(header[..4].try_into().unwrap());
        let labels = i64::from_le_bytes(header[16..24].try_into().unwrap());
        let symbols = fs::read_to_string(built.file("sym")).unwrap();
        let column = |position| -> BTreeSet<i64> {
            let cell = |line: &str| line.split(',').nth(position).unwrap().parse().unwrap();
            symbols.lines().map(cell).collect()
        };
        assert!(column(1).range(0..).copied().eq(1..wires.into()), "{symbols}");
        assert_eq!(column(0).range(1..labels).count(), symbols.lines().count(), "{symbols}");
        assert_eq!(built.signal_names().len(), symbols.lines().count(), "{symbols}");
    }
}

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
            log((1, (a)), 2);
        }
        component main = Main();"#,
    );
    let printed = Compiler::Llzk.build(&path, "bn128", 2).unwrap().witness(r#"{"a": 3}"#).unwrap();
    assert!(
        printed.contains("known 1\nknown 1\nchild 9\nthree\n0 of 3\n2 of 3\n\n( 1 3 ) 2\n"),
        "{printed}"
    );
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

/// Only a long tape is rolled up, so unused inputs decide whether the same loops become loops.
#[test]
fn loops_that_are_rolled_up_lose_no_constraint() {
    let text = |padding: usize| {
        format!(
            "template Ramp() {{ signal input in; signal output out[24];
                for (var i = 0; i < 24; i++) out[i] <== in + i; }}
            template Main() {{
                signal input a[24], padding[{padding}];
                signal output chain[24], grid[12][2], halves[12], picked[12], total;
                component ramp = Ramp();
                ramp.in <== a[0];
                var sum = 0, kept[24];
                for (var i = 0; i < 24; i++) {{
                    chain[i] <== (i == 0 ? 1 : chain[i - 1]) * a[23 - i] + (i == 15 ? 0 : 5 - 3 * i);
                    sum = 2 * sum + chain[i];
                }}
                for (var i = 0; i < 12; i++) {{
                    for (var j = 0; j < 2; j++) grid[i][j] <== ramp.out[2 * i + j] * (a[i] + 2 ** 100);
                    if (a[i] > 100) halves[i] <-- 0; else halves[i] <-- a[i] / 2;
                    halves[i] * 2 === a[i];
                }}
                for (var i = 0; i < 24; i++) kept[i] = a[i] + i;
                for (var i = 0; i < 12; i++) picked[i] <== kept[i] * kept[i + 12];
                total <== sum;
            }}
            component main = Main();"
        )
    };
    let outputs = 24 + 24 + 12 + 12 + 1;
    let [(plain, expected), (rolled, found)] = [1, 70_000].map(|padding| {
        let (_folder, path) = saved(text(padding));
        let mut translate = std::process::Command::new(env!("CARGO_BIN_EXE_llzk-translate"));
        let printed = translate.arg("--circom-to-llzk").arg(&path).output().unwrap().stdout;
        let loops = String::from_utf8(printed).unwrap().matches("scf.for").count();
        assert_eq!(loops >= 6, padding > 1, "{loops} loops");
        let built = Compiler::Llzk.build(&path, "bn128", 0).unwrap();
        let input = serde_json::json!({ "a": Vec::from_iter(2..26), "padding": vec![0; padding] });
        let wires = built.first_wires(&input.to_string(), outputs).unwrap();
        (built, wires)
    });
    assert_eq!(found, expected);
    let rows = |built: &support::Built| fs::read(built.file("r1cs")).unwrap()[84..88].to_vec();
    assert_eq!(rows(&rolled), rows(&plain));

    let honest = fs::read(rolled.file("wtns")).unwrap();
    for wire in 1..=outputs {
        let mut forged = honest.clone();
        forged[76 + 32 * wire] ^= 1;
        fs::write(rolled.file("wtns"), forged).unwrap();
        let mut check = support::llzk();
        let verdict =
            support::run(check.arg("check").args(["r1cs", "wtns"].map(|it| rolled.file(it))));
        assert!(verdict.is_err(), "wire {wire} is free");
    }
}

#[test]
fn a_table_costs_nothing_to_read_again() {
    let (size, entry) = (3000, |i: usize| i * i + 1);
    let list = Vec::from_iter((0..size).map(entry));
    let statements: String = (0..size).map(|i| format!("t[{i}] = {};\n", entry(i))).collect();
    let bodies = [
        format!("var t[{size}] = {list:?}; return t[i];"),
        format!("var t[{size} + 9] = {list:?}; return t[i];"),
        format!(
            "var t[{size} \\ 10][10] = {:?}; return t[i \\ 10][i % 10];",
            Vec::from_iter(list.chunks(10))
        ),
        format!("var t[{size}]; {statements} return t[i];"),
    ];
    for body in bodies {
        let text = format!(
            "function table(i) {{ {body} }}
            template Main() {{ for (var i = 0; i < {size}; i++) assert(table(i) == i * i + 1); }}
            component main = Main();"
        );
        let options = llzk_circom::Options { max_steps: 200 * size as u64, ..Default::default() };
        let compiled = llzk_circom::compile_text(&mut Default::default(), "table", text, &options);
        assert!(compiled.is_ok(), "{body:.40}");
    }
}
