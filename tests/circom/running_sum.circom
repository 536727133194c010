// Substituting every partial sum would give n^2/2 terms, so a few rows stay.
// RUN: llzk build %s -o %t | FileCheck %s
// CHECK: 2,00{{[1-4]}} constraints

template Weigh(n) {
    signal input in[n];
    signal output out[n];
    signal sums[n];
    for (var i = 0; i < n; i++) {
        sums[i] <== (i == 0 ? 0 : sums[i - 1]) + in[i];
        out[i] <== sums[i] * in[i];
    }
}

component main = Weigh(2000);
