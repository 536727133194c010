// RUN: llzk-translate --circom-to-llzk %s | llzk-opt | FileCheck %s

// A table is written once, whichever routines read it.
// CHECK: global.def const @table.0 : !array.type<10 x {{.*}}> = [
// CHECK-NOT: global.def
function square(i) {
    var squares[10] = [0, 1, 4, 9, 16, 25, 36, 49, 64, 81];
    return squares[i];
}

// One routine serves every `wanted`. The loop tests the flag, and its counter steps unguarded.
// CHECK-LABEL: function.def @find(%arg0: !array.type<4 x {{.*}}>, %arg1: {{.*}})
// CHECK: scf.while (%[[I:arg[0-9]+]] = %{{.*}}, %[[RUNNING:arg[0-9]+]] = %true
// CHECK: %[[BELOW:[0-9]+]] = bool.cmp lt
// CHECK: %[[GOES_ON:[0-9]+]] = bool.and %[[RUNNING]], %[[BELOW]]
// CHECK: scf.condition(%[[GOES_ON]])
// CHECK: function.call @square(
// CHECK: scf.if
// CHECK: } else {
// CHECK: }
// CHECK-NEXT: %[[NEXT:[0-9]+]] = felt.add %[[I]]
// CHECK-NEXT: scf.yield %[[NEXT]]
// CHECK-NOT: function.def @{{"?}}find
function find(xs, wanted) {
    for (var i = 0; i < 4; i++) {
        if (square(xs[i]) == wanted) return i;
    }
    return 4;
}

// An argument that decides a size is built in, and the array is not carried.
// CHECK-LABEL: function.def @spread_2(%arg0: !felt.type<"bn128">, %arg1: !felt.type<"bn128">) -> !array.type<2 x
// CHECK: scf.while (%{{[a-z0-9]+}} = %{{[a-z_0-9]+}}) :
// CHECK: array.write
// CHECK-LABEL: function.def @spread_3(
// CHECK-NOT: function.def @{{"?}}spread
function spread(x, n, step) {
    var out[n];
    for (var i = 0; i < n; i++) out[i] = x + i * step;
    return out;
}

// A constraint needs this one as an expression.
function total(xs) {
    var sum = 0;
    for (var i = 0; i < 4; i++) sum += xs[i];
    return sum;
}

// CHECK-NOT: function.def @total
// CHECK-LABEL: function.def @Main.loop(
// CHECK: scf.while
// CHECK: felt.umod
// CHECK-NOT: felt.umod
// CHECK-LABEL: struct.def @Main
// CHECK-COUNT-3: function.call @find(
// CHECK: function.call @spread_2(
// CHECK: function.call @spread_2(
// CHECK: function.call @spread_3(
// CHECK: function.call @Main.loop(
// CHECK-LABEL: function.def @constrain
// CHECK-NOT: function.call
template Main() {
    signal input xs[4];
    signal places[3];
    for (var i = 0; i < 3; i++) places[i] <-- find(xs, i);
    signal first[2] <-- spread(xs[0], 2, 1);
    signal second[2] <-- spread(xs[1], 2, 5);
    signal third[3] <-- spread(xs[2], 3, 1);
    signal output sum <== total(xs);

    var state = xs[3];
    for (var i = 0; i < 2000000; i++) state = (state * 3 + i) % 1000003;
    signal last <-- state;
}

component main = Main();
