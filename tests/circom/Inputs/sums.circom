// Linear networks that elimination could fill in. Each has the input `in[n]` and the output `out[n]`,
// and defines every other signal by one constraint.
pragma circom 2.2.0;

template Squares(n) {
    signal input in[n];
    signal output out[n];
    for (var i = 0; i < n; i++) out[i] <== in[i] * in[i];
}

// With a base of 1 these are prefix sums, and with another the steps of Horner's rule.
template Prefixes(n, base) {
    signal input in[n];
    signal output out[n];
    for (var i = 0; i < n; i++) out[i] <== (i == 0 ? 0 : base * out[i - 1]) + in[i] + i;
}

template Running(n, base) {
    signal input in[n];
    signal output out[n] <== Squares(n)(Prefixes(n, base)(in));
}

// The fill-in is small in any one instance.
template Blocks(n, size) {
    signal input in[n];
    signal output out[n];
    component blocks[n / size];
    for (var b = 0; b < n / size; b++) {
        blocks[b] = Running(size, 1);
        for (var i = 0; i < size; i++) blocks[b].in[i] <== in[b * size + i];
        for (var i = 0; i < size; i++) out[b * size + i] <== blocks[b].out[i];
    }
}

template RunningProduct(n) {
    signal input in[n];
    signal output out[n];
    signal sums[n] <== Prefixes(n, 1)(in);
    for (var i = 0; i < n; i++) out[i] <== (i == 0 ? in[0] : out[i - 1]) * (sums[i] + 1);
}

// Too large to be copied into its parent, and uses its input many times.
template Power(n) {
    signal input in;
    signal output out;
    signal powers[n];
    for (var i = 0; i < n; i++) powers[i] <== (i == 0 ? in : powers[i - 1]) * in;
    out <== powers[n - 1];
}

template Step() {
    signal input sum, in;
    signal output next <== sum + in, out <== Power(20)(next);
}

template Chained(n) {
    signal input in[n];
    signal output out[n];
    signal sums[n + 1];
    sums[0] <== 0;
    for (var i = 0; i < n; i++) (sums[i + 1], out[i]) <== Step()(sums[i], in[i]);
}

// Each level adds one term to a sum that all below it use.
template Nested(n) {
    signal input in[n];
    signal output out[n];
    out[0] <== Power(20)(in[0]);
    if (n > 1) {
        component rest = Nested(n - 1);
        for (var i = 1; i < n; i++) rest.in[i - 1] <== in[i] + (i == 1 ? in[0] : 0);
        for (var i = 1; i < n; i++) out[i] <== rest.out[i - 1];
    }
}

template Butterfly(twiddle) {
    signal input a, b;
    signal output sum <== a + twiddle * b, difference <== a - twiddle * b;
}

template Transform(levels) {
    var n = 1 << levels;
    signal input in[n];
    signal output out[n];
    signal rows[levels + 1][n];
    rows[0] <== in;
    for (var level = 0; level < levels; level++) {
        for (var k = 0; k < n / 2; k++) {
            var span = 1 << level, i = k \ span * 2 * span + k % span;
            (rows[level + 1][i], rows[level + 1][i + span]) <==
                Butterfly(k % 7 + 2)(rows[level][i], rows[level][i + span]);
        }
    }
    out <== Squares(n)(rows[levels]);
}

// The sums are passed down, so each level fills in what the one below has filled in.
template Halving(n) {
    signal input in[n];
    signal output out[n];
    if (n == 1) {
        out <== Squares(1)(in);
    } else {
        component low = Halving(n / 2), high = Halving(n / 2);
        for (var i = 0; i < n / 2; i++) {
            low.in[i] <== in[i] + in[i + n / 2];
            high.in[i] <== (i + 2) * (in[i] - in[i + n / 2]);
        }
        for (var i = 0; i < n / 2; i++) (out[2 * i], out[2 * i + 1]) <== (low.out[i], high.out[i]);
    }
}

// Each output of a layer mixes `width` neighbours.
template Layers(n, width, depth) {
    signal input in[n];
    signal output out[n];
    signal rows[depth + 1][n];
    rows[0] <== in;
    for (var layer = 0; layer < depth; layer++) {
        for (var i = 0; i < n; i++) {
            var sum = 0;
            for (var j = 0; j < width; j++) sum += 1 / (i + 2 * j + 1) * rows[layer][(i + j) % n];
            rows[layer + 1][i] <== sum;
        }
    }
    out <== Squares(n)(rows[depth]);
}

// Rounds that square one element and mix it sparsely with the rest, like Poseidon's partial ones.
template PartialRounds(n, rounds) {
    signal input in[n];
    signal output out[n];
    signal state[rounds + 1][n], squared[rounds], boxed[rounds];
    state[0] <== in;
    for (var r = 0; r < rounds; r++) {
        squared[r] <== state[r][0] * state[r][0];
        boxed[r] <== squared[r] * state[r][0];
        var sum = boxed[r];
        for (var i = 1; i < n; i++) {
            sum += (r + i + 1) * state[r][i];
            state[r + 1][i] <== state[r][i] + (r * i + 2) * boxed[r];
        }
        state[r + 1][0] <== sum;
    }
    out <== Squares(n)(state[rounds]);
}

// Only the last of the partial sums is used.
template Total(n) {
    signal input in[n];
    signal output out[n];
    signal sums[n] <== Prefixes(n, 3)(in);
    for (var i = 0; i < n; i++) out[i] <== in[i] * (i == 0 ? sums[n - 1] : in[i]);
}
