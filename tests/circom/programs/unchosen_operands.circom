pragma circom 2.2.0;

// A known bad index or zero divisor is no mistake on the side of `?:` that a signal does not choose.
// INPUT: {"a": [4, 5], "n": 2, "row": 1}
// PUBLIC: 4 5 0 1 2 3 0 9 0 16 25 7 0 0 0
// INPUT: {"a": [4, 5], "n": 1, "row": 0}
// PUBLIC: 4 0 0 1 2 3 0 0 0 16 7 7 0 0 0

template Square() {
    signal input in;
    signal output out <== in * in;
}

template Main() {
    signal input a[2], n, row;
    signal output padded[3], counted[3], divided[3], squares[3], cells[3];
    signal grid[2][2] <== [[0, 0], [0, 0]];
    component square[2];
    for (var i = 0; i < 2; i++) {
        square[i] = Square();
        square[i].in <== a[i];
    }
    for (var i = 0; i < 3; i++) {
        padded[i] <-- i < n ? a[i] : 0;
        // The element that would stand in for the bad index has no value yet.
        counted[i] <-- i * n > 0 ? counted[i - 1] + 1 : 1;
        divided[i] <-- i * row == 1 ? 9 \ i : 0;
        squares[i] <-- i < n ? square[i].out : 7;
        cells[i] <-- i < n ? grid[row][i] : 0;
    }
}

component main = Main();
