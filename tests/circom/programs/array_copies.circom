pragma circom 2.2.0;

// Copies of arrays have the values that the source says.
// CIRCOM IS WRONG: on each of the three.
// INPUT: {"x": 1}
// PUBLIC: 2 1 1 2 9 3 4 9 3 4

template Main() {
    signal input x;
    signal output swapped[2], widened[2][3], row[2];
    var v[2] = [x, x + 1];
    v = [v[1], v[0]];
    swapped <-- v;

    var narrow[2][2] = [[x, 2], [3, 4]], wide[2][3] = [[9, 9, 9], [9, 9, 9]];
    wide = narrow;
    widened <-- wide;

    signal grid[2][2] <-- narrow;
    var chosen[2] = grid[x];
    row[0] <-- chosen[0];
    row[1] <-- chosen[1];
}

component main = Main();
