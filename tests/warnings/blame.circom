// Blame passes through libraries and thin wrappers, and stops at the author's own logic.
// RUN: llzk build %s -l %S/Inputs/library 2>&1 | FileCheck %s --implicit-check-not=warning:
// A copy of the library among the author's files is still made of gadgets.
// RUN: cp %s %S/Inputs/library/gadgets.circom .
// RUN: llzk build blame.circom 2>&1 | FileCheck %s --implicit-check-not=warning:
// Each level gives the same warnings.
// RUN: llzk build blame.circom -O0 2> none && llzk build blame.circom -O2 2> all && cmp none all
// LLZK has the same structure, and only other lines.
// RUN: llzk-translate --circom-to-llzk blame.circom | llzk build - 2>&1 | FileCheck %s --check-prefix=LLZK
// LLZK-DAG: warning: a selector comes from `sides[0]`
// LLZK-DAG: warning: an operand of this comparison comes from `x`
pragma circom 2.2.0;
include "gadgets.circom";

template AtMost(n) {
  signal input a, b;
  signal output yes <== Below(n)(a, b + 1);
}

template Path(depth) {
  signal input leaf, sides[depth], siblings[depth];
  signal nodes[depth + 1], left[depth], right[depth];
  nodes[0] <== leaf;
  for (var i = 0; i < depth; i++) {
    // CHECK: blame.circom:[[@LINE+1]]:{{[0-9]+}}: warning: a selector comes from `sides[0]`
    (left[i], right[i]) <== Swap()(sides[i], nodes[i], siblings[i]);
    nodes[i + 1] <== Mix()(left[i], right[i]);
  }
  signal output root <== nodes[depth];
}

template Main() {
  signal input x, y, sides[4], siblings[4];
  signal output root <== Path(4)(x, sides, siblings);
  // CHECK: blame.circom:[[@LINE+1]]:{{[0-9]+}}: warning: an operand of this comparison comes from `x`
  signal output small <== AtMost(8)(x, 3);

  // One cause is reported a few times at most.
  signal output o[5];
  // CHECK: blame.circom:[[@LINE+1]]:{{[0-9]+}}: warning: a selector comes from `y`
  o[0] <== y * (x - 1) + 1;
  // CHECK: blame.circom:[[@LINE+1]]:{{[0-9]+}}: warning: a selector comes from `y`
  o[1] <== y * (x - 2) + 2;
  // CHECK: blame.circom:[[@LINE+1]]:{{[0-9]+}}: warning: a selector comes from `y`
  o[2] <== y * (x - 3) + 3;
  // CHECK-NEXT: note: further lines with the same cause, which are not listed: 2
  o[3] <== y * (x - 4) + 4;
  o[4] <== y * (x - 5) + 5;
}

component main = Main();
