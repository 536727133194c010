// RUN: llzk build %s -o %t && tr -d ' \n' < %t/reserved_names.abi.json | FileCheck %s --check-prefix=ABI
// RUN: echo '{"compute": 4}' > %t.json
// RUN: llzk witness %t/reserved_names.wgen --inputs %t.json | FileCheck %s
// RUN: llzk-translate --circom-to-llzk %s -o %t.llzk && llzk witness %t.llzk --inputs %t.json | FileCheck %s

// ABI: "inputs":[{"name":"compute",{{.*}}"outputs":[{"name":"constrain",
// CHECK: "constrain": "16"
template Main() {
    signal input compute;
    signal output constrain <== compute * compute;
}

component main = Main();
