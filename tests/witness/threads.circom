// The number of threads changes no byte, where they are used: in parallel calls and in a batch.
// RUN: llzk build %s -o .
// RUN: for n in $(seq 40); do echo "[$n, $((n + 1)), $((n + 2)), $((n + 3))]"; done > batch.jsonl
// RUN: echo '[1, 2, 3, 4]' > good.json && echo '[1, 20, 3, 21]' > bad.json
// RUN: for threads in 1 2 7; do \
// RUN:   export RAYON_NUM_THREADS=$threads && mkdir $threads && cd $threads && \
// RUN:   llzk witness ../threads.wgen --inputs ../good.json -o one.wtns > one.out && \
// RUN:   not llzk witness ../threads.wgen --inputs ../bad.json --show-values 2> bad.err && \
// RUN:   not llzk witness ../threads.wgen --batch ../batch.jsonl -o . --show-values > batch.out 2>&1 && \
// RUN:   cd .. && diff -r 1 $threads || exit 1; \
// RUN: done
// RUN: llzk check threads.r1cs 7/one.wtns && cmp 7/one.wtns 7/1.wtns

// Of two children that fail, the first is reported.
// RUN: FileCheck %s --check-prefix=FIRST < 7/bad.err
// FIRST: error: in `main.chains[1]`

// RUN: FileCheck %s < 7/batch.out
// CHECK:      {"line":16,
// CHECK-NEXT: batch.jsonl:17:1: error: in `main.chains[3]`
// CHECK:      batch.jsonl:21:1: error: in `main.chains[0]`
// CHECK-NEXT: note: `main.chains[0]` is this `Chain()`
// CHECK-NEXT: {"line":22,
// CHECK:      error: 5 of 40 inputs have no witness

pragma circom 2.2.0;

// Long enough to be given a thread of its own.
template Chain() {
    signal input x;
    signal links[25001];
    links[0] <== x;
    for (var i = 0; i < 25000; i++) links[i + 1] <== links[i] * links[i] + 1;
    signal output y <== links[25000];
    assert(x != 20 && x != 21);
}

template Main() {
    signal input x[4];
    signal output y[4];
    component chains[4];
    for (var i = 0; i < 4; i++) {
        chains[i] = Chain();
        chains[i].x <== x[i];
        y[i] <== chains[i].y;
    }
}

component main = Main();
