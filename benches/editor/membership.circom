// The size and shape of Semaphore: a key, its place in a tree of members, and a nullifier.
pragma circom 2.1.6;

include "circomlib/circuits/babyjub.circom";
include "circomlib/circuits/comparators.circom";
include "circomlib/circuits/poseidon.circom";

template Parent() {
    signal input child, sibling, isRight;
    isRight * isRight === isRight;
    signal left <== child + isRight * (sibling - child);
    signal output out <== Poseidon(2)([left, child + sibling - left]);
}

template Membership(depth) {
    signal input secret, scope, sibling[depth], isRight[depth];
    _ <== Num2Bits(251)(secret);
    signal (x, y) <== BabyPbk()(secret);
    signal level[depth + 1];
    level[0] <== Poseidon(2)([x, y]);
    for (var i = 0; i < depth; i++) level[i + 1] <== Parent()(level[i], sibling[i], isRight[i]);
    signal output root <== level[depth];
    signal output nullifier <== Poseidon(2)([scope, secret]);
}

component main {public [scope]} = Membership(32);
