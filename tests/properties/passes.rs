//! Passes, in any order, keep what a circuit computes and what it lets a prover claim.

use fastrand::Rng;
use llzk::ir::field::Felt;
use llzk::ir::{Ir, OpView, Report};
use llzk::passes::{Context, PASSES, Pipeline};
use llzk::r1cs::OptLevel;

use crate::circuits::{Circuit, Features};
use crate::control_flow;
use crate::harness::{Built, build, seeds, tiny_field, tuples};
use crate::solutions::relation;

/// Up to five passes, among those that rewrite any circuit into another.
fn choose_passes(rng: &mut Rng) -> Vec<&'static str> {
    let is_excluded = |name: &str| {
        ["r1cs", "pcl", "print", "enforce", "product"].iter().any(|word| name.contains(word))
    };
    let names = Vec::from_iter(PASSES.iter().map(|pass| pass.name).filter(|it| !is_excluded(it)));
    (0..rng.usize(1..=5)).map(|_| names[rng.usize(..names.len())]).collect()
}

fn transform(text: &str, passes: &[&str]) -> String {
    let (mut ir, mut pipeline) = (Ir::default(), Pipeline::default());
    passes.iter().for_each(|name| pipeline.add_named(name, "").unwrap());
    let module = llzk::parser::parse(&mut ir, "generated", text.into(), &[]).unwrap();
    if let Err(errors) = pipeline.run(&mut Context::new(&mut ir, module, &mut |_, _| ())) {
        panic!("{passes:?}: {}\n{text}", Report::new(errors, &ir.sources));
    }
    llzk::parser::print(&ir, module.id(), Default::default())
}

#[test]
fn passes_keep_constraints_and_outputs() {
    let mut compared = 0;
    for seed in seeds(400) {
        let rng = &mut Rng::with_seed(seed);
        let field = tiny_field(rng.choice([3, 5]).unwrap());
        let features = Features { hints: true, gadgets: rng.bool() };
        let (circuit, passes) = (Circuit::generate(rng, field, features), choose_passes(rng));
        let (before, after) = (circuit.text(), transform(&circuit.text(), &passes));
        let story = format!("seed {seed} with {passes:?}\n{before}\n{after}");
        let honest = |inputs: Vec<Felt>| circuit.honest_output(&inputs).map(|it| (inputs, it));
        let honest: Vec<_> = tuples(&field, circuit.inputs()).filter_map(honest).collect();
        let built = match build(&after, OptLevel::O1) {
            Ok(built) => built,
            Err(error) if !honest.is_empty() => panic!("{error}\n{story}"),
            Err(_) => continue,
        };
        assert_eq!(relation(&built), circuit.relation(), "{story}");
        for (inputs, output) in honest {
            let witness = built.run(&inputs).unwrap_or_else(|it| panic!("{}\n{story}", it.message));
            assert!(built.accepts(&witness.wires) && witness.wires[1] == output, "{story}");
        }
        compared += 1;
    }
    assert!(compared > 200, "only {compared} circuits were compared");
}

/// These programs alias arrays and pods through branches and loops in every way there is.
#[test]
fn passes_keep_what_aggregates_hold() {
    let run = |built: Result<Built, String>, inputs: [u64; 2]| {
        let built = built?;
        let witness = built.run(&inputs.map(Felt::from)).map_err(|failure| failure.message)?;
        Ok::<_, String>(built.outputs(&witness))
    };
    let mut compared = 0;
    for seed in seeds(400) {
        let (rng, (body, outputs)) = (&mut Rng::with_seed(seed), control_flow::generate(seed));
        let (inputs, passes) = ([rng.u64(..8), rng.u64(..8)], choose_passes(rng));
        let known = control_flow::circuit(&body, outputs, Some(inputs));
        let expected = run(build(&known, OptLevel::O1), inputs).unwrap();
        for before in [known, control_flow::circuit(&body, outputs, None)] {
            let after = transform(&before, &passes);
            let story = format!("seed {seed} with {passes:?} on {inputs:?}\n{before}\n{after}");
            match run(build(&after, OptLevel::O1), inputs) {
                Ok(actual) => assert_eq!(actual, expected, "{story}"),
                Err(message) if control_flow::is_stated_limit(&message) => continue,
                Err(message) => panic!("{message}\n{story}"),
            }
            compared += 1;
        }
    }
    assert!(compared > 400, "only {compared} programs were compared");
}

#[test]
fn the_reference_is_current() {
    const HEADING: &str = "## Reference\n";
    let path = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/passes.md");
    let text = std::fs::read_to_string(&path).unwrap();
    let current =
        format!("{}{HEADING}{}", text.split(HEADING).next().unwrap(), llzk::passes::reference());
    if std::env::var_os("UPDATE_DOCS").is_some() {
        return std::fs::write(path, current).unwrap();
    }
    assert!(text == current, "docs/passes.md is stale; run `UPDATE_DOCS=1 cargo test reference`");
}
