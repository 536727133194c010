//! The audit's verdicts, against brute force over tiny fields.

use std::collections::BTreeSet;

use fastrand::Rng;
use llzk_audit::{Options, Verdict};
use llzk_ir::field::Field;
use llzk_r1cs::OptLevel;

use crate::circuits::{Circuit, Features};
use crate::harness::{Built, compile, module, seeds, tiny_field};
use crate::solutions::relation;

/// How many circuits were proved safe, shown unsafe, and left unknown.
#[derive(Debug, Default)]
struct Tally {
    safe: usize,
    unsafe_: usize,
    unknown: usize,
}

impl Tally {
    /// Audits a circuit, and checks the verdict against all of its witnesses.
    fn check(&mut self, text: &str) {
        let Ok(mut compiled) = compile(text, OptLevel::O0) else { return };
        let verdict = compiled.audit(None, &Options::default());
        let built = Built::from(compiled);
        let counts = built.system.counts;
        let outputs = counts.outputs().len();
        match verdict {
            Verdict::Safe => {
                let claims = relation(&built);
                let inputs: BTreeSet<_> = claims.iter().map(|claim| &claim[outputs..]).collect();
                assert_eq!(inputs.len(), claims.len(), "wrongly called safe:\n{text}");
                self.safe += 1;
            }
            Verdict::Unsafe(found) => {
                let [first, second] = found.witnesses.each_ref().map(|witness| &witness.wires[..]);
                assert!(built.accepts(first) && built.accepts(second), "{text}");
                assert_eq!(first[counts.inputs()], second[counts.inputs()], "{text}");
                assert_ne!(first[counts.outputs()], second[counts.outputs()], "{text}");
                self.unsafe_ += 1;
            }
            Verdict::Unknown { .. } => self.unknown += 1,
        }
    }

    fn assert_decided(&self, percent: usize) {
        let Self { safe, unsafe_, unknown } = *self;
        assert!(safe.min(unsafe_) > 50, "{self:?}");
        assert!(100 * (safe + unsafe_) >= percent * (safe + unsafe_ + unknown), "{self:?}");
    }
}

#[test]
fn hierarchies_with_and_without_each_constraint() {
    let mut tally = Tally::default();
    for seed in seeds(200) {
        let rng = &mut Rng::with_seed(seed);
        let field = tiny_field(rng.choice([3, 5, 7]).unwrap());
        let features = Features { hints: rng.bool(), gadgets: rng.bool() };
        let text = Circuit::generate(rng, field, features).text();
        tally.check(&text);
        for (at, _) in text.match_indices("constrain.eq") {
            let end = at + text[at..].find(": !F").unwrap() + ": !F".len();
            tally.check(&[&text[..at], &text[end..]].concat());
        }
    }
    tally.assert_decided(70);
}

#[test]
fn systems_of_near_misses_of_each_proof_rule() {
    let mut tally = Tally::default();
    for seed in seeds(3000) {
        let rng = &mut Rng::with_seed(seed);
        let field = tiny_field(rng.choice([2, 3, 3, 5, 5, 7, 7, 11, 13]).unwrap());
        let depth = rng.choice([0, 0, 1, 2]).unwrap();
        let system = Rows::generate(rng, field, depth);
        tally.check(&module(field, "@Main", &system.text("Main")));
    }
    tally.assert_decided(60);
}

/// A combination, as pairs of a coefficient and a signal. Signal 0 is the constant 1.
type Sum = Vec<(i64, usize)>;

/// Rows over a few inputs and members, in the shapes that the prover has rules for.
struct Rows {
    field: Field,
    inputs: usize,
    signals: usize,
    outputs: Vec<usize>,
    rows: Vec<[Sum; 3]>,
    children: Vec<Child>,
}

struct Child {
    system: Rows,
    args: Vec<Sum>,
    /// The parent's copy of each output.
    results: Vec<usize>,
}

impl Rows {
    /// With a `depth`, it has that many levels of children.
    fn generate(rng: &mut Rng, field: Field, depth: u32) -> Self {
        let (inputs, (outputs, rows, children)) = (rng.usize(1..=2), Default::default());
        let mut system = Self { field, inputs, signals: 1 + inputs, outputs, rows, children };
        if depth > 0 {
            system.add_child(rng, depth - 1);
        }
        while system.rows.is_empty() || system.signals < rng.usize(3..7) {
            system.add_gadget(rng);
        }
        match rng.u8(..5) {
            0 => drop(system.rows.swap_remove(rng.usize(..system.rows.len()))),
            1 => {
                let (row, extra) = (rng.usize(..system.rows.len()), system.sum(rng));
                system.rows[row][rng.usize(..3)].extend(extra);
            }
            _ => {}
        }
        let count = rng.usize(1..=2);
        system.outputs = rng.choose_multiple(1 + inputs..system.signals, count);
        system
    }

    fn sum(&self, rng: &mut Rng) -> Sum {
        (0..rng.usize(1..=2)).map(|_| (rng.i64(-2..=3), rng.usize(..self.signals))).collect()
    }

    fn fresh(&mut self) -> usize {
        self.signals += 1;
        self.signals - 1
    }

    fn product(&mut self, x: &Sum, y: &Sum) -> usize {
        let product = self.fresh();
        self.rows.push([x.clone(), y.clone(), vec![(1, product)]]);
        product
    }

    fn equate(&mut self, left: Sum, right: Sum) {
        self.rows.push([left, vec![(1, 0)], right]);
    }

    fn bits(&mut self, count: usize) -> Vec<usize> {
        let bits = Vec::from_iter((0..count).map(|_| self.fresh()));
        self.rows.extend(bits.iter().map(|&bit| [vec![(1, bit)], vec![(1, bit), (-1, 0)], vec![]]));
        bits
    }

    /// The number that the signals spell as bits, now and then with a wrong weight.
    fn spell(rng: &mut Rng, bits: &[usize]) -> Sum {
        let weight = |at: usize| rng.choice([1, 1, 1, 1, 1, 1, 1, 1, -1, 2]).unwrap() << at;
        (0..bits.len()).map(weight).zip(bits.iter().copied()).collect()
    }

    /// Its arguments may be free, and its outputs may be fixed only by what the parent adds.
    fn add_child(&mut self, rng: &mut Rng, depth: u32) {
        if rng.bool() {
            self.fresh();
        }
        let system = Self::generate(rng, self.field, depth);
        let (args, total) = ((0..system.inputs).map(|_| self.sum(rng)).collect(), self.sum(rng));
        let results = Vec::from_iter(system.outputs.iter().map(|_| self.fresh()));
        if rng.bool() {
            self.equate(Self::spell(rng, &results), total);
        }
        self.children.push(Child { system, args, results });
    }

    fn add_gadget(&mut self, rng: &mut Rng) {
        let (x, y, z) = (self.sum(rng), self.sum(rng), self.sum(rng));
        match rng.u8(..11) {
            0 => _ = self.product(&x, &y),
            1 => {
                let quotient = self.fresh();
                self.rows.push([x, vec![(1, quotient)], y]);
            }
            2 => {
                let new = self.fresh();
                let both = [vec![(rng.i64(0..3), new)], y].concat();
                self.rows.push([x, [vec![(1, new)], z].concat(), both]);
            }
            // Whether `x` is zero, where the second row may test a multiple or a neighbour of it.
            3 => {
                let (inverse, is_zero, scale) = (self.fresh(), self.fresh(), rng.i64(1..=2));
                let mut related = Vec::from_iter(x.iter().map(|&(coeff, it)| (scale * coeff, it)));
                related.push((rng.choice([0, 0, 1]).unwrap(), 0));
                self.rows.push([x, vec![(1, inverse)], vec![(1, 0), (-1, is_zero)]]);
                self.rows.push([related, vec![(1, is_zero)], vec![]]);
            }
            // Two equations in two unknowns.
            4 => {
                let unknowns = [self.fresh(), self.fresh()];
                for total in [x, y] {
                    self.equate(unknowns.map(|it| (rng.i64(1..4), it)).into(), total);
                }
            }
            // A quotient whose divisor may have no root, or none in common with its dividend.
            5 | 6 => {
                let (other, dividend) = match rng.bool() {
                    true => (&x, z),
                    false => (&y, [x.clone(), y.clone()].concat()),
                };
                let (product, quotient) = (self.product(&x, other), self.fresh());
                let divisor = vec![(rng.i64(1..6), product), (rng.i64(1..3), 0)];
                self.rows.push([divisor, vec![(1, quotient)], dividend]);
            }
            // Bits that can wrap the field, unless a comparison with other bits prevents it.
            7 | 8 => {
                let (bits, slack) = (self.bits(self.field.bits()), self.bits(rng.usize(1..=2)));
                self.equate(Self::spell(rng, &bits), x);
                let weighed = bits.iter().chain(&[0]).map(|&bit| (rng.i64(0..3), bit)).collect();
                self.equate(weighed, slack.iter().map(|&bit| (rng.i64(1..=4), bit)).collect());
            }
            // Bits, which may wrap the field, and of which some may exclude each other.
            _ => {
                let bits = self.bits(rng.usize(2..=4));
                self.equate(Self::spell(rng, &bits), x);
                let (&top, lower) = bits.split_last().unwrap();
                let excluded = lower.iter().filter(|_| rng.bool());
                self.rows.extend(excluded.map(|&bit| [vec![(1, top)], vec![(1, bit)], vec![]]));
            }
        }
    }

    /// Its struct, after those of its children.
    fn text(&self, name: &str) -> String {
        let own = format!("!struct.type<@{name}>");
        let [mut structs, mut members, mut compute, mut constrain] = [const { String::new() }; 4];
        for member in 1 + self.inputs..self.signals {
            let public = if self.outputs.contains(&member) { "{llzk.pub}" } else { "" };
            members += &format!("struct.member @s{member} : !F {public}\n");
            compute += &format!("%s{member} = felt.const 0 : !F\n");
            compute += &format!("struct.writem %self[@s{member}] = %s{member} : {own}, !F\n");
            constrain += &format!("%s{member} = struct.readm %self[@s{member}] : {own}, !F\n");
        }
        for (at, Child { system, args, results }) in self.children.iter().enumerate() {
            let (callee, types) = (format!("{name}_{at}"), vec!["!F"; args.len()].join(", "));
            let ty = format!("!struct.type<@{callee}>");
            let args = |text: &mut String| {
                let named = args.iter().enumerate();
                Vec::from_iter(named.map(|(n, sum)| self.value(text, &format!("%a{at}_{n}"), sum)))
                    .join(", ")
            };
            let (computed, constrained) = (args(&mut compute), args(&mut constrain));
            structs += &system.text(&callee);
            members += &format!("struct.member @c{at} : {ty}\n");
            compute += &format!(
                "%c{at} = function.call @{callee}::@compute({computed}) : ({types}) -> {ty}\n\
                 struct.writem %self[@c{at}] = %c{at} : {own}, {ty}\n"
            );
            constrain += &format!(
                "%c{at} = struct.readm %self[@c{at}] : {own}, {ty}\n\
                 function.call @{callee}::@constrain(%c{at}, {constrained}) : ({ty}, {types}) -> ()\n"
            );
            for (output, result) in system.outputs.iter().zip(results) {
                constrain += &format!(
                    "%o{result} = struct.readm %c{at}[@s{output}] : {ty}, !F\n\
                     constrain.eq %s{result}, %o{result} : !F\n"
                );
            }
        }
        for (row, sides) in self.rows.iter().enumerate() {
            let [a, b, c] = [0, 1, 2]
                .map(|side| self.value(&mut constrain, &format!("%r{row}_{side}"), &sides[side]));
            constrain +=
                &format!("%r{row} = felt.mul {a}, {b} : !F, !F\nconstrain.eq %r{row}, {c} : !F\n");
        }
        let inputs = Vec::from_iter((1..=self.inputs).map(|it| format!("%s{it}: !F"))).join(", ");
        let constants = "%zero = felt.const 0 : !F\n%s0 = felt.const 1 : !F";
        format!(
            "{structs}struct.def @{name} {{\n{members}\
             function.def @compute({inputs}) -> {own} {{\n%self = struct.new : {own}\n\
             {constants}\n{compute}function.return %self : {own}\n}}\n\
             function.def @constrain(%self: {own}, {inputs}) {{\n\
             {constants}\n{constrain}function.return\n}}\n}}\n"
        )
    }

    /// Appends the ops that compute a sum, whose names start with `stem`, and names the result.
    fn value(&self, text: &mut String, stem: &str, sum: &Sum) -> String {
        sum.iter().enumerate().fold("%zero".to_owned(), |total, (at, &(coeff, signal))| {
            let (name, coeff) = (format!("{stem}_{at}"), self.field.small_element(coeff));
            *text += &format!(
                "{name}c = felt.const {coeff} : !F\n\
                 {name}t = felt.mul {name}c, %s{signal} : !F, !F\n\
                 {name} = felt.add {total}, {name}t : !F, !F\n"
            );
            name
        })
    }
}
