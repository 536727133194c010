//! Passes, in any order, keep what a circuit computes and what it lets a prover claim.

use std::collections::HashMap;

use fastrand::Rng;
use llzk_dialects::{func, pcl};
use llzk_ir::field::Felt;
use llzk_ir::{Ir, OpId, OpView, Report, Symbols, Value, match_op};
use llzk_passes::{Context, PASSES, Pipeline};
use llzk_r1cs::OptLevel;

use crate::circuits::{Circuit, Features};
use crate::harness::{Built, MAIN, bare_struct, build, module, seeds, tiny_field, tuples};
use crate::solutions::relation;
use crate::{control_flow, side_conditions};

/// Up to five passes, among those that rewrite any circuit into another.
pub fn choose_passes(rng: &mut Rng) -> Vec<&'static str> {
    let is_excluded = |name: &str| {
        ["r1cs", "pcl", "smt", "lean", "print", "enforce"].iter().any(|word| name.contains(word))
    };
    let names = Vec::from_iter(PASSES.iter().map(|pass| pass.name).filter(|it| !is_excluded(it)));
    (0..rng.usize(1..=5)).map(|_| names[rng.usize(..names.len())]).collect()
}

/// A pass may have options after a `=`.
pub fn run_passes(text: &str, passes: &[&str]) -> (Ir, OpId) {
    let (mut ir, mut pipeline) = (Ir::default(), Pipeline::default());
    for pass in passes {
        let (name, options) = pass.split_once('=').unwrap_or((pass, ""));
        // A circuit is built from its products only once they have replaced its other functions.
        let main = text.split_once("llzk.main = !struct.type<@").unwrap().1.split('>').next();
        let product = format!("replace root-struct={}", main.unwrap());
        let makes_products =
            ["llzk-product-program", "llzk-compute-constrain-to-product"].contains(&name);
        pipeline.add_named(name, if makes_products { &product } else { options }).unwrap();
    }
    let module = llzk_parser::parse(&mut ir, "generated", text.into(), &[]).unwrap();
    if let Err(errors) = pipeline.run(&mut Context::new(&mut ir, module, &mut |_, _| ())) {
        panic!("{passes:?}: {}\n{text}", Report::new(errors, &ir.sources));
    }
    (ir, module.id())
}

pub fn transform(text: &str, passes: &[&str]) -> String {
    let (ir, module) = run_passes(text, passes);
    llzk_parser::print(&ir, module, Default::default())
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
        // A constant index that is out of bounds fails the build, unless a pass removes the access.
        if honest.is_empty() && build(&before, OptLevel::O0).is_err() {
            continue;
        }
        let built = match build(&after, OptLevel::O1) {
            Ok(built) => built,
            Err(error) if !honest.is_empty() => panic!("{error}\n{story}"),
            Err(_) => continue,
        };
        assert_eq!(relation(&built), circuit.relation(), "{story}");
        for (inputs, output) in honest {
            let witness = built.run(&inputs).unwrap_or_else(|it| panic!("{}\n{story}", it.cause));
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
        let witness =
            built.run(&inputs.map(Felt::from)).map_err(|failure| failure.cause.to_string())?;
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

/// A quotient constrains its divisor, and an access its index, only where it is and if it is used.
#[test]
fn passes_keep_what_divisors_and_indices_require() {
    let mut compared = 0;
    for seed in seeds(600) {
        let rng = &mut Rng::with_seed(seed);
        let before = module(tiny_field(3), "@Main", &side_conditions::generate(rng));
        let Ok(expected) = build(&before, OptLevel::O1) else { continue };
        let passes = choose_passes(rng);
        let after = transform(&before, &passes);
        let actual = build(&after, OptLevel::O1).map(|built| relation(&built)).unwrap_or_default();
        assert_eq!(actual, relation(&expected), "seed {seed} with {passes:?}\n{before}\n{after}");
        compared += 1;
    }
    assert!(compared > 400, "only {compared} circuits were compared");
}

#[test]
fn picus_gets_the_same_constraints() {
    let mut compared = 0;
    for seed in seeds(300) {
        let rng = &mut Rng::with_seed(seed);
        let field = tiny_field(rng.choice([3, 5]).unwrap());
        let features = Features { hints: true, gadgets: rng.bool() };
        let circuit = Circuit::generate(rng, field, features);
        let (text, pass) = (circuit.text(), rng.choice(["llzk-to-pcl", "llzk-to-pcl=flat"]));
        if build(&text, OptLevel::O0).is_err() {
            continue;
        }
        let (ir, root) = run_passes(&text, pass.as_slice());
        let back = module(field, "@Main", &FromPcl::main_struct(&ir, root));
        let built = build(&back, OptLevel::O1);
        let story = format!("seed {seed} with {pass:?}\n{text}\n{back}");
        assert_eq!(
            built.map(|it| relation(&it)).unwrap_or_default(),
            circuit.relation(),
            "{story}"
        );
        compared += 1;
    }
    assert!(compared > 200, "only {compared} circuits were compared");
}

/// Turns PCL back into one LLZK struct, with a member for each variable of each call.
struct FromPcl<'a> {
    ir: &'a Ir,
    symbols: Symbols,
    members: String,
    body: String,
}

impl<'a> FromPcl<'a> {
    /// Main is the last module, and has one output.
    fn main_struct(ir: &'a Ir, root: OpId) -> String {
        let main: func::Func = ir.cast(ir.children(root).last().unwrap()).unwrap();
        let args =
            Vec::from_iter((0..ir.signature(main.ty(ir)).0.len()).map(|at| format!("%in{at}")));
        let inputs = Vec::from_iter(args.iter().map(|arg| format!("{arg}: !F"))).join(", ");
        let (members, body) = Default::default();
        let mut this = Self { ir, symbols: Symbols::new(ir, root), members, body };
        let [output] = this.call(main, args).try_into().unwrap();
        bare_struct(&this.members, &inputs, &this.body, &output)
    }

    fn call(&mut self, function: func::Func, args: Vec<String>) -> Vec<String> {
        let ir = self.ir;
        let parameters = ir.arguments(ir.entry(function.body(ir)).unwrap()).iter().copied();
        let mut names: HashMap<Value, String> = parameters.zip(args).collect();
        for op in ir.children(function.id()) {
            let operands = Vec::from_iter(ir.operands(op).iter().map(|it| names[it].clone()));
            let (list, name) = (operands.join(", "), format!("v{}", self.body.len()));
            let value = match_op!(ir, op, {
                func::Return(_) => return operands,
                func::Call(call) => {
                    let results = self.call(call.target(ir, &self.symbols).unwrap(), operands);
                    names.extend(ir.results(op).iter().copied().zip(results));
                    continue;
                },
                pcl::Assert(_) => {
                    self.body += &format!("%{name} = arith.constant true\n");
                    self.body += &format!("constrain.eq {list}, %{name} : i1\n");
                    continue;
                },
                pcl::Var(_) => {
                    self.members += &format!("struct.member @{name} : !F\n");
                    format!("struct.readm %self[@{name}] : {MAIN}, !F")
                },
                pcl::Const(constant) => format!("felt.const {} : !F", constant.value(ir)),
                pcl::Neg(_) => format!("felt.neg {list} : !F"),
                pcl::AsFelt(_) => format!("cast.tofelt {list} : i1, !F"),
                pcl::Eq(_) => format!("bool.cmp eq({list}) : !F, !F"),
                pcl::Lt(_) => format!("bool.cmp lt({list}) : !F, !F"),
                _ => format!("{} {list} : !F, !F", ir.def(op).name.replace("pcl", "felt")),
            });
            self.body += &format!("%{name} = {value}\n");
            names.insert(ir.results(op)[0], format!("%{name}"));
        }
        unreachable!("a function ends in a return")
    }
}

#[test]
fn the_reference_is_current() {
    const HEADING: &str = "## Reference\n";
    let path = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/passes.md");
    let text = std::fs::read_to_string(&path).unwrap();
    let current =
        format!("{}{HEADING}{}", text.split(HEADING).next().unwrap(), llzk_passes::reference());
    if std::env::var_os("UPDATE_DOCS").is_some() {
        return std::fs::write(path, current).unwrap();
    }
    assert!(text == current, "docs/passes.md is stale; run `UPDATE_DOCS=1 cargo test reference`");
}
