pragma circom 2.1.0;

// The source of `stored-1.wgen`. It uses every part of a witness program that Circom can reach.

function gcd(a, b) {
    while (b != 0) {
        var rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

function factorial(n) {
    return n == 0 ? 1 : n * factorial(n - 1);
}

template Bits(n) {
    signal input in;
    signal output out[n];
    var sum = 0;
    for (var i = 0; i < n; i++) {
        out[i] <-- (in >> i) & 1;
        out[i] * (out[i] - 1) === 0;
        sum += out[i] * 2 ** i;
    }
    sum === in;
}

template Mix() {
    signal input in[8];
    signal output out[8];
    signal middle[64];
    for (var i = 0; i < 64; i++) {
        var a = i < 8 ? in[i] : middle[i - 8], b = in[(3 * i + 1) % 8];
        middle[i] <== a + b - 2 * a * b;
    }
    for (var i = 0; i < 8; i++) out[i] <== middle[56 + i] * middle[i];
}

template Stored() {
    signal input x, y;
    signal output packed, combined, quotient, divisor, product, picked, remembered;
    signal bits[8] <== Bits(8)(x);
    signal mixed[8] <== Mix()(Mix()(bits));
    var sum = 0;
    for (var i = 0; i < 8; i++) sum += (mixed[i] + bits[i]) * 3 ** i;
    packed <== sum;
    combined <== (x / 3 + y / 5) * (x * 15);

    quotient <-- x / y;
    quotient * y === x;
    divisor <-- gcd(x, y);
    product <-- factorial(y);
    picked <-- x > y ? bits[y] : x \ y;

    var memory[70000];
    memory[x] = y;
    remembered <-- memory[18 * y];
    log("divisor", divisor);
}

component main = Stored();
