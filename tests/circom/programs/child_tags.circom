pragma circom 2.2.0;

// A child's input keeps its tags when it is read, and a child with tagged inputs may first be read
// in a loop on a signal.
// INPUT: {"x": 20}
// PUBLIC: 25 1 26

bus Bounded() {
    signal {max} value;
    signal extra;
}

template Offset() {
    signal input {max} in;
    signal output out <== in + in.max;
}

template Fields() {
    input Bounded in;
    signal input plain;
    signal output out <== in.value.max + in.extra + plain;
}

template Main() {
    signal input x;
    signal output passed, left, late;
    signal {max} tagged;
    tagged.max = 5;
    tagged <== x;

    component first = Offset(), second = Offset();
    first.in <== tagged;
    second.in <== first.in;
    passed <== second.out;

    component parts[2];
    parts[0] = Fields();
    parts[1] = Fields();
    parts[0].in.extra <== 1;
    parts[0].in.value <== tagged;
    parts[0].plain <== 13;
    var rest = x;
    while (rest > 10) rest -= parts[0].out;
    left <-- rest;
    parts[1].plain <== x;
    parts[1].in.extra <== left;
    parts[1].in.value <== tagged;
    late <== parts[1].out;
}

component main = Main();
