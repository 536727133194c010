// Witness code in a template that branches and indexes on signals.
// INPUT: {"i": 0, "xs": [10, 0, 30]}
// PUBLIC: 10 0 10 10 60 3 1 0 0 22 0 0
// INPUT: {"i": 2, "xs": [0, 20, 7]}
// PUBLIC: 0 1 2 7 0 60 0 0 1 20 0 8
// REFUSED INPUT: {"i": 1, "xs": [13, 1, 1]}
pragma circom 2.2.0;

template Double() {
    signal input in;
    signal output out <== 2 * in;
}

template Main() {
    signal input i, xs[3];
    signal output quotients[3], chosen, viaChild, hinted, oneHot[3], steps, unset, product;

    var k;
    if (i == 0) {
        quotients[0] <-- 100 \ xs[0];
        if (xs[1] == 0) quotients[1] <-- 0;
        else quotients[1] <-- 100 \ xs[1];
        quotients[2] <-- 100 % xs[2];
    } else if (i == 1) {
        assert(xs[0] != 13);
        quotients <-- [1, 1, 1];
    } else {
        var counts[3];
        for (k = 0; k < 3; k++) counts[k] = k;
        quotients <-- counts;
    }
    chosen <-- xs[i];

    component doubles[3];
    for (k = 0; k < 3; k++) {
        doubles[k] = Double();
        doubles[k].in <== xs[k];
    }
    viaChild <-- doubles[2 - i].out;

    component free = Double();
    if (xs[0] > 5) free.in <-- 1; else free.in <-- xs[1];
    hinted <== free.out + free.in;

    var flags[3];
    flags[i] = 1;
    oneHot <-- flags;
    signal scattered[3];
    scattered[i] <-- 4;

    var (n, count) = (xs[2], 0);
    while (n != 1) {
        n = n % 2 == 0 ? n \ 2 : 3 * n + 1;
        count++;
    }
    steps <-- count + scattered[i];
    if (i == 7) unset <-- 1;

    // These are the names of a struct's functions in LLZK.
    signal compute <== i * i;
    signal constrain <== compute * i;
    product <== constrain;
}

component main = Main();
