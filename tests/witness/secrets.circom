// Off a terminal, no message holds a witness value unless it is asked for. Each secret has 7654.
// RUN: llzk build %s -o .
// RUN: echo '{"key": 7654321, "at": 0}' > wrong.json && echo '{"key": 5, "at": 7654321}' > far.json
// RUN: echo '{"key": "7654321x", "at": 0}' > misspelt.json && cat wrong.json far.json misspelt.json > all.jsonl
// RUN: llzk-translate --circom-to-llzk %s -o secrets.llzk

// RUN: not llzk witness secrets.wgen --inputs wrong.json 2> said
// RUN: not llzk witness secrets.wgen --inputs far.json 2>> said
// RUN: not llzk witness secrets.wgen --inputs misspelt.json 2>> said
// RUN: not llzk witness secrets.wgen --batch all.jsonl 2>> said
// RUN: not llzk-witgen secrets.llzk --inputs wrong.json --output-wtns w.wtns 2>> said
// RUN: not llzk-witgen secrets.llzk --inputs far.json 2>> said
// RUN: echo '{"inputs": {"key": "1"}}' > other.json
// RUN: not llzk-witgen secrets.llzk --inputs wrong.json --output-scope full-witness --check-output other.json 2>> said
// RUN: FileCheck %s < said && not grep 7654 said
// CHECK:      secrets.circom:{{[0-9:]+}} error: in `main`: this constraint does not hold; `--show-values` shows the values
// CHECK-NEXT: note: it is on `key`
// CHECK-NEXT: secrets.circom:{{[0-9:]+}} error: in `main`:
// CHECK:      all.jsonl:1:1: error: in `main`: this constraint does not hold
// CHECK:      $.inputs.key

// RUN: not llzk witness secrets.wgen --inputs wrong.json --show-values 2>&1 | grep 7654321
// RUN: not llzk witness secrets.wgen --batch all.jsonl --show-values 2>&1 | grep 'jsonl:1:1.*7654321'
// RUN: not llzk-witgen secrets.llzk --inputs wrong.json --output-wtns w.wtns --show-values 2>&1 | grep 7654321

// A witness of another circuit, with a secret that is still in it.
// RUN: sed 's/^ *key === 5;/key === 7654321;/' %s > other.circom && llzk build %s -O0 -o .
// RUN: llzk witness other.circom -O0 --inputs wrong.json -o other.wtns
// RUN: not llzk check secrets.r1cs other.wtns 2> said && FileCheck %s --check-prefix=ROW < said
// ROW: error: constraint {{[0-9]+}} does not hold; `--show-values` shows the values

// The audit's search starts from the given inputs.
// RUN: not llzk audit other.circom --inputs wrong.json 2> said && FileCheck %s --check-prefix=AUDIT < said
// AUDIT: error: for the same inputs, `main.out` can have two values; `--show-values`

pragma circom 2.2.0;

function pick(at) {
    var table[3] = [1, 2, 3];
    var sum = 0;
    while (sum <= at) sum += table[at];
    return sum;
}

template Secrets() {
    signal input key, at;
    signal output out <-- pick(at) + key;
    key === 5;
}

component main = Secrets();
