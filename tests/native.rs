//! The native back end against the interpreter, and our generic form against real MLIR.
#![cfg(feature = "mlir")]

use std::path::PathBuf;

use llzk::witness::{Checks, Program, Runner};
use llzk::{BuildOptions, Source};
use llzk_ir::OpView;
use llzk_ir::field::Felt;
use llzk_mlir::Stage;
use llzk_parser::{PrintOptions, print};
use llzk_r1cs::OptLevel::{O0, O2};

fn examples(extensions: &[&str]) -> Vec<PathBuf> {
    let folders = std::fs::read_dir("examples").unwrap().map(|entry| entry.unwrap().path());
    let sources = folders.flat_map(|folder| {
        let stem = folder.join(folder.file_name().unwrap());
        extensions.iter().map(move |extension| stem.with_extension(extension))
    });
    sources.filter(|source| source.exists()).collect()
}

/// The interpreted program and the compiled one, and the latter's MLIR.
fn both(source: Source, options: &BuildOptions) -> ([Program; 2], String) {
    let mut built = llzk::build(source, options).unwrap();
    let (interpreted, mut native, mut core) = (built.program(), built.program(), String::new());
    llzk_mlir::compile(&mut native, |stage, module| {
        if stage == Stage::Core {
            core = module.to_string();
        }
    })
    .unwrap();
    ([interpreted, native], core)
}

/// Says which inputs were refused. The compiled program's runner keeps its memory between them.
fn compare(
    name: &str,
    [interpreted, native]: &[Program; 2],
    inputs: impl IntoIterator<Item = Vec<Felt>>,
) -> Vec<bool> {
    let mut runner = Runner::new(native, Checks::On);
    let refused = inputs.into_iter().map(|inputs| {
        let expected = Runner::new(interpreted, Checks::On).run(&inputs);
        assert!(runner.run_in_place(&inputs).cloned() == expected, "{name}");
        expected.is_err()
    });
    refused.collect()
}

#[test]
fn examples_give_the_same_witnesses_and_the_same_refusals() {
    let (options, mut refusals) = (BuildOptions::default(), 0);
    for path in examples(&["llzk", "circom"]) {
        let (programs, _) = both(Source::load(&path, &options).unwrap(), &options);
        let valid = llzk::read_inputs(&programs[0], &path.with_file_name("input.json")).unwrap();
        let field = programs[0].field();
        let changed = (0..valid.len()).flat_map(|at| {
            [Felt::ZERO, field.neg(Felt::ONE), field.inv(7u64.into())]
                .map(|value| [&valid[..at], &[value], &valid[at + 1..]].concat())
        });
        let refused = compare(path.to_str().unwrap(), &programs, changed.chain([valid.to_vec()]));
        refusals += refused.into_iter().filter(|&refused| refused).count();
    }
    assert!(refusals > 10);
}

/// Rounds of truth tables, rotations and weighted sums, which refuse some inputs.
fn random_bit_circuit(rng: &mut fastrand::Rng, width: usize) -> String {
    let mut gate = |input: &str, output: &str| {
        let [a, b, c] = [(); 3].map(|()| format!("{input}[(i + {}) % N]", rng.usize(..width)));
        let [low, high] = [(); 2].map(|()| {
            let [t0, t1, t2, t3] = [(); 4].map(|()| rng.i32(0..2));
            let product = t3 - t2 - t1 + t0;
            format!("{t0} + ({}) * {a} + ({}) * {b} + ({product}) * {a} * {b}", t1 - t0, t2 - t0)
        });
        format!(
            "signal {output}_low[N], {output}_high[N];
            for (var i = 0; i < N; i++) {{
              {output}_low[i] <== {low};
              {output}_high[i] <== {high};
              {output}[i] <== {output}_low[i] + {c} * ({output}_high[i] - {output}_low[i]);
            }}"
        )
    };
    let (first, second) = (gate("in", "mid"), gate("mid", "out"));
    let (step, factor, turn) = (rng.usize(1..4), rng.i32(-9..9), rng.usize(..width));
    format!(
        "pragma circom 2.1.0;
        template Mix(N) {{
          signal input in[N];
          signal output out[N];
          signal mid[N];
          {first}
          {second}
        }}
        template Add(N) {{
          signal input a[N], b[N];
          signal output out[N];
          var sum = 0, low = 0, weighted = 0;
          for (var i = 0; i < 20; i++) sum += (a[i] + b[i * {step} % N]) * (1 << i);
          for (var i = 0; i < N; i++) weighted += ({factor}) * (a[i] + a[i] - b[i]) * (1 << (i % 30));
          signal carry <-- sum >> 20, square <== weighted * weighted;
          for (var i = 0; i < N; i++) {{
            if (i < 20) {{
              out[i] <-- (sum >> i) & 1;
              low += out[i] * (1 << i);
            }} else out[i] <== a[i] * b[i];
          }}
          sum === low + carry * (1 << 20);
          signal both <== a[0] * b[1];
          both * carry === 0;
        }}
        template Round(N) {{
          signal input in[N];
          signal output out[N];
          signal turned[N];
          for (var i = 0; i < N; i++) turned[i] <== in[(i + {turn}) % N];
          out <== Add(N)(Mix(N)(in), Mix(N)(turned));
        }}
        template Main(N) {{
          signal input in[N];
          signal output out[N] <== Round(N)(Round(N)(Round(N)(in)));
        }}
        component main = Main({width});"
    )
}

#[test]
fn packed_bits_give_the_same_witnesses_and_the_same_refusals() {
    let (mut rng, folder) = (fastrand::Rng::with_seed(1), tempfile::tempdir().unwrap());
    let (path, mut refused) = (folder.path().join("bits.circom"), Vec::new());
    for (width, level) in [21, 32, 64, 65, 130].into_iter().flat_map(|n| [(n, O0), (n, O2)]) {
        let (text, options) =
            (random_bit_circuit(&mut rng, width), BuildOptions { level, ..Default::default() });
        std::fs::write(&path, &text).unwrap();
        let (programs, core) = both(Source::load(&path, &options).unwrap(), &options);
        assert!(core.contains("call @store_bits") && core.contains("call @procedure"), "{text}");

        let inputs = (0..20).map(|trial| {
            let mut inputs: Vec<Felt> = (0..width).map(|_| rng.bool().into()).collect();
            // Every other input is not all bits, and so needs the general procedures.
            if trial % 2 == 1 {
                inputs[rng.usize(..width)] = [[2, 0, 0, 0], [1, 1, 0, 0]][trial / 2 % 2].into();
            }
            inputs
        });
        refused.extend(compare(&text, &programs, inputs));
    }
    for (first, outcome) in [(0, false), (0, true), (1, false), (1, true)] {
        assert!(refused[first..].iter().step_by(2).filter(|&&it| it == outcome).count() > 10);
    }
}

#[test]
fn mlir_reads_our_generic_form_and_we_read_its_reprint() {
    for path in examples(&["llzk"]) {
        let source = Source::load(&path, &BuildOptions::default()).unwrap();
        let generic = |source: &Source| {
            print(
                &source.ir,
                source.module.id(),
                PrintOptions { generic: true, inline_maps: true, ..Default::default() },
            )
        };
        let reprint = llzk_mlir::reprint(&generic(&source)).expect("MLIR reads it");
        let again = Source::from_bytes(path.to_str().unwrap(), reprint.into(), &[]).unwrap();
        assert_eq!(generic(&again), generic(&source));
    }
}

#[test]
fn functions_and_loops_of_witness_code_are_compiled() {
    let main = "
        function depth(n) { return n == 0 ? 0 : 1 + depth(n - 1); }
        function digits(x) {
            var counts[16];
            while (x > 0) { counts[x % 16]++; x = x \\ 16; }
            return counts;
        }
        template Main() {
            signal input a, b;
            signal output mixed[16] <== Mixed()(a, b), counts[16] <-- digits(a), deep <-- depth(b & 63);
        }
        component main = Main();";
    let (text, options) =
        (format!("{}{main}", include_str!("witness/Inputs/lanes.circom")), BuildOptions::default());
    let (programs, core) =
        both(Source::from_circom("main.circom".as_ref(), text, &options).unwrap(), &options);
    let loops = programs[1]
        .procedures()
        .iter()
        .filter(|it| it.1.stretch().is_some_and(|it| it.flag.is_some()));
    assert_eq!(loops.filter(|(id, _)| core.contains(&format!("func.func @{id}("))).count(), 2);

    let (field, rng) = (programs[0].field(), &mut fastrand::Rng::with_seed(3));
    let mut element = || match rng.bool() {
        true => field.small_element(rng.i64(-3..16)),
        false => field.reduce([(); 4].map(|()| rng.u64(..)).into()),
    };
    let refused = compare("witness code", &programs, (0..300).map(|_| vec![element(), element()]));
    assert!(refused.contains(&true) && refused.contains(&false));
}
