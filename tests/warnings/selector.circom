// Selectors are known by their structure, and must be bits.
// RUN: llzk build %s -l %S/Inputs/library 2>&1 | FileCheck %s --implicit-check-not=warning:
pragma circom 2.2.0;
include "gadgets.circom";

template Main() {
  signal input a, b, c, d, s[6], bit, late, small;
  signal output o[12];
  // CHECK: :[[@LINE+1]]:{{[0-9]+}}: warning: a selector comes from `s[0]`, {{.*}} [non-bit-selector]
  o[0] <== Choose()(s[0], a, b);
  // CHECK: :[[@LINE+1]]:{{[0-9]+}}: warning: a selector comes from `s[1]`
  (o[1], o[2]) <== Swap()(s[1], a, b);

  signal input t, u;
  signal first <== t * a;
  // CHECK: :[[@LINE+1]]:{{[0-9]+}}: warning: a selector comes from `t`
  o[3] <== first + (1 - t) * b;

  _ <== Bits(2)(small);
  // CHECK: :[[@LINE+1]]:{{[0-9]+}}: warning: a selector comes from `small`
  o[4] <== small * (a - b) + b;

  signal hint <-- a > b;
  // CHECK: :[[@LINE+2]]:{{[0-9]+}}: warning: a selector comes from `hint`
  // CHECK-NEXT: :[[@LINE-2]]:{{[0-9]+}}: note: the prover chooses `hint` here
  o[5] <== b + (a - b) * hint;

  bit * (bit - 1) === 0;
  o[6] <== Choose()(bit, a, b);
  signal null <== Null()(c);
  o[7] <== Choose()(1 - bit * null, a, b);
  o[8] <== Choose()(late, a, b);
  _ <== Bits(1)(late);

  // These select nothing.
  o[9] <== u * (a - b) + c;
  o[10] <== u * (a + b) + b;
  o[11] <== s[2] * s[3] + s[4] + s[5] + d;
}

component main = Main();
