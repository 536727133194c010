// Messages name instances and signals as the source does, and a constraint that is not quadratic
// does not hide the next.
// RUN: not llzk build %s -o %t 2>&1 | FileCheck %s --implicit-check-not=error:
// RUN: sed '/CUBIC$/d' %s > %t.circom
// RUN: llzk profile %t.circom 2>&1 | FileCheck %s --check-prefix=SOUND
// RUN: llzk audit %t.circom 2>&1 | cat > %t.audit || true
// RUN: FileCheck %s --check-prefix=AUDIT < %t.audit
// RUN: llzk build %t.circom -O0 --sym -o %t && FileCheck %s --check-prefix=SYM < %t/*.sym
// RUN: echo '{"amuont": 1}' | not llzk witness %t.circom --inputs - 2>&1 | FileCheck %s --check-prefix=INPUT

template Mix(n, weights, table) {
  signal input in[2][2];
  signal output out <== in[0][0] * in[1][0] + weights[1][0] * in[0][1] + in[1][1];
  // CHECK: :[[@LINE+3]]:3: error: the constraint is not quadratic
  // CHECK: note: in `mix`, an instance of `Mix(-2, {{\[\[}}1, 2], [3, 4]], [...])`
  for (var i = 0; i < 2; i++)
  out * out * out === 1; // CUBIC
  {}
}

template Main() {
  signal input amount;
  var table[100];
  component mix = Mix(-2, [[1, 2], [3, 4]], table);
  mix.in[0] <== [amount, amount];
  // SOUND: no constraint ties the input `mix.in[1][0]` to its parent
  // AUDIT: `main.mix.in[1][0]`
  // SYM: main.mix.in$2
  mix.in[1][0] <-- amount;
  mix.in[1][1] <== amount;
  signal output out <== mix.out;
  // CHECK: :[[@LINE+1]]:3: error: the constraint is not quadratic
  signal cube <== amount * amount * amount; // CUBIC
}

// SOUND: Mix(-2, {{\[\[}}1, 2], [3, 4]], [...])
// INPUT: did you mean `amount`?
component main = Main();
