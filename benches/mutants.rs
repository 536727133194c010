//! `cargo bench --bench mutants [NAME]`: the audit's verdicts on circuits with one `<==` turned into
//! `<--`. `MUTANTS` says how many of each circuit's to sample, and `SECONDS` is the time limit.

#[path = "../src/process/allocator.rs"]
mod allocator;
#[expect(dead_code, reason = "a mutant is of the Circom source")]
mod cases;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use llzk::audit::{Options, Verdict};
use llzk::{Build, BuildOptions, Source};
use llzk_r1cs::OptLevel;

/// As in the tools.
#[global_allocator]
static ALLOCATOR: allocator::Allocator = allocator::Allocator;

struct Mutant {
    file: PathBuf,
    line: usize,
    text: String,
}

fn main() {
    let setting = |name, default| std::env::var(name).map_or(default, |it| it.parse().unwrap());
    let (most, time_limit) = (setting("MUTANTS", 20), Duration::from_secs(setting("SECONDS", 20)));
    println!(
        "| Circuit | Mutants | `safe` | `unsafe` | `unknown` | Slowest `unsafe` |\n|---|--:|--:|--:|--:|--:|"
    );
    for case in cases::folders() {
        let main = case.join("circuit.circom").canonicalize().unwrap();
        let mut original = build(&main, None).unwrap();
        let inputs = llzk::read_inputs(&original.program(), &case.join("input.json")).unwrap();
        let options = Options { time_limit, inputs: Some(inputs), ..Options::default() };
        let (mutants, counts) = (mutants(&original), original.system.counts);
        drop(original);

        let ([mut safe, mut unsafe_, mut unknown], mut slowest) = ([0; 3], Duration::ZERO);
        let built = mutants.iter().filter_map(|it| Some((it, build(&main, Some(it))?)));
        // A line that is a comment, or in a template that is not used, changes nothing.
        for (mutant, mut built) in
            built.filter(|it| it.1.system.counts != counts).take(most as usize)
        {
            let start = Instant::now();
            let (count, word) = match built.audit(&options) {
                Verdict::Safe { .. } => (&mut safe, "safe"),
                Verdict::Unsafe(_) if start.elapsed() <= time_limit => {
                    slowest = slowest.max(start.elapsed());
                    (&mut unsafe_, "unsafe")
                }
                _ => (&mut unknown, "unknown"),
            };
            *count += 1;
            eprintln!(
                "{}:{}: {word} in {:.1?}",
                mutant.file.display(),
                mutant.line,
                start.elapsed()
            );
        }
        let (name, all) = (case.file_name().unwrap().display(), safe + unsafe_ + unknown);
        println!(
            "| {name} | {all} | {safe} | {unsafe_} | {unknown} | {:.1} s |",
            slowest.as_secs_f64()
        );
    }
}

fn build(main: &Path, mutant: Option<&Mutant>) -> Option<Build> {
    let unsaved = mutant.map(|it| (it.file.clone(), it.text.clone())).into_iter().collect();
    let (search_path, level) = (cases::libraries(), OptLevel::O0);
    let options =
        BuildOptions { search_path, unsaved, level, skip_warnings: true, ..Default::default() };
    let text = options.unsaved.get(main).cloned().or_else(|| std::fs::read_to_string(main).ok())?;
    llzk::build(Source::from_circom(main, text, &options).ok()?, &options).ok()
}

/// In a random order that is the same on every run.
fn mutants(original: &Build) -> Vec<Mutant> {
    let mut mutants = Vec::new();
    for source in original.sources().files() {
        for (arrow, loose) in [("<==", "<--"), ("==>", "-->")] {
            mutants.extend(source.text.match_indices(arrow).map(|(at, _)| {
                let (before, after) = (&source.text[..at], &source.text[at + arrow.len()..]);
                let file = Path::new(&source.name).canonicalize().unwrap();
                Mutant {
                    file,
                    line: before.split('\n').count(),
                    text: [before, loose, after].concat(),
                }
            }));
        }
    }
    fastrand::Rng::with_seed(0).shuffle(&mut mutants);
    mutants
}
