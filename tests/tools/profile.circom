// RUN: llzk profile %s -o %t.svg | FileCheck %s
// CHECK: 21 constraints
// CHECK:       own with children copies component defined at
// CHECK-NEXT:   12 57.1% 12 3 Power(4) {{.*}}profile.circom:[[@LINE+34]]
// CHECK-NEXT:    8 38.1%  8 1 Power(8)
// CHECK-NEXT:    1  4.8% 21 1 Main()
// CHECK:      constraints copies component made at
// CHECK-NEXT:  ~8 38.1% 2 Power(4) {{.*}}profile.circom:[[@LINE+40]]
// CHECK-NEXT:   8 38.1% 1 Power(8) {{.*}}profile.circom:[[@LINE+41]]
// CHECK-NEXT:  ~4 19.0% 1 Power(4) {{.*}}profile.circom:[[@LINE+39]]

// The instances of a template have one colour, and another template has another.
// RUN: grep -o '<title>[MP][^<]*</title><rect[^>]*' %t.svg | sed 's/(.*fill="rgb(\([0-9,]*\).*/ \1/' | sort -u > %t.colours
// RUN: test $(wc -l < %t.colours) = 2 && test $(cut -d' ' -f2 %t.colours | sort -u | wc -l) = 2

// RUN: llzk profile %s --json > %t.json && FileCheck %s --check-prefix=JSON < %t.json
// JSON: "version": 1,
// JSON: "name": "Power(4)",
// JSON: "line": [[@LINE+19]]
// JSON: "is_share": true

// RUN: sed 's/Power(8)(/Power(11)(/' %s > %t.circom
// RUN: llzk profile %t.circom --against %s | FileCheck %s --check-prefix=CHANGE
// RUN: printf '\357\273\277' | cat - %t.json | llzk profile %t.circom --against - | FileCheck %s --check-prefix=CHANGE
// CHANGE: change: +3 constraints, +3 wires, from 21
// CHANGE:      +11 +11 +1 Power(11)
// CHANGE-NEXT:  -8  -8 -1 Power(8)
// CHANGE-NEXT:   0  +3  0 Main()
// CHANGE-NOT: Power(4)
// RUN: llzk profile %t.circom --against %t.json --json | FileCheck %s --check-prefix=BOTH
// BOTH: "changes": [
// BOTH: "own": -8,

// RUN: echo '{"version": 2}' | not llzk profile %s --against - 2>&1 | FileCheck %s --check-prefix=LATER
// LATER: as a profile: it is of version 2
// RUN: not llzk profile %t.circom --against %t.json -o %t.json

template Power(n) {
  signal input x;
  signal steps[n + 1];
  steps[0] <== x;
  for (var i = 0; i < n; i++) steps[i + 1] <== steps[i] * steps[i];
  signal output y <== steps[n];
}

template Main() {
  signal input a[4]; signal b[4];
  for (var i = 0; i < 2; i++) b[i] <== Power(4)(a[i]);
  b[2] <== Power(4)(a[2]);
  b[3] <== Power(8)(a[3]);
  signal output out <== (b[0] + b[1]) * (b[2] + b[3]);
}

component main = Main();
