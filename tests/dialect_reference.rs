//! Keeps `docs/dialects.md` equal to what the op declarations say, and runs their examples.

use std::fmt::Write;
use std::path::Path;

use llzk_dialects::{DIALECTS, MAX_BLOCKS, all_ops, verify};
use llzk_ir::{Arity, Ir, OpDef, OpView, Report, ValueDef};
use llzk_parser::{MAX_DIGITS, MAX_NESTING, PrintOptions, parse, print};

const REGENERATE: &str = "UPDATE_DOCS=1 cargo test --test dialect_reference";

fn reference() -> String {
    let mut text = format!(
        "# Dialects

Every op, generated from its declaration by `{REGENERATE}`.
The examples go inside `module attributes {{llzk.lang}} {{ ... }}`.

## Types

| Type | Meaning |
|---|---|
| `!felt.type`, `!felt.type<\"bn254\">` | A field element. A named field is built in or listed in `llzk.fields` |
| `index`, `i1` | A 64-bit integer, and a truth value. `arith` also takes `i8`, `i32` and so on |
| `!array.type<2,@N,#map,? x T>` | An array. A size is a number, a symbol, an affine map or `?` |
| `!struct.type<@T::@S<[2, index]>>` | An instance of a struct, with its template's arguments |
| `!pod.type<[@x: T, @y: U]>` | Named records |
| `!poly.tvar<@T>` | A template's type parameter |
| `!string.type` | A string |
| `!r1cs.signal`, `!r1cs.linear` | A wire, and a linear combination of wires |
| `!pcl.felt`, `!pcl.bool` | An expression and a formula of Picus |
| `!smt.bool`, `!smt.int`, `!smt.bv<8>`, `!smt.ff<7>` | A truth value, an integer, a bit vector and a field element of SMT-LIB |
| `!smt.array<[T -> U]>`, `!smt.func<(T, U) V>`, `!smt.sort<\"S\"[T]>` | An array, a function and an uninterpreted sort of SMT-LIB |
| `!ZKExpr.zkexpr`, `!ZKBuilder.zkbuilderstate`, `!ZKLeanLean.type<@S>` | A polynomial, what a constraint gives, and an instance of a Lean structure |
| `!ZKExpr.Witnessid`, `!ZKExpr.composedlookuptable<16 4>` | Types of zkLean that no op takes |

Where an op takes only one kind of type, its name may be left out: `<2 x index>`.

## Syntax notation

| Element | Stands for |
|---|---|
| `$name`, `@$name` | The operands, property, region or block of that name; a name written as a symbol |
| `type($a)` | The types of `a`. With several names, the one type that they share |
| `functional-type($a, $b)` | `(types of a) -> types of b` |
| `attr-dict` | Any other attributes in `{{...}}`; after `attributes` if `-with-keyword` follows |
| `(? ... ?)` | Optional text |
| `custom(name)` | Syntax of the op's own, which the examples show |

Every op also has MLIR's generic form, which `llzk-opt --mlir-print-op-generic` prints.

## Limits of the text

| What | At most |
|---|---|
| Nesting of regions; of types and attributes, through aliases too; of includes | {MAX_NESTING} each |
| Operators in an affine expression | {MAX_NESTING} |
| Blocks in a region | {MAX_BLOCKS} |
| Digits in a number | {MAX_DIGITS} |
| What all uses of aliases in a file stand for | 64 MiB plus 64 times the file's size |
| All source files together | 4 GiB |
"
    );
    for dialect in DIALECTS {
        write!(text, "\n## {}\n", dialect.name).unwrap();
        dialect.ops().for_each(|op| text += &section(op));
    }
    text
}

fn section(op: &OpDef) -> String {
    let values = |groups: &[ValueDef]| -> Vec<String> {
        let many =
            |group: &ValueDef| if group.arity == Arity::Many { "any number, each " } else { "" };
        groups.iter().map(|it| format!("`{}` ({}{})", it.name, many(it), it.rule.summary)).collect()
    };
    let properties = op.properties.iter().map(|it| {
        let optional = if (it.accepts)(&Ir::default(), None) { ", optional" } else { "" };
        let alias = if it.name == it.key { String::new() } else { format!(" or `${}`", it.name) };
        format!("`{}`{alias} ({}{optional})", it.key, it.summary)
    });
    let syntax = op.syntax.replace("  ", " ");
    let facts = [
        ("Syntax", vec![format!("`{}{syntax}`", op.name)]),
        ("Operands", values(op.operands)),
        ("Properties", properties.collect()),
        ("Results", values(op.results)),
        (
            "Directly inside",
            op.parents.iter().map(|parent| format!("`{}`", parent().name)).collect(),
        ),
        ("Traits", op.traits.iter().map(|own| format!("{own:?}")).collect()),
    ];
    let mut text = format!("\n### {}\n\n{}\n", op.name, doc(op));
    for (title, items) in facts.iter().filter(|(_, items)| !items.is_empty()) {
        writeln!(text, "- {title}: {}", items.join(", ")).unwrap();
    }
    text
}

fn doc(op: &OpDef) -> String {
    op.doc.lines().map(|line| line.strip_prefix(' ').unwrap_or(line).to_owned() + "\n").collect()
}

#[test]
fn the_reference_is_current() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/dialects.md");
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(&path, reference()).unwrap();
    }
    let is_current = std::fs::read_to_string(path).unwrap() == reference();
    assert!(is_current, "docs/dialects.md is stale; run `{REGENERATE}`");
}

fn reprint(text: String, generic: bool) -> String {
    let mut ir = Ir::default();
    let module = parse(&mut ir, "example", text, &[]).and_then(|it| verify(&ir, it).map(|()| it));
    let module = module.unwrap_or_else(|errors| panic!("{}", Report::new(errors, &ir.sources)));
    print(&ir, module.id(), PrintOptions { generic, ..PrintOptions::default() })
}

#[test]
fn examples_verify_and_round_trip() {
    let mut count = 0;
    for op in all_ops() {
        for example in doc(op).split("```mlir").skip(1).filter_map(|rest| rest.split("```").next())
        {
            let printed = reprint(format!("module attributes {{llzk.lang}} {{{example}}}"), false);
            assert!(printed.contains(op.name), "the example of `{}` does not use it", op.name);
            assert_eq!(reprint(printed.clone(), false), printed);
            assert_eq!(reprint(reprint(printed.clone(), true), false), printed);
            count += 1;
        }
    }
    assert!(count > 0);
}
