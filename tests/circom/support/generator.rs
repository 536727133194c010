//! Random Circom functions, and a plain interpreter that says what they return.
//!
//! The interpreter shares no code with the compiler. A program calls its last function with every
//! argument known, with every argument a signal, and with some of each, so one expected value
//! checks constant folding, the witness code and the mixtures between.

use std::fmt::{self, Display};

use fastrand::Rng;
use llzk_ir::BigUint;

const SCALARS: usize = 4;
const ARRAYS: usize = 2;
const LEN: usize = 3;
const FUNCTIONS: usize = 3;
const OPERATORS: [&str; 20] = [
    "+", "-", "*", "/", "\\", "%", "**", "<<", ">>", "&", "|", "^", "==", "!=", "<", "<=", ">",
    ">=", "&&", "||",
];

#[derive(Clone)]
enum Expr {
    Number(BigUint),
    Scalar(usize),
    Counter(usize),
    Element(usize, Box<Expr>),
    Unary(char, Box<Expr>),
    Binary(&'static str, Box<[Expr; 2]>),
    Choice(Box<[Expr; 3]>),
}

enum Statement {
    Assign(usize, Expr),
    Store(usize, Expr, Expr),
    Copy(usize, usize),
    /// Assigns an array the result of an earlier function.
    Call(usize, usize, [Expr; 2], usize),
    If(Expr, Vec<Statement>, Vec<Statement>),
    /// Runs while its counter is below the bound, which is evaluated each time.
    Loop(usize, Expr, Vec<Statement>),
    /// Returns an array, with the scalars mixed into its first element.
    Return(usize),
}

pub struct Program {
    prime: BigUint,
    functions: Vec<Vec<Statement>>,
    /// Two scalars and an array.
    pub arguments: Vec<BigUint>,
}

struct Generator<'a> {
    rng: Rng,
    prime: &'a BigUint,
    callable: usize,
    loops: usize,
}

fn binary(op: &'static str, a: Expr, b: Expr) -> Expr {
    Expr::Binary(op, Box::new([a, b]))
}

fn small(value: usize) -> Expr {
    Expr::Number(value.into())
}

impl Generator<'_> {
    fn number(&mut self) -> BigUint {
        let (prime, near) = (self.prime, self.rng.u32(..4));
        let number = match self.rng.u8(..10) {
            0 => prime - 1u8 - near,
            1 => prime / 2u8 + near - 1u8,
            2 => BigUint::from(prime.bits()) + near - 2u8,
            3 => {
                (BigUint::from(1u8) << self.rng.choice([31, 32, 62, 63, 64, 128]).unwrap()) + near
                    - 2u8
            }
            4 => BigUint::from(self.rng.u128(..)) * self.rng.u128(..),
            _ => self.rng.u32(..6).into(),
        };
        number % prime
    }

    fn below(&mut self, bound: usize) -> Expr {
        if self.rng.bool() {
            small(self.rng.usize(..bound))
        } else {
            binary("%", self.expr(1), small(bound))
        }
    }

    fn expr(&mut self, depth: usize) -> Expr {
        match self.rng.u8(..if depth == 0 { 5 } else { 14 }) {
            0 => Expr::Number(self.number()),
            1 if self.loops > 0 => Expr::Counter(self.rng.usize(..self.loops)),
            1..5 => Expr::Scalar(self.rng.usize(..SCALARS)),
            5 | 6 => Expr::Element(self.rng.usize(..ARRAYS), self.below(LEN).into()),
            7 => {
                Expr::Unary(self.rng.choice(['-', '!', '~']).unwrap(), self.expr(depth - 1).into())
            }
            _ => match (
                self.rng.choice(OPERATORS).unwrap(),
                self.expr(depth - 1),
                self.expr(depth - 1),
            ) {
                (op @ ("/" | "\\" | "%"), a, b) => {
                    binary(op, a, binary("+", binary("%", b, small(1000)), small(1)))
                }
                // circom cannot fold a shift by 2^64 or more.
                (op @ ("<<" | ">>"), a, b) => binary(
                    op,
                    a,
                    binary("-", binary("%", b, small(520)), small(self.rng.usize(..3) * 130)),
                ),
                (op, a, b) => binary(op, a, b),
            },
        }
    }

    /// What can be assigned. circom takes `?:` nowhere else.
    fn source(&mut self) -> Expr {
        match self.rng.u8(..6) {
            0 => Expr::Choice(Box::new([self.condition(), self.expr(1), self.expr(1)])),
            1 => {
                let (op, divisor) = (self.rng.choice(["/", "\\", "%"]).unwrap(), self.expr(0));
                Expr::Choice(Box::new([
                    divisor.clone(),
                    binary(op, self.expr(1), divisor),
                    small(9),
                ]))
            }
            _ => self.expr(2),
        }
    }

    fn condition(&mut self) -> Expr {
        match self.rng.u8(..3) {
            0 => binary("&", self.expr(0), small(1)),
            _ => binary(self.rng.choice(&OPERATORS[12..]).unwrap(), self.expr(0), self.expr(0)),
        }
    }

    fn block(&mut self, depth: usize, most: usize) -> Vec<Statement> {
        let mut block: Vec<_> =
            (0..self.rng.usize(..=most)).map(|_| self.statement(depth)).collect();
        if self.rng.u8(..8) == 0 {
            block.push(Statement::Return(self.rng.usize(..ARRAYS)));
        }
        block
    }

    fn statement(&mut self, depth: usize) -> Statement {
        let (array, other) = (self.rng.usize(..ARRAYS), self.rng.usize(..ARRAYS));
        match self.rng.u8(..if depth == 0 { 8 } else { 14 }) {
            0 => Statement::Copy(array, other),
            1 if self.callable > 0 => Statement::Call(
                array,
                self.rng.usize(..self.callable),
                [self.expr(1), self.expr(0)],
                other,
            ),
            1..4 => Statement::Store(array, self.below(LEN), self.source()),
            4..8 => Statement::Assign(self.rng.usize(..SCALARS), self.source()),
            8..12 => {
                Statement::If(self.condition(), self.block(depth - 1, 3), self.block(depth - 1, 2))
            }
            _ => {
                let (counter, bound) = (self.loops, self.below(4));
                self.loops += 1;
                let body = self.block(depth - 1, 3);
                self.loops -= 1;
                Statement::Loop(counter, bound, body)
            }
        }
    }
}

impl Program {
    pub fn new(seed: u64, prime: &BigUint) -> Self {
        let mut generator = Generator { rng: Rng::with_seed(seed), prime, callable: 0, loops: 0 };
        let function = |callable| {
            generator.callable = callable;
            (0..5).map(|_| generator.statement(3)).chain([Statement::Return(0)]).collect()
        };
        let functions = (0..FUNCTIONS).map(function).collect();
        Self {
            prime: prime.clone(),
            functions,
            arguments: (0..2 + LEN).map(|_| generator.number()).collect(),
        }
    }

    /// The outputs of the main component.
    pub fn expected(&self) -> Vec<BigUint> {
        let result = self.call(
            FUNCTIONS - 1,
            [&self.arguments[0], &self.arguments[1]],
            &self.arguments[2..],
        );
        std::iter::repeat_n(result, 4).flatten().collect()
    }

    fn call(&self, function: usize, [a, b]: [&BigUint; 2], array: &[BigUint]) -> Vec<BigUint> {
        let scalars = vec![a.clone(), b.clone(), 0u8.into(), 3u8.into()];
        let arrays = vec![array.to_vec(), vec![0u8.into(); LEN]];
        Frame { program: self, scalars, arrays, counters: Vec::new() }
            .run(&self.functions[function])
            .unwrap()
    }

    fn apply(&self, op: &str, a: BigUint, b: BigUint) -> BigUint {
        let (p, zero) = (&self.prime, BigUint::ZERO);
        let rank = |x: &BigUint| (x + p / 2u8) % p;
        let result = match op {
            "+" => a + b,
            "-" => a + p - b,
            "*" => a * b,
            "/" => a * b.modpow(&(p - 2u8), p),
            "\\" => a / b,
            "%" => a % b,
            "**" => a.modpow(&b, p),
            "<<" | ">>" if b > p / 2u8 => {
                self.apply(if op == "<<" { ">>" } else { "<<" }, a, p - b)
            }
            "<<" | ">>" if b >= p.bits().into() => zero,
            "<<" => (a << index(&b)) & self.mask(),
            ">>" => a >> index(&b),
            "&" => a & b,
            "|" => a | b,
            "^" => a ^ b,
            "==" => (a == b).into(),
            "!=" => (a != b).into(),
            "<" => (rank(&a) < rank(&b)).into(),
            "<=" => (rank(&a) <= rank(&b)).into(),
            ">" => (rank(&a) > rank(&b)).into(),
            ">=" => (rank(&a) >= rank(&b)).into(),
            "&&" => (a != zero && b != zero).into(),
            _ => (a != zero || b != zero).into(),
        };
        result % p
    }

    fn mask(&self) -> BigUint {
        (BigUint::from(1u8) << self.prime.bits()) - 1u8
    }
}

fn index(value: &BigUint) -> usize {
    value.try_into().unwrap()
}

struct Frame<'a> {
    program: &'a Program,
    scalars: Vec<BigUint>,
    arrays: Vec<Vec<BigUint>>,
    counters: Vec<usize>,
}

impl Frame<'_> {
    fn eval(&self, expr: &Expr) -> BigUint {
        let program = self.program;
        match expr {
            Expr::Number(number) => number.clone(),
            Expr::Scalar(at) => self.scalars[*at].clone(),
            Expr::Counter(at) => self.counters[*at].into(),
            Expr::Element(array, at) => self.arrays[*array][index(&self.eval(at))].clone(),
            Expr::Unary('-', a) => program.apply("-", BigUint::ZERO, self.eval(a)),
            Expr::Unary('!', a) => (!self.holds(a)).into(),
            Expr::Unary(_, a) => program.apply("^", program.mask(), self.eval(a)),
            Expr::Binary(op, sides) => {
                program.apply(op, self.eval(&sides[0]), self.eval(&sides[1]))
            }
            Expr::Choice(parts) => self.eval(&parts[if self.holds(&parts[0]) { 1 } else { 2 }]),
        }
    }

    fn holds(&self, condition: &Expr) -> bool {
        self.eval(condition) != BigUint::ZERO
    }

    fn run(&mut self, block: &[Statement]) -> Option<Vec<BigUint>> {
        block.iter().find_map(|statement| self.step(statement))
    }

    fn step(&mut self, statement: &Statement) -> Option<Vec<BigUint>> {
        match statement {
            Statement::Assign(at, value) => self.scalars[*at] = self.eval(value),
            Statement::Store(array, at, value) => {
                let at = index(&self.eval(at));
                self.arrays[*array][at] = self.eval(value);
            }
            Statement::Copy(to, from) => self.arrays[*to] = self.arrays[*from].clone(),
            Statement::Call(to, function, [a, b], array) => {
                self.arrays[*to] = self.program.call(
                    *function,
                    [&self.eval(a), &self.eval(b)],
                    &self.arrays[*array],
                );
            }
            Statement::If(test, yes, no) => {
                return self.run(if self.holds(test) { yes } else { no });
            }
            Statement::Loop(counter, bound, body) => {
                self.counters.truncate(*counter);
                self.counters.push(0);
                while self.counters[*counter] < index(&self.eval(bound)) {
                    if let Some(result) = self.run(body) {
                        return Some(result);
                    }
                    self.counters[*counter] += 1;
                }
            }
            Statement::Return(array) => {
                let mut result = self.arrays[*array].clone();
                let weighted =
                    self.scalars.iter().zip(2u8..).map(|(scalar, weight)| scalar * weight);
                result[0] = (&result[0] + weighted.sum::<BigUint>()) % &self.program.prime;
                return Some(result);
            }
        }
        None
    }
}

impl Display for Expr {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => write!(out, "{number}"),
            Self::Scalar(at) => write!(out, "s{at}"),
            Self::Counter(at) => write!(out, "i{at}"),
            Self::Element(array, at) => write!(out, "t{array}[{at}]"),
            Self::Unary(op, a) => write!(out, "({op}{a})"),
            Self::Binary(op, sides) => write!(out, "({} {op} {})", sides[0], sides[1]),
            Self::Choice(parts) => write!(out, "{} ? {} : {}", parts[0], parts[1], parts[2]),
        }
    }
}

fn lines(block: &[Statement]) -> impl Display {
    fmt::from_fn(move |out| block.iter().try_for_each(|statement| writeln!(out, "{statement}")))
}

impl Display for Statement {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Assign(at, value) => write!(out, "s{at} = {value};"),
            Self::Store(array, at, value) => write!(out, "t{array}[{at}] = {value};"),
            Self::Copy(to, from) => write!(out, "t{to} = t{from};"),
            Self::Call(to, function, [a, b], array) => {
                write!(out, "t{to} = f{function}({a}, {b}, t{array});")
            }
            Self::If(test, yes, no) => {
                write!(out, "if ({test}) {{\n{}}} else {{\n{}}}", lines(yes), lines(no))
            }
            Self::Loop(at, bound, body) => {
                write!(out, "for (var i{at} = 0; i{at} < {bound}; i{at}++) {{\n{}}}", lines(body))
            }
            Self::Return(t) => {
                write!(out, "t{t}[0] += 2 * s0 + 3 * s1 + 4 * s2 + 5 * s3; return t{t};")
            }
        }
    }
}

impl Display for Program {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(out, "pragma circom 2.2.0;")?;
        for (at, body) in self.functions.iter().enumerate() {
            writeln!(
                out,
                "function f{at}(s0, s1, t0) {{\nvar s2; var s3 = 3; var t1[{LEN}];\n{}}}",
                lines(body)
            )?;
        }
        let [a, b, x, y, z] = &self.arguments[..] else { unreachable!("there are five") };
        let last = FUNCTIONS - 1;
        writeln!(out, "template Main() {{\nsignal input in[5];\nsignal output out[4][{LEN}];")?;
        writeln!(out, "out[0] <== f{last}({a}, {b}, [{x}, {y}, {z}]);")?;
        writeln!(out, "out[1] <-- f{last}(in[0], in[1], [in[2], in[3], in[4]]);")?;
        writeln!(out, "out[2] <-- f{last}({a}, in[1], [{x}, {y}, {z}]);")?;
        writeln!(out, "out[3] <-- f{last}({a}, {b}, [{x}, in[3], {z}]);")?;
        writeln!(out, "}}\ncomponent main = Main();")
    }
}
