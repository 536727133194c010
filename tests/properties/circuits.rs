//! Random hierarchies of components, as LLZK text and as a model that says what they mean.

use std::collections::BTreeSet;
use std::fmt::Write;

use fastrand::Rng;
use llzk_ir::field::{Felt, Field};

use crate::harness::{module, tuples};
use crate::solutions::Relation;

/// Each component has a list of values: its inputs, then what each step adds.
type Index = usize;

#[derive(Clone, Copy, PartialEq)]
enum Op {
    Add,
    Sub,
    Mul,
    Less,
    Equal,
    BitAnd,
    BitOr,
    BitXor,
    Pow,
    Shl,
}

/// The ops that have a gadget only if their second operand is a constant.
#[derive(Clone, Copy)]
enum ByConstant {
    Remainder,
    Quotient,
    Shr,
}

#[derive(Clone, Copy)]
enum IntegerOp {
    Add,
    Sub,
    Mul,
}

#[derive(Clone)]
enum Step {
    Const(u64),
    Op(Op, Index, Index),
    ByConstant(ByConstant, Index, u64),
    BitNot(Index),
    /// Wrapping arithmetic on two integers of a width. Each is one constant if a value is 0, and
    /// otherwise another. The step's value is 1 if the result is below `limit`, and otherwise 0.
    Wrapping {
        op: IntegerOp,
        width: u32,
        operands: [(Index, [u64; 2]); 2],
        limit: u64,
    },
    /// The third value if the first two are equal, and otherwise the fourth.
    Branch([Index; 4]),
    /// A member that is constrained to equal the value.
    Signal(Index),
    /// A member that is computed from the value, and that this step does not constrain.
    Hint(Index),
    /// A member that is constrained to be the quotient.
    Quotient(Index, Index),
    /// A member that is constrained to be one of two values, by an index.
    Lookup(Index, [Index; 2]),
    /// A member that is constrained to be the first of two values, once an index has overwritten
    /// one of them with the first plus 1.
    Overwrite(Index, [Index; 2]),
    /// A member that is constrained to be 0, as worked out from a quotient in one of [`ABSORBERS`].
    Absorbed(Index, Index, &'static str),
    /// Whether two values are equal, by way of an integer.
    Widened(Index, Index),
    /// Adds the child's output.
    Child {
        component: usize,
        args: Vec<Index>,
        constrained_twice: bool,
        /// Unless the parent is main, whose outputs would change.
        is_public: bool,
    },
    /// These three add no value.
    Equal(Index, Index),
    OneOf(Index, [Index; 2]),
    EqualIfNonzero {
        guard: Index,
        sides: [Index; 2],
    },
}

impl Step {
    fn adds_value(&self) -> bool {
        !matches!(self, Self::Equal(..) | Self::OneOf(..) | Self::EqualIfNonzero { .. })
    }
}

/// Ways to define `%Tr` as 0 from the quotient `%Tq`, given the zero `%Tz`, the flag `%Te` and the
/// signal `%Tx`.
const ABSORBERS: [&str; 4] = [
    "%Tr = felt.mul %Tq, %Tz : !F, !F",
    "%Tf = arith.constant false\n%Ta = bool.and %Tf, %Te\n%Tr = cast.tofelt %Ta : i1, !F",
    "%Tt = arith.constant true\n%Ta = bool.or %Te, %Tt\n%Tn = bool.not %Ta\n\
     %Tr = cast.tofelt %Tn : i1, !F",
    "%Tc = bool.cmp eq(%Tx, %Tz) : !F, !F\n%Ts = arith.select %Tc, %Tz, %Tq : !F\n\
     %Tr = arith.select %Tc, %Ts, %Tz : !F",
];

struct Component {
    inputs: usize,
    steps: Vec<Step>,
}

/// The last component is main. Each has one output, its last value.
pub struct Circuit {
    pub field: Field,
    components: Vec<Component>,
}

#[derive(Clone, Copy)]
pub struct Features {
    /// Members that a prover may choose.
    pub hints: bool,
    /// Comparisons, bit operations and the like in constraints.
    pub gadgets: bool,
}

impl Circuit {
    pub fn generate(rng: &mut Rng, field: Field, features: Features) -> Self {
        let mut circuit = Self { field, components: Vec::new() };
        for _ in 0..rng.usize(1..=3) {
            let inputs = rng.usize(1..=2);
            let (mut steps, mut values) = (Vec::new(), inputs);
            for _ in 0..rng.usize(2..9) {
                let step = circuit.generate_step(rng, values, features);
                values += usize::from(step.adds_value());
                steps.push(step);
            }
            circuit.components.push(Component { inputs, steps });
        }
        circuit
    }

    fn generate_step(&self, rng: &mut Rng, values: usize, features: Features) -> Step {
        let [a, b, c, d] =
            [(); 4].map(|()| values - 1 - rng.usize(..values).min(rng.usize(..values)));
        let small = rng.u64(..self.field.prime().low_word().min(9));
        match rng.u8(..if features.gadgets { 35 } else { 20 }) {
            0..3 => Step::Const(small),
            3..6 => Step::Op(Op::Mul, a, b),
            6..8 => Step::Op(Op::Sub, a, b),
            8..11 => Step::Signal(a),
            11 if features.hints => Step::Hint(a),
            12 => Step::Equal(a, b),
            13..18 if !self.components.is_empty() => {
                let component = rng.usize(..self.components.len());
                let args = [a, b][..self.components[component].inputs].to_vec();
                let (constrained_twice, is_public) = (rng.u8(..8) == 0, rng.bool());
                Step::Child { component, args, constrained_twice, is_public }
            }
            20 | 29 => {
                let ops =
                    [Op::Less, Op::Equal, Op::BitAnd, Op::BitOr, Op::BitXor, Op::Pow, Op::Shl];
                Step::Op(rng.choice(ops).unwrap(), a, b)
            }
            21 => Step::ByConstant(ByConstant::Remainder, a, small.max(1)),
            22 => Step::Branch([a, b, c, d]),
            23 => Step::Quotient(a, b),
            24 => Step::Lookup(a, [b, c]),
            25 => Step::EqualIfNonzero { guard: a, sides: [b, c] },
            26 => Step::Overwrite(a, [b, c]),
            27 => Step::Absorbed(a, b, rng.choice(ABSORBERS).unwrap()),
            28 => Step::Widened(a, b),
            30 => Step::ByConstant(ByConstant::Quotient, a, small.max(1)),
            31 => Step::ByConstant(ByConstant::Shr, a, small),
            32 => Step::BitNot(a),
            33 => Step::OneOf(a, [b, c]),
            // The field must hold the exact product of two integers.
            34 if self.field.bits() > 3 => {
                let width = rng.u32(1..=(self.field.bits() as u32 / 2 - 1).min(64));
                let op = rng.choice([IntegerOp::Add, IntegerOp::Sub, IntegerOp::Mul]).unwrap();
                let mut integer = || rng.u64(..) >> (64 - width);
                let operands = [a, b].map(|value| (value, [integer(), integer()]));
                Step::Wrapping { op, width, operands, limit: integer() }
            }
            _ => Step::Op(Op::Add, a, b),
        }
    }

    pub fn inputs(&self) -> usize {
        self.components.last().unwrap().inputs
    }

    /// The output that `@compute` gives, if the constraints hold for it.
    pub fn honest_output(&self, inputs: &[Felt]) -> Option<Felt> {
        self.outputs(self.components.len() - 1, inputs, true).pop_first()
    }

    /// What the constraints allow. Only for a tiny field.
    pub fn relation(&self) -> Relation {
        let claims = tuples(&self.field, self.inputs()).flat_map(|inputs| {
            let outputs = self.outputs(self.components.len() - 1, &inputs, false);
            outputs.into_iter().map(move |output| [&[output], &inputs[..]].concat())
        });
        claims.collect()
    }

    fn outputs(&self, component: usize, inputs: &[Felt], honest: bool) -> BTreeSet<Felt> {
        let mut runs = BTreeSet::from([inputs.to_vec()]);
        for step in &self.components[component].steps {
            let extended = runs.iter().flat_map(|values| {
                let choices = self.choices(step, values, honest).into_iter();
                choices.map(move |choice| values.iter().copied().chain(choice).collect())
            });
            runs = extended.collect();
        }
        runs.iter().map(|values| values[values.len() - 1]).collect()
    }

    /// One entry for each way in which the step's constraints can hold, with the value that it adds.
    fn choices(&self, step: &Step, values: &[Felt], honest: bool) -> Vec<Option<Felt>> {
        let field = &self.field;
        let only_if = |holds: bool, value| if holds { vec![value] } else { Vec::new() };
        let value = match *step {
            Step::Const(value) => value.into(),
            Step::Op(op, a, b) => match (op, values[a], values[b]) {
                (Op::Add, a, b) => field.add(a, b),
                (Op::Sub, a, b) => field.sub(a, b),
                (Op::Mul, a, b) => field.mul(a, b),
                (Op::Less, a, b) => (a < b).into(),
                (Op::Equal, a, b) => (a == b).into(),
                (Op::BitAnd, a, b) => field.bit_and(a, b),
                (Op::BitOr, a, b) => field.bit_or(a, b),
                (Op::Shl, a, b) => field.shl(a, b),
                (Op::BitXor, a, b) => field.bit_xor(a, b),
                (Op::Pow, a, b) => field.pow(a, b),
            },
            Step::ByConstant(op, a, constant) => match (op, values[a], constant.into()) {
                (ByConstant::Remainder, a, b) => field.unsigned_div_rem(a, b).unwrap().1,
                (ByConstant::Quotient, a, b) => field.unsigned_div_rem(a, b).unwrap().0,
                (ByConstant::Shr, a, b) => field.shr(a, b),
            },
            Step::BitNot(a) => field.bit_not(values[a]),
            Step::Wrapping { op, width, operands, limit } => {
                let [a, b] = operands.map(|(at, pair)| pair[usize::from(!values[at].is_zero())]);
                let word = match op {
                    IntegerOp::Add => a.wrapping_add(b),
                    IntegerOp::Sub => a.wrapping_sub(b),
                    IntegerOp::Mul => a.wrapping_mul(b),
                };
                (word & (u64::MAX >> (64 - width)) < limit).into()
            }
            Step::Branch([a, b, c, d]) => values[if values[a] == values[b] { c } else { d }],
            Step::Hint(_) if !honest => return tuples(field, 1).map(|any| Some(any[0])).collect(),
            Step::Signal(a) | Step::Hint(a) => values[a],
            Step::Quotient(a, b) => {
                return only_if(!values[b].is_zero(), Some(field.div(values[a], values[b])));
            }
            Step::Lookup(index, items) => {
                return only_if(
                    values[index] <= Felt::ONE,
                    Some(values[items[usize::from(!values[index].is_zero())]]),
                );
            }
            Step::Overwrite(index, [a, _]) => {
                let written = field.add(values[a], Felt::ONE);
                let first = if values[index].is_zero() { written } else { values[a] };
                return only_if(values[index] <= Felt::ONE, Some(first));
            }
            Step::Absorbed(_, b, _) => return only_if(!values[b].is_zero(), Some(Felt::ZERO)),
            Step::Widened(a, b) => (values[a] == values[b]).into(),
            Step::Child { component, ref args, .. } => {
                let args: Vec<Felt> = args.iter().map(|&arg| values[arg]).collect();
                return self.outputs(component, &args, honest).into_iter().map(Some).collect();
            }
            Step::Equal(a, b) => return only_if(values[a] == values[b], None),
            Step::OneOf(a, set) => {
                return only_if(set.iter().any(|&it| values[it] == values[a]), None);
            }
            Step::EqualIfNonzero { guard, sides: [a, b] } => {
                return only_if(values[guard].is_zero() || values[a] == values[b], None);
            }
        };
        vec![Some(value)]
    }

    pub fn text(&self) -> String {
        let (main, components) = (self.components.len() - 1, self.components.iter().enumerate());
        let structs: String = components.map(|(id, it)| it.text(id, id == main)).collect();
        module(self.field, &format!("@C{main}"), &structs)
    }
}

/// The three parts of a struct's text.
struct Writer {
    is_main: bool,
    own_type: String,
    members: String,
    compute: String,
    constrain: String,
}

impl Component {
    fn text(&self, id: usize, is_main: bool) -> String {
        let own_type = format!("!struct.type<@C{id}>");
        let mut writer = Writer {
            is_main,
            own_type,
            members: String::new(),
            compute: String::new(),
            constrain: String::new(),
        };
        let mut next = self.inputs;
        for (position, step) in self.steps.iter().enumerate() {
            next += usize::from(writer.step(step, position, next));
        }
        writer.member("out", "{llzk.pub}", &format!("%v{}", next - 1), "%out", true);

        let Writer { own_type, members, compute, constrain, .. } = writer;
        let args =
            (0..self.inputs).map(|input| format!("%v{input}: !F")).collect::<Vec<_>>().join(", ");
        let allow = "attributes {function.allow_non_native_field_ops}";
        format!(
            "struct.def @C{id} {{\n{members}\
             function.def @compute({args}) -> {own_type} {allow} {{\n%self = struct.new : {own_type}\n{compute}\
             function.return %self : {own_type}\n}}\n\
             function.def @constrain(%self: {own_type}, {args}) {allow} {{\n{constrain}function.return\n}}\n}}\n"
        )
    }
}

impl Writer {
    fn both(&mut self, lines: String) {
        writeln!(self.compute, "{lines}").unwrap();
        writeln!(self.constrain, "{lines}").unwrap();
    }

    fn store(&mut self, name: &str, ty: &str, attributes: &str, value: &str, read_as: &str) {
        let own = &self.own_type;
        writeln!(self.members, "struct.member @{name} : {ty} {attributes}").unwrap();
        writeln!(self.compute, "struct.writem %self[@{name}] = {value} : {own}, {ty}").unwrap();
        writeln!(self.constrain, "{read_as} = struct.readm %self[@{name}] : {own}, {ty}").unwrap();
    }

    fn member(
        &mut self,
        name: &str,
        attributes: &str,
        value: &str,
        read_as: &str,
        is_constrained: bool,
    ) {
        self.store(name, "!F", attributes, value, read_as);
        writeln!(self.compute, "{read_as} = struct.readm %self[@{name}] : {}, !F", self.own_type)
            .unwrap();
        if is_constrained {
            writeln!(self.constrain, "constrain.eq {read_as}, {value} : !F").unwrap();
        }
    }

    /// Writes a step that may define the value at `index`, and returns whether it does.
    fn step(&mut self, step: &Step, position: usize, index: Index) -> bool {
        let (result, name, t) =
            (format!("%v{index}"), format!("m{position}"), format!("%t{position}"));
        match *step {
            Step::Const(value) => self.both(format!("{result} = felt.const {value} : !F")),
            Step::Op(op @ (Op::Less | Op::Equal), a, b) => self.both(format!(
                "{t} = bool.cmp {}(%v{a}, %v{b}) : !F, !F\n{result} = cast.tofelt {t} : i1, !F",
                if op == Op::Less { "lt" } else { "eq" }
            )),
            Step::Op(op, a, b) => {
                let name = ["add", "sub", "mul", "", "", "bit_and", "bit_or", "bit_xor", "pow", "shl"][op as usize];
                self.both(format!("{result} = felt.{name} %v{a}, %v{b} : !F, !F"));
            }
            Step::ByConstant(op, a, constant) => {
                let name = ["umod", "uintdiv", "shr"][op as usize];
                self.both(format!("{t} = felt.const {constant} : !F\n{result} = felt.{name} %v{a}, {t} : !F, !F"));
            }
            Step::BitNot(a) => self.both(format!("{result} = felt.bit_not %v{a} : !F")),
            Step::Wrapping { op, width, operands, limit } => {
                self.both(format!("{t}z = felt.const 0 : !F\n{t}l = arith.constant {limit} : i{width}"));
                for (side, (at, [if_zero, otherwise])) in ["a", "b"].into_iter().zip(operands) {
                    self.both(format!(
                        "{t}{side}0 = arith.constant {if_zero} : i{width}\n{t}{side}1 = arith.constant {otherwise} : i{width}\n\
                         {t}{side}c = bool.cmp eq(%v{at}, {t}z) : !F, !F\n\
                         {t}{side} = arith.select {t}{side}c, {t}{side}0, {t}{side}1 : i{width}"
                    ));
                }
                let name = ["addi", "subi", "muli"][op as usize];
                self.both(format!(
                    "{t}w = arith.{name} {t}a, {t}b : i{width}\n{t} = arith.cmpi ult, {t}w, {t}l : i{width}\n\
                     {result} = cast.tofelt {t} : i1, !F"
                ));
            }
            Step::Branch([a, b, c, d]) => self.both(format!(
                "{t} = bool.cmp eq(%v{a}, %v{b}) : !F, !F\n\
                 {result} = scf.if {t} -> (!F) {{ scf.yield %v{c} : !F }} else {{ scf.yield %v{d} : !F }}"
            )),
            Step::Signal(a) | Step::Hint(a) => self.member(&name, "", &format!("%v{a}"), &result, matches!(step, Step::Signal(_))),
            Step::Quotient(a, b) => {
                self.both(format!("{t} = felt.div %v{a}, %v{b} : !F, !F"));
                self.member(&name, "", &t, &result, true);
            }
            Step::Lookup(at, [a, b]) => {
                self.both(format!(
                    "{t}a = array.new %v{a}, %v{b} : <2 x !F>\n{t}i = cast.toindex %v{at} : !F\n\
                     {t} = array.read {t}a[{t}i] : <2 x !F>, !F"
                ));
                self.member(&name, "", &t, &result, true);
            }
            Step::Overwrite(at, [a, b]) => {
                self.both(format!(
                    "{t}a = array.new %v{a}, %v{b} : <2 x !F>\n{t}i = cast.toindex %v{at} : !F\n\
                     {t}o = felt.const 1 : !F\n{t}w = felt.add %v{a}, {t}o : !F, !F\n\
                     array.write {t}a[{t}i] = {t}w : <2 x !F>, !F\n{t}z = arith.constant 0 : index\n\
                     {t} = array.read {t}a[{t}z] : <2 x !F>, !F"
                ));
                self.member(&name, "", &t, &result, true);
            }
            Step::Absorbed(a, b, how) => {
                // An input may be a constant, and a known condition would rule the quotient out.
                writeln!(self.constrain, "{t}x = struct.readm %self[@out] : {}, !F", self.own_type).unwrap();
                writeln!(self.compute, "{t}x = felt.neg %v0 : !F").unwrap();
                self.both(format!(
                    "{t}q = felt.div %v{a}, %v{b} : !F, !F\n{t}z = felt.const 0 : !F\n\
                     {t}e = bool.cmp eq({t}q, {t}z) : !F, !F\n{}",
                    how.replace("%T", &t)
                ));
                self.member(&name, "", &format!("{t}r"), &result, true);
            }
            Step::Widened(a, b) => self.both(format!(
                "{t} = bool.cmp eq(%v{a}, %v{b}) : !F, !F\n{t}i = arith.index_castui {t} : i1 to index\n\
                 {result} = cast.tofelt {t}i : index, !F"
            )),
            Step::Child { component, ref args, constrained_twice, is_public } => {
                let (ty, types) = (format!("!struct.type<@C{component}>"), vec!["!F"; args.len()].join(", "));
                let args = args.iter().map(|arg| format!("%v{arg}")).collect::<Vec<_>>().join(", ");
                writeln!(self.compute, "{t} = function.call @C{component}::@compute({args}) : ({types}) -> {ty}").unwrap();
                self.store(&name, &ty, if is_public && !self.is_main { "{llzk.pub}" } else { "" }, &t, &t);
                let call = format!("function.call @C{component}::@constrain({t}, {args}) : ({ty}, {types}) -> ()\n");
                self.constrain += &call.repeat(1 + usize::from(constrained_twice));
                self.both(format!("{result} = struct.readm {t}[@out] : {ty}, !F"));
            }
            Step::Equal(a, b) => writeln!(self.constrain, "constrain.eq %v{a}, %v{b} : !F").unwrap(),
            Step::OneOf(a, [b, c]) => writeln!(
                self.constrain,
                "{t} = array.new %v{b}, %v{c} : <2 x !F>\nconstrain.in {t}, %v{a} : !array.type<2 x !F>, !F"
            )
            .unwrap(),
            Step::EqualIfNonzero { guard, sides: [a, b] } => writeln!(
                self.constrain,
                "{t}z = felt.const 0 : !F\n{t} = bool.cmp ne(%v{guard}, {t}z) : !F, !F\n\
                 scf.if {t} {{ constrain.eq %v{a}, %v{b} : !F }}"
            )
            .unwrap(),
        }
        step.adds_value()
    }
}
