// Equal products are stated once, however they are scaled, and constants reach into subcomponents.
// RUN: llzk build %s -o %t -O1 | FileCheck %s --check-prefix=O1
// RUN: llzk build %s -o %t | FileCheck %s --check-prefix=O2
// RUN: echo '[3, 5]' > %t.json && llzk witness %t/sharing.wgen --inputs %t.json -o %t.wtns | FileCheck %s
// RUN: llzk check %t/sharing.r1cs %t.wtns

// O1: 4 constraints
// O2: 1 constraint,
// CHECK: "out": "76"

pragma circom 2.1.0;

template Product() {
    signal input a, b;
    signal output out <== a * b;
}

template Main() {
    signal input x, y;
    signal plain <== Product()(x, y);
    signal scaled <== (2 * y) * (x + 1);
    signal constant <== Product()(x, 7);
    signal output out <== plain + scaled + constant;
}

component main = Main();
