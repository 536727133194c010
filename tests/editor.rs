//! The language server, as an editor meets it.

#[path = "editor/client.rs"]
mod client;

use std::fs;
use std::path::Path;

use client::Client;
use serde_json::{Value, json};
use tempfile::TempDir;
use walkdir::WalkDir;

const BITS: &str = "\
/// Splits a number into `n` bits.
template Bits(n) {
    signal input number; // Must be below 2^n.
    signal output bits[n];
    var sum = 0;
    for (var i = 0; i < n; i++) {
        bits[i] <-- (number >> i) & 1;
        bits[i] * bits[i] === bits[i];
        sum += bits[i] * 2 ** i;
    }
    sum === number;
}

bus Point() { signal x, y; }
";

const MAIN: &str = "\
include \"bits.circom\";

template Main() {
    signal input small, large, free;
    Point() input corner;
    component splits[2];
    for (var i = 0; i < 2; i++) {
        splits[i] = Bits(8);
        splits[i].number <== small + i;
    }
    _ <== Bits(64)(number <== large);
    signal output area <== corner.x * corner.y + free;
}

component main {public [free]} = Main();
";

const MAIN_FILE: &str = "main.circom";
const BITS_FILE: &str = "my libs/bits.circom";

fn project(files: &[(&str, &str)]) -> (TempDir, Client) {
    let folder = tempfile::Builder::new().prefix("é ").tempdir().unwrap();
    fs::create_dir(folder.path().join("my libs")).unwrap();
    let usual = [("llzk.toml", "version = 1\nlibraries = ['my libs']"), (BITS_FILE, BITS)];
    for (name, text) in usual.iter().chain(files) {
        fs::write(folder.path().join(name), text).unwrap();
    }
    let client = Client::start(folder.path(), &["--stdio"]);
    (folder, client)
}

fn column<'a>(list: &'a Value, key: &str) -> Vec<&'a Value> {
    list.as_array().unwrap().iter().map(|item| item.pointer(key).unwrap()).collect()
}

#[track_caller]
fn leads(client: &mut Client, from: [&str; 2], to: [&str; 2]) {
    let found = client.ask_at("definition", from[0], from[1]);
    assert_eq!(found["uri"], client.uri(to[0]), "{from:?}");
    assert_eq!(found["range"]["start"], client.position(to[0], to[1]), "{from:?}");
}

#[test]
fn circom_names_lead_to_their_declarations() {
    let (_folder, mut client) = project(&[]);
    client.write(MAIN_FILE, MAIN);
    for (from, to) in [
        ("= Bi|ts(8)", "|Bits(n)"),
        (".|number", "input |number"),
        ("(number| <==", "input |number"),
        ("corner.|y", "x, |y"),
        ("\"bi|ts.circom", "|///"),
    ] {
        leads(&mut client, [MAIN_FILE, from], [BITS_FILE, to]);
    }
    leads(&mut client, [MAIN_FILE, "[|free]"], [MAIN_FILE, "large, |free"]);
    leads(&mut client, [MAIN_FILE, "small + |i"], [MAIN_FILE, "var |i"]);

    let uses = client.ask_at("references", MAIN_FILE, ".|number");
    assert_eq!(column(&uses, "/range/start/line"), [8, 10, 6, 10]);
    let hover = client.ask_at("hover", MAIN_FILE, "|Bits(8)").to_string();
    assert!(
        hover.contains("template Bits(n)\\n    signal input number\\n    signal output bits[n]"),
        "{hover}"
    );
    assert!(hover.contains("Splits a number into `n` bits."), "{hover}");
    assert!(
        client.ask_at("hover", MAIN_FILE, ".|number").to_string().contains("Must be below 2^n.")
    );
    assert!(
        client
            .ask_at("hover", MAIN_FILE, "<== |large")
            .to_string()
            .contains("signal input large\\n")
    );

    let symbols = client.ask_at("documentSymbol", MAIN_FILE, "|");
    assert_eq!(
        column(&symbols[0]["children"], "/name"),
        ["small", "large", "free", "corner", "splits", "area"]
    );
    assert_eq!(
        column(&client.request("workspace/symbol", json!({"query": "poi"})), "/name"),
        ["Point"]
    );
    client.finish();
}

#[test]
fn broken_text_still_navigates_and_completes() {
    let (_folder, mut client) = project(&[]);
    for (typed, wanted) in [
        ("splits[small[0]].|", &["number", "bits"][..]),
        ("signal z <== (corner.|", &["x", "y"]),
        ("small.|", &[]),
        ("if (Bi|", &["splits", "corner", "free", "large", "small", "Main", "Bits", "Point"]),
    ] {
        let line = typed.replace('|', "");
        client.write(MAIN_FILE, &MAIN.replace("    _ <== Bits(64)(number <== large);", &line));
        assert_eq!(
            column(&client.ask_at("completion", MAIN_FILE, typed), "/label"),
            wanted,
            "{typed}"
        );
        leads(&mut client, [MAIN_FILE, "corner.|x *"], [BITS_FILE, "|x, y"]);
        assert_eq!(client.diagnostics(MAIN_FILE, |all| !all.is_empty()).len(), 1);
    }
    client.finish();
}

#[test]
fn positions_count_utf16_whatever_the_line_ends() {
    let (_folder, mut client) = project(&[]);
    let text =
        "/* é😀 */ template T() { signal input a; a === ghost;\n /* 😀😀 ü */ a === spook; }\n";
    for text in [text.to_owned(), text.replace('\n', "\r\n"), format!("\u{feff}{text}")] {
        client.write("t.circom", &text);
        let errors = json!(client.diagnostics("t.circom", |all| all.len() == 2));
        let at = |needles: [&str; 2]| needles.map(|needle| client.position("t.circom", needle));
        assert_eq!(json!(column(&errors, "/range/start")), json!(at(["|ghost", "|spook"])));
        assert_eq!(json!(column(&errors, "/range/end")), json!(at(["ghost|", "spook|"])));
        leads(&mut client, ["t.circom", "ü */ |a"], ["t.circom", "input |a"]);
    }
    client.finish();
}

#[test]
fn costs_and_ranges_follow_the_text() {
    let (_folder, mut client) = project(&[]);
    client.write(MAIN_FILE, MAIN);
    // Neighbouring numbers share their lowest bit.
    let hints = client.eventually("inlayHint", MAIN_FILE, "|", "constraints");
    assert_eq!(
        column(&hints, "/label"),
        ["80 constraints", "15 constraints in 2 components", "64 constraints"]
    );
    assert_eq!(hints[1]["position"], client.position(MAIN_FILE, "Bits(8);|"));
    assert_eq!(
        column(&client.ask_at("inlayHint", BITS_FILE, "|"), "/label"),
        ["~8 to 64 constraints"]
    );

    client.eventually("hover", MAIN_FILE, "<== |large", "Proved range: 0 to 2^64 - 1");
    client.eventually("hover", MAIN_FILE, "<== |small", "Proved range: 0 to 254");
    client.eventually("hover", MAIN_FILE, "+ |free", "No range is proved");
    client.eventually("hover", BITS_FILE, "output |bits", "In `main.circom`: Proved to be 0 or 1");

    // With the check on the bits gone, no range may be left, even for a moment.
    client.write(BITS_FILE, &BITS.replace("bits[i] * bits[i] === bits[i];", ""));
    assert!(!client.ask_at("hover", MAIN_FILE, "<== |large").to_string().contains("Proved"));
    client.eventually("hover", MAIN_FILE, "<== |large", "No range is proved");

    client.write(MAIN_FILE, &format!("mistake\n{MAIN}"));
    let hints = client.eventually("inlayHint", MAIN_FILE, "|", "(outdated)");
    assert_eq!(hints[1]["position"], client.position(MAIN_FILE, "Bits(8);|"));
    client.finish();
}

#[test]
fn problems_come_and_go_across_unsaved_includes() {
    let (_folder, mut client) = project(&[]);
    client.write(MAIN_FILE, &MAIN.replace("area <==", "area <--"));
    let warning = client.diagnostic(MAIN_FILE, "`area`");
    assert_eq!(
        (&warning["severity"], &warning["code"]),
        (&json!(2), &json!("unconstrained-signal"))
    );
    client.write(MAIN_FILE, MAIN);
    client.diagnostics(MAIN_FILE, <[_]>::is_empty);

    client.write(BITS_FILE, &BITS.replace("Bits(n)", "Bitz(n)"));
    client.diagnostic(MAIN_FILE, "did you mean `Bitz`?");
    client.close(BITS_FILE);
    client.diagnostics(MAIN_FILE, <[_]>::is_empty);

    // An error in a file that is not open shows where the open one leads to it.
    fs::write(client.folder.join(BITS_FILE), BITS.replace("var sum", "assert(n < 9); var sum"))
        .unwrap();
    client.notify("workspace/didChangeWatchedFiles", json!({"changes": []}));
    let error = client.diagnostic(MAIN_FILE, "in bits.circom: the assertion does not hold");
    assert_eq!(error["range"]["start"], client.position(MAIN_FILE, "|Bits(64)"));
    assert_eq!(error["relatedInformation"][0]["location"]["uri"], client.uri(BITS_FILE));

    fs::write(client.folder.join("llzk.toml"), "version = 2").unwrap();
    client.notify("textDocument/didSave", json!({"textDocument": {"uri": client.uri(MAIN_FILE)}}));
    client.diagnostic(MAIN_FILE, "in llzk.toml: this release reads only version 1");
    client.finish();
}

#[test]
fn a_library_is_checked_alone_or_through_a_main() {
    let (_folder, mut client) = project(&[(MAIN_FILE, MAIN)]);
    let cube = "template Cube() { signal input x; signal output y <== x * x * x; }";
    client.write("alone.circom", cube);
    assert_eq!(client.diagnostic("alone.circom", "not quadratic")["relatedInformation"], json!([]));
    client.write("alone.circom", &cube.replace("x * x * x", "x * x"));
    client.eventually("inlayHint", "alone.circom", "|", "1 constraint");
    client.write("alone.circom", "template T(n) { signal x; x = n; } function f() { return g(); }");
    client.diagnostics("alone.circom", |all| all.len() == 2);

    // Only the main file has an argument for `n`, and a definition of `Main`.
    let unused = "template Unused() { component c = Main(); c.smal <== 1; }";
    client.write(BITS_FILE, &(BITS.replace("i < n", "i <= n") + unused));
    let errors = json!(client.diagnostics(BITS_FILE, |all| all.len() == 2)).to_string();
    assert!(
        errors.contains("index 8 is out of range") && errors.contains("did you mean `small`?"),
        "{errors}"
    );
    leads(&mut client, [BITS_FILE, "c.smal"], [BITS_FILE, "component |c"]);
    leads(&mut client, [BITS_FILE, "= |Main"], [MAIN_FILE, "|Main()"]);
    client.finish();
}

#[test]
fn llzk_has_all_the_same() {
    let (_folder, mut client) =
        project(&[("my libs/lib.llzk", "module attributes {llzk.lang} {}")]);
    let (file, text) = ("powers.llzk", include_str!("../examples/powers/powers.llzk"));
    client.write(file, text);
    for (from, to) in [
        ("call @po|wer(", "def |@power"),
        ("@Math::@Power::@con|strain(", "|@constrain(%self: !Power"),
        ("%term[@va|lue]", "member |@value"),
        ("read_const @Ex|ponent", "param |@Exponent"),
        ("felt.mul %so|_far", "|%so_far = "),
        ("%so_far, %b|ase", "|%base: "),
        ("scf.yield %n|ext", "|%next = "),
        ("@terms : !Te|rms", "|!Terms ="),
    ] {
        leads(&mut client, [file, from], [file, to]);
    }
    assert_eq!(client.ask_at("references", file, "member @v|alue").as_array().unwrap().len(), 4);
    assert!(client.ask_at("hover", file, "felt.m|ul").to_string().contains("`felt.mul`"));
    let hover = client.ask_at("hover", file, "@Power::@con|strain").to_string();
    assert!(
        hover.contains("@constrain(%self: !Power, %x: !F)\\n```\\n\\nThe constraint has"),
        "{hover}"
    );
    let symbols = client.ask_at("documentSymbol", file, "|");
    assert_eq!(column(&symbols, "/name")[6..], ["@power", "@Math", "@OddPowers"]);
    assert_eq!(
        client.eventually("inlayHint", file, "|", "in 4 components").as_array().unwrap().len(),
        3
    );

    let library = "module attributes {llzk.lang} { function.def @unsaved() { function.return } }";
    client.write("my libs/lib.llzk", library);
    let text = text.replace(
        "  function.def @power",
        "  include.from \"lib.llzk\" as @lib\n  function.def @power",
    );
    let with = |line: &str| {
        text.replace(
            "%count = arith.constant 4 : index\n      %terms = struct",
            &format!("{line}\n%count = arith.constant 4 : index\n %terms = struct"),
        )
    };
    client.write(file, &with("function.call @lib::@unsave() : () -> ()"));
    client.diagnostic(file, "did you mean `@unsaved`?");
    for (typed, wanted) in [
        ("function.call @lib::@|", &["@unsaved"][..]),
        ("function.call @Math::@Power::@| ", &["@value", "@compute", "@constrain"]),
        ("%p = struct.readm %self[@| ", &["@powers", "@terms"]),
        ("felt.neg %| ", &["%step", "%first", "%x", "%self"]),
    ] {
        client.write(file, &with(&typed.replace('|', "")));
        assert_eq!(column(&client.ask_at("completion", file, typed), "/label"), wanted, "{typed}");
    }
    client.write(file, &with("felt.ad"));
    let ops = client.ask_at("completion", file, "felt.ad|");
    assert!(column(&ops, "/label").contains(&&json!("felt.add")));
    assert_eq!(ops[0]["textEdit"]["range"]["start"], client.position(file, "|felt.ad"));
    client.finish();
}

#[cfg(target_os = "linux")]
#[test]
fn an_endless_or_dead_compilation_harms_nothing() {
    use rustix::process::{Pid, Signal, kill_process};

    let folder = tempfile::tempdir().unwrap();
    let mut client = Client::start(folder.path(), &["--limit-scale", "1000000"]);
    let endless = "template T() { signal input a; while (1) {} } component main = T();";
    let server = client.server.id();
    let children = || {
        let threads = fs::read_dir(format!("/proc/{server}/task")).unwrap().flatten();
        let lists = threads.filter_map(|it| fs::read_to_string(it.path().join("children")).ok());
        Vec::from_iter(
            lists.collect::<String>().split_whitespace().map(|it| it.parse::<i32>().unwrap()),
        )
    };
    let until = |is_done: &dyn Fn(&[i32]) -> bool| {
        let polls = (0..12_000).map(|_| std::thread::sleep(std::time::Duration::from_millis(10)));
        polls.map(|()| children()).find(|all| is_done(all)).expect("the processes change")
    };

    client.write(MAIN_FILE, endless);
    let first = until(&|all| all.len() == 1);
    leads(&mut client, [MAIN_FILE, "= |T"], [MAIN_FILE, "|T()"]);
    client.write(MAIN_FILE, &endless.replace("while (1) {}", "b === 1;"));
    client.diagnostic(MAIN_FILE, "`b` is not declared");
    until(&|all| all.is_empty());

    client.write(MAIN_FILE, endless);
    let second = until(&|all| all.len() == 1 && all != first);
    kill_process(Pid::from_raw(second[0]).unwrap(), Signal::KILL).unwrap();
    client.diagnostic(MAIN_FILE, "the compiler was killed");
    client.write(MAIN_FILE, endless);
    client.finish();
}

#[test]
fn wrong_requests_get_errors() {
    let (_folder, mut client) = project(&[]);
    assert_eq!(client.response("textDocument/unheardOf", json!({}))["error"]["code"], -32601);
    assert_eq!(
        client.response("textDocument/hover", json!({"position": 3}))["error"]["code"],
        -32602
    );
    client.notify("textDocument/didChange", json!(7));
    assert_eq!(
        client.ask("hover", "absent.circom", json!({"line": 0, "character": 0})),
        Value::Null
    );
    let new = json!({"uri": "untitled:1", "version": 1, "languageId": "circom", "text": "template T() {}"});
    client.notify("textDocument/didOpen", json!({"textDocument": new}));
    let symbols = client
        .request("textDocument/documentSymbol", json!({"textDocument": {"uri": "untitled:1"}}));
    assert_eq!(column(&symbols, "/name"), ["T"]);
    client.finish();
}

/// Every sample and every file of the fuzzers' corpora, whole and damaged. `CORPUS` names another folder.
#[test]
fn any_text_gets_answers() {
    let (_folder, mut client) = project(&[]);
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let own =
        ["examples", "tests", "fuzz/corpus/text", "fuzz/corpus/circom"].map(|it| root.join(it));
    let folders = std::env::var_os("CORPUS").map_or(own.into(), |folder| vec![folder.into()]);
    let mut random = fastrand::Rng::with_seed(0);
    for entry in folders.iter().flat_map(|it| WalkDir::new(it).sort_by_file_name()).flatten() {
        let path = entry.path();
        let kind =
            path.extension().or_else(|| path.parent()?.file_name()).and_then(|it| it.to_str());
        let (name, bytes) = match (kind, fs::read(path)) {
            (Some("circom"), Ok(bytes)) => ("sample.circom", bytes),
            (Some("llzk" | "text"), Ok(bytes)) => ("sample.llzk", bytes),
            _ => continue,
        };
        let text = String::from_utf8_lossy(&bytes);
        for text in [text.to_string(), damaged(&text, &mut random), damaged(&text, &mut random)] {
            client.write(name, &text);
            let lines = text.lines().count() + 2;
            for _ in 0..8 {
                let position =
                    json!({"line": random.usize(..lines), "character": random.u32(..50)});
                for what in ["hover", "definition", "references", "completion"] {
                    client.ask(what, name, position.clone());
                }
            }
            for what in ["documentSymbol", "inlayHint"] {
                client.ask(what, name, Value::Null);
            }
            let first = json!(client.diagnostics(name, |_| true)).to_string();
            assert!(!first.contains("the compiler stopped"), "{path:?}: {first}\n{text}");
        }
    }
    client.finish();
}

fn damaged(text: &str, random: &mut fastrand::Rng) -> String {
    const JUNK: [&str; 14] =
        ["", "{", "}", "é", "\"", "@", "%", "/*", "\r", ".", "[", ";", "😀", "\0"];
    let mut words =
        Vec::from_iter(text.split_inclusive(|c: char| !c.is_alphanumeric()).chain([""]));
    for _ in 0..1 + words.len() / 50 {
        let (at, other) = (random.usize(..words.len()), random.usize(..words.len()));
        words[at] = if random.bool() { words[other] } else { JUNK[other % JUNK.len()] };
    }
    words[..if random.bool() { words.len() } else { random.usize(..words.len()) }].concat()
}
