//! What the Rust API promises beyond the tools.

use llzk::ir::Report;
use llzk::r1cs::iden3::{CheckError, R1csReader};
use llzk::witness::{Checks, Runner};
use llzk::{Build, BuildOptions, Source};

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
    let report = Report::from(failure.clone());

    let shown = format!("{inputs:?} {witness:?} {failure} {failure:?} {report} {report:?}");
    assert!(!shown.contains("7654"), "{shown}");
    assert!(failure.with_values.unwrap().contains("7654321"));
    let CheckError::Violated { sides, .. } = &broken else { panic!("{broken}") };
    assert!(!format!("{broken} {broken:?}").contains(&sides[2].to_string()));
}
