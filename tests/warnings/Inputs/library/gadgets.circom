pragma circom 2.2.0;

template Bits(n) {
  signal input x;
  signal output bits[n];
  var sum = 0;
  for (var i = 0; i < n; i++) {
    bits[i] <-- (x >> i) & 1;
    bits[i] * (bits[i] - 1) === 0;
    sum += bits[i] * 2 ** i;
  }
  sum === x;
}

template Below(n) {
  signal input a, b;
  signal bits[n + 1] <== Bits(n + 1)(a - b + 2 ** n);
  signal output yes <== 1 - bits[n];
}

template Above(n) {
  signal input a, b;
  signal output yes <== Below(n)(b, a);
}

template Null() {
  signal input x;
  signal inverse <-- x == 0 ? 0 : 1 / x;
  signal output yes <== 1 - x * inverse;
  x * yes === 0;
}

template Choose() {
  signal input s, a, b;
  signal output chosen <== s * (a - b) + b;
}

template Swap() {
  signal input s, a, b;
  signal step <== (b - a) * s;
  signal output left <== a + step;
  signal output right <== b - step;
}

template Join(n, width) {
  signal input parts[n];
  signal sums[n];
  sums[0] <== parts[0];
  for (var i = 1; i < n; i++) sums[i] <== sums[i - 1] + parts[i] * 2 ** (width * i);
  signal output whole <== sums[n - 1];
}

template Mix() {
  signal input a, b;
  signal square <== a * a;
  signal output mixed <== square * a + b;
}

// Refuses the bits of a number that is not below the prime.
template Canonical() {
  signal input bits[254];
  signal same[255];
  same[254] <== 1;
  for (var i = 253; i >= 0; i--) {
    if ((-1 >> i) & 1 == 1) {
      same[i] <== same[i + 1] * bits[i];
    } else {
      same[i + 1] * bits[i] === 0;
      same[i] <== same[i + 1];
    }
  }
}
