//! Runs `llzk` on Circom programs, and circom too when `CIRCOM` names a binary of it.

// No test uses all of it.
#![allow(dead_code)]

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use llzk_circom::NamedField;
use llzk_ir::BigUint;
use tempfile::TempDir;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Compiler {
    Llzk,
    /// Its witnesses need `node`.
    Circom(PathBuf),
}

pub fn compilers() -> impl Iterator<Item = Compiler> {
    let circom = std::env::var_os("CIRCOM").map(|path| Compiler::Circom(path.into()));
    [Compiler::Llzk].into_iter().chain(circom)
}

pub fn in_project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

pub fn prime(field: &str) -> BigUint {
    field.parse::<NamedField>().unwrap().field.prime().into()
}

/// A file called `main.circom` in a fresh folder.
pub fn saved(text: impl AsRef<[u8]>) -> (TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("main.circom");
    fs::write(&path, text).unwrap();
    (folder, path)
}

/// Standard error, as an error if the command refuses. A crash fails the test.
pub fn run(command: &mut Command) -> Result<String, String> {
    let output = command.output().unwrap();
    let message = String::from_utf8_lossy(&output.stderr).into_owned();
    match output.status.code() {
        Some(0) => Ok(message),
        Some(1) => Err(message),
        _ => panic!("{command:?} ended with {}: {message}", output.status),
    }
}

pub fn llzk() -> Command {
    Command::new(env!("CARGO_BIN_EXE_llzk"))
}

pub struct Built {
    compiler: Compiler,
    folder: TempDir,
    stem: String,
}

impl Compiler {
    /// `level` is 0, 1 or 2, as in `-O2`.
    pub fn build(&self, source: &Path, field: &str, level: u8) -> Result<Built, String> {
        let folder = tempfile::tempdir().unwrap();
        let mut command = match self {
            Self::Llzk => llzk(),
            Self::Circom(binary) => Command::new(binary),
        };
        match self {
            Self::Llzk => command.args(["build", &format!("-O{level}"), "--field", field]),
            Self::Circom(_) => {
                command.args(["--r1cs", "--wasm", &format!("--O{level}"), "-p", field])
            }
        };
        run(command.arg(source).args(["--sym", "-o"]).arg(folder.path()))?;
        let stem = source.file_stem().unwrap().to_str().unwrap().to_owned();
        Ok(Built { compiler: self.clone(), folder, stem })
    }
}

impl Built {
    pub fn file(&self, extension: &str) -> PathBuf {
        self.folder.path().join(format!("{}.{extension}", self.stem))
    }

    pub fn signal_names(&self) -> BTreeSet<String> {
        let symbols = fs::read_to_string(self.file("sym")).unwrap();
        symbols.lines().map(|line| line.splitn(4, ',').last().unwrap().to_owned()).collect()
    }

    /// Makes a witness, and gives standard error.
    pub fn witness(&self, input: &str) -> Result<String, String> {
        let (json, witness) = (self.file("json"), self.file("wtns"));
        fs::write(&json, input).unwrap();
        if self.compiler == Compiler::Llzk {
            let messages = run(llzk()
                .arg("witness")
                .arg(self.file("wgen"))
                .arg("--inputs")
                .arg(json)
                .arg("-o")
                .arg(&witness))?;
            run(llzk().arg("check").arg(self.file("r1cs")).arg(witness))
                .expect("the witness satisfies the system");
            return Ok(messages);
        }
        let scripts = self.folder.path().join(format!("{}_js", self.stem));
        let module = scripts.join(format!("{}.wasm", self.stem));
        run(Command::new("node").args([scripts.join("generate_witness.js"), module, json, witness]))
    }

    /// The first wires after the constant 1, where the public signals are.
    pub fn first_wires(&self, input: &str, count: usize) -> Result<Vec<BigUint>, String> {
        self.witness(input)?;
        let bytes = fs::read(self.file("wtns")).unwrap();
        // The header section gives the width of an element, the prime and the number of wires.
        let width = usize::from(bytes[24]);
        let wires = bytes[24 + 4 + width + 4 + 12..].chunks(width);
        Ok(wires.skip(1).take(count).map(BigUint::from_bytes_le).collect())
    }
}
