// A prover who passes a check that the witness code fails, and the same circuits mended.
// RUN: echo 'use() { { cat %s; echo "component main = $1();"; } > m.circom; }' >> lib
// RUN: echo 'forged() { use $1; not llzk audit m.circom -o out "${@:2}" 2>&1 && llzk check out/m.r1cs out/forged.wtns && not llzk witness m.circom --inputs out/forged.json; }' >> lib

// RUN: echo '{"year": 206, "born": 170}' > in.json
// RUN: . ./lib; forged Age --inputs in.json | FileCheck %s --check-prefix=AGE
// RUN: . ./lib; forged Age --json | FileCheck %s --check-prefix=JSON
// RUN: . ./lib; for name in Verdict Root Asserted; do forged $name | grep -q '^unsafe: a witness' || exit 1; done

// An input that the witness code refuses is tried as it is.
// RUN: . ./lib; echo '{"a": 222}' > in.json; forged Asserted --inputs in.json && grep -q '"222"' out/forged.json
// RUN: . ./lib; use Implied; echo '{"a": 256}' > in.json; not llzk audit m.circom --inputs in.json 2>&1 | grep -q 'refuses `--inputs`'

// Evidence of the other kind does not stay beside it.
// RUN: . ./lib; use Free && not llzk audit m.circom -o out && test -e out/second.wtns -a ! -e out/forged.wtns -a ! -e out/forged.json

// RUN: . ./lib; for name in Mended Implied Stated Idle; do use $name; llzk audit m.circom || exit 1; done | FileCheck %s --check-prefix=SAFE
// RUN: llzk audit %S/../../examples/range_check/range_check.llzk | grep -q ^safe
// SAFE-COUNT-4: safe: the inputs determine every output, no choice of the prover's helps to pass a check
pragma circom 2.2.0;

template Fits(n) {
  signal input v;
  signal b[n];
  var total = 0;
  for (var i = 0; i < n; i++) { b[i] <-- (v >> i) & 1; b[i] * b[i] === b[i]; total += b[i] * 2 ** i; }
  total === v;
}

template Age() {
  signal input year, born;
  // AGE: unsafe: a witness satisfies the constraints for inputs that the witness code refuses
  // AGE: m.circom:[[@LINE+1]]:{{.*}} a prover can give `main.age` another value than this computes
  signal age <-- year - born;
  // AGE: error: only an honest prover stops here
  Fits(7)(age - 18);
}
// JSON:      "version": 2
// JSON:      "evidence": "forgery"
// JSON-NEXT: "free": {
// JSON-NEXT: "name": "main.age"
// JSON:      "refusal": {

template Mended() { signal input year, born; signal age <== year - born; Fits(7)(age - 18); }

// Each signal has one value here, and yet it is not the honest one.
template Verdict() { signal input a, b; signal ok <-- a < b; ok === 1; }
template Root() { signal input leaf, root; signal hash <-- leaf * leaf; hash === root; }

template Asserted() { signal input a; Fits(8)(a); assert(a < 200); }
template Implied() { signal input a; Fits(8)(a); assert(a < 256 && a != 300); }
template Stated() { signal input a, b; assert(a * a == b); 2 * b === 2 * a * a; }

template Free() { signal input a; signal output o <-- a; }

// Nothing reads the child's free output, or the square.
template Idle() { signal input a; _ <== Free()(a); signal x <-- a; signal square <== x * x; }
