pragma circom 2.2.0;

// Including itself changes nothing.
include "sum.circom";

template Sum(n) {
    signal input in[n];
    signal output out;
    if (n == 1) {
        out <== in[0];
    } else {
        var half = n \ 2;
        component parts[2];
        parts[0] = Sum(half);
        parts[1] = Sum(n - half);
        for (var i = 0; i < n; i++) {
            if (i < half) parts[0].in[i] <== in[i];
            else parts[1].in[i - half] <== in[i];
        }
        out <== parts[0].out + parts[1].out;
    }
}
