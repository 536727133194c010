// A comparison needs a bound on each operand, from anywhere in the circuit.
// RUN: llzk build %s -l %S/Inputs/library 2>&1 | FileCheck %s --implicit-check-not=warning:
pragma circom 2.2.0;
include "gadgets.circom";

template Adult() {
  signal input age;
  // CHECK: :[[@LINE+1]]:{{[0-9]+}}: warning: an operand of this comparison comes from `ages[1]`, {{.*}} [unbounded-comparison]
  signal old <== Above(8)(age, 17);
  // CHECK-NEXT: gadgets.circom:17:{{[0-9]+}}: note: the comparison is here
  signal output tag <== Mix()(age, old);
}

template Main() {
  signal input ages[3], limit, wide, inline, least, signed, seed;
  signal output tags[3];
  // One use of a template is bounded before it, one not at all, and one after it.
  _ <== Bits(8)(ages[0]);
  for (var i = 0; i < 3; i++) tags[i] <== Adult()(ages[i]);
  _ <== Bits(8)(ages[2]);

  // CHECK: :[[@LINE+1]]:{{[0-9]+}}: warning: an operand of this comparison comes from `limit`
  signal output under <== Below(8)(ages[0] + ages[2], limit + 1);
  // CHECK: :[[@LINE+1]]:{{[0-9]+}}: warning: an operand of this comparison comes from `seed`
  signal output lucky <== Below(8)(Mix()(seed, 1), 9);

  // An operand that is wider than the comparison may leave no witness, but cannot wrap.
  _ <== Bits(64)(wide);
  signal output narrow <== Below(8)(wide, 100);

  signal digits[5];
  for (var i = 0; i < 5; i++) {
    digits[i] <-- ((inline + 16 - 9) >> i) & 1;
    digits[i] * (digits[i] - 1) === 0;
  }
  // CHECK: :[[@LINE+1]]:{{[0-9]+}}: warning: an operand of this comparison comes from `inline`
  digits[0] + 2 * digits[1] + 4 * digits[2] + 8 * digits[3] + 16 * digits[4] === inline + 16 - 9;
  signal output small <== 1 - digits[4];

  // To demand this answer is to bound the operand.
  signal enough <== Above(8)(least, 5);
  enough === 1;

  signal offset[9] <== Bits(9)(signed + 256);
  signal output positive <== offset[8];
}

component main = Main();
