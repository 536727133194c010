// RUN: llzk-translate --circom-to-llzk %s | llzk-opt -llzk-full-inlining -llzk-to-pcl | llzk-translate --pcl-to-lisp | FileCheck %s
// RUN: llzk-translate --circom-to-llzk %s | llzk-opt -llzk-to-pcl | llzk-translate --pcl-to-lisp | FileCheck %s

// CHECK:      (input in1)
// CHECK-NEXT: (assert (= {{.*}}(* in0 in1)
// CHECK:      (output out)
pragma circom 2.0.0;

template Product() {
    signal input in[2];
    signal output out;
    out <== in[0] * in[1];
}

component main = Product();
