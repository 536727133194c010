// Witness code on big integers, as elliptic-curve circuits have it: a chain of inverses modulo a
// 256-bit prime. Each is found by exponentiation with zk-email's long division, and checked by one product.
pragma circom 2.1.6;

include "@zk-email/circuits/lib/fp.circom";

function product_mod(n, k, a, b, p) {
    var wide[100];
    for (var i = 0; i < k; i++) {
        for (var j = 0; j < k; j++) wide[i + j] += a[i] * b[j];
    }
    for (var i = 0; i < 2 * k - 1; i++) {
        wide[i + 1] += wide[i] \ (1 << n);
        wide[i] = wide[i] % (1 << n);
    }
    var division[2][100] = long_div(n, k, k, wide, p);
    return division[1];
}

// The lowest limb of `p` must be at least 2.
function inverse_mod(n, k, a, p) {
    var power[100];
    power[0] = 1;
    for (var i = n * k - 1; i >= 0; i--) {
        power = product_mod(n, k, power, power, p);
        var limb = i < n ? p[0] - 2 : p[i \ n];
        if ((limb >> (i % n)) & 1 == 1) power = product_mod(n, k, power, a, p);
    }
    return power;
}

template Inverse(n, k) {
    signal input in[k], p[k];
    signal output out[k];
    var inverse[100] = inverse_mod(n, k, in, p);
    for (var i = 0; i < k; i++) {
        out[i] <-- inverse[i];
        _ <== Num2Bits(n)(out[i]);
    }
    signal one[k] <== FpMul(n, k)(in, out, p);
    for (var i = 0; i < k; i++) one[i] === (i == 0);
}

template Chain(length, n, k) {
    signal input start[k], p[k];
    signal value[length + 1][k];
    value[0] <== start;
    for (var i = 0; i < length; i++) value[i + 1] <== Inverse(n, k)(value[i], p);
    signal output out[k] <== value[length];
}

component main {public [p]} = Chain(101, 64, 4);
