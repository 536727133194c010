// A three-way exclusive or takes one row, but only where the constraints prove that it gets bits.
// RUN: llzk build %s -o %t | FileCheck %s --check-prefix=PROVED
// RUN: echo '{"in": [1, 1, 1]}' > %t.json && llzk witness %t/bits.wgen --inputs %t.json -o %t.wtns | FileCheck %s
// RUN: llzk check %t/bits.r1cs %t.wtns
// RUN: sed 's/Main(3)/Main(2)/' %s > %t.circom && llzk build %t.circom -o %t | FileCheck %s --check-prefix=UNPROVED
// RUN: llzk profile %s -o %t.svg | FileCheck %s --check-prefix=PROFILE
// RUN: FileCheck %s --check-prefix=SVG < %t.svg

// PROVED: 4 constraints
// CHECK: "out": "1"
// Two checks, and both rows of the gate:
// UNPROVED: 4 constraints, 6 wires

// PROFILE:      own with children copies component
// PROFILE-NEXT: 3 75.0% 4 1 Main
// PROFILE-NEXT: 1 25.0% 1 1 Parity
// SVG: <title>Parity{{.*}} (1 constraints, 25.00%)</title>

pragma circom 2.1.0;

template Parity() {
    signal input a, b, c;
    signal output out;
    signal both <== b * c;
    out <== a * (1 - 2 * b - 2 * c + 4 * both) + b + c - 2 * both;
}

template Main(checked) {
    signal input in[3];
    signal output out;
    for (var i = 0; i < checked; i++) in[i] * (in[i] - 1) === 0;
    out <== Parity()(in[0], in[1], in[2]);
}

component main = Main(3);
