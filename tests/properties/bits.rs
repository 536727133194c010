//! Merging gadgets over bits, and running them in words, change nothing that a prover can do.
//!
//! The circuits are networks of gates in Circom's style. Some inputs are not constrained to be bits,
//! and some gates are slightly wrong, so that near misses must be left alone.

use std::fmt::Write;

use fastrand::Rng;
use llzk_ir::field::{Felt, Field};
use llzk_r1cs::OptLevel;

use crate::harness::{build, module, seeds, tiny_field, tuples};
use crate::solutions::relation;

/// `out = a·(k0 + k1·b + k2·c + k3·mid) + k4·b + k5·c + k6·mid`, where `mid = b·c`.
type Gate = [i64; 7];

const GATES: [Gate; 4] = [
    [1, -2, -2, 4, 1, 1, -2], // exclusive or
    [0, 1, 1, -2, 0, 0, 1],   // majority
    [0, 0, 0, 1, 0, 0, 0],    // and
    [1, -1, -1, 1, 1, 1, -1], // or
];

/// A struct's text, written line by line into both of its functions.
#[derive(Default)]
struct Component {
    members: String,
    compute: String,
    constrain: String,
    values: usize,
}

impl Component {
    fn op(&mut self, text: String) -> String {
        self.values += 1;
        for function in [&mut self.compute, &mut self.constrain] {
            writeln!(function, "%t{} = {text}", self.values).unwrap();
        }
        format!("%t{}", self.values)
    }

    fn binary(&mut self, op: &str, a: &str, b: &str) -> String {
        self.op(format!("felt.{op} {a}, {b} : !F, !F"))
    }

    fn constant(&mut self, field: &Field, value: i64) -> String {
        self.op(format!("felt.const {} : !F", field.small_element(value)))
    }

    fn combination(&mut self, field: &Field, terms: &[(i64, &str)]) -> String {
        terms.iter().fold(self.constant(field, 0), |sum, &(scale, value)| {
            let scale = self.constant(field, scale);
            let term = self.binary("mul", &scale, value);
            self.binary("add", &sum, &term)
        })
    }

    fn member(&mut self, ty: &str, value: &str, name: Option<&str>) -> String {
        let (attributes, name) =
            name.map_or(("", format!("m{}", self.values)), |name| ("{llzk.pub}", name.into()));
        writeln!(self.members, "struct.member @{name} : {ty} {attributes}").unwrap();
        writeln!(self.compute, "struct.writem %self[@{name}] = {value} : !Self, {ty}").unwrap();
        self.op(format!("struct.readm %self[@{name}] : !Self, {ty}"))
    }

    fn signal(&mut self, value: &str, name: Option<&str>) -> String {
        let signal = self.member("!F", value, name);
        self.equal(&signal, value);
        signal
    }

    fn equal(&mut self, a: &str, b: &str) {
        writeln!(self.constrain, "constrain.eq {a}, {b} : !F").unwrap();
    }

    fn gate(&mut self, field: &Field, k: Gate, [a, b, c]: [&str; 3]) -> [String; 2] {
        let (one, product) = (self.constant(field, 1), self.binary("mul", b, c));
        let mid = self.signal(&product, None);
        let factor = self.combination(field, &[(k[0], &one), (k[1], b), (k[2], c), (k[3], &mid)]);
        let (product, rest) = (
            self.binary("mul", a, &factor),
            self.combination(field, &[(k[4], b), (k[5], c), (k[6], &mid)]),
        );
        let sum = self.binary("add", &product, &rest);
        [mid, self.signal(&sum, None)]
    }

    /// 1 if the value is 0, by the usual pair of rows, or by only the first of them.
    fn zero_test(&mut self, field: &Field, value: &str, is_sound: bool) -> String {
        let [zero, one] = [0, 1].map(|constant| self.constant(field, constant));
        writeln!(self.compute, "%inverse{} = felt.div {one}, {value} : !F, !F", self.values)
            .unwrap();
        let inverse = self.member("!F", &format!("%inverse{}", self.values), None);
        let product = self.binary("mul", value, &inverse);
        let difference = self.binary("sub", &one, &product);
        let flag = self.signal(&difference, None);
        let masked = self.binary("mul", value, &flag);
        self.equal(if is_sound { &masked } else { &zero }, &zero);
        flag
    }

    fn text(&self, name: &str, inputs: &[String]) -> String {
        let Self { members, compute, constrain, .. } = self;
        let args = inputs.iter().map(|input| format!("{input}: !F")).collect::<Vec<_>>().join(", ");
        let text = format!(
            "struct.def @{name} {{\n{members}function.def @compute({args}) -> !Self {{\n\
             %self = struct.new : !Self\n{compute}function.return %self : !Self\n}}\n\
             function.def @constrain(%self: !Self, {args}) {{\n{constrain}function.return\n}}\n}}\n"
        );
        text.replace("!Self", &format!("!struct.type<@{name}>"))
    }

    fn child(&mut self, callee: usize, args: &[String]) -> String {
        let types = vec!["!F"; args.len()].join(", ");
        let (ty, args, made) = (
            format!("!struct.type<@C{callee}>"),
            args.join(", "),
            format!("%child{}", self.values),
        );
        writeln!(
            self.compute,
            "{made} = function.call @C{callee}::@compute({args}) : ({types}) -> {ty}"
        )
        .unwrap();
        let child = self.member(&ty, &made, None);
        writeln!(
            self.constrain,
            "function.call @C{callee}::@constrain({child}, {args}) : ({ty}, {types}) -> ()"
        )
        .unwrap();
        self.op(format!("struct.readm {child}[@out] : {ty}, !F"))
    }
}

fn component(rng: &mut Rng, field: &Field, id: usize, is_main: bool) -> String {
    let (mut this, mut values) =
        (Component::default(), ["%a", "%b", "%c"].map(String::from).to_vec());
    for step in 0..rng.usize(3..7) + if is_main { 3 } else { 0 } {
        let [a, b, c] = [(); 3].map(|()| rng.choice(&values).unwrap().clone());
        match rng.u8(..12) {
            // Main's inputs are usually checked, and anything else sometimes.
            kind if (is_main && step < 3 && kind > 1) || kind == 0 => {
                let value = if is_main && step < 3 { &values[step] } else { &a };
                let square = this.binary("mul", value, value);
                this.equal(&square, value);
            }
            1 => values.push(this.zero_test(field, &a, rng.u8(..4) > 0)),
            2 => {
                let one = this.constant(field, 1);
                values.push(this.binary("sub", &one, &a));
            }
            3..6 if id > 0 => values.push(this.child(rng.usize(..id), &[a, b, c])),
            kind => {
                let mut gate = rng.choice(GATES).unwrap();
                gate[rng.usize(..7)] += i64::from(kind == 6);
                values.extend(
                    this.gate(field, gate, [&a, &b, &c]).into_iter().skip(usize::from(kind != 7)),
                );
            }
        }
    }
    this.signal(&values[values.len() - 1], Some("out"));
    this.text(&format!("C{id}"), &values[..3])
}

#[test]
fn merged_gadgets_allow_the_same_inputs_and_outputs() {
    let (mut before, mut after) = (0, 0);
    for seed in seeds(150) {
        let rng = &mut Rng::with_seed(seed);
        let (field, last) = (tiny_field(rng.choice([5, 7]).unwrap()), rng.usize(..3));
        let structs: String = (0..=last).map(|id| component(rng, &field, id, id == last)).collect();
        let text = module(field, &format!("@C{last}"), &structs);
        let (Ok(plain), Ok(merged)) = (build(&text, OptLevel::O0), build(&text, OptLevel::O2))
        else {
            continue;
        };
        assert_eq!(relation(&merged), relation(&plain), "seed {seed}\n{text}");
        for inputs in tuples(&field, 3) {
            let [expected, actual] = [&plain, &merged].map(|built| {
                built.run(&inputs).ok().inspect(|witness| assert!(built.accepts(&witness.wires)))
            });
            assert_eq!(
                actual.map(|witness| witness.wires[1]),
                expected.map(|witness| witness.wires[1]),
                "seed {seed}\n{text}"
            );
        }
        let products = |built: &crate::harness::Built| {
            built.rows.iter().filter(|row| !row[0].is_empty()).count()
        };
        (before, after) = (before + products(&plain), after + products(&merged));
    }
    assert!(after * 10 < before * 9, "{before} products became {after}, so little was merged");
}

/// Main passes its inputs to a wide child twice, so the child gets a version that assumes bits.
#[test]
fn a_version_for_bits_agrees_with_the_general_one() {
    let (field, inputs) = (Field::BN254, 9);
    for seed in seeds(40) {
        let (rng, mut gates) = (&mut Rng::with_seed(seed), Component::default());
        let mut values: Vec<String> = (0..inputs).map(|at| format!("%in{at}")).collect();
        for _ in 0..20 {
            let operands = [(); 3].map(|()| rng.choice(&values).unwrap().clone());
            values.push(
                gates.gate(
                    &field,
                    rng.choice(GATES).unwrap(),
                    operands.each_ref().map(|value| &**value),
                )[1]
                .clone(),
            );
        }
        let weighted: Vec<_> =
            values.iter().map(|value| (rng.i64(..) >> rng.u32(..64), &**value)).collect();
        let total = gates.combination(&field, &weighted);
        gates.signal(&total, Some("out"));

        let mut main = Component::default();
        (0..2).for_each(|_| _ = main.child(0, &values[..inputs]));
        let structs = gates.text("C0", &values[..inputs]) + &main.text("Main", &values[..inputs]);
        let built = build(&module(field, "@Main", &structs), OptLevel::O0).unwrap();
        for trial in 0..8 {
            let mut bits: Vec<Felt> = (0..inputs).map(|_| rng.bool().into()).collect();
            if trial % 2 == 1 {
                bits[rng.usize(..inputs)] =
                    field.small_element(rng.choice([-1, 2, i64::MAX]).unwrap());
            }
            assert!(built.accepts(&built.run(&bits).unwrap().wires), "seed {seed} with {bits:?}");
        }
    }
}
