//! No solution of a circuit, and no run of its witness code, leaves the intervals that are printed.

use std::collections::HashMap;
use std::fmt::Write;

use fastrand::Rng;
use llzk_ir::Ir;
use llzk_ir::field::Felt;
use llzk_passes::{Context, Pipeline};
use llzk_r1cs::OptLevel;

use crate::circuits::{Circuit, Features};
use crate::control_flow;
use crate::harness::{MAIN, build, module, seeds, tiny_field, tuples};

/// The intervals of the last struct's `@compute` or `@constrain`, by name, without those that are entire.
struct Intervals(HashMap<String, [Felt; 2]>);

impl Intervals {
    fn of(text: &str, function: &str) -> Self {
        let (mut ir, mut pipeline, mut report) =
            (Ir::default(), Pipeline::default(), String::new());
        pipeline.add_named("llzk-print-interval-analysis", "print-compute-intervals").unwrap();
        let module = llzk_parser::parse(&mut ir, "generated", text.into(), &[]).unwrap();
        pipeline.run(&mut Context::new(&mut ir, module, &mut |_, text| report += text)).unwrap();
        let main = report.rsplit_once("StructIntervals").unwrap().1;
        let lines =
            main.split_once(&format!("{function} {{")).unwrap().1.split('}').next().unwrap();
        let intervals = lines.lines().filter_map(|line| {
            let (name, interval) = line.trim().split_once(" in ")?;
            let mut ends =
                interval.split(|it: char| !it.is_ascii_digit()).filter(|it| !it.is_empty());
            let low = ends.next()?;
            let ends =
                [low, ends.next().unwrap_or(low)].map(|it| Felt::from_digits(it, 10).unwrap());
            Some((name.to_owned(), ends))
        });
        Self(intervals.collect())
    }

    /// Gives the number of values that had an interval to keep to.
    fn check(&self, values: impl Iterator<Item = (String, Felt)>, story: &str) -> usize {
        let bounded = values.filter_map(|(name, value)| Some((*self.0.get(&name)?, name, value)));
        let checked = bounded.inspect(|&([low, high], ref name, value)| {
            let is_inside = if low <= high {
                low <= value && value <= high
            } else {
                low <= value || value <= high
            };
            assert!(is_inside, "{name} is {value}, which is not from {low} to {high}\n{story}");
        });
        checked.count()
    }
}

fn named(prefix: &str, suffix: &str, first: usize, values: &[Felt]) -> Vec<(String, Felt)> {
    values.iter().zip(first..).map(|(&it, at)| (format!("{prefix}{at}{suffix}"), it)).collect()
}

#[test]
fn every_claim_of_a_prover_is_inside() {
    let mut checked = 0;
    for seed in seeds(400) {
        let rng = &mut Rng::with_seed(seed);
        let field = tiny_field(rng.choice([3, 5]).unwrap());
        let circuit = Circuit::generate(rng, field, Features { hints: true, gadgets: true });
        let text = circuit.text();
        let (intervals, story) =
            (Intervals::of(&text, "constrain"), format!("seed {seed}\n{text}"));
        for claim in circuit.relation() {
            let values = named("%arg", "", 1, &claim[1..])
                .into_iter()
                .chain([("%self.out".into(), claim[0])]);
            checked += intervals.check(values, &story);
        }
    }
    assert!(checked > 500, "only {checked} values had an interval");
}

/// These programs alias arrays and pods through branches and loops in every way there is.
#[test]
fn what_aggregates_hold_is_inside() {
    let mut checked = 0;
    for seed in seeds(300) {
        let (body, outputs) = control_flow::generate(seed);
        let general = Intervals::of(&control_flow::circuit(&body, outputs, None), "compute");
        for inputs in [[0, 0], [1, 5], [2, 1]] {
            let text = control_flow::circuit(&body, outputs, Some(inputs));
            let built = build(&text, OptLevel::O0).unwrap();
            let values =
                named("%self.out[", "]", 0, &built.outputs(&built.run(&[Felt::ZERO; 2]).unwrap()));
            for intervals in [&general, &Intervals::of(&text, "compute")] {
                checked += intervals.check(values.iter().cloned(), &format!("seed {seed}\n{text}"));
            }
        }
    }
    assert!(checked > 10_000, "only {checked} values had an interval");
}

/// Witness code with every scalar op, which assertions narrow.
struct Scalars {
    rng: Rng,
    prime: u64,
    text: String,
    felts: Vec<String>,
}

const BINARY: [&str; 17] = [
    "add", "add", "sub", "sub", "mul", "mul", "div", "pow", "uintdiv", "umod", "sintdiv", "smod",
    "bit_and", "bit_or", "bit_xor", "shl", "shr",
];
const ON_INDICES: [&str; 12] = [
    "addi", "subi", "muli", "divui", "divsi", "remui", "remsi", "andi", "ori", "xori", "shrui",
    "maxsi",
];
const CLAMP: &str =
    "function.def @clamp(%a: !F, %b: !F) -> !F attributes {function.allow_non_native_field_ops} {
  %below = bool.cmp le(%a, %b) : !F, !F
  bool.assert %below
  %gap = felt.sub %b, %a : !F, !F
  function.return %gap : !F
}
";

impl Scalars {
    fn op(&mut self, op: String) -> String {
        let name = format!("%v{}", self.text.len());
        writeln!(self.text, "{name} = {op}").unwrap();
        name
    }

    fn pick(&mut self, words: &[&'static str]) -> &'static str {
        words[self.rng.usize(..words.len())]
    }

    fn felt(&mut self) -> String {
        if self.rng.u8(..3) > 0 {
            return self.rng.choice(&self.felts).unwrap().clone();
        }
        let most = if self.rng.bool() { 4 } else { self.prime };
        let value = self.rng.u64(..most);
        self.op(format!("felt.const {value} : !F"))
    }

    fn index(&mut self) -> String {
        if self.rng.u8(..3) == 0 {
            let value = self.rng.i64(-2..40);
            return self.op(format!("arith.constant {value} : index"));
        }
        let felt = self.felt();
        let index = self.op(format!("cast.toindex {felt} : !F"));
        if self.rng.bool() {
            return index;
        }
        let (op, other) = (self.pick(&ON_INDICES), self.index());
        self.op(format!("arith.{op} {index}, {other} : index"))
    }

    fn condition(&mut self) -> String {
        let op = match self.rng.u8(..8) {
            0 => format!(
                "bool.{} {}, {}",
                self.pick(&["and", "or", "xor"]),
                self.condition(),
                self.condition()
            ),
            1 => {
                let predicate = self.pick(&["eq", "ne", "ult", "uge", "slt", "sge"]);
                format!("arith.cmpi {predicate}, {}, {} : index", self.index(), self.index())
            }
            _ => {
                let predicate = self.pick(&["eq", "ne", "lt", "le", "gt", "ge"]);
                format!("bool.cmp {predicate}({}, {}) : !F, !F", self.felt(), self.felt())
            }
        };
        self.op(op)
    }

    fn body(&mut self, depth: u8, argument: Option<String>) {
        let outer = self.felts.len();
        self.felts.extend(argument);
        (0..self.rng.u8(1..4)).for_each(|_| self.statement(depth + 1));
        let result = self.felts.last().unwrap();
        writeln!(self.text, "scf.yield {result} : !F\n}}").unwrap();
        self.felts.truncate(outer);
    }

    fn statement(&mut self, depth: u8) {
        let (a, b) = (self.felt(), self.felt());
        let op = match self.rng.u8(..if depth < 2 { 15 } else { 13 }) {
            0..3 => {
                let condition = self.condition();
                return writeln!(self.text, "bool.assert {condition}").unwrap();
            }
            3 => format!("felt.{} {a} : !F", self.pick(&["neg", "inv", "bit_not"])),
            4 => format!("arith.select {}, {a}, {b} : !F", self.condition()),
            5 => format!("cast.tofelt {} : i1, !F", self.condition()),
            6 => format!("cast.tofelt {} : index, !F", self.index()),
            7 => format!("function.call @clamp({a}, {b}) : (!F, !F) -> !F"),
            13 => {
                let condition = self.condition();
                let result = self.op(format!("scf.if {condition} -> (!F) {{"));
                self.body(depth, None);
                self.text += "else {\n";
                self.body(depth, None);
                return self.felts.push(result);
            }
            14 => {
                let bound = self.op(format!("cast.toindex {b} : !F"));
                let carried = format!("%carried{}", self.text.len());
                let header = format!(
                    "scf.for {carried}i = %zero to {bound} step %one iter_args({carried} = {a})"
                );
                let result = self.op(header + " -> (!F) {");
                self.body(depth, Some(carried));
                return self.felts.push(result);
            }
            _ => format!("felt.{} {a}, {b} : !F, !F", self.pick(&BINARY)),
        };
        let result = self.op(op);
        self.felts.push(result);
    }

    fn main_struct(mut self) -> String {
        (0..10).for_each(|_| self.statement(0));
        let (body, out) = (self.text, format!("!array.type<{} x !F>", self.felts.len()));
        format!(
            "{CLAMP}struct.def @Main {{\nstruct.member @out : {out} {{llzk.pub}}\n\
             function.def @compute(%x: !F, %y: !F) -> {MAIN} attributes {{function.allow_non_native_field_ops}} {{\n\
             %zero = arith.constant 0 : index\n%one = arith.constant 1 : index\n{body}\
             %out = array.new {} : {out}\n%self = struct.new : {MAIN}\n\
             struct.writem %self[@out] = %out : {MAIN}, {out}\nfunction.return %self : {MAIN}\n}}\n\
             function.def @constrain(%self: {MAIN}, %x: !F, %y: !F) {{ function.return }}\n}}\n",
            self.felts.join(", ")
        )
    }
}

#[test]
fn every_scalar_that_is_computed_is_inside() {
    let mut checked = 0;
    for seed in seeds(1000) {
        let mut rng = Rng::with_seed(seed);
        let prime = rng.choice([5, 7, 13, 17, 37]).unwrap();
        let scalars =
            Scalars { rng, prime, text: String::new(), felts: vec!["%x".into(), "%y".into()] };
        let text = module(tiny_field(prime), "@Main", &scalars.main_struct());
        let (intervals, story) = (Intervals::of(&text, "compute"), format!("seed {seed}\n{text}"));
        // An assertion that fails on constants fails the build.
        let Ok(built) = build(&text, OptLevel::O0) else { continue };
        for inputs in tuples(&tiny_field(prime), 2) {
            let Ok(witness) = built.run(&inputs) else { continue };
            checked += intervals
                .check(named("%self.out[", "]", 0, &built.outputs(&witness)).into_iter(), &story);
        }
    }
    assert!(checked > 50_000, "only {checked} values had an interval");
}
