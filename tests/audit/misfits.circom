// Each signal here has one value, which for some rare input is not the honest one. None is `safe`.
// RUN: for name in Sums Gated Masked Half Ratio Odd Twice; do { cat %s; echo "component main = $name();"; } > m.circom; not llzk audit m.circom --assume m.circom:29 || exit 1; done | FileCheck %s
// CHECK-COUNT-7: {{^(unsafe|unknown):}}
pragma circom 2.2.0;

template Fits(n) {
  signal input v;
  signal b[n];
  var total = 0;
  for (var i = 0; i < n; i++) { b[i] <-- (v >> i) & 1; b[i] * b[i] === b[i]; total += b[i] * 2 ** i; }
  total === v;
}

template Sums() { signal input a; signal ok <-- a != 123456789; signal no <== 1 - ok; ok - no === 1; }
template Gated() { signal input on, a; signal ok <-- on == 0 || a != 123456789; on * (1 - ok) === 0; }
template Masked() { signal input x; Fits(64)(x); signal y <-- x % 18446744069414584321; y === x; }
template Half() { signal input x; signal h <-- x \ 2; h * 2 === x; }
template Ratio() { signal input x, z; signal y <-- x / z; y === x * z; }
template Odd() {
  signal input x;
  signal low <-- x & 1, high <-- (x >> 1) & 1, top <-- x & 2;
  low * low === low; high * high === high; low + 2 * high === x; top === 0;
}

// Assuming the first assertion leaves the second.
function count(x) {
  var i = 0;
  while (i < x % 3) {
    assert(x != 1234567 || x == 1234567);
    assert(x != 123456788);
    i++;
  }
  return i;
}
template Twice() { signal input x; signal t <-- count(x); }
