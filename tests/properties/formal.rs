//! What solvers and Lean are given means what the circuit does. The ignored tests need `z3`.

use std::fmt::Write as _;
use std::io::Write;
use std::process::Command;

use fastrand::Rng;
use llzk_ir::field::{Felt, Field};
use llzk_r1cs::OptLevel;

use crate::circuits::{Circuit, Features};
use crate::harness::{MAIN, build, module, seeds, tiny_field, tuples};
use crate::passes::{run_passes, transform};
use crate::solutions::{Relation, relation};
use crate::{control_flow, side_conditions};

#[test]
fn lean_gets_the_same_constraints() {
    let mut compared = 0;
    for seed in seeds(300) {
        let rng = &mut Rng::with_seed(seed);
        let (field, gadgets) = (tiny_field(rng.choice([3, 5]).unwrap()), rng.bool());
        let circuit = Circuit::generate(rng, field, Features { hints: true, gadgets });
        if build(&circuit.text(), OptLevel::O0).is_err() {
            continue;
        }
        let passes = ["convert-llzk-to-zklean=rows", "convert-zklean-to-llzk"];
        let back = transform(&circuit.text(), &passes);
        let actual = build(&back, OptLevel::O1).map(|built| relation(&built)).unwrap_or_default();
        assert_eq!(actual, circuit.relation(), "seed {seed}\n{}\n{back}", circuit.text());
        compared += 1;
    }
    assert!(compared > 200, "only {compared} circuits were compared");
}

/// A circuit's script, with questions added to it.
struct Script {
    text: String,
    /// Main's inputs, which are declared first.
    inputs: Vec<String>,
}

impl Script {
    fn new(circuit: &str, inputs: usize, is_naive: bool) -> Self {
        let (ir, root) = if is_naive {
            let functions = transform(circuit, &["llzk-to-smt-no-cf-naive=unroll"]);
            let each = |text: &str| {
                Vec::from_iter((0..inputs).map(|at| text.replace('#', &at.to_string())))
            };
            let main = functions.rsplit("func.func ").next().unwrap().split('(').next().unwrap();
            let solver = format!(
                "smt.solver() : () -> () {{\n{}func.call {main}({}) : ({}) -> ()\n}}\n}}",
                each("%in# = smt.declare_fun \"in#\" : !smt.int\n").concat(),
                each("%in#").join(", "),
                each("!smt.int").join(", "),
            );
            run_passes(&format!("{}{solver}", functions.trim_end().strip_suffix('}').unwrap()), &[])
        } else {
            run_passes(circuit, &["llzk-to-smt=ask=solvable unroll"])
        };
        let text =
            llzk_smt::to_smtlib(&ir, ir.cast(root).unwrap()).unwrap().replace("(check-sat)\n", "");
        let declared =
            text.lines().filter_map(|line| line.strip_prefix("(declare-fun ")?.split(' ').next());
        Self { inputs: declared.take(inputs).map(String::from).collect(), text }
    }

    /// Whether each formula can hold, for its inputs.
    fn solve(&self, questions: impl Iterator<Item = (Vec<Felt>, String)>) -> Vec<bool> {
        let mut text = self.text.clone();
        for (inputs, formula) in questions {
            text += "(push 1)";
            for (name, value) in self.inputs.iter().zip(inputs) {
                write!(text, "(assert (= {name} {value}))").unwrap();
            }
            writeln!(
                text,
                "(assert {formula})(check-sat-using (then simplify solve-eqs simplify smt))(pop 1)"
            )
            .unwrap();
        }
        let mut file = tempfile::Builder::new().suffix(".smt2").tempfile().unwrap();
        file.write_all(text.as_bytes()).unwrap();
        let said =
            Command::new("z3").arg("-T:120").arg(file.path()).output().expect("z3 is installed");
        let answer = |line| match line {
            "sat" | "unsat" => line == "sat",
            _ => panic!("z3 said {line}\n{text}"),
        };
        str::from_utf8(&said.stdout).unwrap().lines().map(answer).collect()
    }

    /// For a main with the one output `out`.
    fn relation(&self, field: &Field) -> Relation {
        let claims = || tuples(field, 1 + self.inputs.len());
        let answers = self
            .solve(claims().map(|claim| (claim[1..].to_vec(), format!("(= out_c {})", claim[0]))));
        claims().zip(answers).filter_map(|(claim, holds)| holds.then_some(claim)).collect()
    }

    /// Asserts that the witness side gives these outputs, and no others.
    fn computes(&self, outputs: &[String], runs: &[(Vec<Felt>, Vec<Felt>)], story: &str) {
        let questions = runs.iter().flat_map(|(inputs, values)| {
            let each =
                outputs.iter().zip(values).map(|(name, value)| format!("(= {name}_w {value})"));
            let all = format!("(and true {})", each.collect::<Vec<_>>().join(" "));
            [(inputs.clone(), format!("(not {all})")), (inputs.clone(), all)]
        });
        let answers = self.solve(questions);
        for (run, answers) in runs.iter().zip(answers.chunks(2)) {
            assert_eq!(answers, [false, true], "{run:?}\n{story}\n{}", self.text);
        }
        assert_eq!(answers.len(), 2 * runs.len());
    }
}

#[test]
#[ignore = "needs z3"]
fn a_solver_finds_the_solutions_of_brute_force() {
    let mut compared = 0;
    for seed in seeds(120) {
        let rng = &mut Rng::with_seed(seed);
        let (field, gadgets) = (tiny_field(rng.choice([3, 5]).unwrap()), rng.bool());
        let circuit = Circuit::generate(rng, field, Features { hints: true, gadgets });
        let text = circuit.text();
        if build(&text, OptLevel::O0).is_err() {
            continue;
        }
        let script = Script::new(&text, circuit.inputs(), seed % 3 == 0);
        assert_eq!(
            script.relation(&field),
            circuit.relation(),
            "seed {seed}\n{text}\n{}",
            script.text
        );
        let run =
            |inputs: Vec<Felt>| circuit.honest_output(&inputs).map(|output| (inputs, vec![output]));
        let runs = Vec::from_iter(tuples(&field, circuit.inputs()).filter_map(run));
        script.computes(&["out".into()], &runs, &text);
        compared += 1;
    }
    assert!(compared > 80, "only {compared} circuits were compared");
}

#[test]
#[ignore = "needs z3"]
fn a_solver_sees_what_divisors_and_indices_require() {
    let mut compared = 0;
    for seed in seeds(150) {
        let field = tiny_field(3);
        let text = module(field, "@Main", &side_conditions::generate(&mut Rng::with_seed(seed)));
        let Ok(built) = build(&text, OptLevel::O1) else { continue };
        let script = Script::new(&text, 2, seed % 3 == 0);
        assert_eq!(
            script.relation(&field),
            relation(&built),
            "seed {seed}\n{text}\n{}",
            script.text
        );
        compared += 1;
    }
    assert!(compared > 100, "only {compared} circuits were compared");
}

#[test]
#[ignore = "needs z3"]
fn each_op_means_to_a_solver_what_it_does_in_a_witness() {
    let felts = "add sub mul div pow uintdiv umod sintdiv smod bit_and bit_or bit_xor shl shr";
    let integers = "addi subi muli divui divsi ceildivui ceildivsi floordivsi remui remsi andi ori xori \
                    shli shrui shrsi minui minsi maxui maxsi";
    let to_felt = "%r = cast.tofelt %i : index, !F";
    let mut bodies =
        Vec::from_iter(felts.split(' ').map(|op| format!("%r = felt.{op} %a, %b : !F, !F")));
    bodies.extend(["neg", "inv", "bit_not"].map(|op| format!("%r = felt.{op} %a : !F")));
    bodies.extend(integers.split(' ').map(|op| {
        format!("%n = arith.{op} %x, %y : i3\n%i = arith.index_cast %n : i3 to index\n{to_felt}")
    }));
    let comparisons =
        ["eq", "ne", "lt", "le", "gt", "ge"].map(|it| format!("bool.cmp {it}(%a, %b) : !F, !F"));
    let signed = ["slt", "sle", "ugt"].map(|it| format!("arith.cmpi {it}, %x, %y : i3"));
    bodies.extend(
        comparisons
            .iter()
            .chain(&signed)
            .map(|op| format!("%c = {op}\n%r = cast.tofelt %c : i1, !F")),
    );

    let field = tiny_field(11);
    for (body, is_naive) in bodies.iter().flat_map(|body| [(body, false), (body, true)]) {
        // The operands are differences, so that they are not canonical by themselves.
        let main = format!(
            "struct.def @Main {{\nstruct.member @out : !F {{llzk.pub}}\n\
             function.def @compute(%p: !F, %q: !F) -> {MAIN} attributes {{function.allow_non_native_field_ops}} {{\n\
             %self = struct.new : {MAIN}\n%a = felt.sub %p, %q : !F, !F\n%b = felt.sub %a, %p : !F, !F\n\
             %u = cast.toindex %a : !F\n%v = cast.toindex %b : !F\n\
             %x = arith.index_cast %u : index to i3\n%y = arith.index_cast %v : index to i3\n{body}\n\
             struct.writem %self[@out] = %r : {MAIN}, !F\nfunction.return %self : {MAIN}\n}}\n\
             function.def @constrain(%self: {MAIN}, %p: !F, %q: !F) {{ function.return }}\n}}\n"
        );
        let text = module(field, "@Main", &main);
        let built = build(&text, OptLevel::O0).unwrap();
        let run =
            |inputs: Vec<Felt>| built.run(&inputs).ok().map(|it| (inputs, built.outputs(&it)));
        let runs = Vec::from_iter(tuples(&field, 2).filter_map(run));
        assert!(runs.len() > 80, "{body}");
        Script::new(&text, 2, is_naive).computes(&["out".into()], &runs, body);
    }
}

#[test]
#[ignore = "needs z3"]
fn a_solver_follows_branches_and_arrays() {
    let mut compared = 0;
    for seed in seeds(150) {
        let (body, outputs) = control_flow::generate(seed);
        let text = control_flow::circuit(&body, outputs, None);
        // A loop whose length depends on a signal is not encoded.
        let is_routine = |procedure: &llzk_runtime::schema::Procedure| procedure.is_routine();
        let Ok(built) = build(&text, OptLevel::O0) else { continue };
        if built.program.contents().procedures.values().any(is_routine) {
            continue;
        }
        let run = |inputs: [u64; 2]| {
            let inputs = inputs.map(Felt::from).to_vec();
            built.run(&inputs).ok().map(|witness| (inputs, built.outputs(&witness)))
        };
        let runs = Vec::from_iter([[0, 0], [1, 5], [2, 1], [7, 2]].into_iter().filter_map(run));
        let names = Vec::from_iter((0..outputs).map(|position| format!("out.{position}")));
        Script::new(&text, 2, false).computes(&names, &runs, &text);
        compared += runs.len();
    }
    assert!(compared > 100, "only {compared} runs were compared");
}
