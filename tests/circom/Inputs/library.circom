template Pass(n) {
    signal input in[n];
    signal output out[n] <== in;
}
