pragma circom 2.2.0;

// Names that LLZK reserves, blocks in a bus, and spaces beyond ASCII.
// INPUT: {"compute": 3, "product": 2}
// PUBLIC: 11 3 2
// SYM: main.compute main.constrain main.inner.compute.constrain main.inner.constrain[1]
// SYM: main.pair.compute

bus Pair() {
    { signal compute; { signal y; } }
}

template Square() {
    signal input compute;
    signal output constrain <== compute * compute;
}

template Inner() {
    signal input constrain[2];
    component compute = Square();
    compute.compute <== constrain[0];
    signal output out <== compute.constrain + constrain[1];
}

template Main() {
　signal input compute, product;
    var table[2] = [0,　1];
    component inner = Inner();
    inner.constrain <== [compute, product * table[1]];
    signal output constrain <== inner.out;
    output Pair pair;
    pair.compute <== compute;
    pair.y <== product;
}

component main = Main();
