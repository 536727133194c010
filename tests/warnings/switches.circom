// A component whose checks a constant 0 switches off checks nothing.
// RUN: llzk build %s 2>&1 | FileCheck %s --implicit-check-not=warning:
pragma circom 2.2.0;

template SameIf() {
  signal input on, a, b;
  on * (on - 1) === 0;
  (a - b) * on === 0;
}

template Opens() {
  signal input enabled, root, square;
  SameIf()(enabled, root * root, square);
  enabled * (root - 3) === 0;
}

template ZeroWhere(n) {
  signal input mask[n], values[n];
  for (var i = 0; i < n; i++) {
    mask[i] * values[i] === 0;
  }
}

template WithPlaceholder() {
  signal input on, a;
  signal output unused; // llzk-allow: unconstrained-signal
  on * (a - 1) === 0;
}

template WithResult() {
  signal input on, a;
  signal output square <== a * a;
  on * (a - 1) === 0;
}

template Main() {
  signal input a, b, flag;
  // CHECK: :[[@LINE+2]]:{{[0-9]+}}: warning: `SameIf{{.*}}` is given a constant 0 {{.*}} [disabled-check]
  // CHECK-NEXT: :8:{{[0-9]+}}: note: the check is here
  SameIf()(0, a, b);
  // CHECK: :[[@LINE+1]]:{{[0-9]+}}: warning: `Opens{{.*}}` is given a constant 0
  component opens = Opens();
  opens.enabled <== 0;
  opens.root <== a;
  opens.square <== b;
  // CHECK: :[[@LINE+1]]:{{[0-9]+}}: warning: `WithPlaceholder{{.*}}` is given a constant 0
  _ <== WithPlaceholder()(0, a);

  signal square <== WithResult()(0, a);
  square === b;
  Opens()(1, a, b);
  Opens()(flag, a, b);
  SameIf()(flag, a, 0);
  // Only some of its checks are met.
  ZeroWhere(2)([flag, flag], [a, 0]);
  // Only the first turn has nothing to check.
  for (var i = 0; i < 3; i++) {
    SameIf()(i * flag, a, b + i);
  }
}

component main = Main();
