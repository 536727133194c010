// RUN: llzk-translate --circom-to-llzk %s -l %S/Inputs | llzk-opt | FileCheck %s
// RUN: not llzk-translate --circom-to-llzk %s 2>&1 | FileCheck %s --check-prefix=MISSING

// MISSING: instances.circom:{{[0-9]+}}:1: error: cannot find `library.circom`
include "library.circom";

// Each distinct instance is written once, however often it is used.
// CHECK: module attributes {llzk.lang = "circom", llzk.main = !struct.type<@Main>}
// CHECK: struct.def @Pass_4 {
// CHECK-NOT: struct.def @Pass_4
// CHECK: struct.def @Pass_1 {
// CHECK-NOT: struct.def @Pass_4
// CHECK: struct.def @Main {

// An array of one instance is one member, and a mixed one is split.
// CHECK: struct.member @same : !array.type<2 x !struct.type<@Pass_4>>
// CHECK: struct.member @"mixed[0]" : !struct.type<@Pass_4>
// CHECK: struct.member @"mixed[1]" : !struct.type<@Pass_1>

// A row that is copied element by element is passed whole.
// CHECK: function.def @compute
// CHECK: %[[ROW:[0-9]+]] = array.extract %arg0[%c0]
// CHECK: function.call @Pass_4::@compute(%[[ROW]])
// CHECK: felt.shr
// CHECK: bool.assert

// Witness code stays out of `@constrain`.
// CHECK: function.def @constrain({{.*}}{function.arg_name = "rows", llzk.pub}
// CHECK-NOT: felt.shr
// CHECK-NOT: bool.assert
template Main() {
    signal input rows[2][4];
    component same[2], mixed[2];
    for (var i = 0; i < 2; i++) {
        same[i] = Pass(4);
        for (var j = 0; j < 4; j++) same[i].in[j] <== rows[i][j];
    }
    mixed[0] = Pass(4);
    mixed[1] = Pass(1);
    mixed[0].in <== same[1].out;
    mixed[1].in[0] <-- rows[0][0] >> 1;
    assert(rows[1][1] != 5);
}

component main {public [rows]} = Main();
