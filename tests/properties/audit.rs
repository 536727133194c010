//! The audit's verdicts, against brute force over tiny fields.

use std::collections::BTreeSet;
use std::fmt::Write;

use fastrand::Rng;
use llzk::audit::{Options, Verdict};
use llzk::r1cs::OptLevel;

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
        let verdict = compiled.audit(&Options::default());
        let built = Built::from(compiled);
        let counts = built.system.counts;
        let outputs = counts.public_outputs as usize;
        match verdict {
            Verdict::Safe => {
                let claims = relation(&built);
                let inputs: BTreeSet<_> = claims.iter().map(|claim| &claim[outputs..]).collect();
                assert_eq!(inputs.len(), claims.len(), "wrongly called safe:\n{text}");
                self.safe += 1;
            }
            Verdict::Unsafe(found) => {
                let [first, second] = found.witnesses.each_ref().map(|witness| &witness.wires[..]);
                let inputs = 1 + outputs
                    ..1 + outputs + (counts.public_inputs + counts.private_inputs) as usize;
                assert!(built.accepts(first) && built.accepts(second), "{text}");
                assert_eq!(first[inputs.clone()], second[inputs], "{text}");
                assert_ne!(first[1..=outputs], second[1..=outputs], "{text}");
                self.unsafe_ += 1;
            }
            Verdict::Unknown { .. } => self.unknown += 1,
        }
    }

    fn assert_mostly_decided(&self) {
        assert!(self.safe.min(self.unsafe_) > self.unknown.max(50), "{self:?}");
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
    tally.assert_mostly_decided();
}

#[test]
fn systems_of_near_misses_of_each_proof_rule() {
    let mut tally = Tally::default();
    for seed in seeds(1500) {
        tally.check(&Rows::generate(&mut Rng::with_seed(seed)));
    }
    tally.assert_mostly_decided();
}

/// A combination, as pairs of a coefficient and a signal. Signal 0 is the constant 1.
type Sum = Vec<(i64, usize)>;

/// Rows over a few inputs and members, in the shapes that the prover has rules for.
struct Rows {
    inputs: usize,
    signals: usize,
    rows: Vec<[Sum; 3]>,
}

impl Rows {
    fn generate(rng: &mut Rng) -> String {
        let inputs = rng.usize(1..=2);
        let mut system = Self { inputs, signals: 1 + inputs, rows: Vec::new() };
        while system.rows.is_empty() || system.signals < rng.usize(3..8) {
            system.add_gadget(rng);
        }
        match rng.u8(..4) {
            0 => drop(system.rows.swap_remove(rng.usize(..system.rows.len()))),
            1 => {
                let (row, extra) = (rng.usize(..system.rows.len()), system.sum(rng));
                system.rows[row][rng.usize(..3)].extend(extra);
            }
            _ => {}
        }
        let (prime, output) =
            (rng.choice([3, 5, 7, 11]).unwrap(), rng.usize(1 + inputs..system.signals));
        module(tiny_field(prime), "@Main", &system.text(output))
    }

    fn sum(&self, rng: &mut Rng) -> Sum {
        (0..rng.usize(1..=2)).map(|_| (rng.i64(-2..=3), rng.usize(..self.signals))).collect()
    }

    fn fresh(&mut self) -> usize {
        self.signals += 1;
        self.signals - 1
    }

    fn add_gadget(&mut self, rng: &mut Rng) {
        let (x, y, z) = (self.sum(rng), self.sum(rng), self.sum(rng));
        let (new, one) = (self.fresh(), vec![(1, 0)]);
        match rng.u8(..7) {
            0 => self.rows.push([x, y, vec![(1, new)]]),
            1 => self.rows.push([x, vec![(1, new)], y]),
            2 => self.rows.push([
                x,
                [vec![(1, new)], z].concat(),
                [vec![(rng.i64(0..3), new)], y].concat(),
            ]),
            // Whether `x` is zero.
            3 => {
                let inverse = self.fresh();
                self.rows.push([x.clone(), vec![(1, inverse)], vec![(1, 0), (-1, new)]]);
                self.rows.push([x, vec![(1, new)], vec![]]);
            }
            // Two equations in two unknowns.
            4 => {
                let other = self.fresh();
                let mut mixed = || vec![(rng.i64(1..4), new), (rng.i64(1..4), other)];
                self.rows.extend([[mixed(), one.clone(), x], [mixed(), one, y]]);
            }
            // Bits, which may wrap the field, and of which some may exclude each other.
            _ => {
                let bits: Vec<usize> =
                    (1..rng.usize(2..=4)).map(|_| self.fresh()).chain([new]).collect();
                self.rows.extend(
                    bits.iter().map(|&bit| [vec![(1, bit)], vec![(1, bit), (-1, 0)], vec![]]),
                );
                let weight = |at: usize| rng.choice([1, 1, 1, 1, 1, 1, -1, 2]).unwrap() << at;
                self.rows.push([
                    (0..bits.len()).map(weight).zip(bits.iter().copied()).collect(),
                    one,
                    x,
                ]);
                let lower = bits[..bits.len() - 1].iter().filter(|_| rng.bool());
                self.rows.extend(lower.map(|&bit| [vec![(1, new)], vec![(1, bit)], vec![]]));
            }
        }
    }

    fn text(&self, output: usize) -> String {
        let inputs =
            (1..=self.inputs).map(|input| format!("%s{input}: !F")).collect::<Vec<_>>().join(", ");
        let (mut members, mut compute, mut constrain) =
            (String::new(), String::new(), String::new());
        for member in 1 + self.inputs..self.signals {
            let public = if member == output { "{llzk.pub}" } else { "" };
            writeln!(members, "struct.member @s{member} : !F {public}").unwrap();
            writeln!(compute, "struct.writem %self[@s{member}] = %zero : !struct.type<@Main>, !F")
                .unwrap();
            writeln!(
                constrain,
                "%s{member} = struct.readm %self[@s{member}] : !struct.type<@Main>, !F"
            )
            .unwrap();
        }
        for (row, sides) in self.rows.iter().enumerate() {
            let [a, b, c] = [0, 1, 2].map(|side| {
                sides[side].iter().enumerate().fold(
                    "%zero".to_owned(),
                    |sum, (at, (coeff, signal))| {
                        let name = format!("%r{row}_{side}_{at}");
                        writeln!(
                            constrain,
                            "{name}c = felt.const {} : !F",
                            coeff.rem_euclid(3 * 5 * 7 * 11)
                        )
                        .unwrap();
                        writeln!(constrain, "{name}t = felt.mul {name}c, %s{signal} : !F, !F")
                            .unwrap();
                        writeln!(constrain, "{name} = felt.add {sum}, {name}t : !F, !F").unwrap();
                        name
                    },
                )
            });
            writeln!(
                constrain,
                "%r{row} = felt.mul {a}, {b} : !F, !F\nconstrain.eq %r{row}, {c} : !F"
            )
            .unwrap();
        }
        format!(
            "struct.def @Main {{\n{members}\
             function.def @compute({inputs}) -> !struct.type<@Main> {{\n\
             %self = struct.new : !struct.type<@Main>\n%zero = felt.const 0 : !F\n\
             {compute}function.return %self : !struct.type<@Main>\n}}\n\
             function.def @constrain(%self: !struct.type<@Main>, {inputs}) {{\n\
             %zero = felt.const 0 : !F\n%s0 = felt.const 1 : !F\n{constrain}function.return\n}}\n}}\n"
        )
    }
}
