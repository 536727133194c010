// Field products, one after another: a long Merkle path under circomlib's Poseidon.
pragma circom 2.1.0;

include "circomlib/circuits/poseidon.circom";

template Parent() {
    signal input child, sibling, isRight;
    isRight * isRight === isRight;
    signal left <== child + isRight * (sibling - child);
    signal output out <== Poseidon(2)([left, child + sibling - left]);
}

template Root(height) {
    signal input leaf, sibling[height], isRight[height];
    signal level[height + 1];
    level[0] <== leaf;
    for (var i = 0; i < height; i++) level[i + 1] <== Parent()(level[i], sibling[i], isRight[i]);
    signal output out <== level[height];
}

component main = Root(1024);
