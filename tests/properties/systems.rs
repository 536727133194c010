//! Generated systems of rows, in the shapes that the audit has rules for, and near misses of those.

use fastrand::Rng;
use llzk_ir::field::{Felt, Field};

/// A combination, as pairs of a coefficient and a signal. Signal 0 is the constant 1.
type Sum = Vec<(i64, usize)>;

/// Rows over a few inputs and members, with witness code.
pub struct Rows {
    field: Field,
    inputs: usize,
    signals: usize,
    outputs: Vec<usize>,
    rows: Vec<[Sum; 3]>,
    children: Vec<Child>,
    /// One for each member.
    code: Vec<Code>,
    style: Style,
    /// That one sum of the inputs compares so with another.
    assertion: Option<(&'static str, [Sum; 2])>,
}

/// How the members that no row defines are computed. Either way it is seldom what the rows need.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Style {
    Hints,
    Polynomials,
}

enum Code {
    Product([Sum; 2]),
    /// No polynomial.
    Hint(Sum),
    /// The next output of a child.
    Result,
}

struct Child {
    system: Rows,
    args: Vec<Sum>,
    /// The parent's copy of each output.
    results: Vec<usize>,
}

impl Rows {
    /// With a `depth`, it has that many levels of children.
    pub fn generate(rng: &mut Rng, field: Field, style: Style, depth: u32) -> Self {
        let (inputs, (outputs, rows, children, code)) = (rng.usize(1..=2), Default::default());
        let (signals, assertion) = (1 + inputs, None);
        let mut system =
            Self { field, inputs, signals, outputs, rows, children, code, style, assertion };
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
        let count = if field.bits() > 4 { 1 } else { rng.usize(1..=2) };
        system.outputs = rng.choose_multiple(1 + inputs..system.signals, count);
        system
    }

    fn sum(&self, rng: &mut Rng) -> Sum {
        (0..rng.usize(1..=2)).map(|_| (rng.i64(-2..=3), rng.usize(..self.signals))).collect()
    }

    /// Bounds an input by bits, and asserts something that may follow.
    pub fn add_assertion(&mut self, rng: &mut Rng) {
        let (bits, input) = (self.bits(rng.usize(1..=2)), rng.usize(1..=self.inputs));
        self.equate(Self::spell(rng, &bits), vec![(1, input), (rng.i64(-1..=0), 0)]);
        let other = vec![(rng.i64(0..6), 0), (rng.choice([0, 0, 1]).unwrap(), self.inputs)];
        let mut sides = [vec![(1, input)], other];
        rng.shuffle(&mut sides);
        self.assertion = Some((rng.choice(["lt", "le", "ne", "eq"]).unwrap(), sides));
    }

    pub fn is_asserted(&self, inputs: &[Felt]) -> bool {
        let Some((test, sides)) = &self.assertion else { return true };
        let (field, values) = (self.field, [&[Felt::ONE], inputs].concat());
        let [a, b] = sides.each_ref().map(|sum| {
            let terms = sum.iter().map(|&(k, it)| field.mul(field.small_element(k), values[it]));
            terms.fold(Felt::ZERO, |total, term| field.add(total, term))
        });
        match *test {
            "lt" => a < b,
            "le" => a <= b,
            "ne" => a != b,
            _ => a == b,
        }
    }

    fn add_member(&mut self, code: Code) -> usize {
        self.code.push(code);
        self.signals += 1;
        self.signals - 1
    }

    /// Its witness code reads every earlier signal, so that a proof may use any.
    fn fresh(&mut self) -> usize {
        let all = Vec::from_iter((1..self.signals).map(|signal| (1, signal)));
        self.add_member(match self.style {
            Style::Hints => Code::Hint(all),
            Style::Polynomials => Code::Product([vec![(1, self.signals - 1)], vec![(1, 0)]]),
        })
    }

    fn product(&mut self, x: &Sum, y: &Sum) -> usize {
        let product = self.add_member(Code::Product([x.clone(), y.clone()]));
        self.rows.push([x.clone(), y.clone(), vec![(1, product)]]);
        product
    }

    /// A member that bits keep below 2 or 4.
    fn digit(&mut self, rng: &mut Rng) -> usize {
        let digit = self.fresh();
        self.bound(rng, vec![(1, digit)]);
        digit
    }

    fn bound(&mut self, rng: &mut Rng, sum: Sum) {
        let bits = self.bits(rng.usize(1..=2));
        self.equate(Self::spell(rng, &bits), sum);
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
        let system = Self::generate(rng, self.field, self.style, depth);
        let (args, total) = ((0..system.inputs).map(|_| self.sum(rng)).collect(), self.sum(rng));
        let results = Vec::from_iter(system.outputs.iter().map(|_| self.add_member(Code::Result)));
        if rng.bool() {
            self.equate(Self::spell(rng, &results), total);
        }
        self.children.push(Child { system, args, results });
    }

    fn add_gadget(&mut self, rng: &mut Rng) {
        let (x, y, z) = (self.sum(rng), self.sum(rng), self.sum(rng));
        let most = if self.style == Style::Polynomials && rng.u8(..4) > 0 { 2 } else { 17 };
        match (rng.u8(..most) + 16) % 17 {
            0 => _ = self.product(&x, &y),
            // A product that only combinations of rows state, if any do.
            16 => {
                let product = self.add_member(Code::Product([x.clone(), y.clone()]));
                let (other, scale) = (self.product(&z, &y), rng.i64(0..3));
                let total = vec![(rng.i64(1..=2), product), (1, other), (scale / 2, 1)];
                self.rows.push([[x, z].concat(), y, total]);
            }
            // Limbs.
            11 => {
                let (low, high) = (self.digit(rng), self.digit(rng));
                self.equate(vec![(rng.i64(1..=2), low), (rng.i64(2..=5), high)], x);
            }
            // Division, where the remainder may reach the divisor.
            12 | 13 => {
                let (quotient, remainder) = (self.digit(rng), self.digit(rng));
                let slack = vec![(1, 1), (-1, remainder), (rng.choice([-1, -1, 0]).unwrap(), 0)];
                self.bound(rng, slack);
                self.rows.push([
                    vec![(1, 1)],
                    vec![(1, quotient)],
                    [x, vec![(-1, remainder)]].concat(),
                ]);
            }
            // Selectors, of which two may have the same position.
            14 => {
                let selectors = [self.fresh(), self.fresh()];
                for selector in selectors {
                    let distance = [x.clone(), vec![(rng.i64(0..3), 0)]].concat();
                    self.rows.push([distance, vec![(1, selector)], vec![]]);
                }
                self.equate(selectors.map(|it| (1, it)).into(), y);
            }
            // A bit that stands as a quadratic in it.
            15 => {
                let bits = self.bits(2);
                let factor = vec![(rng.i64(1..=2), bits[0]), (rng.i64(-1..=1), 0)];
                let square = self.product(&vec![(1, bits[0])], &factor);
                self.equate(vec![(1, square), (2, bits[1])], x);
            }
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
    pub fn text(&self, name: &str) -> String {
        let own = format!("!struct.type<@{name}>");
        let [mut structs, mut members, mut compute, mut constrain] = [const { String::new() }; 4];
        for member in 1 + self.inputs..self.signals {
            let public = if self.outputs.contains(&member) { "{llzk.pub}" } else { "" };
            members += &format!("struct.member @s{member} : !F {public}\n");
            constrain += &format!("%s{member} = struct.readm %self[@s{member}] : {own}, !F\n");
        }
        let mut next = 1 + self.inputs;
        for (at, Child { system, args, results }) in self.children.iter().enumerate() {
            (next..results[0]).for_each(|member| self.compute(&mut compute, member));
            next = results[0] + results.len();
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
                compute += &format!("%s{result} = struct.readm %c{at}[@s{output}] : {ty}, !F\n");
                constrain += &format!(
                    "%o{result} = struct.readm %c{at}[@s{output}] : {ty}, !F\n\
                     constrain.eq %s{result}, %o{result} : !F\n"
                );
            }
        }
        (next..self.signals).for_each(|member| self.compute(&mut compute, member));
        for member in 1 + self.inputs..self.signals {
            compute += &format!("struct.writem %self[@s{member}] = %s{member} : {own}, !F\n");
        }
        if let Some((test, sides)) = &self.assertion {
            let [a, b] = [0, 1].map(|it| self.value(&mut compute, &format!("%t{it}"), &sides[it]));
            compute += &format!("%t = bool.cmp {test}({a}, {b}) : !F, !F\nbool.assert %t\n");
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
             function.def @compute({inputs}) -> {own} \
             attributes {{function.allow_non_native_field_ops}} {{\n%self = struct.new : {own}\n\
             {constants}\n{compute}function.return %self : {own}\n}}\n\
             function.def @constrain(%self: {own}, {inputs}) {{\n\
             {constants}\n{constrain}function.return\n}}\n}}\n"
        )
    }

    fn compute(&self, text: &mut String, member: usize) {
        let mut value = |side: usize, sum| self.value(text, &format!("%m{member}_{side}"), sum);
        let op = match &self.code[member - 1 - self.inputs] {
            Code::Product([x, y]) => format!("felt.mul {}, {}", value(0, x), value(1, y)),
            Code::Hint(sum) => format!("felt.bit_xor {}, %s0", value(0, sum)),
            Code::Result => unreachable!("a child computes it"),
        };
        *text += &format!("%s{member} = {op} : !F, !F\n");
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
