// RUN: llzk-translate --circom-to-llzk %s -o circuit.llzk
// RUN: llzk-opt -llzk-to-smt circuit.llzk 2> warnings | llzk-translate --smt-to-smtlib > script
// RUN: FileCheck %s < script && FileCheck --check-prefix=LOOP %s < warnings
// Each squaring would double the text, if long terms had no names.
// RUN: test $(wc -c < script) -lt 100000

// CHECK:      (declare-fun in.0 () Int)
// CHECK:      (declare-fun bits.1.out_c () Int)
// CHECK:      (assert (or (= bits.1.out_c 0) (= (- bits.1.out_c 1) 0)))
// CHECK:      (assert (= bits.1.out_w (mod bits.1.in_w 2)))
// CHECK:      (define-fun __term
// CHECK:      (assert (not (and (= out_c out_w) (= halvings_c halvings_w))))
// CHECK-NEXT: (check-sat)
// LOOP: warning: this witness code is not unrolled, so the `_w` symbols that depend on it can have any value
pragma circom 2.1.6;

function length(x) {
  var count = 0;
  while (x > 0) { x = x >> 1; count++; }
  return count;
}

template Low() {
  signal input in;
  signal output out <-- in & 1;
  out * (out - 1) === 0;
}

template Main() {
  signal input in[2];
  signal output out, halvings;
  component bits[2];
  for (var i = 0; i < 2; i++) { bits[i] = Low(); bits[i].in <== in[i]; }
  var power = in[0];
  for (var i = 0; i < 60; i++) power = power * power + bits[1].out;
  out <-- power;
  halvings <-- length(in[1]);
}

component main = Main();
