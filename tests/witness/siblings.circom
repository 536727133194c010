// Siblings that run together each fill their own wires, also where some of them have none.
// RUN: llzk build %s -o . && echo '{"in": [1, 2, 3, 4, 5, 6, 7, 8]}' > in.json
// RUN: for threads in 1 2; do \
// RUN:   RAYON_NUM_THREADS=$threads llzk witness siblings.wgen --inputs in.json -o w.wtns && \
// RUN:   llzk check siblings.r1cs w.wtns || exit 1; \
// RUN: done
pragma circom 2.1.0;

template Powers(n) {
    signal input in;
    signal x[n];
    x[0] <== in * in;
    for (var i = 1; i < n; i++) x[i] <== x[i - 1] * in;
}

template Screen(n) {
    signal input in;
    var x = in;
    for (var i = 0; i < n; i++) x = x * in + i;
    assert(x != 0);
}

template Pair() {
    signal input in;
    component screen = Screen(600);
    component powers = Powers(600);
    powers.in <== in;
    screen.in <== in;
}

template Main() {
    signal input in[8];
    for (var i = 0; i < 8; i++) Pair()(in[i]);
}

component main = Main();
