//! Each documented limit that is quick to reach, just inside and just outside, through each command.

use std::process::Command;

use tempfile::TempDir;

/// In these commands, `m.llzk` is `$SOURCE` or its translation.
const READING: &[&str] =
    &["llzk-opt m.llzk", "llzk-opt m.llzk --emit-bytecode -o m.bc && llzk-opt m.bc"];

const BUILDING: &[&str] = &[
    "llzk build $SOURCE --sym $SCALE",
    "llzk build $SOURCE -O0 -o plain $SCALE",
    "llzk profile $SOURCE -o m.svg $SCALE",
    "llzk audit $SOURCE $SCALE > verdict || grep -q ^unsafe verdict",
    "llzk-opt m.llzk -llzk-full-r1cs-lowering $SCALE > lowered && llzk-translate --r1cs-to-binary lowered --r1cs-prime $PRIME",
    "llzk-opt m.llzk -llzk-to-pcl=flat $SCALE",
];

const FROM_SOURCE: &[&str] = &[
    "llzk witness $SOURCE --inputs in.json $SCALE",
    "llzk witness $SOURCE --batch in.json $SCALE",
    "llzk-witgen m.llzk --inputs in.json --output-wtns plain.wtns --show-values $SCALE",
];

const FROM_PROGRAM: &[&str] = &[
    "llzk witness m.wgen --inputs in.json -o m.wtns $SCALE && llzk check m.r1cs m.wtns",
    "llzk witness m.wgen --batch in.json -o many $SCALE",
];

const BN254: &str = "21888242871839275222246405745257275088548364400416034343698204186575808495617";

/// A folder with a source, and the input `[3]`.
struct Case {
    folder: TempDir,
    source: &'static str,
    scale: &'static str,
}

impl Case {
    fn new(source: &'static str, text: &str) -> Self {
        let case = Self { folder: tempfile::tempdir().unwrap(), source, scale: "" };
        case.with(source, text).with("in.json", "[3]")
    }

    fn llzk(text: &str) -> Self {
        Self::new("m.llzk", text)
    }

    fn circom(definitions: &str) -> Self {
        Self::new(
            "m.circom",
            &format!("pragma circom 2.2.0;\n{definitions}\ncomponent main = Main();"),
        )
    }

    fn with(self, name: &str, text: &str) -> Self {
        std::fs::write(self.folder.path().join(name), text).unwrap();
        self
    }

    fn scaled(self) -> Self {
        Self { scale: "--limit-scale 2", ..self }
    }

    fn translated(self) -> Self {
        self.passes(&["llzk-translate --circom-to-llzk m.circom -o m.llzk"])
    }

    #[track_caller]
    fn expect(self, commands: &[&str], status: i32, message: &str) -> Self {
        let tools = std::path::Path::new(env!("CARGO_BIN_EXE_llzk")).parent().unwrap();
        for command in commands {
            let done = Command::new("sh")
                .args(["-c", &format!("PATH=$TOOLS:$PATH; {command}")])
                .envs([("SOURCE", self.source), ("SCALE", self.scale), ("PRIME", BN254)])
                .env("TOOLS", tools)
                .current_dir(&self.folder)
                .output()
                .unwrap();
            let said = String::from_utf8_lossy(&done.stderr);
            let is_expected = done.status.code() == Some(status) && said.contains(message);
            assert!(is_expected, "$ {command}\n{}\n{said:.600}", done.status);
        }
        self
    }

    #[track_caller]
    fn passes(self, commands: &[&str]) -> Self {
        self.expect(commands, 0, "")
    }

    #[track_caller]
    fn fails(self, commands: &[&str], message: &str) -> Self {
        self.expect(commands, 1, message)
    }

    #[track_caller]
    fn works(self) -> Self {
        self.passes(&[READING, BUILDING, FROM_SOURCE, FROM_PROGRAM].concat())
    }

    #[track_caller]
    fn does_not_build(self, message: &str) -> Self {
        self.fails(&[BUILDING, FROM_SOURCE].concat(), message)
    }

    #[track_caller]
    fn cannot_be_read(self, message: &str) {
        if self.source == "m.llzk" {
            self.fails(READING, message).does_not_build(message);
            return;
        }
        let ours = [BUILDING, FROM_SOURCE].concat().into_iter().filter(|it| it.contains("$SOURCE"));
        let commands: Vec<_> = ours.chain(["llzk-translate --circom-to-llzk m.circom"]).collect();
        self.fails(&commands, message);
    }
}

/// A circuit that squares its input, with `items` before it and `code` in its `@compute`.
fn square(items: &str, code: &str) -> String {
    format!(
        "!F = !felt.type
        module attributes {{llzk.lang, llzk.main = !struct.type<@Main>}} {{
          {items}
          struct.def @Main {{
            struct.member @y : !F {{llzk.pub}}
            function.def @compute(%x: !F) -> !struct.type<@Main>
                attributes {{function.allow_non_native_field_ops}} {{
              %self = struct.new : !struct.type<@Main>
              {code}
              %y = felt.mul %x, %x : !F, !F
              struct.writem %self[@y] = %y : <@Main>, !F
              function.return %self : !struct.type<@Main>
            }}
            function.def @constrain(%self: !struct.type<@Main>, %x: !F) {{
              %y = struct.readm %self[@y] : <@Main>, !F
              %square = felt.mul %x, %x : !F, !F
              constrain.eq %y, %square : !F
              function.return
            }}
          }}
        }}"
    )
}

/// The same in Circom.
fn circom_square(items: &str, code: &str) -> Case {
    Case::circom(&format!(
        "{items} template Main() {{ signal input x; signal output y <== x * x; {code} }}"
    ))
}

fn nest(open: &str, inside: &str, close: &str, depth: usize) -> String {
    [&open.repeat(depth), inside, &close.repeat(depth)].concat()
}

#[test]
fn nested_subcomponents() {
    // Each level is too long to inline, and main's two children run on other threads.
    let case = |depth: usize| {
        Case::circom(&format!(
            "template Level(n) {{
                signal input x; signal s[40]; s[0] <== x;
                for (var i = 1; i < 40; i++) s[i] <== s[i - 1] * s[i - 1] + n;
                signal output y;
                if (n == 1) {{ y <== s[39]; }} else {{ y <== Level(n - 1)(s[39]); }}
            }}
            template Main() {{
                signal input x;
                signal a <== Level({below})(x), b <== Level({below})(x + 1);
                signal output y <== a * b;
            }}",
            below = depth - 1
        ))
        .translated()
    };
    case(1000).works();
    case(1001).scaled().does_not_build("1000 deep");
}

/// `@down(n)` nests n + 1 calls.
const DOWN: &str = "function.def @down(%n: !F) -> !F {
    %zero = felt.const 0 : !F
    %one = felt.const 1 : !F
    %last = bool.cmp eq(%n, %zero) : !F, !F
    %result = scf.if %last -> (!F) { scf.yield %n : !F } else {
      %less = felt.sub %n, %one : !F, !F
      %below = function.call @down(%less) : (!F) -> !F
      scf.yield %below : !F
    }
    function.return %result : !F
  }";

/// Main's own function and the blocks around a call count as levels too.
const FEWER_CALLS: usize = 9990;

#[test]
fn nested_calls_at_build_time() {
    let case = |calls: usize| {
        let code =
            format!("%n = felt.const {calls} : !F %r = function.call @down(%n) : (!F) -> !F");
        Case::llzk(&square(DOWN, &code))
    };
    case(FEWER_CALLS).works();
    case(10_001).does_not_build("calls nest more than 10000 deep").scaled().works();
}

#[test]
fn nested_calls_at_witness_time() {
    let code = "%r = function.call @down(%x) : (!F) -> !F
        %ended = bool.cmp lt(%r, %x) : !F, !F
        bool.assert %ended";
    let computing = [FROM_SOURCE, FROM_PROGRAM].concat();
    let case = Case::llzk(&square(DOWN, code)).with("in.json", &format!("[{FEWER_CALLS}]")).works();
    let case = case.with("in.json", "[10001]").fails(&computing, "calls nest more than 10000 deep");
    // A program keeps the scale that it was built with.
    let case = case.scaled().passes(&computing).passes(&BUILDING[..1]);
    Case { scale: "", ..case }.passes(FROM_PROGRAM);
}

#[test]
fn steps_of_a_witness() {
    // A power with an exponent of 254 bits counts as 1,524 steps.
    let function =
        "function spin(n) { var s = 1; for (var i = 0; i < n; i++) s = s ** (-1 - i); return s; }";
    let case = circom_square(function, "signal t <-- spin(x);").passes(&BUILDING[..1]);
    let case = case.with("in.json", "[250000]").passes(&FROM_PROGRAM[..1]);
    let case = case.with("in.json", "[270000]").fails(&FROM_PROGRAM[..1], "`--limit-scale` raises");
    case.scaled().passes(&FROM_PROGRAM[1..]);
}

#[test]
fn scalars_in_one_value() {
    let code = format!("%all = array.new : !array.type<{} x !F>", (1 << 30) + 1);
    Case::llzk(&square("", &code)).does_not_build("more than 1073741824");
}

#[test]
fn bits_of_the_prime() {
    let case = |prime: &str| {
        let text = square("", "").replace("!felt.type", "!felt.type<\"own\">");
        let field = format!("llzk.lang, llzk.fields = #felt.field<\"own\", {prime}>");
        let commands = [BUILDING, FROM_SOURCE, FROM_PROGRAM].concat();
        (
            Case::llzk(&text.replace("llzk.lang", &field)),
            commands.join(" && ").replace("$PRIME", prime),
        )
    };
    // The primes on each side of 2^256.
    let (below, commands) =
        case("115792089237316195423570985008687907853269984665640564039457584007913129639747");
    below.passes(&[&commands]);
    let (above, _) =
        case("115792089237316195423570985008687907853269984665640564039457584007913129640233");
    above.does_not_build("256 bits");
}

#[test]
fn bits_of_an_integer() {
    let case = |bits: u32| {
        let code = format!("%a = arith.constant 1 : i{bits} %b = arith.addi %a, %a : i{bits}");
        Case::llzk(&square("", &code))
    };
    case(64).works();
    case(65).passes(READING).does_not_build("64 bits");
}

#[test]
fn nesting_of_an_input_file() {
    let case = Case::llzk(&square("", "")).with("in.json", &nest("[", "3", "]", 100)).works();
    let commands = [FROM_SOURCE, FROM_PROGRAM, &["llzk audit m.llzk --inputs in.json"]].concat();
    case.with("in.json", &nest("[", "3", "]", 101)).fails(&commands, "nested more than 100 deep");
}

#[test]
fn nesting_of_regions() {
    // The module, the struct and the function are three more.
    let case = |depth: usize| {
        let branches = nest("scf.if %same {", "", "}", depth - 3);
        Case::llzk(&square("", &format!("%same = bool.cmp eq(%x, %x) : !F, !F {branches}")))
    };
    case(256).works();
    case(257).cannot_be_read("256");
}

#[test]
fn nesting_of_types() {
    // A pod and its record are a level each.
    let case = |depth: usize| {
        let ty = nest("!pod.type<[@a: ", "index", "]>", depth.div_ceil(2));
        Case::llzk(&square("", &format!("%pod = pod.new : {ty}")))
    };
    case(256).works();
    case(257).cannot_be_read("256");
}

#[test]
fn nesting_of_includes() {
    let case = |depth: usize| {
        let include = |file: usize| format!("include.from \"{file}.llzk\" as @next");
        let call = format!("function.call {}@last() : () -> ()", "@next::".repeat(depth));
        (1..=depth).fold(Case::llzk(&square(&include(1), &call)), |case, file| {
            let last = "function.def @last() { function.return }".into();
            let item = if file < depth { include(file + 1) } else { last };
            case.with(
                &format!("{file}.llzk"),
                &format!("module attributes {{llzk.lang}} {{ {item} }}"),
            )
        })
    };
    case(256).works();
    case(257).cannot_be_read("includes may nest 256 deep");
}

#[test]
fn operators_in_an_affine_expression() {
    let case = |operators: usize| {
        let map = format!("affine_map<(d0) -> (d0{})>", " + d0".repeat(operators));
        let code = format!("%i = arith.constant 1 : index %j = poly.applymap (%i) {map}");
        Case::llzk(&square("", &code))
    };
    case(256).works();
    case(257).cannot_be_read("256");
}

#[test]
fn blocks_in_a_region() {
    let case = |blocks: usize| {
        let jumps: String =
            (1..blocks).map(|next| format!("cf.br ^b{next}\n^b{next}:\n")).collect();
        Case::llzk(&square(&format!("function.def @jumps() {{ {jumps} function.return }}"), ""))
    };
    case(20_000).works();
    case(20_001).cannot_be_read("20000");
}

#[test]
fn digits_in_a_number() {
    let case =
        |digits| Case::llzk(&square("", &format!("%n = felt.const {} : !F", "7".repeat(digits))));
    case(2000).works();
    case(2001).cannot_be_read("2000");
}

#[test]
fn nesting_in_circom() {
    for (open, inside, close) in [("(", "x", " * 1)"), ("-", "x", ""), ("same(", "x", ")")] {
        let case = |depth| {
            let code = format!("signal t <== {};", nest(&format!("{open} "), inside, close, depth));
            circom_square("function same(v) { return v; }", &code)
        };
        case(990).translated().works();
        case(1001).cannot_be_read("nest");
    }
    let case = |depth| circom_square("", &nest("{", "assert(x != 0);", "}", depth));
    case(990).translated().works();
    case(1001).cannot_be_read("nest");
}

#[test]
fn nested_calls_in_circom() {
    let case = |wrapping: usize, calls: usize| {
        let step = nest("1 + (", "down(n - 1)", ")", wrapping);
        let function = format!("function down(n) {{ if (n == 0) return 0; return {step}; }}");
        circom_square(&function, &format!("assert(down({calls}) == {});", calls * wrapping))
    };
    case(1, 9_000).translated().works();
    case(1, 15_000).cannot_be_read("the calls nest too deeply");
    case(480, 100).translated().works();
    case(480, 250).cannot_be_read("the calls nest too deeply");
}

#[test]
fn elements_of_a_circom_array() {
    circom_square("", "var all[125000001];").cannot_be_read("125000000");
}
