// `--wires-from` gives the wires that a `.sym` file keeps, in its order.
// RUN: printf '1,1,0,main.out\r\n2,2,0,main.b\r\n3,-1,0,main.a\r\n4,4,1,main.square.out\r\n5,3,0,main.sum\r\n6,-1,1,main.square.in\r\n' > theirs.sym
// RUN: echo kept > wires_from.r1cs && llzk build %s --wires-from theirs.sym -o . && grep -q kept wires_from.r1cs
// RUN: echo '{"a": 3, "b": 4}' > in.json && llzk witness wires_from.wgen --inputs in.json -o w.wtns
// RUN: test $(wc -c < w.wtns) = 236 && od -An -tu4 -j76 -w32 -v w.wtns | FileCheck %s
// CHECK:      {{^ *}}1 0
// CHECK-NEXT: {{^ *}}147 0
// CHECK-NEXT: {{^ *}}4 0
// CHECK-NEXT: {{^ *}}7 0
// CHECK-NEXT: {{^ *}}49 0

// RUN: for n in 1 2 3 4 5; do cat in.json; done > batch.jsonl
// RUN: llzk witness wires_from.wgen --batch batch.jsonl -o all && cmp w.wtns all/5.wtns

// Constraints on wires that are left out are still checked.
// RUN: echo '{"a": 2, "b": 4}' > in.json && not llzk witness wires_from.wgen --inputs in.json

// RUN: sed s/main.sum/main.total/ theirs.sym > bad.sym && not llzk build %s --wires-from bad.sym 2>&1 | FileCheck %s --check-prefix=NAME
// NAME: bad.sym:5:1: error: the source has no signal `main.total`
// RUN: sed s/5,3/5,5/ theirs.sym > bad.sym && not llzk build %s --wires-from bad.sym 2>&1 | FileCheck %s --check-prefix=GAP
// GAP: wire 3 has no name
// RUN: sed s/5,3/5,2/ theirs.sym > bad.sym && not llzk build %s --wires-from bad.sym 2>&1 | FileCheck %s --check-prefix=TWICE
// TWICE: bad.sym:5:1: error: wire 2 has two names
// RUN: sed 's/1,1,0/1,2,0/; s/2,2,0/2,1,0/' theirs.sym > bad.sym && not llzk build %s --wires-from bad.sym 2>&1 | FileCheck %s --check-prefix=OUTPUT
// OUTPUT: its first wires are not this circuit's outputs
// RUN: head -3 theirs.sym > bad.sym && not llzk build %s --wires-from bad.sym 2>&1 | FileCheck %s --check-prefix=SHORT
// SHORT: the source's signal `main.sum` is not listed
// RUN: not llzk build %s --wires-from in.json 2>&1 | FileCheck %s --check-prefix=FORM
// FORM: in.json:1:1: error: expected `label,wire,component,name`

// A program knows the constraints that it was built with.
// RUN: llzk build %s -o two && llzk build %s -O0 -o zero && llzk check two/wires_from.r1cs two/wires_from.wgen
// RUN: not llzk check zero/wires_from.r1cs two/wires_from.wgen 2>&1 | FileCheck %s --check-prefix=OTHER
// OTHER: built for other constraints
pragma circom 2.2.0;

template Square() {
    signal input in;
    signal output out <== in * in;
}

template Main() {
    signal input a, b;
    signal sum <== a + b;
    component square = Square();
    square.in <== sum;
    signal output out <== square.out * a;
    (a - 3) * a === 0;
}

component main = Main();
