// Functions that return early, loop and recurse on signals.
// INPUT: {"a": 1071, "b": 462, "xs": [4, 9, 2, 9, 1]}
// PUBLIC: 21 3 5 0 0 1 1 1 2 4 9 9 4 9 2 9 1 73899 321300 13108 17430 1 2 0 1071 4 0
// INPUT: {"a": 5, "b": 0, "xs": [0, 0, 0, 5, 0]}
// PUBLIC: 5 0 1 1 0 -1 -1 0 0 0 0 5 0 0 0 5 0 100 1500 24132 23869 1 2 0 5 4 0
// REFUSED INPUT: {"a": 0, "b": 0, "xs": [0, 0, 0, 0, 0]}
pragma circom 2.2.0;

function gcd(a, b) {
    if (b == 0) return a;
    return gcd(b, a % b);
}

function fibonacci(n) {
    if (n == 0) { return [0, 1]; }
    var before[2] = fibonacci(n - 1);
    return [before[1], before[0] + before[1]];
}

function isEven(n) { if (n == 0) return 1; return isOdd(n - 1); }
function isOdd(n) { if (n == 0) return 0; return isEven(n - 1); }

function trailingZeros(x) {
    assert(x != 0);
    var count = 0;
    while (1) {
        if (x & 1) return count;
        x >>= 1;
        count++;
    }
    return 0;
}

function find(xs, n, wanted) {
    for (var i = 0; i < n; i++) {
        if (xs[i] == wanted) return i;
    }
    return -1;
}

function sorted(xs) {
    var i = 1;
    while (i < 5) {
        if (xs[i - 1] > xs[i]) {
            var larger = xs[i - 1];
            xs[i - 1] = xs[i];
            xs[i] = larger;
            i = 1;
        } else {
            i++;
        }
    }
    return xs;
}

// Long enough to be written once and called.
function scramble(x, rounds) {
    var state[3] = [x, 1, rounds];
    for (var i = 0; i < rounds; i++) {
        state[0] = (state[0] * state[0] + state[1]) % 65521;
        state[1] = state[1] ^ state[0] \ 3;
    }
    return state;
}

function dot(xs, ys, n) {
    var sum = 0;
    for (var i = 0; i < n; i++) sum += xs[i] * ys[i];
    return sum;
}

template Main() {
    signal input a, b, xs[5];
    signal output divisor <-- gcd(a, b);
    signal output pair[2] <-- fibonacci(xs[0]);
    signal output parity <-- isEven(xs[1]);
    signal output zeros <-- trailingZeros(a + b + b);
    signal output places[2] <-- [find(xs, 5, 9), find(xs, xs[2], 9)];
    signal output ordered[5] <-- sorted(xs);
    signal output unchanged[5] <== xs;
    signal output constrained <== dot(xs, sorted([5, 3, 1, 4, 2]), 5) * a;

    var state[3] = [a, 0, 300];
    for (var i = 0; i < 3; i++) state = scramble(state[0], state[2]);
    signal output rounds <== state[2] * a;
    if (b > 0) state = scramble(state[1], 300);
    signal output scrambled[2] <-- [state[0], state[1]];

    var grid[2][3] = [[1, 2], [3, 4]];
    grid[1] = [a];
    signal output overlaid[2][3] <== grid;
}

component main = Main();
