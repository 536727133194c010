// Proves that a public number is a product, without showing its factors.
pragma circom 2.1.0;

// Requires 2 <= in < 2^32 + 2, so that no factor is 1 and no product wraps.
template Factor() {
    signal input in;
    signal bit[32];
    var sum = 2;
    for (var i = 0; i < 32; i++) {
        bit[i] <-- ((in - 2) >> i) & 1;
        bit[i] * (bit[i] - 1) === 0;
        sum += bit[i] * 2 ** i;
    }
    sum === in;
}

template Composite() {
    signal input a, b;
    Factor()(a);
    Factor()(b);
    signal output product <== a * b;
}

component main = Composite();
