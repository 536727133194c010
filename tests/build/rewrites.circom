// Each rewrite of `-O2` beside a near miss. Every build is certified, and has a witness that fits.
// RUN: printf '%%s\n' 'set -e' '{ cat "%s"; echo "component main $4 = $1;"; } > m.circom' \
// RUN:   'llzk build m.circom 2> warnings | grep -q "^$2 constraint" || { llzk build m.circom; exit 1; }' \
// RUN:   'llzk certify m.circom m.r1cs' 'echo "$3" | llzk witness m.wgen --inputs - -o m.wtns' \
// RUN:   'llzk check m.r1cs m.wtns' > rows

pragma circom 2.2.0;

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

template IsZero() {
    signal input in;
    signal inverse <-- in != 0 ? 1 / in : 0;
    signal output out <== 1 - in * inverse;
    in * out === 0;
}

// Two splits of one value are one, unless they have so many digits that a value has two settings.
// RUN: sh rows 'Twice(8)' 9 '[5]' && sh rows 'Twice(254)' 509 '[5]'
template Twice(n) {
    signal input in;
    signal a[n] <== Bits(n)(in), b[n] <== Bits(n)(in);
    signal output out <== a[0] * b[1];
}

// A packed sum gives its bits back. Bits of equal weight carry, so that split stays.
// RUN: sh rows 'Repack(2)' 3 '[1, 1]' && sh rows 'Repack(1)' 5 '[1, 1]'
template Repack(weight) {
    signal input a, b;
    a * a === a;
    b * b === b;
    signal digits[2] <== Bits(2)(a + weight * b);
    signal output out <== digits[0] * digits[1];
}

// A choice between packed words is one between their bits, but only if a bit makes it.
// RUN: sh rows 'Chosen(1)' 7 '[2, 1]' && sh rows 'Chosen(0)' 8 '[2, 1]'
template Chosen(checked) {
    signal input in, swap;
    if (checked) swap * swap === swap;
    signal bits[3] <== Bits(3)(in);
    signal chosen <== in + swap * (bits[2] + 2 * bits[1] + 4 * bits[0] - in);
    signal digits[3] <== Bits(3)(chosen);
    signal output out <== digits[0] * digits[2];
}

// 255 + 256 fits nine bits, and 255 + 257 does not.
// RUN: sh rows 'Implied(256)' 8 '[3]' && sh rows 'Implied(257)' 16 '[3]'
template Implied(offset) {
    signal input in;
    _ <== Bits(8)(in);
    _ <== Bits(9)(in + offset);
}

// An unread square goes, unless it alone mentions a public input.
// RUN: sh rows 'Unread()' 1 '[2, 3]' && sh rows 'Unread()' 2 '[2, 3]' '{public [message]}'
template Unread() {
    signal input message, in;
    signal square <== message * message;
    signal output out <== in * in;
}

// Flags that add up to 1 need no inverses. If they may all be 0, they do.
// RUN: sh rows 'Choice(1)' 4 '[2]' && sh rows 'Choice(0)' 8 '[7]'
template Choice(total) {
    signal input in;
    signal hit[4];
    for (var i = 0; i < 4; i++) hit[i] <== IsZero()(in - i);
    hit[0] + hit[1] + hit[2] + hit[3] === total;
}

// The middle word of two additions needs no checks, unless it is turned or its carry is read.
// RUN: sh rows 'Chain(0, 0)' 34 '[[200, 100, 250]]'
// RUN: sh rows 'Chain(1, 0)' 42 '[[200, 100, 250]]' && sh rows 'Chain(0, 1)' 42 '[[200, 100, 250]]'
template Chain(turn, carry) {
    signal input in[3];
    for (var i = 0; i < 3; i++) _ <== Bits(8)(in[i]);
    signal first[9] <== Bits(9)(in[0] + in[1]);
    var word = 0, total = carry * first[8];
    for (var i = 0; i < 8; i++) word += first[(i + turn) % 8] * 2 ** i;
    signal second[9] <== Bits(9)(word + in[2]);
    for (var i = 0; i < 8; i++) total += second[i] * 2 ** i;
    signal output out <== total;
}

// Tests and comparisons of a byte take a row each. Those of a wider value keep theirs.
// RUN: sh rows 'Classes(9)' 85 '[77]' && sh rows 'Classes(8)' 46 '[77]'
// RUN: seq -f '[%%g]' -1 254 > bytes && llzk witness m.wgen --batch bytes -o all > /dev/null
// RUN: for witness in all/*; do llzk check m.r1cs $witness > /dev/null || exit 1; done
template Classes(width) {
    signal input in;
    signal output equal[8], above[8];
    signal distance[8][width + 1];
    _ <== Bits(width)(in + 1);
    for (var i = 0; i < 8; i++) {
        equal[i] <== IsZero()(in - 31 * i);
        distance[i] <== Bits(width + 1)(29 * i + 2 ** width - 2 - in);
        above[i] <== 1 - distance[i][width];
    }
}

// A large component with many copies is optimised once, but not a copy that is repeated or unread.
// RUN: sh rows 'Copies(0)' 140,000 '[3]' && sh rows 'Copies(1)' 136,000 '[3]'
template Power() {
    signal input in;
    signal step[2001];
    step[0] <== in;
    for (var i = 0; i < 2000; i++) step[i + 1] <== step[i] * step[i] + 1;
    signal output out <== step[2000];
}

template Copies(wasteful) {
    signal input in;
    signal link[69], other[2];
    link[0] <== in;
    for (var i = 0; i < 68; i++) link[i + 1] <== Power()(link[i]);
    other[0] <== Power()(wasteful ? in : 3 * in);
    other[1] <== Power()(5 * in);
    signal output out <== link[68] + other[0] + (1 - wasteful) * other[1];
}
