//! WebAssembly modules give what `llzk witness` gives. `cargo test -- --ignored` runs the tests that
//! need Node.js.

#[path = "circom/support/generator.rs"]
#[allow(dead_code, reason = "the oracle here is the native runtime")]
mod generator;
#[path = "circom/support/mod.rs"]
mod support;

use std::fs;
use std::path::Path;
use std::process::Command;

use support::{in_project, llzk, prime, run, saved};

/// The witness, or the refusal.
fn witness(command: &mut Command, output: &Path) -> Result<Vec<u8>, String> {
    let _ = fs::remove_file(output);
    run(command.arg(output)).map(|_| fs::read(output).unwrap())
}

/// Whether the inputs have a witness, on which the module and the program must agree.
fn agree(source: &Path, flags: &[&str], inputs: &str) -> bool {
    let folder = tempfile::tempdir().unwrap();
    let (stem, path) =
        (source.file_stem().unwrap().to_str().unwrap(), |name: &str| folder.path().join(name));
    run(llzk().arg("build").arg(source).args(flags).args(["--wasm", "-o"]).arg(folder.path()))
        .unwrap();
    let program = if source.extension().unwrap() == "wgen" {
        source.into()
    } else {
        path(&format!("{stem}.wgen"))
    };
    let (scripts, json, output) =
        (path(&format!("{stem}_js")), path("input.json"), path("out.wtns"));
    fs::write(&json, inputs).unwrap();

    let native =
        witness(llzk().arg("witness").arg(program).arg("--inputs").arg(&json).arg("-o"), &output);
    let files = [scripts.join("generate_witness.js"), scripts.join(format!("{stem}.wasm")), json];
    let module = witness(Command::new("node").args(files), &output);
    assert!(
        module.as_ref().ok() == native.as_ref().ok(),
        "{} on {inputs}: {:?}",
        source.display(),
        module.err()
    );
    native.is_ok()
}

#[test]
#[ignore = "needs Node.js"]
fn random_programs_give_the_same_bytes() {
    let seeds = std::env::var("SEEDS").map_or(25, |seeds| seeds.parse().unwrap());
    for (seed, field) in
        (0..seeds).zip(["bn128", "bn128", "bls12381", "goldilocks"].into_iter().cycle())
    {
        let program = generator::Program::new(seed, &prime(field));
        let (_folder, path) = saved(program.to_string());
        // As bare numbers, which JavaScript would round.
        let arguments = Vec::from_iter(program.arguments.iter().map(ToString::to_string));
        assert!(agree(
            &path,
            &["--field", field],
            &format!("\u{feff}{{\"in\": [{}]}}\r\n", arguments.join(", "))
        ));
    }
}

#[test]
#[ignore = "needs Node.js"]
fn examples_and_stored_programs_give_the_same_bytes_and_refusals() {
    for source in ["merkle/merkle.llzk", "poseidon/poseidon.llzk", "sudoku/sudoku.circom"] {
        let source = in_project("examples").join(source);
        assert!(agree(
            &source,
            &[],
            &fs::read_to_string(source.with_file_name("input.json")).unwrap()
        ));
    }
    let stored = in_project("tests/witness/Inputs/stored-1.wgen");
    assert!(agree(&stored, &[], r#"{"x": 90, "y": 5}"#));
    assert!(!agree(&stored, &[], r#"{"x": 256, "y": 5}"#));
}

#[test]
#[ignore = "needs Node.js"]
fn the_interface_is_circoms() {
    let folder = tempfile::tempdir().unwrap();
    run(llzk()
        .args(["build", "tests/wasm/Inputs/interface.circom", "--wasm", "-o"])
        .arg(folder.path()))
    .unwrap();
    let output = Command::new("node")
        .arg("tests/wasm/interface.js")
        .arg(folder.path().join("interface_js"))
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    assert_eq!(String::from_utf8(output.stdout).unwrap(), "schlüssel 🔑 1\n");
}
