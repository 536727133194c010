// Inversions, in independent siblings: circomlib's EdDSA verifier on many signatures.
pragma circom 2.1.0;

include "circomlib/circuits/eddsaposeidon.circom";

template Signatures(count) {
    signal input message[count], key[count][2], r[count][2], s[count];
    component verifier[count];
    for (var i = 0; i < count; i++) {
        verifier[i] = EdDSAPoseidonVerifier();
        verifier[i].enabled <== 1;
        verifier[i].M <== message[i];
        (verifier[i].Ax, verifier[i].Ay) <== (key[i][0], key[i][1]);
        (verifier[i].R8x, verifier[i].R8y, verifier[i].S) <== (r[i][0], r[i][1], s[i]);
    }
}

component main {public [message]} = Signatures(64);
