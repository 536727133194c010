// Scalar and array parameters, recursion, mixed and partly filled component arrays, `parallel`,
// declarations under known conditions, includes, and the order of public signals.
// INPUT: {"secret": 3, "xs": [1, 2, 3, 4, 5], "last": 7}
// PUBLIC: 15 6 24 69 153 318 2401 7 1 2 3 4 5
// SYM: main.prefix[2].in[1] main.tree.parts[1].parts[0].out main.sparse[1][2].in[0] main.xs[4]
pragma circom 2.2.0;

include "lib/sum.circom";
include "./lib/../lib/sum.circom";

template parallel Weighted(n, weights) {
    signal input in[n];
    signal output out;
    var total = 0;
    for (var i = 0; i < n; i++) total += in[i] * weights[i];
    out <== total;
}

template Main(n, wide) {
    signal input last;
    signal input secret;
    signal input xs[n];
    signal output sum, prefixes[n];

    component tree = Sum(n);
    tree.in <== xs;
    tree.out ==> sum;

    component prefix[n];
    for (var i = 0; i < n; i++) {
        prefix[i] = parallel Weighted(i + 1, [2, 3, 5, 7, 11]);
        for (var j = 0; j <= i; j++) prefix[i].in[j] <== xs[j];
        prefixes[i] <== prefix[i].out * secret;
    }

    component sparse[2][3];
    for (var i = 0; i < 3; i += 2) {
        sparse[1][i] = Sum(1);
        sparse[1][i].in[0] <== last * last;
    }
    if (wide) {
        signal output extra <== sparse[1][2].in[0] * sparse[1][0].out;
    } else {
        signal input extra;
    }
}

component main {public [xs, last]} = Main(5, 1);
