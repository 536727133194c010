// An assertion on signals stops only an honest prover.
// RUN: llzk build %s -l %S/Inputs/library 2>&1 | FileCheck %s --implicit-check-not=warning:
pragma circom 2.2.0;
include "gadgets.circom";

template Gate() {
  signal input open, x;
  assert(open == 0 || open == 1);
  signal output y <== open * x;
}

template Main(n) {
  assert(n > 0);
  signal input age, balance, amount, a, b, bit;
  _ <== Bits(8)(age);
  assert(age >= 0 && age < 256);
  // CHECK: :[[@LINE+1]]:{{[0-9]+}}: warning: the constraints are not seen to imply {{.*}} [unenforced-assert]
  assert(age >= 18);

  _ <== Bits(64)(balance);
  _ <== Bits(64)(amount);
  // CHECK: :[[@LINE+1]]:{{[0-9]+}}: warning: the constraints are not seen to imply
  assert(amount <= balance);

  assert(age < balance);
  signal less <== Below(64)(age, balance);
  less === 1;
  assert(a * a == b);
  a * a === b;

  signal input index;
  assert(index < 2);
  signal first <== Null()(index), second <== Null()(index - 1);
  first + second === 1;

  bit * (bit - 1) === 0;
  signal output y <== Gate()(bit, a);
}

component main = Main(3);
