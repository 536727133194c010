// RUN: rm -rf %t && llzk build %s -o %t
// RUN: echo '{"x": 0}' > %t/0.json && llzk witness %t/routine_failures.wgen --inputs %t/0.json 2>&1 | FileCheck %s --check-prefix=LOG
// RUN: echo '{"x": 1}' > %t/1.json && not llzk witness %t/routine_failures.wgen --inputs %t/1.json 2>&1 | FileCheck %s --check-prefix=ASSERT
// RUN: echo '{"x": 2}' > %t/2.json && not llzk witness %t/routine_failures.wgen --inputs %t/2.json 2>&1 | FileCheck %s --check-prefix=DIVIDE
// RUN: echo '{"x": 3}' > %t/3.json && not llzk witness %t/routine_failures.wgen --inputs %t/3.json 2>&1 | FileCheck %s --check-prefix=INDEX
// RUN: echo '{"x": 4}' > %t/4.json && not llzk witness %t/routine_failures.wgen --inputs %t/4.json 2>&1 | FileCheck %s --check-prefix=WRONG

// A routine fails at its own lines, and only for the inputs that get there.
function root(x) {
    var pair[2];
    for (var i = 0; i < 2; i++) {
        // LOG: turn 0
        // LOG-NEXT: turn 1
        log("turn", i);
        // ASSERT: routine_failures.circom:[[@LINE+1]]:9: error: {{.*}}the assertion does not hold
        assert(x != 1);
        // DIVIDE: routine_failures.circom:[[@LINE+1]]:19: error: {{.*}}zero
        pair[i] = 4 \ (x - 2);
        // INDEX: routine_failures.circom:[[@LINE+1]]:28: error: {{.*}}index 2 is out of range for 2 elements
        if (x == 3) return pair[2];
    }
    return x;
}

template Main() {
    signal input x;
    signal output r <-- root(x);
    // WRONG: routine_failures.circom:[[@LINE+1]]:5: error:
    r * r === x;
}

component main = Main();
