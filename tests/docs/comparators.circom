// The gadgets that the manual's examples take from circomlib.
template Num2Bits(n) {
    signal input in;
    signal output out[n];
    var sum = 0;
    for (var i = 0; i < n; i++) {
        out[i] <-- (in >> i) & 1;
        out[i] * out[i] === out[i];
        sum += out[i] * 2 ** i;
    }
    sum === in;
}

template LessThan(n) {
    signal input in[2];
    signal bits[n + 1] <== Num2Bits(n + 1)(in[0] - in[1] + 2 ** n);
    signal output out <== 1 - bits[n];
}
