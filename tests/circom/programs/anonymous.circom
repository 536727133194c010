// Anonymous components, tuples and `_`.
// INPUT: {"a": 3, "b": 5}
// PUBLIC: 15 2 -2 649 0 25 9 64 6 144
// REFUSED INPUT: {"a": 3, "b": 3}
pragma circom 2.2.0;

template Both() {
    signal input y, x;
    signal output product <== x * y;
    signal output difference <== x - y;
}

template Square() {
    signal input in;
    signal output out <== in ** 2;
}

template Total(n) {
    signal input in[n];
    var total = 0;
    for (var i = 0; i < n; i++) total += in[i];
    signal output out <== total;
}

template NonZero() {
    signal input in;
    signal inverse <-- 1 / in;
    in * inverse === 1;
}

template Main() {
    signal input a, b;
    signal output (p, d) <== Both()(a, b);
    signal output named, nested, grid[2][2], pair[2];
    (_, named) <== Both()(x <== a, y <== b);
    nested <== Total(3)([Square()(a), Square()(Square()(b)), a * b]);
    for (var i = 0; i < 2; i++) {
        for (var j = 0; j < 2; j++) grid[i][j] <== Square()(a * i + b * j);
    }
    for (var i = 0; i < 3; i++) {
        if (i != 1) NonZero()(d * (i + 1));
    }
    var (first, second) = (1, 2);
    (first, second) = (second, first + 10);
    (first * a, Square()(second)) ==> (pair[0], pair[1]);
    _ <== Square()(a);
}

component main = Main();
