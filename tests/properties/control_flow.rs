//! Witness code gives the same results whether its inputs are signals or constants.
//!
//! With constants the evaluator simply runs the code. With signals it must turn branches into
//! selections, leave loops for later, and still track which names mean the same array or pod.

use std::fmt::Write;

use fastrand::Rng;
use llzk_ir::field::{Felt, Field};
use llzk_r1cs::OptLevel;

use crate::harness::{build, module, seeds};

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Felt,
    Array,
    Grid,
    Pod,
    Pods,
}

/// Each container with its element.
const NESTINGS: [(Kind, Kind); 3] =
    [(Kind::Array, Kind::Felt), (Kind::Grid, Kind::Array), (Kind::Pods, Kind::Pod)];

/// The lengths of an [`Kind::Array`]. Only the first three elements are used.
const SHORT: usize = 3;
const LONG: usize = 300;

/// Writes to its argument, which the caller must not see.
const CALLEE: &str =
    "function.def @bump(%a: !array.type<LEN x !F>, %at: index, %by: !F) -> !array.type<LEN x !F> {
%old = array.read %a[%at] : !array.type<LEN x !F>, !F
%new = felt.add %old, %by : !F, !F
array.write %a[%at] = %new : !array.type<LEN x !F>, !F
function.return %a : !array.type<LEN x !F>
}
";

impl Kind {
    fn ty(self) -> &'static str {
        match self {
            Self::Felt => "!F",
            Self::Array => "!array.type<LEN x !F>",
            Self::Grid => "!array.type<3,LEN x !F>",
            Self::Pod => "!pod.type<[@n: !F]>",
            Self::Pods => "!array.type<3 x !pod.type<[@n: !F]>>",
        }
    }
}

struct Generator {
    rng: Rng,
    text: String,
    names: usize,
    /// Loops without pods run as kernels, and the others in the general machine.
    nestings: &'static [(Kind, Kind)],
    visible: Vec<(Kind, String)>,
}

impl Generator {
    fn fresh(&mut self) -> String {
        self.names += 1;
        format!("%v{}", self.names)
    }

    fn line(&mut self, line: String) {
        writeln!(self.text, "{line}").unwrap();
    }

    fn temporary(&mut self, op: String) -> String {
        let name = self.fresh();
        self.line(format!("{name} = {op}"));
        name
    }

    fn define(&mut self, kind: Kind, op: String) -> String {
        let name = self.temporary(op);
        self.visible.push((kind, name.clone()));
        name
    }

    fn any(&mut self, kind: Kind) -> String {
        let candidates: Vec<_> = self.visible.iter().filter(|value| value.0 == kind).collect();
        self.rng.choice(candidates).unwrap().1.clone()
    }

    /// A number below 3, which depends on signals about half of the time.
    fn small(&mut self) -> String {
        if self.rng.bool() {
            let value = self.rng.u8(..3);
            return self.temporary(format!("felt.const {value} : !F"));
        }
        let value = self.any(Kind::Felt);
        self.temporary(format!("felt.umod {value}, %three : !F, !F"))
    }

    fn index(&mut self) -> String {
        let small = self.small();
        self.temporary(format!("cast.toindex {small} : !F"))
    }

    fn condition(&mut self) -> String {
        let (a, b) = (self.small(), self.any(Kind::Felt));
        self.temporary(format!("bool.cmp lt({a}, {b}) : !F, !F"))
    }

    /// Statements and a yield of two values of a kind after `prefix`, with `args` visible inside.
    fn body(&mut self, depth: u8, args: &[String], kind: Kind, prefix: (&str, &str)) {
        let outer = self.visible.len();
        self.visible.extend(args.iter().map(|arg| (kind, arg.clone())));
        (0..self.rng.u8(..5)).for_each(|_| self.statement(depth + 1));
        let (first, second, ty) = (self.any(kind), self.any(kind), kind.ty());
        self.line(format!("scf.yield {}{first}, {second} : {}{ty}, {ty}", prefix.0, prefix.1));
        self.visible.truncate(outer);
    }

    fn read(&mut self, (container, element): (Kind, Kind), array: &str, index: &str) {
        self.define(
            element,
            match container {
                Kind::Grid => format!("array.extract {array}[{index}] : {}", container.ty()),
                _ => format!("array.read {array}[{index}] : {}, {}", container.ty(), element.ty()),
            },
        );
    }

    fn new_array(&mut self, items: [&str; 3]) {
        let ty = Kind::Array.ty();
        let array = self.define(Kind::Array, format!("array.new : {ty}"));
        for (at, item) in items.into_iter().enumerate() {
            self.line(format!("array.write {array}[%c{at}] = {item} : {ty}, !F"));
        }
    }

    fn statement(&mut self, depth: u8) {
        let nesting @ (container, element) = *self.rng.choice(self.nestings).unwrap();
        let (array, item) = (self.any(container), self.any(element));
        let (felt, other) = (self.any(Kind::Felt), self.any(Kind::Felt));
        match (self.rng.u8(..if depth < 2 { 15 } else { 11 }), container) {
            (0, _) => drop(self.define(Kind::Felt, format!("felt.add {felt}, {other} : !F, !F"))),
            (1..4, _) => {
                let index = self.index();
                self.read(nesting, &array, &index);
            }
            (4..6, _) => {
                let (index, op) =
                    (self.index(), if container == Kind::Grid { "insert" } else { "write" });
                self.line(format!(
                    "array.{op} {array}[{index}] = {item} : {}, {}",
                    container.ty(),
                    element.ty()
                ));
            }
            (6, Kind::Pods) => {
                drop(self.define(Kind::Felt, format!("pod.read {item}[@n] : {}, !F", element.ty())))
            }
            (7..9, Kind::Pods) => {
                self.line(format!("pod.write {item}[@n] = {felt} : {}, !F", element.ty()))
            }
            (6..10, Kind::Grid) => {
                let (row, column) = (self.index(), self.index());
                self.line(format!(
                    "array.write {array}[{row}, {column}] = {felt} : {}, !F",
                    container.ty()
                ));
            }
            (6..9, _) => {
                let (index, ty) = (self.index(), container.ty());
                self.define(
                    container,
                    format!(
                        "function.call @bump({array}, {index}, {felt}) : ({ty}, index, !F) -> {ty}"
                    ),
                );
            }
            (9, Kind::Array) => self.new_array([&item, &felt, &other]),
            (9, _) => drop(self.define(
                container,
                format!("array.new {item}, {item}, {item} : {}", container.ty()),
            )),
            (10, _) => {
                let (condition, other) = (self.condition(), self.any(element));
                self.define(
                    element,
                    format!("arith.select {condition}, {item}, {other} : {}", element.ty()),
                );
            }
            _ => {
                let kind = if self.rng.bool() { container } else { element };
                self.control(depth, kind);
            }
        }
    }

    fn control(&mut self, depth: u8, kind: Kind) {
        let (ty, [first, second]) = (kind.ty(), [(); 2].map(|()| self.any(kind)));
        let [result, counter, a, b] = [(); 4].map(|()| self.fresh());
        let args = [a.clone(), b.clone()];
        let first_result = match self.rng.u8(..4) {
            0 | 1 => {
                let condition = self.condition();
                self.line(format!("{result}:2 = scf.if {condition} -> ({ty}, {ty}) {{"));
                self.body(depth, &[], kind, ("", ""));
                self.line("} else {".into());
                self.body(depth, &[], kind, ("", ""));
                0
            }
            2 => {
                let (bound, step) = (self.index(), self.rng.u8(1..3));
                self.line(format!("{result}:2 = scf.for {counter} = %c0 to {bound} step %c{step} iter_args({a} = {first}, {b} = {second}) -> ({ty}, {ty}) {{"));
                self.body(depth, &args, kind, ("", ""));
                0
            }
            _ => {
                let (bound, types) = (self.small(), format!("!F, {ty}, {ty}"));
                self.line(format!(
                    "{result}:3 = scf.while ({counter}a = %zero, {a}a = {first}, {b}a = {second}) : ({types}) -> ({types}) {{\n\
                     {counter}c = bool.cmp lt({counter}a, {bound}) : !F, !F\n\
                     scf.condition({counter}c) {counter}a, {a}a, {b}a : {types}\n\
                     }} do {{\n^bb0({counter}: !F, {a}: {ty}, {b}: {ty}):\n{counter}n = felt.add {counter}, %one : !F, !F"
                ));
                self.body(depth, &args, kind, (&format!("{counter}n, "), "!F, "));
                1
            }
        };
        self.line("}".into());
        self.visible.extend([0, 1].map(|at| (kind, format!("{result}#{}", first_result + at))));
    }

    /// Reads every scalar that is still visible.
    fn observe(&mut self) -> Vec<String> {
        let mut scalars = Vec::new();
        while let Some((kind, name)) = self.visible.pop() {
            match NESTINGS.into_iter().find(|nesting| nesting.0 == kind) {
                Some(nesting) => {
                    (0..3).for_each(|at| self.read(nesting, &name, &format!("%c{at}")))
                }
                None if kind == Kind::Felt => scalars.push(name),
                None => drop(
                    self.define(Kind::Felt, format!("pod.read {name}[@n] : {}, !F", kind.ty())),
                ),
            }
        }
        scalars
    }
}

/// A body for `@compute` over `%x` and `%y`, and the number of scalars in `@out`.
pub fn generate(seed: u64) -> (String, usize) {
    generate_with(seed, SHORT)
}

fn generate_with(seed: u64, len: usize) -> (String, usize) {
    let visible = ["%x", "%y", "%one"].map(|name| (Kind::Felt, name.to_owned())).to_vec();
    let nestings = &NESTINGS[..2 + seed as usize % 2];
    let mut generator =
        Generator { rng: Rng::with_seed(seed), text: String::new(), names: 0, nestings, visible };
    (0..3).for_each(|at| generator.line(format!("%c{at} = arith.constant {at} : index")));
    generator.line(
        "%zero = felt.const 0 : !F\n%one = felt.const 1 : !F\n%three = felt.const 3 : !F".into(),
    );
    if len == LONG {
        // After this the evaluator keeps every long array whole.
        generator.line("%huge = array.new : !array.type<100000 x !F>\n%at = cast.toindex %x : !F\narray.write %huge[%at] = %y : !array.type<100000 x !F>, !F".into());
    }
    generator.new_array(["%x", "%y", "%three"]);
    generator.define(Kind::Grid, format!("array.new : {}", Kind::Grid.ty()));
    generator.define(Kind::Pod, format!("pod.new {{ @n = %y }} : {}", Kind::Pod.ty()));
    generator.define(Kind::Pods, format!("array.new : {}", Kind::Pods.ty()));
    (0..10).for_each(|_| generator.statement(0));
    let scalars = generator.observe();
    generator.line(format!("%out = array.new {} : <{} x !F>", scalars.join(", "), scalars.len()));
    (generator.text.replace("LEN", &len.to_string()), scalars.len())
}

pub fn circuit(body: &str, outputs: usize, constants: Option<[u64; 2]>) -> String {
    let (args, definitions) = match constants {
        Some([x, y]) => {
            ("%a: !F, %b: !F", format!("%x = felt.const {x} : !F\n%y = felt.const {y} : !F"))
        }
        None => ("%x: !F, %y: !F", String::new()),
    };
    let (own, out) = ("!struct.type<@Main>", format!("!array.type<{outputs} x !F>"));
    let len = if body.contains("%huge") { LONG } else { SHORT };
    let callee = CALLEE.replace("LEN", &len.to_string());
    let text = format!(
        "{callee}struct.def @Main {{\nstruct.member @out : {out} {{llzk.pub}}\n\
         function.def @compute({args}) -> {own} attributes {{function.allow_non_native_field_ops}} {{\n\
         %self = struct.new : {own}\n{definitions}\n{body}\
         struct.writem %self[@out] = %out : {own}, {out}\nfunction.return %self : {own}\n}}\n\
         function.def @constrain(%self: {own}, {args}) {{ function.return }}\n}}\n"
    );
    module(Field::BN254, "@Main", &text)
}

/// A loop on signals has limits on aliasing, past which it must refuse and not guess.
pub fn is_stated_limit(message: &str) -> bool {
    ["read it again", "cannot keep a pod"].iter().any(|limit| message.contains(limit))
}

#[test]
fn signals_and_constants_give_the_same_results() {
    let (mut compared, mut trials) = (0, 0);
    for (seed, len) in seeds(300).flat_map(|seed| [(seed, SHORT), (seed, LONG)]) {
        let (body, outputs) = generate_with(seed, len);
        let text = circuit(&body, outputs, None);
        let general = build(&text, OptLevel::O2);
        for inputs in [[0, 0], [1, 5], [2, 1], [7, 2]] {
            let run = |built: &crate::harness::Built| {
                built
                    .run(&inputs.map(Felt::from))
                    .map(|witness| built.outputs(&witness))
                    .map_err(|failure| failure.cause.to_string())
            };
            let expected =
                run(&build(&circuit(&body, outputs, Some(inputs)), OptLevel::O2).unwrap()).unwrap();
            trials += 1;
            match general.as_ref().map_err(String::clone).and_then(run) {
                Ok(actual) => assert_eq!(actual, expected, "seed {seed} with {inputs:?}\n{text}"),
                Err(message) => {
                    assert!(is_stated_limit(&message), "seed {seed}: {message}\n{text}");
                    continue;
                }
            }
            compared += 1;
        }
    }
    assert!(compared * 2 > trials, "only {compared} of {trials} programs were compiled");
}
