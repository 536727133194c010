pragma circom 2.1.6;

function gcd(a, b) {
    while (b != 0) {
        var r = a % b;
        a = b;
        b = r;
    }
    return a;
}

template Rounds(n) {
    signal input a, b;
    signal output out;
    signal x[n + 1], square[n];
    x[0] <== a;
    for (var i = 0; i < n; i++) {
        square[i] <== (x[i] + b) * (x[i] - i);
        x[i + 1] <== square[i] * (x[i] * 3 ** 150 + square[i] * 5 ** 100 + b * 7 ** 80);
    }
    out <== x[n];
}

template Parity(n) {
    signal input in[n];
    signal output out;
    signal x[n];
    x[0] <== in[0];
    for (var i = 1; i < n; i++) x[i] <== x[i - 1] + in[i] - 2 * x[i - 1] * in[i];
    out <== x[n - 1];
}

// Has every instruction that lanes have a version of, and some that they do not. `b` must not be 13.
template Mixed() {
    signal input a, b;
    signal output out[16];
    signal hash <== Rounds(300)(a, b);
    signal inverse[2] <-- [a != 0 ? 1 / a : 0, 1 / (b - 13)];
    inverse[1] * (b - 13) === 1;
    signal bits[40];
    for (var i = 0; i < 40; i++) bits[i] <-- (hash >> (6 * i)) & 1;
    var low = a & 0xffff, high = (hash >> 100) & 0xffff;
    out <-- [
        hash, inverse[0], a < b, a >= b, a == b, hash \ 2 ** 70, hash % 2 ** 130,
        low - high, low * high, (low ^ high) >> 3, low - high < 0, a > 5 ? low : high,
        gcd(low, high), hash % 1000, bits[0] * hash, bits[1] + 2 * bits[2]
    ];
    signal ofBits <== Parity(40)(bits);
    signal either[40];
    for (var i = 0; i < 40; i++) either[i] <== bits[i] * a;
    signal ofEither <== Parity(40)(either);
}

template Siblings(n) {
    signal input a[n], b[n];
    signal output out[n][16];
    for (var i = 0; i < n; i++) out[i] <== Mixed()(a[i], b[i]);
}
