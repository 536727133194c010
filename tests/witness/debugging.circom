// RUN: echo '{"v": [1, 2, 3], "w": [1, 2, 3], "x": 3}' > good.json
// RUN: sed 's/3\], "x"/9], "x"/' good.json > unequal.json && sed 's/"x": 3/"x": -4/' good.json > wide.json
// RUN: cp %s m.circom && llzk build m.circom -o out

// A stored program says the same as the source.
// RUN: not llzk witness m.circom --inputs unequal.json 2>&1 | FileCheck --check-prefix=INDEX %s
// RUN: not llzk witness out/m.wgen --inputs unequal.json 2>&1 | FileCheck --check-prefix=INDEX %s
// INDEX: note: it is on `v[2]` and `w[2]`

// RUN: not llzk witness out/m.wgen --inputs wide.json --show-values 2>&1 | FileCheck --check-prefix=CHAIN %s
// CHAIN:      error: in `main.pair.halves[0]`: {{.*}} the right side is -4
// CHAIN-NEXT: note: it is on `low`, `high` and `in`
// CHAIN-NEXT: m.circom:70:20: note: `main.pair` is this `Pair()`
// CHAIN-NEXT: m.circom:59:17: note: `main.pair.halves[0]` is this `Split(2)`

// RUN: not llzk witness m.circom --inputs wide.json --print 'pair.*.in' --print main.v --print 'ou*' | FileCheck --check-prefix=PRINT %s
// PRINT:      main.v[0] = 1
// PRINT-NEXT: main.v[1] = 2
// PRINT-NEXT: main.v[2] = 3
// PRINT-NEXT: main.out = 26
// PRINT-NEXT: main.pair.halves[0].in = -4
// PRINT-NEXT: main.pair.halves[1].in = -4
// RUN: not llzk witness m.circom --inputs good.json --print main.outt 2>&1 | FileCheck --check-prefix=NONE %s
// NONE: no signal matches `main.outt`

// What reads the signal follows it, through hints too. Equal values and equal instances do not.
// RUN: llzk witness m.circom --inputs good.json --set main.free=-1 --set copy=0x10 --print '*' | FileCheck --check-prefix=SET %s
// SET:      main.x = 3
// SET-NEXT: main.out = 16
// SET-NEXT: main.free = -1
// SET-NEXT: main.also = 5
// SET-NEXT: main.next = 0
// SET-NEXT: main.copy = 16
// RUN: not llzk witness m.circom --inputs good.json --set 'main.pair.halves[1].low=0' --print '*.low' > said 2>&1
// RUN: FileCheck --check-prefix=CHEAT %s < said
// CHEAT:      main.pair.halves[0].low = 1
// CHEAT-NEXT: main.pair.halves[1].low = 0
// CHEAT-NEXT: error: in `main.pair.halves[1]`: this constraint does not hold
// A signal that `<==` defines is checked once it is set, as is a component's input.
// RUN: not llzk witness m.circom --inputs good.json --set main.out=1
// RUN: not llzk witness m.circom --inputs good.json --set main.pair.in=2
// RUN: not llzk witness m.circom --inputs good.json --set main.fre=1 2>&1 | FileCheck --check-prefix=SLIP %s
// SLIP: cannot set `main.fre`: there is no such signal; did you mean `main.free`?
// RUN: not llzk witness out/m.wgen --inputs good.json --set main.free=1
// RUN: llzk-witgen m.circom --inputs good.json | FileCheck --check-prefix=WITGEN %s
// WITGEN: "out": "33"
pragma circom 2.2.0;

template Split(base) {
  signal input in;
  signal low <-- in & 1, high <-- (in >> 1) & 1;
  low + base * high === in;
}

template Pair() {
  signal input in;
  component halves[2];
  for (var i = 0; i < 2; i++) {
    halves[i] = Split(2);
    halves[i].in <== in;
  }
}

template Main() {
  signal input v[3], w[3], x;
  for (var i = 0; i < 3; i++) v[i] === w[i];
  signal output out;
  signal free <-- 5, also <-- 5, next <-- free + 1, copy <-- x;
  out <== next * also + copy;
  component pair = Pair();
  pair.in <== x;
}

component main = Main();
