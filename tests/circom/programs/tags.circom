// Tags are inherited and carry values, on which an instance may depend.
// INPUT: {"a": 5, "b": 2}
// PUBLIC: 0 103 4 5
// REFUSED INPUT: {"a": 8, "b": 2}
pragma circom 2.2.0;

template Bits(n) {
    signal input in;
    signal output {binary} bits[n];
    signal output {maxbit} out;
    var sum = 0;
    for (var i = 0; i < n; i++) {
        bits[i] <-- (in >> i) & 1;
        bits[i] * (bits[i] - 1) === 0;
        sum += bits[i] * 2 ** i;
    }
    sum === in;
    out.maxbit = n;
    out <== in;
}

template Add() {
    signal input {maxbit} in[2];
    signal input offset;
    signal output {maxbit} out;
    signal output width <== in.maxbit + offset;
    (_, out) <== Bits(in.maxbit + 1)(in[0] + in[1]);
}

template Not() {
    signal input {binary} in;
    signal output {binary} out <== 1 - in;
}

template Main() {
    signal input a, b;
    signal bits[3], x, y, z;
    (bits, x) <== Bits(3)(a);
    (_, y) <== Bits(3)(b);
    signal output flipped <== Not()(Not()(bits[1]));

    component narrow = Add();
    narrow.offset <-- 100;
    narrow.in[0] <== x;
    narrow.in[1] <== y;
    signal output widths[3];
    (z, widths[1]) <== Add()([narrow.out, narrow.out], 0);
    widths[0] <== narrow.width;
    signal {maxbit} copy <== z;
    widths[2] <== copy.maxbit;
}

component main = Main();
