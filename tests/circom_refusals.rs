//! Wrong programs get a message at the right line, and absurd ones get one quickly.

#[path = "circom/support/mod.rs"]
mod support;

use llzk_circom::Options;
use llzk_ir::{Ir, Report};
use support::{Compiler, compilers, saved};

fn refusal(text: impl AsRef<[u8]>) -> String {
    let (_folder, path) = saved(text);
    let (mut ir, options) =
        (Ir::default(), Options { max_steps: 50_000_000, ..Options::default() });
    let errors = llzk_circom::compile(&mut ir, &path, &options).expect_err("it should be refused");
    Report::new(errors, &ir.sources).to_string()
}

fn in_main(body: &str) -> String {
    format!(
        "template Main() {{ signal input a, b; signal output o;\n{body}\n}} component main = Main();"
    )
}

#[test]
fn wrong_programs_are_refused_where_they_are_wrong() {
    let mut parts = include_str!("circom/refusals.circom").split("// -----\n");
    let prelude = parts.next().unwrap();
    for part in parts {
        let text = prelude.to_owned()
            + &if part.contains("component main") { part.into() } else { in_main(part) };
        let report = refusal(&text);
        let lines = (1..).zip(text.lines()).skip(prelude.lines().count());
        let marks: Vec<_> =
            lines.filter_map(|(number, line)| Some((number, line.split_once("//~ ")?.1))).collect();
        assert!(!marks.is_empty(), "{part}");
        for (number, mark) in marks {
            let (severity, words) = mark.split_once(' ').unwrap();
            let wanted = [&format!("main.circom:{number}:"), severity, words];
            let is_met = |line: &str| wanted.iter().all(|piece| line.contains(piece));
            assert!(report.lines().any(is_met), "no {wanted:?} in:\n{report}");
        }
        for circom in compilers().filter(|compiler| *compiler != Compiler::Llzk) {
            assert!(circom.build(&saved(&text).1, "bn128", 0).is_err(), "circom takes:\n{part}");
        }
    }
}

#[test]
fn absurd_programs_meet_a_limit() {
    let deep = |open: &str, middle: &str, close: &str| {
        format!("{}{middle}{}", open.repeat(100_000), close.repeat(100_000))
    };
    let cases = [
        (in_main("while (1) {}"), "steps"),
        (in_main("var x = a; while (1) x = x * x;"), "steps"),
        (in_main("var x = 3; while (1) x = 1 / x + x ** -2;"), "steps"),
        (in_main("var x[2000000][2000000];"), "elements"),
        (in_main("signal s[4000000000000];"), "elements"),
        (in_main("component c[65536][65536][65536][65536];"), "elements"),
        (in_main(&format!("o <== {};", deep("(", "a", ")"))), "nests"),
        (in_main(&format!("o <== {};", deep("-!", "a", ""))), "nests"),
        (in_main(&deep("if (1) ", "o <== a;", "")), "nests"),
        (in_main(&deep("{", "", "}")), "nests"),
        (in_main(&("if (a) {} else if (b) {".repeat(100) + "o <-- ;")), "expected an expression"),
        (in_main(&("if (a) if (b) {} else {".repeat(100) + "o <-- ;")), "expected an expression"),
        (in_main("o <== f(1);") + "function f(n) { return f(n + 1); }", "recursion"),
        (in_main("o <-- f(a);") + "function f(n) { return 1 + f(n); }", "recursion"),
        ("template T(n) { component t = T(n + 1); } component main = T(0);".into(), "recursion"),
        ("template T() { T()(); } component main = T();".into(), "recursion"),
        (in_main("B x;") + "bus B() { B inner; }", "recursion"),
    ];
    for (text, word) in cases {
        let report = refusal(&text);
        assert!(report.contains(word) && report.len() < 10_000, "{text:.200}\n{report:.2000}");
    }
}

#[test]
fn broken_files_are_refused_with_the_cause() {
    let cases: [(&[u8], &str); 9] = [
        (b"// first\rtemplate T() {}\r", "bare carriage return"),
        (b"", "no main component"),
        (b"\xff\xfe\x00", "UTF-8"),
        (
            b"template T() { /* ",
            "1:16: error: expected a statement, found a comment that never ends",
        ),
        (b"template T() { var x = [1,", "found the end of the file"),
        (b"\ninclude \"absent.circom\";", "2:1: error: cannot find `absent.circom`"),
        (b"template T() { log(\"a\nb\"); }", "1:20: error: this string does not end"),
        (
            b"bus B() { signal x; { signal x; } } template T() { B b; } component main = T();",
            "the bus has two fields `x`",
        ),
        (b"pragma circom 2.3.0;", "the file needs Circom 2.3.0"),
    ];
    for (bytes, words) in cases {
        let report = refusal(bytes);
        assert!(report.contains(words), "{report}");
    }
}
