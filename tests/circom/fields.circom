// RUN: llzk-translate --circom-to-llzk %s --field bls12381 | llzk-opt | FileCheck %s --check-prefix=BLS
// RUN: llzk-translate --circom-to-llzk %s --field goldilocks | llzk-opt | FileCheck %s --check-prefix=WORD
// RUN: not llzk-translate --circom-to-llzk %s --field bn999 2>&1 | FileCheck %s --check-prefix=UNKNOWN

// BLS: llzk.fields = #felt.field<"bls12381", 52435875175126190479447740508185965837690552500527637822603658699938581184513>
// BLS: felt.const {{ *}}52435875175126190479447740508185965837690552500527637822603658699938581184512 : <"bls12381">

// WORD-NOT: llzk.fields
// WORD: felt.const {{ *}}18446744069414584320 : <"goldilocks">

// UNKNOWN: unknown field `bn999`; the fields are {{.*}}pallas
template Main() {
    signal output out <== -1;
}

component main = Main();
