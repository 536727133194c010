//! Text that is cut off, garbled or absurd is refused, and never panics or hangs the parser, the
//! verifier or the printer.

use std::path::Path;

use llzk_dialects::{MAX_BLOCKS, verify};
use llzk_ir::{Ir, OpView, Report};
use llzk_parser::{MAX_DIGITS, MAX_NESTING, PrintOptions, parse, print};

fn reprint(text: &str, generic: bool) -> Result<String, String> {
    let mut ir = Ir::default();
    match parse(&mut ir, "text", text.into(), &[]).and_then(|it| verify(&ir, it).map(|()| it)) {
        Ok(module) => Ok(print(&ir, module.id(), PrintOptions { generic, ..Default::default() })),
        Err(errors) => Err(Report::new(errors, &ir.sources).to_string()),
    }
}

/// Each file of `tests/syntax` that stands alone, in both forms.
fn samples() -> Vec<String> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/syntax/dialects");
    let mut files: Vec<_> = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    files.sort();
    let texts = files.iter().map(|file| std::fs::read_to_string(file).unwrap());
    texts.flat_map(|text| [false, true].map(|generic| reprint(&text, generic).unwrap())).collect()
}

#[test]
fn every_truncation_of_a_module_is_refused() {
    for text in samples() {
        let module = text.find("module").unwrap();
        for end in (module..text.trim_end().len()).step_by(7) {
            assert!(reprint(&text[..end], false).is_err() || end == module, "{}", &text[..end]);
        }
    }
}

#[test]
fn what_survives_garbling_round_trips() {
    let mut random = fastrand::Rng::with_seed(0);
    let mut below = |bound: usize| random.usize(..bound);
    let rounds = std::env::var("GARBLE_ROUNDS").map_or(400, |rounds| rounds.parse().unwrap());
    for text in samples() {
        let words: Vec<_> =
            text.split_inclusive([' ', '(', ')', '<', '>', ',', '"', '[', ']']).collect();
        let lines: Vec<_> = text.split_inclusive('\n').collect();
        for round in 0..rounds {
            let mut pieces = if round % 4 == 0 { lines.clone() } else { words.clone() };
            let (at, other) = (below(pieces.len()), below(pieces.len()));
            match below(4) {
                0 => pieces[at] = "",
                1 => pieces.insert(at, ["é", "\0", "-", "\\", "0", "\"", "@"][below(7)]),
                _ => pieces[at] = pieces[other],
            }
            let garbled = pieces.concat();
            if let Ok(printed) = reprint(&garbled, false) {
                assert_eq!(reprint(&printed, false).as_ref(), Ok(&printed), "{garbled}");
            }
        }
    }
}

fn nested(open: &str, core: &str, close: &str, depth: usize) -> String {
    open.repeat(depth) + core + &close.repeat(depth)
}

fn with_attribute(attribute: &str) -> String {
    format!("module attributes {{a.b = {attribute}}} {{}}")
}

#[test]
fn limits_admit_much_and_refuse_more() {
    let aliases = |body: &str, count: usize| {
        let line = |n: usize| format!("!t{} = {}\n", n + 1, body.replace('T', &format!("!t{n}")));
        "!t0 = index\n".to_owned() + &(0..count).map(line).collect::<String>()
    };
    let map = |expression: String| with_attribute(&format!("affine_map<(d)[s] -> ({expression})>"));
    let shapes: [(&dyn Fn(usize) -> String, &str); 8] = [
        (&|n| nested("module {", "", "}", n), "regions may nest"),
        (&|n| with_attribute(&nested("[", "", "]", n)), "may nest"),
        (&|n| with_attribute(&nested("!struct.type<@S<[", "index", "]>>", n / 3)), "may nest"),
        (&|n| with_attribute(&nested("(", "index", ") -> ()", n)), "may nest"),
        (&|n| map(nested("(", "d", ")", n)), "may nest"),
        (&|n| map("d".to_owned() + &" mod s".repeat(n)), "operators at most"),
        (&|n| map("-".repeat(n) + "d"), "operators at most"),
        (&|n| aliases("(T) -> ()", n), "may nest"),
    ];
    for (shape, refusal) in shapes {
        reprint(&shape(MAX_NESTING - 4), false).unwrap();
        let error = reprint(&shape(100_000), false).unwrap_err();
        assert!(error.contains(refusal) && error.len() < 200, "{error}");
    }
    assert!(reprint(&aliases("(T, T) -> ()", 100), false).unwrap_err().contains("aliases expand"));
    let blocks = |count| {
        let exits: String =
            (0..count).map(|n| format!("cf.cond_br %c, ^b{n}, ^end ^b{n}: ")).collect();
        format!("function.def @f(%c: i1) {{ {exits} cf.br ^end ^end: function.return }}")
    };
    reprint(&blocks(MAX_BLOCKS - 2), false).unwrap();
    assert!(reprint(&blocks(MAX_BLOCKS), false).unwrap_err().contains("blocks at most"));
    let number = |digits| with_attribute(&format!("#felt<const {}>", "9".repeat(digits)));
    reprint(&number(MAX_DIGITS), false).unwrap();
    assert!(reprint(&number(1_000_000), false).unwrap_err().contains("digits at most"));
}
