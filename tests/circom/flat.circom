// RUN: llzk-translate --circom-to-llzk %s | llzk-opt | FileCheck %s

// A long, regular loop is a loop again on both sides, with its constant and its sum carried.
// CHECK-LABEL: function.def @compute
// CHECK: scf.for {{.*}} iter_args(%[[SUM:arg[0-9]+]] = %{{.*}}, %[[I:arg[0-9]+]] = %felt_const_{{[0-9]}}
// CHECK: %[[SQUARE:[0-9]+]] = felt.mul
// CHECK-NEXT: %[[NEXT:[0-9]+]] = felt.add %[[SQUARE]], %[[I]]
// CHECK: array.write %{{.*}} = %[[NEXT]]
// CHECK: felt.add %[[SUM]]
// CHECK: scf.yield
// CHECK-LABEL: function.def @constrain
// CHECK: scf.for
// CHECK: felt.mul
// CHECK: constrain.eq
// CHECK: scf.yield
// CHECK: felt.mul
// CHECK-NOT: felt.mul
template Main(n) {
    signal input x;
    signal s[n + 1];
    s[0] <== x;
    var sum = 0;
    for (var i = 0; i < n; i++) {
        s[i + 1] <== s[i] * s[i] + i;
        sum += s[i];
    }
    signal output out <== sum;
}

component main = Main(20000);
