// `llzk-circom` takes circom's flags, before or after the file, and writes circom's file names.
// RUN: llzk-circom --r1cs %s --sym --json --wasm -c --no_asm --O2round 3 -p bn128 --output out | FileCheck %s
// RUN: ls out/circom.r1cs out/circom.sym out/circom_js/circom.wasm out/circom_cpp/Makefile
// RUN: not ls out/circom.wgen
// CHECK:      note: --no_asm has no effect
// CHECK-NEXT: 1 constraint, 4 wires

// RUN: FileCheck %s --check-prefix=JSON < out/circom_constraints.json
// JSON:      "constraints": [
// JSON-NEXT: [{{.*}}"2":"1"{{.*}}"1":"1"}]
// JSON-NEXT: ]

// The generator finds its program by its own name.
// RUN: cp out/circom_cpp/generator.bin out/circom_cpp/circom && chmod +x out/circom_cpp/circom
// RUN: echo '{"a": 3, "b": 4}' > in.json && out/circom_cpp/circom in.json w.wtns | FileCheck %s --check-prefix=LOG
// RUN: llzk check out/circom.r1cs w.wtns
// LOG: sum 7

// The default is --O1, and a run leaves the files of another.
// RUN: llzk-circom %s --r1cs -o out | FileCheck %s --check-prefix=DEFAULT
// RUN: ls out/circom.sym out/circom_js/circom.wasm
// DEFAULT: 2 constraints, 5 wires

// `llzk build` removes a module of ours that would no longer fit, and no other.
// RUN: llzk build %s -o out && not ls out/circom_js/circom.wasm
// RUN: echo other > out/circom_js/circom.wasm && llzk build %s -o out && ls out/circom_js/circom.wasm

// RUN: ln -s "$(command -v llzk-circom)" circom && test "$(./circom --version)" = 'circom compiler 2.2.3'
// RUN: llzk-circom --version | FileCheck %s --check-prefix=OWN
// OWN: llzk-circom

// RUN: sed 's/circom 2.2.3;/circom 2.2.4;/' %s > later.circom && not llzk-circom later.circom 2>&1 | FileCheck %s --check-prefix=LATER
// LATER: error: the file needs Circom 2.2.4
pragma circom 2.2.3;

template Main() {
    signal input a, b;
    signal sum <== a + b;
    signal output out <== sum * a;
    log("sum", sum);
}

component main = Main();
