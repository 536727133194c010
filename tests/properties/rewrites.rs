//! Sharing, dropping and fusing change nothing that a prover can do.
//!
//! The circuits split, pack, add and select, often twice and often in vain. Some of their parts lack
//! a row or have a wrong width, so that near misses must be left alone.

use std::fmt::Write;

use fastrand::Rng;
use llzk::{Build, BuildOptions, Felt, Field, NamedField, OptLevel, ProofSystem, Source};

use crate::harness::{Built, certified, seeds, tiny_field, tuples};
use crate::solutions::relation;

const TEMPLATES: &str = "
pragma circom 2.2.0;
// `unchecked` is the position of a digit that need not be a bit.
template Bits(n, unchecked) {
  signal input v; signal output b[n]; var t = 0;
  for (var i = 0; i < n; i++) {
    b[i] <-- (v \\ 2 ** i) % 2;
    if (i != unchecked) b[i] * (b[i] - 1) === 0;
    t += b[i] * 2 ** i;
  }
  t === v;
}
template Low(k, n, unchecked, turn) {
  signal input v; signal b[n] <== Bits(n, unchecked)(v); var t = 0;
  for (var i = 0; i < k; i++) t += b[(i + turn) % k] * 2 ** i;
  signal output o <== t;
}
template Digit(n, at) { signal input v; signal b[n] <== Bits(n, n)(v); signal output o <== b[at]; }
template IsZero(sound) {
  signal input v; signal inverse <-- v != 0 ? 1 / v : 0;
  signal output o <== 1 - v * inverse;
  if (sound) v * o === 0;
}
template Select(n, total, sound) {
  signal input at, v; signal hit[n], part[n]; var hits = 0, sum = 0;
  for (var i = 0; i < n; i++) {
    hit[i] <== IsZero(sound || i > 0)(at - i); part[i] <== hit[i] * (v + i);
    hits += hit[i]; sum += part[i];
  }
  hits === total;
  signal output o <== sum;
}
template Choose() { signal input s, a, b; signal output o <== a + s * (b - a); }
template Classes(n, width, step) {
  signal input v; signal equal[n], above[n]; var sum = 0;
  for (var i = 0; i < n; i++) {
    equal[i] <== IsZero(1)(v - step * i); above[i] <== Digit(width + 1, width)(v + step * i);
    sum += (i + 1) * (equal[i] + 3 * above[i]);
  }
  signal output o <== sum;
}
template Xor() { signal input a, b; signal output o <== a + b - 2 * a * b; }
template Root() { signal input v; signal output o <-- v; signal square <== v * v; o * o === square; }
";

/// Its words have `width` bits.
pub fn source(rng: &mut Rng, width: usize, steps: usize) -> String {
    let mut text = format!("{TEMPLATES}template Main() {{\nsignal input x0, x1;\n");
    let mut words = vec![0, 1];
    for input in 0..2 {
        if rng.u8(..8) > 0 {
            writeln!(text, "_ <== Bits({width}, {width})(x{input});").unwrap();
        }
    }
    let mut last = String::from("x0");
    for step in 2..2 + steps {
        let is_flawed = rng.u8(..10) == 0;
        let [a, b] = [(); 2].map(|()| format!("x{}", rng.usize(..step)));
        let [u, v] =
            [words.len() - 1, rng.usize(..words.len())].map(|at| format!("x{}", words[at]));
        let wider = width + rng.usize(1..3);
        let unchecked = if is_flawed { rng.usize(..wider) } else { wider };
        let kind = rng.u8(..21);
        let value = match kind {
            0..4 => format!("Low({width}, {wider}, {unchecked}, 0)({u} + {v})"),
            4 => format!(
                "Low({width}, {wider}, {unchecked}, 0)({u} + {} * {v} + {})",
                rng.i8(-1..3),
                rng.u8(..4)
            ),
            5 => format!("Low({width}, {width}, {unchecked}, {})({v})", rng.u8(..2)),
            6 => format!("Low({}, {wider}, {unchecked}, 0)({u} + {v})", rng.usize(1..=wider)),
            7 => format!("Digit({wider}, {})({v} + {})", rng.usize(..wider), rng.u8(..4)),
            8 => format!("Digit({}, 0)({a})", rng.usize(1..=wider)),
            9 => format!(
                "IsZero({})({a} - {})",
                u8::from(!is_flawed),
                rng.choice([&*b, "0", "1"]).unwrap()
            ),
            10 => format!(
                "Select({}, {}, {})({v}, {a})",
                rng.u8(2..5),
                rng.choice([1, 1, 1, 0]).unwrap(),
                u8::from(!is_flawed)
            ),
            11 => format!("Xor()({a}, {b})"),
            12 => format!("{a} * ({b} + {})", rng.u8(..2)),
            13 => format!("Root()({a})"),
            14 => format!("{a} + {b}"),
            15 | 16 => format!(
                "Low({width}, {width}, {unchecked}, 0)(Choose()(Digit({wider}, 0)({a}), {u}, {v}))"
            ),
            17 => format!("Classes({}, {width}, {})({v})", rng.u8(2..6), rng.u8(1..4)),
            18 => {
                writeln!(text, "{a} * ({} - 1) === 0;", rng.choice([&a, &a, &b]).unwrap()).unwrap();
                format!("1 - {a}")
            }
            19 => format!(
                "Xor()(Digit({wider}, 0)({u}), Xor()(Digit({wider}, 1)({v}), Digit({wider}, 1)({u})))"
            ),
            _ => last,
        };
        words.extend(matches!(kind, ..7 | 15 | 16).then_some(step));
        writeln!(text, "signal x{step} <== {value};").unwrap();
        last = value;
    }
    let other = if rng.bool() { format!("x{}", rng.usize(..2 + steps)) } else { "0".into() };
    text + &format!(
        "signal output out <== x{} + 2 * {other};\n}}\ncomponent main = Main();\n",
        1 + steps
    )
}

pub fn compile(text: &str, field: Field, level: OptLevel, prover: ProofSystem) -> Option<Build> {
    let field = Some(NamedField { name: "test".into(), field });
    let options =
        BuildOptions { field, level, prover, skip_warnings: true, ..BuildOptions::default() };
    let source = Source::from_circom("generated.circom".as_ref(), text, &options)
        .unwrap_or_else(|error| panic!("{error}\n{text}"));
    Some(certified(llzk::build(source, &options).ok()?, text))
}

/// The honest witnesses of both give the same output, or neither has any. A circuit that is found to
/// be unsatisfiable does not build.
fn assert_agree(plain: &Built, optimised: Option<&Built>, inputs: &[Felt], text: &str) -> bool {
    let [expected, actual] = [Some(plain), optimised].map(|built| {
        let witness = built?.run(inputs).ok()?;
        assert!(built?.accepts(&witness.wires), "{inputs:?}\n{text}");
        Some(witness.wires[1])
    });
    assert_eq!(actual, expected, "{inputs:?}\n{text}");
    expected.is_some()
}

#[test]
fn rewrites_allow_the_same_inputs_and_outputs() {
    for seed in seeds(16) {
        let rng = &mut Rng::with_seed(seed);
        // Fusing two sums takes a prime of five bits.
        let (field, steps) = (tiny_field(rng.choice([11, 17]).unwrap()), rng.usize(2..5));
        let text = source(rng, 1, steps);
        let [Some(plain), optimised] = [OptLevel::O0, OptLevel::O2]
            .map(|level| compile(&text, field, level, ProofSystem::Groth16).map(Built::from))
        else {
            continue;
        };
        assert_eq!(
            optimised.as_ref().map(relation).unwrap_or_default(),
            relation(&plain),
            "seed {seed}\n{text}"
        );
        tuples(&field, 2)
            .for_each(|inputs| _ = assert_agree(&plain, optimised.as_ref(), &inputs, &text));
    }
}

/// Brute force cannot follow here, but every build is certified.
#[test]
fn longer_circuits_keep_their_witnesses() {
    let (mut witnesses, mut before, mut after) = (0, 0, 0);
    for seed in seeds(300) {
        let rng = &mut Rng::with_seed(seed);
        let field = rng.choice([Field::BN254, tiny_field(2_147_483_647), tiny_field(257)]).unwrap();
        let prover = if seed % 4 == 0 { ProofSystem::Plonk } else { ProofSystem::Groth16 };
        let (width, steps) = (rng.usize(1..6), rng.usize(2..16));
        let text = source(rng, width, steps);
        let [Some(plain), optimised] = [OptLevel::O1, OptLevel::O2]
            .map(|level| compile(&text, field, level, prover).map(Built::from))
        else {
            continue;
        };
        for _ in 0..24 {
            let limit = rng.choice([2, 1 << width, 2 + (1 << width)]).unwrap();
            let inputs = [(); 2].map(|()| Felt::from(rng.u64(..limit)));
            witnesses += usize::from(assert_agree(&plain, optimised.as_ref(), &inputs, &text));
        }
        before += plain.rows.len();
        after += optimised.map_or(plain.rows.len(), |built| built.rows.len());
    }
    assert!(witnesses > 1500, "only {witnesses} inputs had a witness");
    assert!(after * 10 < before * 6, "{before} rows became {after}, so little was rewritten");
}
