//! `cargo bench --bench prove [NAME]`: ark-groth16's time to prove with our rows and with those of
//! `circom --O2`. `docs/benchmarks.md` describes the set-up.

mod cases;
#[path = "../tests/groth16/prover.rs"]
mod prover;

use std::env;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use ark_bn254::Fr;
use indicatif::HumanCount;
use llzk::witness::{Checks, Runner};
use llzk_r1cs::arkworks::assignment;
use prover::Prover;

const RUNS: usize = 3;

fn main() {
    let circom = env::var_os("CIRCOM").expect("CIRCOM names circom's program");
    println!("| Circuit | Constraints | circom | Proof | circom | Ratio |");
    println!("|---|--:|--:|--:|--:|--:|");
    for case in cases::folders() {
        let folders = [(); 2].map(|()| tempfile::tempdir().unwrap());
        let [ours, theirs] = folders.each_ref().map(|folder| folder.path());
        let (llzk, source) =
            (|| Command::new(env!("CARGO_BIN_EXE_llzk")), case.join("circuit.circom"));
        compile(llzk().arg("build").arg(cases::source(&case)), ours);
        compile(Command::new(&circom).arg(&source).args(["--r1cs", "--sym", "--O2"]), theirs);
        compile(
            llzk().arg("build").arg(&source).arg("--wires-from").arg(theirs.join("circuit.sym")),
            theirs,
        );

        let jobs = [ours, theirs].map(|folder| Job::new(folder, &case.join("input.json")));
        // The two take turns, so that a change in the machine's load falls on both.
        let runs = [(); RUNS].map(|()| jobs.each_ref().map(Job::seconds));
        let [fast, slow] =
            [0, 1].map(|job| runs.iter().map(|run| run[job]).fold(f64::MAX, f64::min));
        let [rows, peer] = jobs.map(|job| HumanCount(job.prover.system.matrices[0].len() as u64));
        let name = case.file_name().unwrap().display();
        println!("| {name} | {rows} | {peer} | {fast:.2} s | {slow:.2} s | {:.2}x |", slow / fast);
    }
}

fn compile(command: &mut Command, folder: &Path) {
    for library in cases::libraries() {
        command.arg("-l").arg(library);
    }
    assert!(command.arg("-o").arg(folder).output().unwrap().status.success(), "{command:?} failed");
}

struct Job {
    prover: Prover,
    wires: Vec<Fr>,
}

impl Job {
    fn new(folder: &Path, inputs: &Path) -> Self {
        let program = llzk::read_program(&folder.join("circuit.wgen")).unwrap();
        let inputs = llzk::read_inputs(&program, inputs).unwrap();
        let witness = Runner::new(&program, Checks::On).run(&inputs).unwrap();
        Self {
            prover: Prover::new(&folder.join("circuit.r1cs")),
            wires: assignment(&witness).unwrap(),
        }
    }

    fn seconds(&self) -> f64 {
        let start = Instant::now();
        let proof = self.prover.prove(&self.wires);
        let seconds = start.elapsed().as_secs_f64();
        assert!(self.prover.verifies(&proof, &self.wires));
        seconds
    }
}
