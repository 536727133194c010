pragma circom 2.2.0;

// A known bad index or zero divisor under a condition on a signal fails just the witnesses that
// reach it.
// CIRCOM REFUSES: it checks both sides of `if`, `&&` and `||`.
// INPUT: {"a": [4, 5], "k": 0}
// PUBLIC: 4 5 1 9
// REFUSED INPUT: {"a": [4, 5], "k": 1}
// REFUSED INPUT: {"a": [4, 5], "k": 2}
// REFUSED INPUT: {"a": [4, 5], "k": 3}
// REFUSED INPUT: {"a": [4, 5], "k": 4}
// REFUSED INPUT: {"a": [4, 5], "k": 5}
// REFUSED INPUT: {"a": [4, 5], "k": 6}
// REFUSED INPUT: {"a": [4, 5], "k": 7}
// REFUSED INPUT: {"a": [4, 5], "k": 8}
// REFUSED INPUT: {"a": [4, 5], "k": 9}

template Rows() {
    signal input in;
    signal output out[2] <== [in, in];
}

template Main() {
    signal input a[2], k;
    signal output copied[2], flags, sum;
    for (var i = 0; i < 3; i++) { if (i < 2 + (k == 1)) copied[i] <-- a[i % 2]; }
    flags <-- (k == 2 && a[2] == 0) + (k != 3 || 1 % 0 == 0);

    var pair[2] = [4, 5], nothing[0];
    if (k == 4) pair[2] = 1;
    if (k == 5) pair[0] = nothing[k];
    component rows[1];
    rows[0] = Rows();
    if (k == 6) rows[1].in <-- 1;
    rows[0].in <== k;
    if (k == 7) pair = rows[1].out;
    signal grid[2][2] <== [a, a];
    var chosen = k % 2;
    if (k == 8) pair[0] = grid[chosen][2];
    if (k == 9) pair[0] = grid[chosen][2];
    sum <-- pair[0] + pair[1];
}

component main = Main();
