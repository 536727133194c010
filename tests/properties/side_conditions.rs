//! Random constraints with divisors and indices, under branches and loops, on so few values that ops
//! often repeat. Most values reach no constraint, so each path that a condition takes is visible.

use fastrand::Rng;

use crate::harness::bare_struct;

const PAIR: &str = "!array.type<2 x !F>";
const POD: &str = "!pod.type<[@v: !F]>";
const PODS: &str = "!array.type<2 x !pod.type<[@v: !F]>>";

/// The values in scope.
#[derive(Clone)]
struct Scope {
    felts: Vec<String>,
    pairs: Vec<String>,
    /// Most are elements of `%pods`.
    pods: Vec<String>,
}

struct Generator<'a> {
    rng: &'a mut Rng,
    text: String,
    scope: Scope,
    /// The kinds of statement that this program has. With few, they meet more often.
    kinds: Vec<u8>,
    /// One for each depth of nesting. A branch that repeated the condition of one around it would be
    /// decided, and what its other arm writes would depend on nothing.
    predicates: [&'static str; 3],
}

/// A struct `@Main`, and a function that it passes quotients to.
pub fn generate(rng: &mut Rng) -> String {
    let callee = Generator::body(rng, false);
    let main = Generator::body(rng, true);
    format!(
        "function.def @callee(%a: !F, %b: !F) -> !F attributes \
         {{function.allow_constraint, function.allow_non_native_field_ops}} {{\n\
         {callee}function.return %result : !F\n}}\n{}",
        bare_struct("", "%a: !F, %b: !F", &main, "%result")
    )
}

impl<'a> Generator<'a> {
    /// Defines `%result` from `%a` and `%b`.
    fn body(rng: &'a mut Rng, can_call: bool) -> String {
        let text = format!(
            "%zero = felt.const 0 : !F\n%one = felt.const 1 : !F\n%q = felt.inv %b : !F\n\
             %first = arith.constant 0 : index\n%second = arith.constant 1 : index\n\
             %two = arith.constant 2 : index\n%i = cast.toindex %a : !F\n%j = cast.toindex %b : !F\n\
             %pair = array.new %b, %one : {PAIR}\n%other = array.new %a, %q : {PAIR}\n\
             %pod = pod.new {{ @v = %b }} : {POD}\n%pods = array.new %pod, %pod : {PODS}\n"
        );
        let scope = Scope {
            felts: ["%a", "%b", "%zero", "%q"].map(String::from).into(),
            pairs: ["%other", "%pair"].map(String::from).into(),
            pods: vec!["%pod".into()],
        };
        let kinds = (0..rng.usize(3..12)).map(|_| rng.u8(..22 + u8::from(can_call))).collect();
        let predicates = if can_call { ["eq", "lt", "ne"] } else { ["ne", "le", "eq"] };
        let mut this = Self { rng, text, scope, kinds, predicates };
        (0..this.rng.usize(2..8)).for_each(|_| this.statement(2));
        let (value, pair, pod) = (this.felt(), this.pair(), this.pod());
        let index = this.rng.choice(["%first", "%second"]).unwrap();
        let result = match this.rng.u8(..6) {
            0 | 1 => format!("felt.neg {value} : !F"),
            2 | 3 => format!("array.read {pair}[{index}] : {PAIR}, !F"),
            4 => format!("pod.read {pod}[@v] : {POD}, !F"),
            _ => {
                this.text += &format!("%last = array.read %pods[{index}] : {PODS}, {POD}\n");
                format!("pod.read %last[@v] : {POD}, !F")
            }
        };
        format!("{}%result = {result}\n", this.text)
    }

    fn felt(&mut self) -> String {
        latest_or_any(self.rng, &self.scope.felts)
    }

    fn pair(&mut self) -> String {
        latest_or_any(self.rng, &self.scope.pairs)
    }

    fn pod(&mut self) -> String {
        latest_or_any(self.rng, &self.scope.pods)
    }

    /// Statements, a yield of a value of type `ty`, and then `end`.
    fn block(&mut self, depth: u32, ty: &str, end: &str) {
        let outer = self.scope.clone();
        (0..self.rng.usize(..4)).for_each(|_| self.statement(depth - 1));
        let value = if ty == PAIR { self.pair() } else { self.felt() };
        self.text += &format!("scf.yield {value} : {ty}\n{end}\n");
        self.scope = outer;
    }

    fn define(&mut self, name: String, ty: &str) {
        match ty {
            PAIR => self.scope.pairs.push(name),
            POD => self.scope.pods.push(name),
            _ => self.scope.felts.push(name),
        }
    }

    fn statement(&mut self, depth: u32) {
        let (x, y, pair, pod) = (self.felt(), self.felt(), self.pair(), self.pod());
        let (name, other) = (format!("%v{}", self.text.len()), self.pair());
        let index = self.rng.choice(["%i", "%j", "%first", "%first", "%second"]).unwrap();
        let predicate = self.predicates[depth as usize];
        self.text += &format!("{name}c = bool.cmp {predicate}({x}, {y}) : !F, !F\n");
        let (ty, op) = match *self.rng.choice(&self.kinds).unwrap() {
            0 => return self.text += &format!("constrain.eq {x}, {y} : !F\n"),
            1 | 2 => {
                return self.text += &format!("array.write {pair}[{index}] = {x} : {PAIR}, !F\n");
            }
            3 => {
                return self.text += &format!("array.insert {pair}[] = {other} : {PAIR}, {PAIR}\n");
            }
            4 => return self.text += &format!("pod.write {pod}[@v] = {x} : {POD}, !F\n"),
            5 => {
                return self.text +=
                    &format!("array.write %pods[{index}] = {pod} : {PODS}, {POD}\n");
            }
            6 | 7 => (POD, format!("array.read %pods[{index}] : {PODS}, {POD}")),
            8 => ("!F", format!("pod.read {pod}[@v] : {POD}, !F")),
            9 | 10 => ("!F", format!("array.read {pair}[{index}] : {PAIR}, !F")),
            11 => (PAIR, format!("array.extract {pair}[] : {PAIR}")),
            12 => (PAIR, format!("array.new {x}, {y} : {PAIR}")),
            13 => ("!F", format!("felt.div %a, {y} : !F, !F")),
            14 => ("!F", format!("arith.select {name}c, {0}, {0} : !F", self.felt())),
            15 => (PAIR, format!("arith.select {name}c, {pair}, {other} : {PAIR}")),
            kind @ 17..22 if depth > 0 => {
                let ty = if self.rng.bool() { PAIR } else { "!F" };
                if kind == 17 {
                    let first = if ty == PAIR { pair } else { x };
                    self.text += &format!(
                        "{name} = scf.for {name}i = %first to %two step %second \
                         iter_args({name}a = {first}) -> ({ty}) {{\n"
                    );
                    let outer = self.scope.clone();
                    self.define(format!("{name}a"), ty);
                    self.block(depth, ty, "}");
                    self.scope = outer;
                } else {
                    self.text += &format!("{name} = scf.if {name}c -> ({ty}) {{\n");
                    ["} else {", "}"].into_iter().for_each(|end| self.block(depth, ty, end));
                }
                return self.define(name, ty);
            }
            22 => ("!F", format!("function.call @callee({x}, {y}) : (!F, !F) -> !F")),
            _ => {
                let op = self.rng.choice(["add", "sub", "mul", "mul"]).unwrap();
                ("!F", format!("felt.{op} {x}, {y} : !F, !F"))
            }
        };
        self.text += &format!("{name} = {op}\n");
        self.define(name, ty);
    }
}

fn latest_or_any(rng: &mut Rng, names: &[String]) -> String {
    names[if rng.bool() { names.len() - 1 } else { rng.usize(..names.len()) }].clone()
}
