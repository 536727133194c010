// Digits must stay below each other, and their sum below the prime.
// RUN: llzk build %s -l %S/Inputs/library 2>&1 | FileCheck %s --implicit-check-not=warning:
pragma circom 2.2.0;
include "gadgets.circom";

template Whole() {
  signal input x;
  signal output bits[254] <== Bits(254)(x);
}

template Times() {
  signal input a[3], b[3];
  signal output c[5];
  var sums[5];
  for (var i = 0; i < 3; i++) for (var j = 0; j < 3; j++) sums[i + j] += a[i] * b[j];
  c <-- sums;
  for (var x = 0; x < 5; x++) {
    var left, right, product;
    for (var i = 0; i < 5; i++) product += c[i] * x ** i;
    for (var i = 0; i < 3; i++) {
      left += a[i] * x ** i;
      right += b[i] * x ** i;
    }
    left * right === product;
  }
}

template Main() {
  // CHECK: :[[@LINE+1]]:{{[0-9]+}}: warning: nothing bounds `big[0]`, {{.*}} [unbounded-limb]
  signal input big[3];
  signal input limbs[3];
  for (var i = 0; i < 3; i++) _ <== Bits(64)(limbs[i]);
  signal output product[5] <== Times()(limbs, big);
  signal square[5] <== Times()(limbs, limbs);
  signal output cube[5] <== Times()([square[0], square[1], square[2]], limbs);

  signal input x[5], loose[4], bytes[4], many[32], high, c[4];
  signal output o[10];

  // CHECK: :[[@LINE+1]]:{{[0-9]+}}: warning: the digits of this split can add up {{.*}} [aliased-split]
  signal aliased[254] <== Whole()(x[0]);
  o[0] <== aliased[0];

  signal narrow[253] <== Bits(253)(x[1]);
  o[1] <== narrow[0];
  signal checked[254] <== Whole()(x[2]);
  Canonical()(checked);
  o[2] <== checked[0];
  signal cleared[254] <== Bits(254)(x[3]);
  cleared[253] === 0;
  o[3] <== cleared[0];

  // CHECK: :[[@LINE+1]]:{{[0-9]+}}: warning: a packed part comes from `loose[0]`, {{.*}} [ambiguous-packing]
  o[4] <== Join(4, 8)(loose);
  for (var i = 0; i < 4; i++) _ <== Bits(8)(bytes[i]);
  o[5] <== Join(4, 8)(bytes);
  // CHECK: :[[@LINE+1]]:{{[0-9]+}}: warning: a packed part comes from `bytes[0]`
  o[6] <== Join(4, 4)(bytes);
  for (var i = 0; i < 32; i++) _ <== Bits(8)(many[i]);
  // CHECK: :[[@LINE+1]]:{{[0-9]+}}: warning: a packed part comes from `many[31]`
  o[7] <== Join(32, 8)(many);

  signal quotient <-- x[4] \ 65536, rest <-- x[4] % 65536;
  _ <== Bits(16)(rest);
  // CHECK: :[[@LINE+1]]:{{[0-9]+}}: warning: a packed part comes from `quotient`
  x[4] === quotient * 65536 + rest;

  // A polynomial at several points, and plain arithmetic, pack nothing.
  signal at[4];
  for (var i = 0; i < 4; i++) at[i] <== c[0] + c[1] * i + c[2] * i ** 2 + c[3] * i ** 3;
  o[8] <== at[2] * at[3];
  o[9] <== c[0] + 4 * high;
}

component main = Main();
