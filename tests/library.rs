//! What the Rust API promises beyond the tools.

use llzk::witness::{Checks, Runner};
use llzk::{Build, BuildOptions, Source};
use llzk_audit::{Evidence, Verdict};
use llzk_ir::Report;
use llzk_r1cs::iden3::{CheckError, R1csReader};
use llzk_r1cs::{Counts, OptLevel};

fn build(path: &str, options: &BuildOptions) -> Build {
    llzk::build(Source::load(path.as_ref(), options).unwrap(), options).unwrap()
}

#[test]
fn formatting_shows_no_witness_value() {
    let mut built = build("tests/witness/secrets.circom", &BuildOptions::default());
    let program = built.program();
    let inputs = program.read_inputs(r#"{"key": 7654321, "at": 0}"#).unwrap();
    let failure = Runner::new(&program, Checks::On).run(&inputs).unwrap_err();
    let witness = Runner::new(&program, Checks::Off).run(&inputs).unwrap();
    let mut file = std::io::Cursor::new(Vec::new());
    built.system.write(&mut file, |_| ()).unwrap();
    let broken = R1csReader::open(file).unwrap().check(&witness, |_| ()).unwrap_err();
    let report = Report::from(llzk::witness::locate(&failure));

    let shown = format!("{inputs:?} {witness:?} {failure} {failure:?} {report} {report:?}");
    assert!(!shown.contains("7654"), "{shown}");
    assert!(failure.sides().unwrap().contains(&7654321u64.into()));
    let CheckError::Violated { sides, .. } = &broken else { panic!("{broken}") };
    assert!(!format!("{broken} {broken:?}").contains(&sides[2].to_string()));
}

#[test]
fn an_optimised_build_is_audited_with_every_signal() {
    let folder = tempfile::tempdir().unwrap();
    let mut built = build("examples/division/division.circom", &BuildOptions::default());
    let counts = built.system.counts;
    let Verdict::Unsafe(found) = built.audit(&Default::default()) else {
        panic!("the example lacks a constraint")
    };
    let Evidence::TwoWitnesses { witnesses, .. } = &*found else { panic!("it has outputs") };
    built.write_evidence(&found, folder.path(), "found".as_ref()).unwrap();
    for witness in witnesses {
        llzk::check(&folder.path().join("found.r1cs"), witness, |_, _| ()).unwrap();
    }
    assert_eq!(built.system.counts.wires, counts.wires);
}

#[test]
fn a_second_lowering_adds_no_gadget_twice() {
    let source = "tests/tools/Inputs/gadgets.llzk";
    let plain = build(source, &BuildOptions { level: OptLevel::O0, ..Default::default() });
    let Source { ir, module } = Source::load(source.as_ref(), &BuildOptions::default()).unwrap();
    let mut circuit = llzk_eval::elaborate(&ir, module, &Default::default()).unwrap();
    let first = llzk_r1cs::lower(&mut circuit, OptLevel::O2, Default::default()).unwrap();
    llzk_witness::compile(&mut circuit, &first, &ir.sources);
    let again = llzk_r1cs::lower(&mut circuit, OptLevel::O0, Default::default()).unwrap();
    let sizes = |counts: Counts| [counts.constraints, counts.wires];
    assert_eq!(sizes(again.counts), sizes(plain.system.counts));
}

#[test]
fn deep_circuits_need_no_large_stack() {
    let folder = tempfile::tempdir().unwrap();
    let (source, batch) = (folder.path().join("deep.circom"), folder.path().join("batch.jsonl"));
    let text = "template Level(n) {
            signal input x; signal s[40]; s[0] <== x; signal output y;
            for (var i = 1; i < 40; i++) s[i] <== s[i - 1] * s[i - 1] + n;
            if (n == 1) { y <== s[39]; } else { y <== Level(n - 1)(s[39]); }
        }
        component main = Level(1000);";
    std::fs::write(&source, text).unwrap();
    std::fs::write(&batch, "[3]\n\n[3]").unwrap();
    let work = || {
        let mut built = build(source.to_str().unwrap(), &BuildOptions::default());
        built.write_files(folder.path(), "deep".as_ref(), true, |_| ()).unwrap();
        assert_eq!(built.profile().costs().len(), 1000);
        assert!(matches!(built.audit(&Default::default()), Verdict::Safe { .. }));
        let program = built.program();
        let witness = Runner::new(&program, Checks::On).run(&[3u64.into()]).unwrap();
        let outcomes = llzk::batch::run(&program, &batch, None, |total| assert_eq!(total, 2));
        let last = outcomes.unwrap().pop().unwrap();
        assert_eq!((last.line, last.outputs.unwrap()), (3, program.outputs(&witness)));
    };
    let small = std::thread::Builder::new().stack_size(256 << 10);
    std::thread::scope(|scope| small.spawn_scoped(scope, work).unwrap().join().unwrap());
}

#[test]
fn circom_compiles_from_a_string_and_takes_values() {
    let text = "template T() { signal input a, b[2]; signal output o <== a * b[1] + b[0]; } component main = T();";
    let options = BuildOptions::default();
    let source = Source::from_circom("t.circom".as_ref(), text, &options).unwrap();
    let program = llzk::build(source, &options).unwrap().program();
    let (a, b) = ([llzk::Felt::from(3u64)], [4u64.into(), 5u64.into()]);
    let inputs = program.inputs_from([("b", &b[..]), ("a", &a)]).unwrap();
    assert_eq!(
        program.outputs(&Runner::new(&program, Checks::On).run(&inputs).unwrap())["o"],
        "19"
    );

    let refusal = |values: &[(&str, &[llzk::Felt])]| {
        program.inputs_from(values.iter().copied()).unwrap_err().to_string()
    };
    assert_eq!(refusal(&[("a", &a)]), "`b` is missing");
    assert_eq!(refusal(&[("a", &a), ("b", &a)]), "`b` needs 2 values, but has 1");
    assert_eq!(
        refusal(&[("a", &[program.field().prime()]), ("b", &b)]),
        "`a` is not below the prime"
    );
}
