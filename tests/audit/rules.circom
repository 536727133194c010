// Each rule proves its gadget. With the argument one larger the gadget can be cheated.
// RUN: echo 'verdict() { { cat %s; echo "component main = $1;"; } > m.circom; llzk audit m.circom > said; grep -q "^$2:" said; }' >> lib
// RUN: . ./lib; for name in Division Limbs Squared Selectors Product Bounded; do verdict "$name(0)" safe && verdict "$name(1)" unsafe || { echo $name; exit 1; }; done
pragma circom 2.2.0;

template Fits(n) {
  signal input v;
  signal b[n];
  var total = 0;
  for (var i = 0; i < n; i++) { b[i] <-- (v >> i) & 1; b[i] * b[i] === b[i]; total += b[i] * 2 ** i; }
  total === v;
}

template Division(slack) {
  signal input n, d;
  signal output q <-- n \ d, r <-- n % d;
  Fits(8)(q); Fits(8)(r); Fits(8)(d + slack - r - 1);
  q * d + r === n;
}

template Limbs(slack) {
  signal input x[3];
  signal output limb[3];
  signal carry[3];
  for (var i = 0; i < 3; i++) {
    var total = x[i] + (i == 0 ? 0 : carry[i - 1]);
    limb[i] <-- total % 16;
    carry[i] <-- total \ 16;
    Fits(4 + slack)(limb[i]); Fits(6)(carry[i]);
    limb[i] + 16 * carry[i] === total;
  }
}

template Squared(slack) {
  signal input v;
  signal output low <-- v & 1, high <-- (v >> 1) & 1;
  low * low === low; high * high === high;
  signal square <== low * low;
  (1 + slack) * square + 2 * high === v;
}

template Selectors(slack) {
  signal input index;
  signal output chosen[2];
  for (var i = 0; i < 2; i++) {
    chosen[i] <-- index == i;
    chosen[i] * (index - i * (1 - slack)) === 0;
  }
  chosen[0] + chosen[1] === 1;
}

// A product of polynomials, checked at as many points as it has coefficients.
template Product(slack) {
  signal input a[2], b[2];
  signal output c[3] <-- [a[0] * b[0], a[0] * b[1] + a[1] * b[0], a[1] * b[1]];
  for (var x = slack; x < 3; x++) c[0] + c[1] * x + c[2] * x * x === (a[0] + a[1] * x) * (b[0] + b[1] * x);
}

// Only the parent keeps the divisor from 0.
template Quotient() { signal input n, d; signal output q <-- n / d; q * d === n; }
template Bounded(slack) {
  signal input n, d;
  Fits(8)(d + slack - 1);
  signal output q <== Quotient()(n, d);
}
