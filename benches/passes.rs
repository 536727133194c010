//! `cargo bench --bench passes [NAME]`: whole-process time of `llzk-opt` with each pass and
//! pipeline, on one circuit at two sizes. A ratio far above ten is a pass that does not scale.

mod measure;

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use llzk_passes::PASSES;
use measure::measure;

const STAGES: [usize; 2] = [60, 600];

/// A template with work for most passes. `#` stands for its number.
const STAGE: &str = r#"
  function.def @mix#(%x: !F) -> !F {
    %key = felt.const # : !F
    %sum = felt.add %x, %key : !F, !F
    %again = felt.add %x, %key : !F, !F
    %square = felt.mul %sum, %again : !F, !F
    %cube = felt.mul %square, %sum : !F, !F
    function.return %cube : !F
  }
  function.def private @spare#(%x: !F) -> !F {
    function.return %x : !F loc("stage.src":1:1)
  }
  poly.template @T# {
    poly.param @N : index
    struct.def @Stage {
      struct.member @out : !F {llzk.pub}
      struct.member @rounds : !Rounds
      struct.member @bit : !F
      function.def @compute(%x: !F) -> !struct.type<@T#::@Stage<[@N]>> {
        %self = struct.new : <@T#::@Stage<[@N]>>
        %zero = arith.constant 0 : index
        %one = arith.constant 1 : index
        %n = poly.read_const @N : index
        %rounds = array.new : !Rounds
        %last = scf.for %i = %zero to %n step %one iter_args(%state = %x) -> (!F) {
          %two = felt.const 2 : !F
          %same = felt.mul %x, %two : !F, !F
          %keyed = felt.add %state, %same : !F, !F
          %next = function.call @mix#(%keyed) : (!F) -> !F
          array.write %rounds[%i] = %next : !Rounds, !F
          scf.yield %next : !F
        }
        %off = felt.const 0 : !F
        struct.writem %self[@bit] = %off : <@T#::@Stage<[@N]>>, !F
        %box = pod.new {@value = %last} : !Box
        %out = pod.read %box[@value] : !Box, !F
        struct.writem %self[@rounds] = %rounds : <@T#::@Stage<[@N]>>, !Rounds
        struct.writem %self[@out] = %out : <@T#::@Stage<[@N]>>, !F
        function.return %self : !struct.type<@T#::@Stage<[@N]>>
      }
      function.def @constrain(%self: !struct.type<@T#::@Stage<[@N]>>, %x: !F) {
        %zero = arith.constant 0 : index
        %one = arith.constant 1 : index
        %n = poly.read_const @N : index
        %rounds = struct.readm %self[@rounds] : <@T#::@Stage<[@N]>>, !Rounds
        %last = scf.for %i = %zero to %n step %one iter_args(%state = %x) -> (!F) {
          %two = felt.const 2 : !F
          %same = felt.mul %x, %two : !F, !F
          %keyed = felt.add %state, %same : !F, !F
          %expected = function.call @mix#(%keyed) : (!F) -> !F
          %next = array.read %rounds[%i] : !Rounds, !F
          constrain.eq %next, %expected : !F
          scf.yield %next : !F
        }
        %out = struct.readm %self[@out] : <@T#::@Stage<[@N]>>, !F
        constrain.eq %out, %last : !F
        %bit = struct.readm %self[@bit] : <@T#::@Stage<[@N]>>, !F
        %square = felt.mul %bit, %bit : !F, !F
        constrain.eq %square, %bit : !F
        function.return
      }
    }
  }"#;

const COMPUTE_STEP: &str = "
      %stage# = function.call @T#::@Stage::@compute(%before) : (!F) -> !Stage#
      struct.writem %self[@stage#] = %stage# : !Main, !Stage#
      %x# = struct.readm %stage#[@out] : !Stage#, !F";

const CONSTRAIN_STEP: &str = "
      %stage# = struct.readm %self[@stage#] : !Main, !Stage#
      function.call @T#::@Stage::@constrain(%stage#, %before) : (!Stage#, !F) -> ()
      %x# = struct.readm %stage#[@out] : !Stage#, !F";

fn repeat(text: &str, times: usize) -> String {
    let numbered =
        |at: usize| text.replace('#', &at.to_string()).replace("%before", &format!("%x{}", at - 1));
    (1..=times).map(numbered).collect()
}

/// A chain of distinct stages, so that both the text and the constraints grow with `stages`.
fn circuit(stages: usize) -> String {
    let [aliases, templates, members, compute, constrain] = [
        "!Stage# = !struct.type<@T#::@Stage<[4]>>\n",
        STAGE,
        "\n    struct.member @stage# : !Stage#",
        COMPUTE_STEP,
        CONSTRAIN_STEP,
    ]
    .map(|text| repeat(text, stages));
    format!(
        r#"!F = !felt.type<"bn254">
!Rounds = !array.type<@N x !F>
!Box = !pod.type<[@value: !F]>
!Main = !struct.type<@Main>
{aliases}module attributes {{llzk.lang, llzk.main = !Main}} {{{templates}
  struct.def @Main {{
    struct.member @out : !F {{llzk.pub}}{members}
    function.def @compute(%x0: !F) -> !Main {{
      %self = struct.new : !Main{compute}
      struct.writem %self[@out] = %x{stages} : !Main, !F
      function.return %self : !Main
    }}
    function.def @constrain(%self: !Main, %x0: !F) {{{constrain}
      %out = struct.readm %self[@out] : !Main, !F
      constrain.eq %out, %x{stages} : !F
      function.return
    }}
  }}
}}
"#
    )
}

const BRANCH: &str = r#"
  %p# = smt.declare_fun "p#" : !smt.bool
  %taken# = builtin.unrealized_conversion_cast %p# : !smt.bool to i1
  %x# = scf.if %taken# -> !smt.bool {
    smt.assert %before
    scf.yield %p# : !smt.bool
  } else {
    scf.yield %before : !smt.bool
  }"#;

/// No lowering leaves branches among `smt` ops, so the pass that removes them has its own input.
fn branching_query(stages: usize) -> String {
    let branches = repeat(BRANCH, 20 * stages);
    format!("smt.solver() : () -> () {{\n  %x0 = smt.constant true{branches}\n}}\n")
}

/// The passes that give `pass` its usual input. They are not timed.
fn preparation(pass: &str) -> &'static [&'static str] {
    match pass {
        "llzk-array-to-scalar" | "llzk-inline-structs" | "sroa" => &["-llzk-flatten"],
        "llzk-fuse-product-control-flow" => &["-llzk-compute-constrain-to-product"],
        "llzk-product-to-compute-constrain" => {
            &["-llzk-full-inlining", "-llzk-product-program=replace"]
        }
        "llzk-poly-lowering-pass" | "llzk-to-pcl" => &["-llzk-full-inlining"],
        "pcl-trim-expression-size" => &["-llzk-full-inlining", "-llzk-to-pcl"],
        "convert-zklean-to-llzk" => &["-convert-llzk-to-zklean"],
        _ => &[],
    }
}

fn opt(input: &Path, output: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_llzk-opt"));
    command.arg(input).arg("-o").arg(output);
    command
}

fn main() {
    let filter = env::args().skip(1).find(|word| !word.starts_with('-')).unwrap_or_default();
    let folder = tempfile::tempdir().unwrap();
    let [source, prepared, outputs] =
        ["source.llzk", "prepared.llzk", "outputs"].map(|name| folder.path().join(name));

    let [small, large] = STAGES;
    println!("| Pass | {small} stages | {large} stages | Ratio | Memory |\n|---|---|---|---|---|");
    let passes = [None].into_iter().chain(PASSES.iter().map(|pass| Some(pass.name)));
    for pass in passes.filter(|pass| pass.is_none_or(|name| name.contains(&filter))) {
        let [small, large] = STAGES.map(|stages| {
            let text = if pass == Some("llzk-to-smt-cf-only") { branching_query } else { circuit };
            fs::write(&source, text(stages)).unwrap();
            let mut input = &source;
            if let flags @ [_, ..] = pass.map_or(&[][..], preparation) {
                assert!(opt(input, &prepared).args(flags).status().unwrap().success());
                input = &prepared;
            }
            let mut command = opt(input, &outputs.join("result.llzk"));
            measure(command.args(pass.map(|name| format!("-{name}"))), &outputs)
        });
        let name = pass.map_or("None: read, verify and print".into(), |name| format!("`{name}`"));
        let (ratio, memory) = (large.seconds / small.seconds, large.memory());
        println!("| {name} | {} | {} | {ratio:.1} | {memory} |", small.time(), large.time());
    }
}
