// RUN: llzk-opt %s -llzk-print-interval-analysis=stream=outs -o %t | FileCheck %s
// CHECK-LABEL: @Both StructIntervals {
// CHECK-NEXT: %self.both in TypeA:[ 0, 1 ]
// CHECK-NEXT: %self.loose in Entire
// CHECK: a in TypeA:[ 0, 3 ]
// CHECK-NEXT: b in Entire

// RUN: llzk-opt %s -llzk-print-constraint-dependency-graphs=stream=outs -o %t | FileCheck %s --check-prefix=SETS
// SETS-LABEL: @Both ConstraintDependencyGraph {
// SETS-NEXT: { %self.both, %self.split.in, %self.split.out[0], %self.split.out[1], a },
// SETS-NOT: loose

// RUN: llzk-opt %s -llzk-print-constraint-dependency-graphs='stream=outs intraprocedural' -o %t | FileCheck %s --check-prefix=OWN
// OWN-LABEL: @Both ConstraintDependencyGraph {
// OWN-NEXT: { %self.both, %self.split.out[0], %self.split.out[1] }
// OWN-NEXT: }

// RUN: llzk-opt %s -llzk-print-interval-analysis='stream=outs public-only' -llzk-print-constraint-dependency-graphs='stream=outs public-only' -o %t | FileCheck %s --check-prefix=PUBLIC
// PUBLIC-LABEL: @Both StructIntervals {
// PUBLIC-NOT: split.in
// PUBLIC: %self.split.out[1] in TypeA:[ 0, 1 ]
// PUBLIC-NEXT: a in TypeA:[ 0, 3 ]
// PUBLIC: { %self.both, %self.split.out[0], %self.split.out[1], a },
pragma circom 2.1.0;

template Split() {
    signal input in;
    signal output out[2];
    for (var i = 0; i < 2; i++) {
        out[i] <-- (in >> i) & 1;
        out[i] * (out[i] - 1) === 0;
    }
    out[0] + 2 * out[1] === in;
}

template Both() {
    signal input a, b;
    signal output both, loose;
    component split = Split();
    split.in <== a;
    both <== split.out[0] * split.out[1];
    loose <-- b & 1;
}

component main = Both();
