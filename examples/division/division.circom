pragma circom 2.1.0;

// Integer division of 32-bit numbers, with a constraint missing on purpose: docs/audit.md finds it.

// Holds if `value` fits in `width` bits.
template Fits(width) {
    signal input value;
    signal bits[width];
    var total = 0;
    for (var i = 0; i < width; i++) {
        bits[i] <-- (value >> i) & 1;
        bits[i] * (bits[i] - 1) === 0;
        total += bits[i] * 2 ** i;
    }
    total === value;
}

// Splits `value` into `high * 256 + low`.
template DivideBy256() {
    signal input value;
    signal output high <-- value \ 256;
    signal output low <-- value % 256;

    value === high * 256 + low;
    Fits(8)(low);
}

component main = DivideBy256();
