// A `binary` or `maxbit` tag is blamed where it is first promised.
// RUN: llzk build %s -l %S/Inputs/library 2>&1 | FileCheck %s --implicit-check-not=warning:
pragma circom 2.2.0;
include "gadgets.circom";

template Claim() {
  signal input x;
  // CHECK: :[[@LINE+1]]:{{[0-9]+}}: warning: {{.*}} keep `bit` in the range that its tag promises [unproved-tag]
  signal output {binary} bit <== x;
}

template Prove() {
  signal input x;
  signal output {binary} bit <== x;
  bit * (bit - 1) === 0;
}

template Both() {
  signal input {binary} a, b;
  signal output {binary} both <== a * b;
}

template Add(bits) {
  signal input {binary} a, b;
  // CHECK: :[[@LINE+1]]:{{[0-9]+}}: warning: {{.*}} keep `narrow` in the range
  signal output {maxbit} narrow;
  signal output {maxbit} wide;
  narrow.maxbit = bits;
  wide.maxbit = bits + 1;
  narrow <== a + b;
  wide <== a + b;
}

template Main() {
  signal input x, y, z;
  signal output o[4];
  signal p <== Prove()(y), q <== Prove()(z);
  o[0] <== Both()(Claim()(x), p);
  o[1] <== Both()(p, q);
  (o[2], o[3]) <== Add(1)(p, q);
}

component main = Main();
