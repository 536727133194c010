// The smallest circuit with an output.
pragma circom 2.2.0;

template Square() {
    signal input x;
    signal output y <== x * x;
}

component main = Square();
