// A circuit that fits the limits only once its copies are gone says that it was not looked at.
// RUN: llzk-circom %s --inspect 2>&1 | FileCheck %s --implicit-check-not=warning:
pragma circom 2.2.0;

template Copies(depth) {
  signal input x;
  signal output y;
  if (depth == 0) y <== x;
  else y <== Copies(depth - 1)(Copies(depth - 1)(x));
}

// CHECK: :[[@LINE+1]]:{{[0-9]+}}: warning: the circuit is too large {{.*}} [too-large]
template Main() {
  signal input x;
  signal copy <== Copies(28)(x);
  signal output y <== copy * copy;
}

component main = Main();
