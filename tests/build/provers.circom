// Groth16 is given few rows and PLONK few gates, and each is told the size of its setup.
// RUN: llzk build %s | FileCheck %s --check-prefix=GROTH16
// RUN: llzk build %s --for plonk | FileCheck %s --check-prefix=PLONK
// RUN: llzk certify %s provers.r1cs --for plonk
// RUN: echo '{"in": [1, 2, 3, 4]}' > in.json && llzk witness provers.wgen --inputs in.json -o w.wtns
// RUN: llzk check provers.r1cs w.wtns

// GROTH16:      4 constraints
// GROTH16-NEXT: Groth16 needs a setup of 2^3; 2 constraints too many for 2^2
// The output's gate, three for the sum, and one for each product.
// PLONK:        5 constraints
// PLONK-NEXT:   PLONK needs a setup of 2^3 for 8 gates{{$}}

pragma circom 2.1.0;

template Main() {
    signal input in[4];
    signal sum <== in[0] + in[1] + in[2] + in[3], power[5];
    power[0] <== sum;
    for (var i = 0; i < 4; i++) power[i + 1] <== power[i] * sum;
    signal output out <== power[4];
}

component main = Main();
