// Functions that stay functions keep Circom's rules for copies, returns and comparisons.
// CIRCOM REFUSES: the size of an array in a function comes from an argument.
// INPUT: {"x": 2}
// PUBLIC: 3 2 2 7 0 1 4 128 3 3 7 6 3 16 14 14 33 2 4
// INPUT: {"x": -3}
// PUBLIC: 3 -3 -3 7 0 0 100 -2187 -2 -2 7 4 0 16 13 14 33 -3 9
// INPUT: {"x": 5}
// PUBLIC: 3 5 5 7 0 -1 57 78125 6 6 7 9 15 25 19 14 33 5 25
// REFUSED INPUT: {"x": 9}
pragma circom 2.2.0;

// Changes its own copy of the argument, and lays arrays of other sizes over each other.
function overlay(rows, n) {
    var wide[3][12];
    for (var i = 0; i < 3; i++) wide[i][11] = 7;
    for (var i = 0; i < n; i++) rows[i][0] += i;
    wide = rows;
    var copy[3][12] = wide;
    copy[0][0] = 99;
    var narrow[2] = wide[1];
    return [narrow[0], narrow[1], wide[0][0], wide[1][11], wide[2][0]];
}

// A variable is zero again on each turn, and nothing runs after a return.
function firstAbove(xs, bound) {
    var i = 0;
    while (xs[i] != 0) {
        var seen[2];
        seen[i % 2] += xs[i];
        if (seen[0] + seen[1] > bound) return i;
        if (i == 3) return -1;
        i++;
    }
    return -2;
}

function classify(x) {
    var kind = 0;
    for (var i = 0; i < 2; i++) {
        if (x < 0) return 100;
        else if (x == 1) kind += 1;
        else if (x == 2) kind += 2;
        else if (10 \ (x - 2) == 5) kind += 4;
        else if (x == 5 && i == 1) return kind + 50;
        else if (x == 6) kind += 6;
        else kind += 7;
    }
    return kind;
}

// The size comes from a loop, a branch and a call on a known argument.
function twice(n) { return 2 * n; }
function sized(x, n) {
    var size = 0;
    for (var i = 0; i < n; i++) size += i == 1 ? twice(n) : 1;
    var powers[size];
    powers[0] = 1;
    for (var i = 1; i < size; i++) powers[i] = powers[i - 1] * x;
    return powers[size - 1];
}

// A known argument decides the size of the result, so the last element of the target stays.
function prefix(x, isShort) {
    for (var i = 0; i < 2; i++) x += i;
    if (isShort) return [x, x];
    return [x, x, x];
}

// A signal decides it, so the result is padded.
function countdown(n) {
    if (n <= 0) return [4];
    var rest[2] = countdown(n - 1);
    return [rest[0] + 1, rest[1] + n];
}

// The first return cannot tell the size.
function climb(n) {
    if (n < 4) return climb(n + 1);
    return [n, n * n];
}
function second(pair) { return pair[1]; }

function digit(i) {
    var table[9];
    table[0] = 3; table[1] = 1; table[2] = 4; table[3] = 1; table[4] = 5;
    table[5] = 9; table[6] = 2; table[7] = 6; table[8] = 5;
    var sum = 0;
    for (var j = 0; j < 2; j++) { sum += table[i]; table[i] = 10; }
    return sum;
}

// Its result is known although an argument is not, which the hint's index relies on.
function position(x, n) {
    var at = 0;
    for (var i = 0; i < n; i++) at++;
    return at;
}
template Indexed() {
    signal input x;
    signal output out[2];
    out[position(x, 0)] <-- x;
    out[position(x, 1)] <== x * x;
}

template Main() {
    signal input x;
    signal output overlaid[5] <-- overlay([[x, 1], [2, x]], 2);
    signal output found <-- firstAbove([1, 3, 2, 4], x);
    signal output kind <-- classify(x);
    signal output power <-- sized(x, 3);
    var kept[3] = [7, 7, 7];
    kept = prefix(x, 1);
    signal output prefixed[3] <-- kept;
    signal output counted[2] <-- countdown(x);
    signal output square <-- second(climb(x));
    signal output digits[3] <-- [digit(x < 0 ? 0 : x), digit(2), digit(2) + digit(5)];
    signal output indexed[2] <== Indexed()(x);
}

component main = Main();
