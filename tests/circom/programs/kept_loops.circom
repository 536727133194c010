// Long loops that no constraint needs, which read and assign signals.
// INPUT: {"x": 3, "on": 1}
// PUBLIC: 9 7154 15317 21451 4 5182 11353 18371304 15546
// INPUT: {"x": 10, "on": 0}
// PUBLIC: 100 4613 12961 14655 11 5430 0 65867040 54300
// REFUSED INPUT: {"x": 7, "on": 1}
pragma circom 2.2.0;

template Powers() { signal input in; signal output out[2] <== [in, in * in]; }

template Main() {
    signal input x, on;
    signal output marks[5], last, guarded, rows, product;
    component powers[2];
    for (var i = 0; i < 2; i++) { powers[i] = Powers(); powers[i].in <== x + i; }

    // The first and the last mark are constrained, and the loop must leave them alone.
    marks[0] <== x * x;
    var state[2] = [x, 1], i;
    for (i = 0; i < 3000; i++) {
        state[i % 2] = (state[0] * 5 + state[1] + powers[i % 2].out[i \ 2 % 2]) % 10007;
        if (i % 1000 == 999) marks[i \ 1000 + 1] <-- marks[i \ 1000] + state[0];
        if (i == 2500) last <-- state[1];
        assert(i < 2900 || x != 7);
    }
    marks[4] <== x + 1;

    var sum = 0;
    if (on) for (i = 0; i < 1000; i++) sum = (sum * 3 + x + i) % 65521;
    guarded <-- sum;

    // A short loop that runs often, inside one that has constraints.
    signal hashes[200], total[201];
    total[0] <== 0;
    for (i = 0; i < 200; i++) {
        var hash = x;
        for (var round = 0; round < 100; round++) hash = ((hash ^ (i + round)) * 33) & 0xffff;
        hashes[i] <-- hash;
        total[i + 1] <== total[i] + hashes[i] * x;
    }
    rows <== total[200];
    product <== last * x;
}

component main = Main();
