// What is left to prove, and assuming it.
// RUN: cp %s m.circom && not llzk audit m.circom 2>&1 | FileCheck %s --implicit-check-not=--time-limit
// RUN: not llzk audit m.circom --json > said && FileCheck %s --check-prefix=JSON < said
// RUN: sed -n 's/.*"assume": "\(.*\)".*/--assume \1/p' said > all
// RUN: llzk audit m.circom $(cat all) | FileCheck %s --check-prefix=SAFE
// RUN: for line in 1 2 3; do not llzk audit m.circom $(sed ${line}d all) || exit 1; done
// RUN: not llzk audit m.circom --assume Main --assume m.circom:1 | FileCheck %s --check-prefix=IDLE
// IDLE: `--assume Main` names no condition of this circuit
// IDLE: `--assume m.circom:1` names no condition
pragma circom 2.2.0;

// Nobody can steer this to a chosen value.
template Scramble() {
  signal input x;
  signal t[9];
  t[0] <== x;
  for (var i = 0; i < 8; i++) t[i + 1] <== t[i] * t[i] + x + i + 2;
  signal output y <== t[8];
}

// CHECK: unknown: neither a proof nor a forgery was found
// CHECK: error: the circuit is proved safe only under 3 conditions
template Slope() {
  signal input x;
  // CHECK-DAG: m.circom:[[@LINE+2]]:{{.*}} `main.slope.q` is not proved to be determined
  // CHECK-DAG: that a divisor in `Slope` is not zero; {{.*}} `--assume m.circom:[[@LINE+1]]`
  signal output q <-- 7 * x / x;
  q * x === 7 * x;
}

// CHECK-DAG: that `Preimage` is safe; {{.*}} `--assume Preimage`
template Preimage(n) {
  signal input x;
  signal copy <-- x;
  signal ours <== Scramble()(x), theirs <== Scramble()(copy);
  ours === theirs;
}

template Main() {
  signal input x;
  signal y <== Scramble()(x);
  component slope = Slope();
  slope.x <== y;
  signal output q <== slope.q;
  Preimage(1)(x);
  // CHECK-DAG: that an assertion in `Main` holds, which a prover can skip {{.*}} `--assume m.circom:[[@LINE+1]]`
  assert(y != 5);
}

component main = Main();

// JSON:      "verdict": "unknown"
// JSON:      "kind": "divisor"
// JSON-NEXT: "template": "Slope"
// JSON:      "out_of_time": false

// SAFE: safe:
// SAFE-DAG: assuming that a divisor in `Slope` is not zero
// SAFE-DAG: assuming that an assertion in `Main` holds
// SAFE-DAG: assuming that `Preimage` is safe
