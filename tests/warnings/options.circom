// Comments that allow a warning, `--deny-warnings`, `--sarif`, and the other tools.
// RUN: cp %s "ü {0} #1.circom" && cp %s m.circom
// RUN: llzk build m.circom -o out 2>&1 | FileCheck %s --implicit-check-not=warning:
// RUN: sed 's/$/\r/' %s > crlf.circom && llzk build crlf.circom 2>&1 | FileCheck %s --implicit-check-not=warning:
// RUN: llzk-circom m.circom --inspect 2>&1 | FileCheck %s --implicit-check-not=warning:
// RUN: llzk-circom m.circom 2> said && test ! -s said

// RUN: not llzk build m.circom -o denied --deny-warnings --sarif denied.sarif 2>&1 | FileCheck %s --check-prefixes=CHECK,DENY
// RUN: test ! -e denied && grep -q needless-hint denied.sarif
// RUN: sed '/<--/s|$| // llzk-allow: needless-hint|' %s > quiet.circom
// RUN: llzk build quiet.circom --deny-warnings --sarif - | FileCheck %s --check-prefix=EMPTY && test -e quiet.r1cs
// EMPTY: "results": []
// EMPTY-NOT: constraints
// RUN: not llzk build out/m.wgen --deny-warnings 2>&1 | FileCheck %s --check-prefix=PROGRAM
// PROGRAM: `--deny-warnings` and `--sarif` need a source

// RUN: llzk build "ü {0} #1.circom" --sarif - | FileCheck %s --check-prefix=SARIF
// SARIF: "version": "2.1.0"
// SARIF: "id": "needless-hint"
// SARIF: "results": [
// SARIF: "text": "no constraint ties `other`
// SARIF: "uri": "%C3%BC%20%7B0%7D%20%231.circom"
pragma circom 2.2.0;

template Main() {
  signal input a;
  signal beside <-- a * a; // llzk-allow: needless-hint
  // llzk-allow: non-bit-selector, needless-hint because the verifier recomputes it
  // A longer reason may follow.
  signal above <-- a * a + 1;
  // SARIF: "startLine": [[@LINE+3]],
  // SARIF-NEXT: "startColumn": 11
  // CHECK: :[[@LINE+1]]:12: warning: no constraint ties `other`
  /* é */ signal other <-- a * a + 2; // llzk-allow: non-bit-selector
  signal first <-- a * a + 3; // llzk-allow: needless-hint
  // CHECK: :[[@LINE+1]]:{{[0-9]+}}: warning: no constraint ties `second`
  signal second <-- a * a + 4; signal third <-- a * a + 5;
  signal output sum <== a * beside + above + other + first + second + third;
}
// DENY: error: `--deny-warnings` stops the build, for 2 warnings

component main = Main();
