//! `cargo bench --bench compare [NAME]`: whole-process time and memory of `llzk build` and
//! `llzk witness`, beside whichever peers are at hand. `docs/benchmarks.md` describes the set-up.

#[path = "../cases.rs"]
mod cases;
mod chart;
#[path = "../measure.rs"]
mod measure;

use std::ffi::OsString;
use std::fs::File;
use std::io::BufReader;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

use llzk_r1cs::iden3::R1csReader;
use measure::{Cost, measure};

struct Compilation {
    cost: Cost,
    constraints: u32,
}

struct Results {
    name: String,
    build: Compilation,
    circom: Option<Compilation>,
    witness: Cost,
    /// circom's C++ generator, and circom-witnesscalc.
    generators: [Option<Cost>; 2],
}

impl Results {
    fn build_ratio(&self) -> Option<f64> {
        Some(self.circom.as_ref()?.cost.seconds / self.build.cost.seconds)
    }

    /// Against the faster generator.
    fn witness_ratio(&self) -> Option<f64> {
        self.generators
            .iter()
            .flatten()
            .map(|peer| peer.seconds / self.witness.seconds)
            .reduce(f64::min)
    }

    fn size_ratio(&self) -> Option<f64> {
        Some(f64::from(self.build.constraints) / f64::from(self.circom.as_ref()?.constraints))
    }
}

fn main() {
    println!(
        "| Circuit | Constraints | Of circom's | Build | circom | Ratio | Memory | circom | Witness | C++ | witnesscalc | Ratio |"
    );
    println!("|---|--:|--:|--:|--:|--:|--:|--:|--:|--:|--:|--:|");
    let all: Vec<Results> =
        cases::folders().iter().map(|case| run(case)).inspect(print_row).collect();
    let mean = |ratio: fn(&Results) -> Option<f64>| {
        let logs: Vec<f64> = all.iter().filter_map(ratio).map(f64::ln).collect();
        (!logs.is_empty()).then(|| (logs.iter().sum::<f64>() / logs.len() as f64).exp())
    };
    let (size, build, witness) = (
        fraction(mean(Results::size_ratio)),
        times(mean(Results::build_ratio)),
        times(mean(Results::witness_ratio)),
    );
    println!("| Geometric mean | | {size} | | | {build} | | | | | | {witness} |");
    if let Some(path) = env::var_os("CHART") {
        fs::write(path, chart::draw(&all)).unwrap();
    }
}

fn run(case: &Path) -> Results {
    let scratch = tempfile::tempdir().unwrap();
    let (built, fresh) = (scratch.path().join("built"), scratch.path().join("fresh"));
    let libraries: Vec<OsString> =
        cases::libraries().into_iter().flat_map(|path| ["-l".into(), path.into()]).collect();
    let (circom_source, inputs) = (case.join("circuit.circom"), case.join("input.json"));
    let source = cases::source(case);

    let compile = |command: &mut Command| {
        let cost = measure(command.args(&libraries).arg("-o").arg(&fresh), &fresh);
        let file = BufReader::new(File::open(fresh.join("circuit.r1cs")).unwrap());
        Compilation { cost, constraints: R1csReader::open(file).unwrap().counts.constraints }
    };
    let llzk = || Command::new(env!("CARGO_BIN_EXE_llzk"));
    let build = compile(llzk().arg("build").arg(source));
    fs::rename(&fresh, &built).unwrap();
    let circom = env::var_os("CIRCOM")
        .map(|circom| compile(Command::new(circom).arg(&circom_source).args(["--r1cs", "--O2"])));

    let output = fresh.join("out.wtns");
    let witness = measure(
        llzk()
            .arg("witness")
            .arg(built.join("circuit.wgen"))
            .arg("--inputs")
            .arg(&inputs)
            .arg("-o")
            .arg(&output),
        &fresh,
    );
    // In a process of its own, since later children would inherit this one's peak memory.
    let checked = llzk().arg("check").arg(built.join("circuit.r1cs")).arg(&output).output();
    assert!(checked.unwrap().status.success(), "the witness breaks a constraint");
    let (cpp, graph) = (case.join("circom-cpp"), case.join("graph.bin"));
    let generators = [
        cpp.exists().then(|| measure(Command::new(&cpp).args([&inputs, &output]), &fresh)),
        env::var_os("WITNESSCALC")
            .filter(|_| graph.exists())
            .map(|tool| measure(Command::new(tool).args([&graph, &inputs, &output]), &fresh)),
    ];
    Results {
        name: case.file_name().unwrap().to_string_lossy().into(),
        build,
        circom,
        witness,
        generators,
    }
}

fn times(ratio: Option<f64>) -> String {
    ratio
        .map(|ratio| if ratio < 10.0 { format!("{ratio:.1}x") } else { format!("{ratio:.0}x") })
        .unwrap_or_default()
}

fn fraction(ratio: Option<f64>) -> String {
    ratio.map(|ratio| format!("{ratio:.2}")).unwrap_or_default()
}

fn print_row(results: &Results) {
    let (ours, theirs) =
        (Some(results.build.cost), results.circom.as_ref().map(|circom| circom.cost));
    let time = |cost: Option<Cost>| cost.map(Cost::time).unwrap_or_default();
    let memory = |cost: Option<Cost>| cost.map(Cost::memory).unwrap_or_default();
    let cells = [
        results.name.clone(),
        indicatif::HumanCount(results.build.constraints.into()).to_string(),
        fraction(results.size_ratio()),
        time(ours),
        time(theirs),
        times(results.build_ratio()),
        memory(ours),
        memory(theirs),
        results.witness.time(),
        time(results.generators[0]),
        time(results.generators[1]),
        times(results.witness_ratio()),
    ];
    println!("| {} |", cells.join(" | "));
}
