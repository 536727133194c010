// What `<--` and unused signals leave open.
// RUN: llzk build %s -l %S/Inputs/library 2>&1 | FileCheck %s --implicit-check-not=warning:
pragma circom 2.2.0;
include "gadgets.circom";

template Halve() {
  signal input x;
  // CHECK: :[[@LINE+1]]:{{[0-9]+}}: warning: no constraint of its template mentions the output `half`, {{.*}} [unconstrained-signal]
  signal output half <-- x >> 1;
  signal output spare <-- x >> 2;
  signal output twice <== 2 * x;
}

template Main() {
  signal input a, b, year, born;
  // CHECK: :[[@LINE+1]]:{{[0-9]+}}: warning: no constraint mentions the input `idle`{{.*}}[unconstrained-signal]
  signal input idle;
  signal output o[8];

  // CHECK: :[[@LINE+1]]:{{[0-9]+}}: warning: no constraint ties `product` to {{.*}} [needless-hint]
  signal product <-- a * b;
  o[0] <== product * a + b;

  // A check of its range is no tie.
  // CHECK: :[[@LINE+1]]:{{[0-9]+}}: warning: no constraint ties `age`
  signal age <-- year - born;
  _ <== Bits(8)(age);
  o[1] <== year * born;

  signal stated <-- a * b;
  stated === a * b;
  signal third <-- a / 3;
  third * 3 === a;
  signal copy <-- year;
  signal same <== Null()(copy - year);
  same === 1;
  o[2] <== stated + third + copy;

  // CHECK: :[[@LINE+1]]:{{[0-9]+}}: warning: no constraint ties `enabled`
  signal enabled <-- 1;
  enabled * (a - b) === 0;
  signal five <-- 5;
  five === 5;
  five * a === born;

  component loose = Mix(), tied = Mix();
  // CHECK: :[[@LINE+1]]:{{[0-9]+}}: warning: no constraint ties the input `loose.a` {{.*}} [untied-input]
  loose.a <-- a >> 1;
  loose.b <== b;
  tied.a <-- a + 1;
  tied.a === a + 1;
  tied.b <== b;
  o[3] <== loose.mixed * tied.mixed;

  component halve = Halve();
  halve.x <== a;
  o[4] <== halve.half;

  // CHECK: :[[@LINE+1]]:{{[0-9]+}}: warning: the only output of `Null()` is in no constraint{{.*}} [ignored-output]
  component forgotten = Null();
  forgotten.x <== a;
  // CHECK: :[[@LINE+1]]:{{[0-9]+}}: warning: the only output of `Null()`
  signal copied <== Null()(b);
  _ <== Null()(year);
  component bit = Bits(1);
  bit.x <== b;
  signal dropped <== Null()(born);
  _ <== dropped;
  o[5] <== Null()(a + b);
  o[6] <== a;
  // CHECK: :[[@LINE+1]]:{{[0-9]+}}: warning: no constraint mentions the output `o[7]`
  o[7] <-- a ^ b;
}

component main = Main();
