pragma circom 2.2.0;

// Tuples are flattened on both sides, and an anonymous component stands for all its outputs.
// INPUT: {"x": 3}
// PUBLIC: 4 9 3 5 16 5 16 6 7 8 2 1

template Two() {
    signal input in;
    signal output next <== in + 1, square <== in * in;
}

template Main() {
    signal input x;
    signal output a[5], b[2], c[3], order[2];
    (a[0], a[1], a[2], a[3], a[4]) <== (Two()(x), (x, Two()(x + 1)));
    ((b[0], b[1])) <== ((Two()(x + 1)));
    (6, (7, 8), 9) ==> ((c[0], c[1]), (c[2], (_)));

    // The component sees `v` as it was before the statement.
    var v = 1, next, square;
    (v, (next, square)) = (10, Two()(v));
    order <== [next, square];
}

component main = Main();
