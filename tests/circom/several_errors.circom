// One run reports the errors that are independent, and none that only follows from another.
// RUN: not llzk build %s -o %t 2>&1 | FileCheck %s --implicit-check-not=error:

template Square() {
  signal input value;
  // CHECK: :[[@LINE+1]]:41: error: expected `;`, found `signal`
  signal output square <== value * value
  signal unused <== square;
}

template Sum(count) {
  signal input terms[count];
  var total = 0;
  // CHECK: :[[@LINE+1]]:23: error: expected an expression, found `;`
  for (var i = 0; i < ; i++) {
    total += terms[i];
  }
}

template Main() {
  signal input amount;
  // CHECK: :[[@LINE+1]]:20: error: `amuont` is not declared; did you mean `amount`?
  signal twice <== amuont * 2;
  // CHECK: :[[@LINE+1]]:17: error: there is no template named `Sqaure`; did you mean `Square`?
  component a = Sqaure();
  // CHECK: :[[@LINE+1]]:13: error: there is no function named `tripel`; did you mean `triple`?
  twice === tripel(amount);
}

function triple(x) { return 3 * x; }

template Leaf() { signal input in; }

template Pair() {
  signal input left;
  component inner = Leaf();
  // CHECK: :[[@LINE+1]]:9: error: `Leaf` has no input or output `inn`; did you mean `in`?
  inner.inn <== left;
}

component main = Pair();
