// RUN: echo '{"x": 1}' > one.json && echo '{"x": 3}' > three.json && echo '{"x": 2}' > two.json

// RUN: llzk witness %s --inputs one.json --set 'Square_*.out=2' --refused | FileCheck --check-prefix=REFUSED %s
// REFUSED: in `main.Square_{{.*}}`: this constraint does not hold
// RUN: not llzk witness %s --inputs one.json --set free=2 --refused 2>&1 | FileCheck --check-prefix=PASSES %s
// PASSES: error: no constraint refuses this witness
// RUN: not llzk witness %s --inputs two.json --refused 2>&1 | FileCheck --check-prefix=ASSERT %s
// ASSERT: note: this is no constraint
// RUN: not llzk witness %s --inputs one.json --set 'Cube_*.out=2' --refused 2>&1 | FileCheck --check-prefix=NONE %s
// NONE: there is no such signal
// RUN: not llzk witness %s --inputs one.json --set 'f*=2' --refused 2>&1 | FileCheck --check-prefix=TWO %s
// TWO: it names both `main.free` and `main.follows`
// RUN: not llzk witness %s --inputs one.json --set free=2 --set main.free=3 2>&1 | FileCheck --check-prefix=TWICE %s
// TWICE: it is set twice

// An index out of bounds has no value to show. A failed assertion leaves the values as they are.
// RUN: not llzk witness %s --inputs three.json --print 'f*' | FileCheck --check-prefix=BOUNDS %s
// BOUNDS:      main.free = not computed
// BOUNDS-NEXT: main.follows = not computed
// RUN: not llzk witness %s --inputs two.json --print follows | FileCheck --check-prefix=GOES-ON %s
// GOES-ON: main.follows = 17
pragma circom 2.2.0;

function pick(at) {
  var table[3] = [5, 6, 7];
  return table[at];
}

template Square() {
  signal input in;
  signal output out <== in * in;
}

template Main() {
  signal input x;
  assert(x != 2);
  signal output square <== Square()(x);
  signal free <-- pick(x), follows <== free + 10;
}

component main = Main();
