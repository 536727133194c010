//! `cargo bench --features mlir --bench native [NAME]`: the execution engine's time to compile, and
//! its time for each witness of a batch beside the interpreter's.

#[path = "../src/process/allocator.rs"]
mod allocator;
mod cases;

use std::time::Instant;

use llzk::witness::{Checks, Program, Runner};
use llzk::{BuildOptions, Source};
use llzk_ir::field::Felt;

/// As in the tools.
#[global_allocator]
static ALLOCATOR: allocator::Allocator = allocator::Allocator;

const BATCH: usize = 31;

fn main() {
    println!(
        "| Circuit | Compiling | Interpreter | Native | Ratio | Pays after |\n|---|--:|--:|--:|--:|--:|"
    );
    let options = BuildOptions { search_path: cases::libraries(), ..Default::default() };
    for case in cases::folders() {
        let source = Source::load(&cases::source(&case), &options).unwrap();
        let mut program = llzk::build(source, &options).unwrap().program();
        let inputs = llzk::read_inputs(&program, &case.join("input.json")).unwrap();

        let (interpreted, expected) = time_batch(&program, &inputs);
        let start = Instant::now();
        llzk_mlir::compile(&mut program, |_, _| ()).unwrap();
        let compiling = start.elapsed().as_secs_f64();
        let (native, wires) = time_batch(&program, &inputs);
        assert!(wires == expected);

        let ratio = interpreted / native;
        let pays = if ratio > 1.05 {
            format!("{:.0}", compiling / (interpreted - native))
        } else {
            "never".into()
        };
        let (name, interpreted, native) =
            (case.file_name().unwrap().display(), interpreted * 1e3, native * 1e3);
        println!(
            "| {name} | {compiling:.1} s | {interpreted:.2} ms | {native:.2} ms | {ratio:.1}x | {pays} |"
        );
    }
}

/// The median seconds for one witness, and that witness.
fn time_batch(program: &Program, inputs: &[Felt]) -> (f64, Vec<Felt>) {
    let mut runner = Runner::new(program, Checks::On);
    let mut times = [(); BATCH].map(|()| {
        let start = Instant::now();
        runner.run_in_place(inputs).unwrap();
        start.elapsed()
    });
    times.sort();
    (times[BATCH / 2].as_secs_f64(), runner.run(inputs).unwrap().wires)
}
